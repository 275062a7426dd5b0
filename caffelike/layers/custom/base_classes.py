"""What a class derives from, by reading modules instead of running them."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Sequence
from pathlib import Path

_MOST_IMPORTS = 8  # in a row; modules may import each other


def library_bases(full_name: str, folders: Sequence[str], depth: int = 0) -> set[str] | None:
    """The classes of caffelike, such as `fast.Loss`, at which a class's line of bases ends.

    None if the texts of the modules do not tell.
    """
    if ours := re.fullmatch(r"caffe(?:like)?\.(.*)", full_name):
        return {ours[1]}
    module, _, name = full_name.rpartition(".")
    if depth > _MOST_IMPORTS or not (found := _parsed(module, folders)):
        return None
    tree, package = found
    imported: dict[str, str] = {}
    everything_from: list[str] = []
    classes: dict[str, list[str]] = {"object": []}  # each with its bases from other modules

    def outside(written: str) -> list[str]:
        first, dot, rest = written.partition(".")
        if first in imported:
            return [imported[first] + dot + rest]
        return classes.get(written, [f"{it}.{written}" for it in everything_from[-1:]] or [""])

    for statement in tree.body:
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                first = alias.name.partition(".")[0]
                imported[alias.asname or first] = alias.name if alias.asname else first
        elif isinstance(statement, ast.ImportFrom):
            parents = package[: len(package) + 1 - statement.level] if statement.level else []
            source = ".".join([*parents, *filter(None, [statement.module])])
            everything_from += [source for alias in statement.names if alias.name == "*"]
            imported |= {it.asname or it.name: f"{source}.{it.name}" for it in statement.names}
        elif isinstance(statement, ast.ClassDef):
            bases = {it for base in statement.bases for it in outside(ast.unparse(base))}
            classes[statement.name] = list(bases)
            imported.pop(statement.name, None)
    ends = [library_bases(base, folders, depth + 1) for base in outside(name)]
    known = set().union(*filter(None, ends))
    return known if None not in ends or "fast.Loss" in known else None


def _parsed(module: str, folders: Sequence[str]) -> tuple[ast.Module, list[str]] | None:
    """A module's tree, and the parts of the name of the package that it lies in."""
    parts = module.split(".")
    stems = (Path(folder, "/".join(parts).lstrip("/")) for folder in folders)
    files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
    try:
        if not module or not (file := next(filter(Path.is_file, files), None)):
            return None
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(file.read_bytes()), parts if file.stem == "__init__" else parts[:-1]
    except (OSError, SyntaxError, ValueError, RecursionError, MemoryError):
        return None
