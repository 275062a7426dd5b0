"""Softplus, which Caffe calls the binomial normal log likelihood."""

from __future__ import annotations

from caffelike.engines.formula import Expr, exp, formula, log1p, maximum
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.sigmoid import sigmoid
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def softplus(x: Expr) -> Expr:
    return maximum(x, 0) + log1p(exp(-abs(x)))


@formula
def softplus_gradient(dy: Expr, x: Expr) -> Expr:
    return dy * sigmoid(x)


@register("BNLL", bottoms=1, tops=1)
class BNLL(Activation):
    """`log(1 + exp(x))`, also called softplus."""

    comes_from = CAFFE
    function, gradient = softplus, softplus_gradient

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("Softplus", x)
