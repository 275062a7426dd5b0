"""Public names stay importable from the modules that held them in 0.1.0, which pickles name."""

from __future__ import annotations

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType


def keep_former_modules(owner: str, *names: str) -> None:
    """Let `from OWNER.NAME import X` give `OWNER.X`."""
    for name in (f"{owner}.{name}" for name in names):
        sys.modules[name] = former = ModuleType(name)
        vars(former).update(__spec__=ModuleSpec(name, None), __getattr__=names_of(owner, name))


def names_of(owner: str, former: str) -> Callable[[str], object]:
    """A `__getattr__` for the module `former`, which answers with `owner`'s public names."""

    def look_up(name: str) -> object:
        if name not in sys.modules[owner].__all__:
            raise AttributeError(f"module {former!r} has no attribute {name!r}")
        return getattr(sys.modules[owner], name)

    return look_up
