"""Raising one blob to the power of another."""

from __future__ import annotations

from caffelike.engines.formula import Expr, equal, formula, log, power, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.broadcast import OfBroadcastBottoms, sum_into
from caffelike.layers.registry import register


@formula
def raised_to(base: Expr, exponent: Expr) -> Expr:
    return power(base, exponent)


@formula
def base_gradient(dy: Expr, base: Expr, exponent: Expr) -> Expr:
    return where(equal(exponent, 0), 0, dy * exponent * power(base, exponent - 1))


@formula
def exponent_gradient(dy: Expr, base: Expr, exponent: Expr) -> Expr:
    return where(equal(base, 0), 0, dy * power(base, exponent) * log(base))


@register("Pow", bottoms=2, tops=1)
class Pow(OfBroadcastBottoms):
    """The first bottom to the power of the second. Shapes broadcast. `Power` has a fixed one."""

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(raised_to, *self.operands(bottom, top), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, operands = top[0].read_diff(), self.operands(bottom, top)
        for index, gradient in enumerate((base_gradient, exponent_gradient)):
            if propagate_down[index]:
                sum_into(self.ops, gradient, dy, *operands, out=bottom[index].write_diff())
