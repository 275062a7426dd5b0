"""Powers, exponentials and logarithms of `shift + scale * x`."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, exp, formula, log, power
from caffelike.layers.activations.simple import Activation
from caffelike.layers.base import Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def affine(x: Expr, scale: Expr, shift: Expr) -> Expr:
    return x * scale + shift


@formula
def affine_gradient(dy: Expr, scale: Expr, shift: Expr) -> Expr:
    return dy * scale


@formula
def squared(x: Expr, scale: Expr, shift: Expr) -> Expr:
    return affine(x, scale, shift) * affine(x, scale, shift)


@formula
def squared_gradient(dy: Expr, x: Expr, scale: Expr, shift: Expr) -> Expr:
    return dy * (2 * scale) * affine(x, scale, shift)


@formula
def raised(x: Expr, scale: Expr, shift: Expr, exponent: Expr) -> Expr:
    return power(affine(x, scale, shift), exponent)


@formula
def raised_gradient(dy: Expr, x: Expr, scale: Expr, shift: Expr, exponent: Expr) -> Expr:
    return dy * (exponent * scale) * raised(x, scale, shift, exponent - 1)


@formula
def raised_shift(x: Expr, shift: Expr, exponent: Expr) -> Expr:
    return power(shift, exponent)


@formula
def raised_shift_gradient(dy: Expr, shift: Expr, exponent: Expr) -> float:
    return 0


@register("Power", bottoms=1, tops=1)
class Power(Activation):
    """`(shift + scale * x) ** power`."""

    comes_from = CAFFE
    blocks = ("power_param",)

    def configure(self) -> None:
        settings = self.layer_param.power_param
        self.constants = (settings.scale, settings.shift)
        if settings.power == 0 or settings.scale == 0:
            self.function, self.gradient = raised_shift, raised_shift_gradient
            self.constants, self.backward_reads = (settings.shift, settings.power), ()
        elif settings.power == 1:
            self.function, self.gradient, self.backward_reads = affine, affine_gradient, ()
        elif settings.power == 2:
            self.function, self.gradient = squared, squared_gradient
        else:
            self.function, self.gradient = raised, raised_gradient
            self.constants += (settings.power,)


def _log_of_base(layer: Builtin, block: str) -> float:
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
    backward_reads = ("top",)

    def configure(self) -> None:
        settings, rate = self.layer_param.exp_param, _log_of_base(self, "exp_param")
        self.constants = (rate * settings.scale, rate * settings.shift)


@formula
def logarithm(x: Expr, scale: Expr, shift: Expr, factor: Expr) -> Expr:
    return log(affine(x, scale, shift)) * factor


@formula
def logarithm_gradient(dy: Expr, x: Expr, scale: Expr, shift: Expr, factor: Expr) -> Expr:
    return dy * (scale * factor) / affine(x, scale, shift)


@register("Log", bottoms=1, tops=1)
class Log(Activation):
    """The logarithm of `shift + scale * x`. A `base` of -1 stands for e."""

    comes_from = CAFFE
    blocks = ("log_param",)
    function, gradient = logarithm, logarithm_gradient

    def configure(self) -> None:
        settings, rate = self.layer_param.log_param, _log_of_base(self, "log_param")
        if rate == 0:
            raise self.error("cannot take logarithms to the `base` 1", "log_param", "base")
        self.constants = (settings.scale, settings.shift, 1 / rate)
