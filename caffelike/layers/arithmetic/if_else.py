"""Choosing between two blobs."""

from __future__ import annotations

from caffelike.engines.formula import Expr, equal, formula, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.broadcast import OfBroadcastBottoms, sum_into
from caffelike.layers.registry import register


@formula
def chosen(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return where(equal(condition, 0), if_false, if_true)


@formula
def gradient_if_true(dy: Expr, condition: Expr) -> Expr:
    return chosen(condition, dy, 0)


@formula
def gradient_if_false(dy: Expr, condition: Expr) -> Expr:
    return chosen(condition, 0, dy)


@register("IfElse", bottoms=3, tops=1)
class IfElse(OfBroadcastBottoms):
    """The second bottom where the first is not 0, and else the third. Shapes broadcast."""

    def has_gradient(self, index: int) -> bool:
        return index > 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(chosen, *self.operands(bottom, top), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, (condition,) = top[0].read_diff(), self.operands(bottom[:1], top)
        for index, gradient in enumerate((gradient_if_true, gradient_if_false), 1):
            if propagate_down[index]:
                sum_into(self.ops, gradient, dy, condition, out=bottom[index].write_diff())
