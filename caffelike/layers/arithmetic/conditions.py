"""Comparing blobs, and choosing between them. A condition is 1 where it holds and else 0."""

from __future__ import annotations

from caffelike.engines.formula import Expr, equal, formula, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.broadcast import OfBroadcastBottoms, sum_into
from caffelike.layers.registry import register
from caffelike.proto import pb


@formula
def is_equal(a: Expr, b: Expr) -> Expr:
    return where(equal(a, b), 1, 0)


@formula
def is_unequal(a: Expr, b: Expr) -> Expr:
    return where(equal(a, b), 0, 1)


@formula
def is_less(a: Expr, b: Expr) -> Expr:
    return where(a < b, 1, 0)


@formula
def is_at_most(a: Expr, b: Expr) -> Expr:
    return where(a <= b, 1, 0)


@formula
def chosen(condition: Expr, if_true: Expr, if_false: Expr) -> Expr:
    return where(equal(condition, 0), if_false, if_true)


@formula
def gradient_if_true(dy: Expr, condition: Expr) -> Expr:
    return chosen(condition, dy, 0)


@formula
def gradient_if_false(dy: Expr, condition: Expr) -> Expr:
    return chosen(condition, 0, dy)


_RELATIONS = {
    pb.CompareParameter.EQUAL: is_equal,
    pb.CompareParameter.NOT_EQUAL: is_unequal,
    pb.CompareParameter.LESS: is_less,
    pb.CompareParameter.LESS_OR_EQUAL: is_at_most,
}


@register("Compare", bottoms=2, tops=1)
class Compare(OfBroadcastBottoms):
    """1 where the first bottom is in that `relation` to the second, else 0. Shapes broadcast."""

    blocks = ("compare_param",)

    def has_gradient(self, index: int) -> bool:
        return False

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        relation = _RELATIONS[self.layer_param.compare_param.relation]
        self.ops.map(relation, *self.operands(bottom, top), out=top[0].write())


@register("Where", bottoms=3, tops=1)
class Where(OfBroadcastBottoms):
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
