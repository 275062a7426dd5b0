"""ReLU6 and Axpy."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, minimum, times, where
from caffelike.layers.arithmetic.scale import scale_and_shift
from caffelike.layers.base import Blobs, Builtin, Elementwise, Flags, Layout
from caffelike.layers.registry import register
from caffelike.layers.traits import Role

CEILING = 6


@formula
def relu6(x: Expr, slope: Expr) -> Expr:
    return where(x > 0, minimum(x, CEILING), x * slope)


@formula
def relu6_gradient(dy: Expr, x: Expr, slope: Expr) -> Expr:
    return where(x > 0, where(x < CEILING, dy, 0), dy * slope)


@register("ReLU6", bottoms=1, tops=1)
class ReLU6(Elementwise):
    """A ReLU that stops at 6."""

    role = Role.ACTIVATION
    comes_from = "MobileNet V2"
    is_hidden = "always"
    blocks = ("relu6_param", "relu_param")

    def configure(self) -> None:
        param = self.layer_param
        self.slope = param.relu6_param.negative_slope or param.relu_param.negative_slope
        # Unless the slope flips signs, the top tells which part the bottom was in.
        self.backward_reads = ("bottom",) if self.slope < 0 else ("top",)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(relu6, bottom[0].read(), self.slope, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy, values = top[0].read_diff(), (bottom if self.slope < 0 else top)[0].read()
            self.ops.map(relu6_gradient, dy, values, self.slope, out=bottom[0].write_diff())


@register("Axpy", bottoms=3, tops=1)
class Axpy(Builtin):
    """`a * x + y`, where `a` has one value per item and channel."""

    comes_from = "SENet"
    keeps_positions = True
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"
    backward_reads = ("bottom",)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        a, x, y = bottom
        if x.shape != y.shape:
            raise self.shape_error(
                f"adds `{y.name}` {y.shape} to `{x.name}` {x.shape}, so they need one shape",
                *("bottom", 2),
            )
        if x.ndim < 2 or a.shape[:2] != x.shape[:2] or set(a.shape[2:]) - {1}:
            raise self.shape_error(
                f"needs one factor per item and channel of `{x.name}` {x.shape}, but `{a.name}` "
                f"is {a.shape}",
                "bottom",
            )
        self.aligned = x.shape[:2] + (1,) * (x.ndim - 2)
        top[0].reshape(x.shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        a, x, y = bottom
        self.ops.map(scale_and_shift, x.read(), a.read(self.aligned), y.read(), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        (a, x, y), dy = bottom, top[0].read_diff()
        if propagate_down[0]:
            self.ops.sum(times, dy, x.read(), out=a.write_diff(self.aligned))
        if propagate_down[1]:
            self.ops.map(times, dy, a.read(self.aligned), out=x.write_diff())
        if propagate_down[2]:
            self.ops.copy(dy, y.write_diff())
