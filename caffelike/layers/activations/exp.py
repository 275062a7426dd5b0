"""Exponentials of `shift + scale * x`."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, exp, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.power import affine
from caffelike.layers.base import Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


def log_of_base(layer: Builtin, block: str) -> float:
    base = getattr(layer.layer_param, block).base
    if base == -1:
        return 1
    if not 0 < base < math.inf:
        raise layer.error(f"needs a `base` above 0, or -1 for e, not {base:g}", block, "base")
    return math.log(base)


@formula
def exponential(x: Expr, scale: Expr, shift: Expr) -> Expr:
    return exp(affine(x, scale, shift))


@formula
def exponential_gradient(dy: Expr, y: Expr, scale: Expr, shift: Expr) -> Expr:
    return dy * y * scale


@register("Exp", bottoms=1, tops=1)
class Exp(Activation):
    """`base ** (shift + scale * x)`. A `base` of -1 stands for e."""

    comes_from = CAFFE
    blocks = ("exp_param",)
    function, gradient = exponential, exponential_gradient
    gradient_takes = "top"

    def configure(self) -> None:
        settings, rate = self.layer_param.exp_param, log_of_base(self, "exp_param")
        self.constants = (rate * settings.scale, rate * settings.shift)
