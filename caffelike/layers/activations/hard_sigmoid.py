"""A sigmoid made of straight pieces."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, maximum, minimum, where
from caffelike.layers.activations.activation import Activation
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register


@formula
def hard_sigmoid(x: Expr, alpha: Expr, beta: Expr) -> Expr:
    return minimum(maximum(x * alpha + beta, 0), 1)


@formula
def hard_sigmoid_gradient(dy: Expr, y: Expr, alpha: Expr, beta: Expr) -> Expr:
    return where((y > 0) & (y < 1), dy * alpha, 0)


@register("HardSigmoid", bottoms=1, tops=1)
class HardSigmoid(Activation):
    """`alpha * x + beta`, kept from 0 to 1."""

    blocks = ("hard_sigmoid_param",)
    gradient_takes = "top"
    function, gradient = hard_sigmoid, hard_sigmoid_gradient

    def configure(self) -> None:
        settings = self.layer_param.hard_sigmoid_param
        self.constants = (settings.alpha, settings.beta)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        alpha, beta = self.constants
        return onnx.op("HardSigmoid", x, alpha=alpha, beta=beta)
