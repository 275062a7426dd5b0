"""Layers whose class is named in the config."""

from __future__ import annotations

import inspect

from caffelike.config import Origin
from caffelike.diagnostics import did_you_mean
from caffelike.layers.base import Builtin, Layer, ShapesUnknown
from caffelike.layers.custom.base_classes import library_bases
from caffelike.layers.custom.definition import Loss
from caffelike.layers.custom.modules import import_beside, search_path
from caffelike.layers.custom.traced import layer_class
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

_LAYER_BASES = {"Layer", "fast.Layer", "fast.Loss"}


@register("Python")
class Python(Builtin):
    """An instance of the class `layer` in the module `module`, which is a `caffelike.Layer` or
    a fast layer.

    The module is looked for on Python's path, then beside the net file.
    """

    comes_from = CAFFE
    runs_user_code = True
    is_symmetric = True  # nothing says which bottom is the label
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
        try:
            module = import_beside(settings.module, _beside_net(self.origin))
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
        if (made := layer_class(cls)) is None:
            raise self.error(
                f"finds no subclass of `Layer` named `{settings.layer}` in `{settings.module}`",
                *("python_param", "layer"),
                code="missing-class",
                hint=did_you_mean(settings.layer, dir(module)) if cls is None else None,
            )
        return made

    @classmethod
    def names_loss(cls, param: pb.LayerParameter, origin: Origin, import_python: bool) -> bool:
        """The module is run only if its text leaves that open, since the layer may be cut off."""
        settings = param.python_param
        if not param.bottom:
            return False
        folders = _beside_net(origin)
        bases = library_bases(f"{settings.module}.{settings.layer}", search_path(folders)) or set()
        if not import_python or (bases and bases <= _LAYER_BASES):
            return "fast.Loss" in bases
        try:
            module = import_beside(settings.module, folders)
            return issubclass(getattr(module, settings.layer), Loss)
        except Exception:  # `load_class` meets it again, if the layer is needed
            return False


def _beside_net(origin: Origin) -> list[str]:
    """Training keeps its copies of a net one level down in the model's folder."""
    folders = [folder.resolve() for folder in origin.folders("python_param", "module")]
    models = [folder.parent for folder in folders if (folder.parent / "model.json").is_file()]
    return list(map(str, folders + models))


def instantiate(cls: type[Layer], declaration: pb.LayerParameter) -> Layer:
    """Caffe hands the constructor the declaration; one that takes nothing is fine too."""
    return cls(declaration) if inspect.signature(cls).parameters else cls()
