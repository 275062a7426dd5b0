"""Layers whose class is named in the config."""

from __future__ import annotations

import importlib
import inspect
import sys

from caffelike.diagnostics import did_you_mean
from caffelike.layers.base import Builtin, Layer, ShapesUnknown
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb


@register("Python")
class Python(Builtin):
    """An instance of the class `layer` in the module `module`, which is a `caffelike.Layer`.

    The module is looked for on Python's path, then beside the net file.
    """

    comes_from = CAFFE
    runs_user_code = True
    blocks = ("python_param",)
    in_place = "separate"

    def configure(self) -> None:
        for name in ("module", "layer"):
            if not getattr(self.layer_param.python_param, name):
                raise self.error(
                    f"needs `{name}` in its `python_param`", "python_param", code="missing-field"
                )
        module = self.layer_param.python_param.module
        if module.startswith(".") or "/" in module or "\\" in module:
            raise self.error(
                f"needs the name of a module, not the path `{module}`",
                *("python_param", "module"),
                hint="write it as `import` would, such as `layers.my_loss` for layers/my_loss.py",
            )

    def load_class(self) -> type[Layer]:
        if not self.context.import_python:
            raise ShapesUnknown
        settings = self.layer_param.python_param
        beside_net = [str(it.resolve()) for it in self.origin.folders("python_param", "module")]
        sys.path += [folder for folder in beside_net if folder not in sys.path]
        importlib.invalidate_caches()  # the file may be newer than this process
        try:
            module = importlib.import_module(settings.module)
        except ModuleNotFoundError as error:
            if not f"{settings.module}.".startswith(f"{error.name}."):
                raise  # the module was found, and one of its own imports failed
            raise self.error(
                f"cannot find the module `{settings.module}`",
                *("python_param", "module"),
                code="missing-module",
                hint="leave out the `.py`"
                if settings.module.endswith(".py")
                else "put it beside the net file or on PYTHONPATH",
            ) from None
        cls = getattr(module, settings.layer, None)
        if not (isinstance(cls, type) and issubclass(cls, Layer)):
            raise self.error(
                f"finds no subclass of `Layer` named `{settings.layer}` in `{settings.module}`",
                *("python_param", "layer"),
                code="missing-class",
                hint=did_you_mean(settings.layer, dir(module)) if cls is None else None,
            )
        return cls


def instantiate(cls: type[Layer], declaration: pb.LayerParameter) -> Layer:
    """Caffe hands the constructor the declaration; one that takes nothing is fine too."""
    return cls(declaration) if inspect.signature(cls).parameters else cls()
