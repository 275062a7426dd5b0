"""Cutting off equal margins."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap
from caffelike.layers.registry import register
from caffelike.proto import pb


@register("CropCenter", bottoms=1, tops=1)
class CropCenter(Builtin):
    """Cuts `crop_size` cells from both ends of each axis."""

    comes_from = "waifu2x"
    blocks = ("crop_center_param",)
    layout = Layout.LIKE_BOTTOM

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, at = bottom[0], ("crop_center_param", "crop_size")
        self.margins: Shape = tuple(self.layer_param.crop_center_param.crop_size)
        if len(self.margins) != x.ndim:
            raise self.shape_error(
                f"needs one `crop_size` for each axis of `{x.name}` {x.shape}, but has "
                f"{len(self.margins)}",
                *at,
            )
        axes = list(zip(x.shape, self.margins, strict=True))
        for axis, (size, margin) in enumerate(axes):
            if margin and size <= 2 * margin:
                raise self.shape_error(
                    f"cuts {margin} from both ends of axis {axis}, which leaves nothing of "
                    f"`{x.name}` {x.shape}",
                    *(*at, axis),
                )
        self.centre = tuple(slice(margin, size - margin) for size, margin in axes)
        top[0].reshape(tuple(size - 2 * margin for size, margin in axes))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.copy(bottom[0].read()[self.centre], top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            self.ops.copy(top[0].read_diff(), self.ops.zeroed(bottom[0].write_diff())[self.centre])

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        margins = param.crop_center_param.crop_size[2:]
        return (1, 1, -np.array(margins)) if margins else None

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        parts = {axis: (margin, -margin) for axis, margin in enumerate(self.margins) if margin}
        return onnx.slice(x, parts) if parts else x
