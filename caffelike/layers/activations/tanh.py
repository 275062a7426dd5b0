"""The hyperbolic tangent."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, tanh
from caffelike.layers.activations.activation import Activation
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def hyperbolic_tangent(x: Expr) -> Expr:
    return tanh(x)


@formula
def tanh_gradient(dy: Expr, y: Expr) -> Expr:
    return dy * (1 - y * y)


@register("TanH", bottoms=1, tops=1)
class TanH(Activation):
    """The hyperbolic tangent."""

    comes_from = CAFFE
    blocks = ("tanh_param",)
    function, gradient = hyperbolic_tangent, tanh_gradient
    gradient_takes = "top"
