"""The rectifier with learned slopes."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.blobs.value import Value
from caffelike.engines.formula import Expr, formula, minimum
from caffelike.layers.activations.relu import leaky_relu, leaky_relu_gradient
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role

BLOCK = "prelu_param"


@formula
def slope_gradient(dy: Expr, x: Expr) -> Expr:
    return dy * minimum(x, 0)


@register("PReLU", bottoms=1, tops=1)
class PReLU(Elementwise):
    """`x` where it is above 0, else `slope * x`. Its blob holds a slope per channel.

    With `channel_shared` there is one slope, of shape (). Without a `filler`, slopes start at 0.25.
    """

    role = Role.ACTIVATION
    comes_from = CAFFE
    is_hidden = "always"
    blocks = (BLOCK,)

    def _slope_shape(self, x: Value) -> tuple[int, ...]:
        if x.ndim < 2:
            raise self.shape_error(
                f"needs a batch axis and a channel axis, but `{x.name}` is {x.shape}", "bottom"
            )
        return () if self.layer_param.prelu_param.channel_shared else x.shape[1:2]

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_param(self._slope_shape(bottom[0]), BLOCK, "filler", default=0.25)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, (declared,) = bottom[0], self.param_shapes
        if self._slope_shape(x) != declared:
            raise self.shape_error(
                f"has slopes for {declared[0]} channels, but `{x.name}` is {x.shape}", "bottom"
            )
        top[0].reshape(x.shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0].read()
        self.ops.map(leaky_relu, x, self.blobs[0].read().along(1, x.ndim), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, x, slopes = top[0].read_diff(), bottom[0].read(), self.blobs[0]
        if self.param_needs_diff[0]:
            self.ops.sum(slope_gradient, dy, x, out=slopes.write_diff().along(1, x.ndim))
        if propagate_down[0]:
            aligned = slopes.read().along(1, x.ndim)
            self.ops.map(leaky_relu_gradient, dy, x, aligned, out=bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        return ("slope",)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        aligned = (self.blobs[0].count,) + (1,) * (onnx.bottom[0].ndim - 2)
        return onnx.op("PRelu", x, onnx.weight(0, aligned))
