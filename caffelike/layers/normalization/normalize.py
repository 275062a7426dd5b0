"""SSD's L2 normalization."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.engines.formula import Expr, formula, sqrt, times
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of
from caffelike.layers.traits import Role

BLOCK = "norm_param"


@formula
def inverse_norm(sum_of_squares: Expr, eps: Expr) -> Expr:
    return 1 / sqrt(sum_of_squares + eps)


@formula
def product(a: Expr, b: Expr, c: Expr) -> Expr:
    return a * b * c


@formula
def l2_gradient(dy: Expr, x: Expr, scale: Expr, inverse: Expr, aligned: Expr) -> Expr:
    return (dy * scale - x * inverse * inverse * aligned) * inverse


@register("Normalize", bottoms=1, tops=1)
class Normalize(Elementwise):
    """Divides by the L2 norm of each item or position, then applies a learned scale."""

    role = Role.NORMALIZATION
    comes_from = "SSD"
    has_padded_vectors = True
    blocks = (BLOCK,)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.settings = self.layer_param.norm_param
        self.channels = None if self.settings.channel_shared else channels_of(self, bottom)
        shape = () if self.channels is None else (self.channels,)
        self.add_param(shape, BLOCK, "scale_filler", default=1)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        channels_of(self, bottom, self.channels)
        x = bottom[0]
        ones = (1,) * (x.ndim - 2)
        self.per_norm = (x.batch, 1, *(ones if self.settings.across_spatial else x.shape[2:]))
        self.per_channel = (1, self.blobs[0].count, *ones)
        top[0].reshape(x.shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, squares = bottom[0].read(), self.ops.scratch(self.per_norm)
        inverse = self.saved("inverse_norm", self.per_norm)
        self.ops.sum(times, x, x, out=squares)
        self.ops.map(inverse_norm, squares, self.settings.eps, out=inverse)
        self.ops.map(product, x, inverse, self.blobs[0].read(self.per_channel), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        x, dy = bottom[0].read(), top[0].read_diff()
        inverse = self.saved("inverse_norm", self.per_norm)
        if self.param_needs_diff[0]:
            self.ops.sum(product, dy, x, inverse, out=self.blobs[0].write_diff(self.per_channel))
        if propagate_down[0]:
            scale, aligned = self.blobs[0].read(self.per_channel), self.ops.scratch(self.per_norm)
            self.ops.sum(product, dy, x, scale, out=aligned)
            self.ops.map(l2_gradient, dy, x, scale, inverse, aligned, out=bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        return ("scale",)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        axes = list(range(1, len(self.per_norm) if self.settings.across_spatial else 2))
        squares = onnx.op("Add", onnx.op("ReduceSumSquare", x, axes=axes), self.settings.eps)
        unit = onnx.op("Div", x, onnx.op("Sqrt", squares))
        return onnx.op("Mul", unit, onnx.weight(0, self.per_channel))
