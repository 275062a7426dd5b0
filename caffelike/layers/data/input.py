"""The layer whose tops the user fills."""

from __future__ import annotations

from collections.abc import Iterable

from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb

INPUT_TYPE = "Input"


def declare_input(
    name: str, tops: Iterable[str], shapes: Iterable[Shape] = ()
) -> pb.LayerParameter:
    param = pb.LayerParameter(name=name, type=INPUT_TYPE, top=tops)
    for shape in shapes:
        param.input_param.shape.add(dim=shape)
    return param


@register(INPUT_TYPE, bottoms=0, tops=(1, None))
class Input(Builtin):
    """Blobs that you fill and may reshape. Give one `shape` for all tops, or one for each."""

    role = Role.INPUT
    comes_from = CAFFE
    blocks = ("input_param",)

    def configure(self) -> None:
        shapes, tops = len(self.layer_param.input_param.shape), len(self.layer_param.top)
        if shapes not in (0, 1, tops):
            raise self.error(f"has {shapes} shapes for {tops} tops", "input_param", "shape")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        shapes = self.layer_param.input_param.shape
        for index, blob in enumerate(top if shapes else ()):
            blob.reshape(shapes[index % len(shapes)].dim)
