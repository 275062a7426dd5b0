"""Powers of `shift + scale * x`."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, power
from caffelike.layers.activations.activation import Activation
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
            self.constants, self.gradient_takes = (settings.shift, settings.power), None
        elif settings.power == 1:
            self.function, self.gradient, self.gradient_takes = affine, affine_gradient, None
        elif settings.power == 2:
            self.function, self.gradient = squared, squared_gradient
        else:
            self.function, self.gradient = raised, raised_gradient
            self.constants += (settings.power,)
