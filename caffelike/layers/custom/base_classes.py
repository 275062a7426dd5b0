"""What a class derives from, by reading its module instead of running it."""

from __future__ import annotations

import ast
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path


def outside_bases(module: str, name: str, folders: Sequence[str]) -> set[str] | None:
    """The full names of the bases that come from other modules; None if the text does not tell."""
    tree = _parsed(module, [*sys.path, *folders])
    known: dict[str, set[str] | None] = {"object": set()}
    imported: dict[str, str] = {}

    def resolved(base: ast.expr) -> set[str] | None:
        first, dot, rest = (written := ast.unparse(base)).partition(".")
        return {imported[first] + dot + rest} if first in imported else known.get(written)

    for statement in tree.body if tree else ():
        if isinstance(statement, ast.Import | ast.ImportFrom):
            prefix = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                bound = alias.asname or alias.name.partition(".")[0]
                imported[bound] = prefix + (alias.name if alias.asname else bound)
        elif isinstance(statement, ast.ClassDef):
            bases = list(map(resolved, statement.bases))
            imported.pop(statement.name, None)
            known[statement.name] = None if None in bases else set().union(*filter(None, bases))
    return known.get(name)


def _parsed(module: str, folders: Sequence[str]) -> ast.Module | None:
    stems = (Path(folder, module.replace(".", "/").lstrip("/")) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    try:
        file = next(filter(Path.is_file, files), None)
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes()) if file else None
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None
