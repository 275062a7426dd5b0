"""MobileNetV3's activation (Howard et al., 2019)."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, where
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.hard_sigmoid import hard_sigmoid
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register


@formula
def hard_swish(x: Expr) -> Expr:
    return x * hard_sigmoid(x, 1 / 6, 0.5)


@formula
def hard_swish_gradient(dy: Expr, x: Expr) -> Expr:
    return where(x <= -3, 0, where(x >= 3, dy, dy * (x * (1 / 3) + 0.5)))


@register("HardSwish", bottoms=1, tops=1)
class HardSwish(Activation):
    """`x * (x + 3) / 6` from -3 to 3. Below that it is 0, and above it `x`."""

    is_hidden = "always"
    function, gradient = hard_swish, hard_swish_gradient

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("HardSwish", x)
