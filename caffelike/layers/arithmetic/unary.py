"""The functions of one value that have no layer of their own."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, cos, equal, erf, exp, floor, formula, sign, sin, where
from caffelike.layers.activations.activation import Activation
from caffelike.layers.registry import register
from caffelike.layers.traits import Role
from caffelike.proto import pb

BLOCK = "unary_param"
Settings = pb.UnaryParameter


@formula
def error_function(x: Expr) -> Expr:
    return erf(x)


@formula
def error_function_gradient(dy: Expr, x: Expr) -> Expr:
    return dy * exp(-x * x) * (2 / math.sqrt(math.pi))


@formula
def sine(x: Expr) -> Expr:
    return sin(x)


@formula
def sine_gradient(dy: Expr, x: Expr) -> Expr:
    return dy * cos(x)


@formula
def cosine(x: Expr) -> Expr:
    return cos(x)


@formula
def cosine_gradient(dy: Expr, x: Expr) -> Expr:
    return -dy * sin(x)


@formula
def rounded_down(x: Expr) -> Expr:
    return floor(x)


@formula
def rounded_up(x: Expr) -> Expr:
    return -floor(-x)


@formula
def truncated(x: Expr) -> Expr:
    return where(x < 0, rounded_up(x), floor(x))


@formula
def rounded(x: Expr) -> Expr:
    below = floor(x)
    is_odd = below > 2 * floor(below * 0.5)
    return where((x - below > 0.5) | (equal(x - below, 0.5) & is_odd), below + 1, below)


@formula
def sign_of(x: Expr) -> Expr:
    return sign(x)


@formula
def step_gradient(dy: Expr, x: Expr) -> float:
    return 0


_FUNCTIONS = {
    Settings.ERF: (error_function, error_function_gradient),
    Settings.SIN: (sine, sine_gradient),
    Settings.COS: (cosine, cosine_gradient),
    Settings.FLOOR: (rounded_down, step_gradient),
    Settings.CEIL: (rounded_up, step_gradient),
    Settings.TRUNC: (truncated, step_gradient),
    Settings.ROUND: (rounded, step_gradient),
    Settings.SIGN: (sign_of, step_gradient),
}


@register("Unary", bottoms=1, tops=1)
class Unary(Activation):
    """Applies a `function` to each value. Those that rise in steps have the gradient 0."""

    role = Role.OTHER
    blocks = (BLOCK,)

    def configure(self) -> None:
        settings = self.layer_param.unary_param
        if not settings.HasField("function"):
            raise self.error(f"needs a `function` in its `{BLOCK}`", BLOCK, code="missing-field")
        self.function, self.gradient = _FUNCTIONS[settings.function]
