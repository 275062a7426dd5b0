"""Bilinear resizing."""

from __future__ import annotations

import numpy as np

from caffelike.engines.formula import Expr, formula
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import image_shape
from caffelike.proto import pb

BLOCK = "interp_param"


@formula
def blend(before: Expr, after: Expr, share: Expr) -> Expr:
    return before * (1 - share) + after * share


@formula
def blend_gradient(dy: Expr, share: Expr) -> tuple[Expr, Expr]:
    return dy * (1 - share), dy * share


def _leading(tensor: Tensor, axis: int) -> Tensor:
    return tensor.transpose(axis, *(other for other in range(tensor.ndim) if other != axis))


def _goes_by_factors(settings: pb.InterpParameter) -> bool:
    factors = settings.HasField("zoom_factor") + settings.HasField("shrink_factor")
    return factors == 1 or (factors == 2 and not (settings.height and settings.width))


@register("Interp", bottoms=(1, 2), tops=1)
class Interp(Builtin):
    """Resizes bilinearly, corner onto corner.

    The size comes from a lone factor, else from `height` and `width`, else from both factors, else
    from a second bottom.
    """

    comes_from = "DeepLab and PSPNet"
    sizing_bottom = 1
    blocks = (BLOCK,)
    layout = Layout.LIKE_BOTTOM

    def configure(self) -> None:
        self.settings = settings = self.layer_param.interp_param
        self.zoom = self.positive(BLOCK, "zoom_factor")
        self.shrink = self.positive(BLOCK, "shrink_factor")
        self.by_factors = _goes_by_factors(settings)
        self.size = None
        if not self.by_factors and (settings.height or settings.width):
            self.size = self.positive(BLOCK, "height"), self.positive(BLOCK, "width")
        if not (self.by_factors or self.size or len(self.layer_param.bottom) > 1):
            raise self.error(
                "needs a `zoom_factor`, a `shrink_factor`, `height` and `width`, or a second "
                "bottom",
                BLOCK,
                code="missing-field",
            )
        for name in ("pad_beg", "pad_end"):
            if getattr(settings, name) > 0:
                raise self.error(f"can only crop, so `{name}` must be 0 or less", BLOCK, name)

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        batch, channels, *space = image_shape(self, bottom)
        start, end = -self.settings.pad_beg, self.settings.pad_end
        if min(space) + end <= start:
            raise self.shape_error(
                f"crops away all of `{bottom[0].name}` {bottom[0].shape}", BLOCK, "pad_beg"
            )
        self.kept = (slice(None), slice(None), *(slice(start, size + end) for size in space))
        if self.by_factors:
            size = tuple((n + end - start - 1) // self.shrink * self.zoom + 1 for n in space)
        else:
            size = self.size or image_shape(self, bottom, 1)[2:]
        top[0].reshape(batch, channels, *size)

    def _neighbours(self, source: int, target: int) -> tuple[list[Tensor], Tensor]:
        """For each cell of the target, the two cells around it and the second one's share."""
        places = np.arange(target) * (source - 1) / max(1, target - 1)
        before = np.floor(places)
        indices = [self.ops.constant(np.minimum(before + step, source - 1)) for step in (0, 1)]
        return indices, self.ops.constant(places - before).along(0, 4)

    def _resize(self, x: Tensor, y: Tensor, axis: int) -> None:
        x, y = _leading(x, axis), _leading(y, axis)
        indices, share = self._neighbours(x.shape[0], y.shape[0])
        picked = [self.ops.scratch(y) for _ in indices]
        for index, out in zip(indices, picked, strict=True):
            self.ops.gather(x, index, out)
        self.ops.map(blend, *picked, share, out=y)

    def _spread(self, dy: Tensor, dx: Tensor, axis: int) -> None:
        dy, dx = _leading(dy, axis), _leading(dx, axis)
        indices, share = self._neighbours(dx.shape[0], dy.shape[0])
        parts = [self.ops.scratch(dy) for _ in indices]
        self.ops.map(blend_gradient, dy, share, out=parts)
        for index, part in zip(indices, parts, strict=True):
            self.ops.scatter_add(part, index, dx)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read()[self.kept], top[0].write()
        halfway = self.ops.scratch((*x.shape[:3], y.shape[3]))
        self._resize(x, halfway, axis=3)
        self._resize(halfway, y, axis=2)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy, dx = top[0].read_diff(), self.ops.zeroed(bottom[0].write_diff())[self.kept]
            halfway = self.ops.scratch((*dx.shape[:3], dy.shape[3]))
            self._spread(dy, self.ops.zeroed(halfway), axis=2)
            self._spread(halfway, dx, axis=3)

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        settings = param.interp_param
        # With a fixed size, or with cells left over by shrinking, the scale depends on the bottom.
        if (
            not _goes_by_factors(settings)
            or settings.shrink_factor != 1
            or settings.zoom_factor < 1
        ):
            return None
        return 1, settings.zoom_factor, settings.zoom_factor * settings.pad_beg

    def to_onnx(self, onnx: OnnxBuilder, x: str, model: str | None = None) -> str:
        if self.settings.pad_beg or self.settings.pad_end:
            x = onnx.slice(
                x, {axis: (self.kept[axis].start, self.kept[axis].stop) for axis in (2, 3)}
            )
        sizes = onnx.resized_shape(x, 2, onnx.top[0].shape[2:])
        corners = {"coordinate_transformation_mode": "align_corners"}
        return onnx.op("Resize", x, "", "", sizes, mode="linear", **corners)
