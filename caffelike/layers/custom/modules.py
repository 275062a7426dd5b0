"""Importing a layer's module: from Python's path, or else from beside its own net."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import PathFinder
from types import ModuleType

_added: set[str] = set()  # the folders of nets, which stay on the path for imports inside methods


def search_path(folders: Sequence[str]) -> list[str]:
    """Python's own path, then a net's folders, then those of earlier nets."""
    own = [folder for folder in sys.path if folder not in _added]
    return own + [folder for folder in dict.fromkeys([*folders, *sys.path]) if folder not in own]


def import_beside(module: str, folders: Sequence[str]) -> ModuleType:
    _added.update(set(folders) - set(sys.path))
    sys.path[:] = search_path(folders)
    importlib.invalidate_caches()  # the file may be newer than this process
    if others := _added - set(folders):
        _forget_namesakes(others, folders)
    return importlib.import_module(module)


def _forget_namesakes(others: set[str], folders: Sequence[str]) -> None:
    """Two nets may each have a `layers.py`, and neither may get the other's."""
    starts = tuple(os.path.join(folder, "") for folder in others)
    for name, loaded in list(sys.modules.items()):
        file = vars(loaded).get("__file__") if isinstance(loaded, ModuleType) else None
        if isinstance(file, str) and file.startswith(starts):
            package = name.partition(".")[0]
            homes = tuple(start + package + end for start in starts for end in (".py", os.sep))
            if file.startswith(homes) and PathFinder.find_spec(package, list(folders)):
                del sys.modules[name]
