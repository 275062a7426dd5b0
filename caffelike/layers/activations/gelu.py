"""The Gaussian error linear unit (Hendrycks and Gimpel, 2016)."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, erf, exp, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.sigmoid import sigmoid
from caffelike.layers.registry import register

_CUBIC = 0.044715
_SLOPE = 2 * math.sqrt(2 / math.pi)  # doubled, since (1 + tanh(u)) / 2 is sigmoid(2 * u)


@formula
def normal_share(x: Expr) -> Expr:
    return (erf(x * math.sqrt(0.5)) + 1) * 0.5


@formula
def gelu(x: Expr) -> Expr:
    return x * normal_share(x)


@formula
def gelu_gradient(dy: Expr, x: Expr) -> Expr:
    density = exp(x * x * -0.5) * (1 / math.sqrt(2 * math.pi))
    return dy * (normal_share(x) + x * density)


@formula
def tanh_share(x: Expr) -> Expr:
    return sigmoid(x * (_SLOPE + _SLOPE * _CUBIC * (x * x)))


@formula
def tanh_gelu(x: Expr) -> Expr:
    return x * tanh_share(x)


@formula
def tanh_gelu_gradient(dy: Expr, x: Expr) -> Expr:
    share = tanh_share(x)
    return dy * (share + share * (1 - share) * x * (_SLOPE + 3 * _SLOPE * _CUBIC * (x * x)))


@register("GELU", bottoms=1, tops=1)
class GELU(Activation):
    """`x` times the chance that a standard normal number is below `x`."""

    is_hidden = "always"
    blocks = ("gelu_param",)
    function, gradient = gelu, gelu_gradient

    def configure(self) -> None:
        settings = self.layer_param.gelu_param
        if settings.approximate == settings.TANH:
            self.function, self.gradient = tanh_gelu, tanh_gelu_gradient
