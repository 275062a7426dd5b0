"""The sigmoid-weighted linear unit."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.sigmoid import sigmoid
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def swish(x: Expr, beta: Expr) -> Expr:
    return x * sigmoid(beta * x)


@formula
def swish_gradient(dy: Expr, x: Expr, beta: Expr) -> Expr:
    gate = sigmoid(beta * x)
    return dy * gate * (1 + beta * x * (1 - gate))


@register("Swish", bottoms=1, tops=1)
class Swish(Activation):
    """`x * sigmoid(beta * x)`."""

    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("swish_param",)
    function, gradient = swish, swish_gradient

    def configure(self) -> None:
        self.constants = (self.layer_param.swish_param.beta,)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op(
            "Mul", x, onnx.op("Sigmoid", onnx.scaled(x, self.layer_param.swish_param.beta))
        )
