"""The rectifier with a ceiling."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, minimum, where
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import Role

CEILING = 6


@formula
def relu6(x: Expr, slope: Expr) -> Expr:
    return where(x > 0, minimum(x, CEILING), x * slope)


@formula
def relu6_gradient(dy: Expr, x: Expr, slope: Expr) -> Expr:
    return where(x > 0, where(x < CEILING, dy, 0), dy * slope)


@register("ReLU6", bottoms=1, tops=1)
class ReLU6(Elementwise):
    """A ReLU that stops at 6."""

    role = Role.ACTIVATION
    comes_from = "MobileNet V2"
    is_hidden = "always"
    blocks = ("relu6_param", "relu_param")

    def configure(self) -> None:
        param = self.layer_param
        self.slope = param.relu6_param.negative_slope or param.relu_param.negative_slope

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(relu6, bottom[0].read(), self.slope, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            # Unless the slope flips signs, the top tells which part the bottom was in.
            dy, values = top[0].read_diff(), (bottom if self.slope < 0 else top)[0].read()
            self.ops.map(relu6_gradient, dy, values, self.slope, out=bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        y = onnx.op("Clip", x, 0, CEILING)
        return onnx.op("Add", y, onnx.scaled(onnx.op("Min", x, 0), self.slope)) if self.slope else y
