"""The layer whose tops the user fills."""

from __future__ import annotations

from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register


@register("Input", bottoms=0, tops=(1, None))
class Input(Builtin):
    """Blobs that you fill and may reshape. Give one `shape` for all tops, or one for each."""

    blocks = ("input_param",)

    def configure(self) -> None:
        shapes, tops = len(self.layer_param.input_param.shape), len(self.layer_param.top)
        if shapes not in (0, 1, tops):
            raise self.error(f"has {shapes} shapes for {tops} tops", "input_param", "shape")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        shapes = self.layer_param.input_param.shape
        for index, blob in enumerate(top if shapes else ()):
            blob.reshape(shapes[index % len(shapes)].dim)
