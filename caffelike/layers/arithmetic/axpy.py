"""The gated sum that ends a squeeze-and-excitation block."""

from __future__ import annotations

from caffelike.engines.formula import times
from caffelike.layers.arithmetic.scale import scale_and_shift
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.registry import register


@register("Axpy", bottoms=3, tops=1)
class Axpy(Builtin):
    """`a * x + y`, where `a` has one value per item and channel."""

    comes_from = "SENet"
    keeps_positions = True
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"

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
