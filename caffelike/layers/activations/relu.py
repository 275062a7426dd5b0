"""The rectifier."""

from __future__ import annotations

from caffelike.engines.derivatives import gradient_of
from caffelike.engines.formula import Expr, formula, maximum, where
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


@formula
def relu(x: Expr) -> Expr:
    return maximum(x, 0)


@formula
def relu_gradient(dy: Expr, y: Expr) -> Expr:
    return where(y > 0, dy, 0)


@formula
def leaky_relu(x: Expr, slope: Expr) -> Expr:
    return where(x > 0, x, x * slope)


leaky_relu_gradient = gradient_of(leaky_relu)


@register("ReLU", bottoms=1, tops=1)
class ReLU(Elementwise):
    """`x` where it is above 0, else `negative_slope * x`."""

    role = Role.ACTIVATION
    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("relu_param",)

    def configure(self) -> None:
        self.slope = self.layer_param.relu_param.negative_slope

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self.slope:
            self.ops.map(leaky_relu, bottom[0].read(), self.slope, out=top[0].write())
        else:
            self.ops.map(relu, bottom[0].read(), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        # Unless the slope flips signs, the top tells where the bottom was positive.
        dy, signs = top[0].read_diff(), (bottom if self.slope < 0 else top)[0].read()
        if self.slope:
            self.ops.map(leaky_relu_gradient, dy, signs, self.slope, out=bottom[0].write_diff())
        else:
            self.ops.map(relu_gradient, dy, signs, out=bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("LeakyRelu", x, alpha=self.slope) if self.slope else onnx.op("Relu", x)
