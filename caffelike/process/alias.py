"""Makes `import caffe`, and `caffe.X` for every submodule, mean caffelike."""

from __future__ import annotations

import contextlib
import importlib
import importlib.abc
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from caffelike.proto import pb


def _is_caffe(module: str) -> bool:
    return module.partition(".")[0] == "caffe"


def _real_name(module: str) -> str:
    return "caffelike" + module.removeprefix("caffe")


class _Alias(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Answers with the very same module objects, so that no class exists twice."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if _is_caffe(fullname) and (real := importlib.util.find_spec(_real_name(fullname))):
            return ModuleSpec(fullname, self, origin=real.origin)
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_real_name(module.__name__))


_ALIAS = _Alias()


def install() -> None:
    if _ALIAS not in sys.meta_path:
        sys.meta_path.insert(0, _ALIAS)


def install_for_children() -> None:
    """Do the same in the interpreters that this one starts."""
    folder = str(Path(__file__).parent / "for_children")
    sys.path.insert(1, folder)
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.getenv("PYTHONPATH")]))


@contextlib.contextmanager
def caffe_for_python_layers(net: pb.NetParameter) -> Iterator[None]:
    """Let a net's custom layers `import caffe`.

    The alias stays, for imports inside their methods, unless it would hide a real Caffe.
    """
    if _ALIAS in sys.meta_path or not any(layer.HasField("python_param") for layer in net.layer):
        yield
        return
    hides_another = _is_another_caffe_there()
    hidden = _forget_caffe()
    install()
    try:
        yield
    finally:
        if hides_another:
            sys.meta_path.remove(_ALIAS)
            _forget_caffe()
            sys.modules.update(hidden)


def _is_another_caffe_there() -> bool:
    if "caffe" in sys.modules:
        return sys.modules["caffe"] is not sys.modules["caffelike"]
    found = importlib.util.find_spec("caffe")
    return found is not None and found.origin is not None  # a mere folder has no origin


def _forget_caffe() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_caffe(name)}
