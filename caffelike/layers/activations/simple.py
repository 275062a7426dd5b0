"""Functions of one value that have no parameters."""

from __future__ import annotations

from typing import Literal

from caffelike.engines.formula import (
    Expr,
    Formula,
    exp,
    formula,
    log1p,
    maximum,
    minimum,
    sign,
    tanh,
    where,
)
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


class Activation(Elementwise):
    """`function(x, *constants)`, whose gradient is `gradient(dy, kept, *constants)`.

    `kept` is the bottom or the top, as `backward_reads` says, and is left out if that is empty.
    """

    role = Role.ACTIVATION
    function: Formula
    gradient: Formula
    constants: tuple[float, ...] = ()
    backward_reads: tuple[Literal["bottom", "top"], ...] = ("bottom",)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(self.function, bottom[0].read(), *self.constants, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            kept = [(top if side == "top" else bottom)[0].read() for side in self.backward_reads]
            dy, dx = top[0].read_diff(), bottom[0].write_diff()
            self.ops.map(self.gradient, dy, *kept, *self.constants, out=dx)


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
    backward_reads = ("top",)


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
    backward_reads = ("top",)


@formula
def magnitude(x: Expr) -> Expr:
    return abs(x)


@formula
def magnitude_gradient(dy: Expr, x: Expr) -> Expr:
    return dy * sign(x)


@register("AbsVal", bottoms=1, tops=1)
class AbsVal(Activation):
    """The absolute value. Its gradient at 0 is 0."""

    comes_from = CAFFE
    function, gradient = magnitude, magnitude_gradient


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


@formula
def elu(x: Expr, alpha: Expr) -> Expr:
    return where(x > 0, x, alpha * (exp(x) - 1))


@formula
def elu_gradient_from_top(dy: Expr, y: Expr, alpha: Expr) -> Expr:
    return where(y > 0, dy, dy * (y + alpha))


@formula
def elu_gradient_from_bottom(dy: Expr, x: Expr, alpha: Expr) -> Expr:
    return where(x > 0, dy, dy * alpha * exp(x))


@register("ELU", bottoms=1, tops=1)
class ELU(Activation):
    """`x` where it is above 0, else `alpha * (exp(x) - 1)`."""

    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("elu_param",)
    function, gradient = elu, elu_gradient_from_bottom

    def configure(self) -> None:
        alpha = self.layer_param.elu_param.alpha
        self.constants = (alpha,)
        if alpha >= 0:  # the top then tells where the bottom was positive
            self.gradient, self.backward_reads = elu_gradient_from_top, ("top",)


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


@formula
def clip(x: Expr, low: Expr, high: Expr) -> Expr:
    return maximum(minimum(x, high), low)


@formula
def clip_gradient(dy: Expr, x: Expr, low: Expr, high: Expr) -> Expr:
    return where((x >= low) & (x <= high), dy, 0)


@register("Clip", bottoms=1, tops=1)
class Clip(Activation):
    """Limits values to the range from `min` to `max`. Values at its ends get their gradient."""

    comes_from = CAFFE
    blocks = ("clip_param",)
    function, gradient = clip, clip_gradient

    def configure(self) -> None:
        settings = self.layer_param.clip_param
        for name in ("min", "max"):
            if not settings.HasField(name):
                raise self.error(
                    f"needs `{name}` in its `clip_param`", "clip_param", code="missing-field"
                )
        if not settings.min <= settings.max:
            raise self.error(
                f"has a `min` ({settings.min:g}) above its `max` ({settings.max:g})",
                *("clip_param", "min"),
            )
        self.constants = (settings.min, settings.max)


@formula
def exceeds(x: Expr, threshold: Expr) -> Expr:
    return x > threshold


@formula
def flat_gradient(dy: Expr, threshold: Expr) -> float:
    return 0


@register("Threshold", bottoms=1, tops=1)
class Threshold(Activation):
    """1 where `x` is above `threshold`, else 0. Its gradient is 0."""

    comes_from = CAFFE
    blocks = ("threshold_param",)
    function, gradient = exceeds, flat_gradient
    backward_reads = ()

    def configure(self) -> None:
        self.constants = (self.layer_param.threshold_param.threshold,)
