"""The logistic function."""

from __future__ import annotations

from caffelike.engines.formula import Expr, exp, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def sigmoid(x: Expr) -> Expr:
    return 1 / (1 + exp(-x))


@formula
def sigmoid_gradient(dy: Expr, y: Expr) -> Expr:
    return dy * y * (1 - y)


@register("Sigmoid", bottoms=1, tops=1)
class Sigmoid(Activation):
    """`1 / (1 + exp(-x))`."""

    comes_from = CAFFE
    blocks = ("sigmoid_param",)
    function, gradient = sigmoid, sigmoid_gradient
    gradient_takes = "top"

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("Sigmoid", x)
