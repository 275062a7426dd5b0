"""Comparing two blobs."""

from __future__ import annotations

from caffelike.engines.formula import Expr, equal, formula, where
from caffelike.layers.base import Blobs
from caffelike.layers.broadcast import OfBroadcastBottoms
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


_RELATIONS = {
    pb.CompareParameter.EQUAL: is_equal,
    pb.CompareParameter.NOT_EQUAL: is_unequal,
    pb.CompareParameter.LESS: is_less,
    pb.CompareParameter.LESS_OR_EQUAL: is_at_most,
}


@register("EltwiseCompare", bottoms=2, tops=1)
class EltwiseCompare(OfBroadcastBottoms):
    """1 where the first bottom is in that `relation` to the second, else 0. Shapes broadcast."""

    blocks = ("compare_param",)

    def has_gradient(self, index: int) -> bool:
        return False

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        relation = _RELATIONS[self.layer_param.compare_param.relation]
        self.ops.map(relation, *self.operands(bottom, top), out=top[0].write())
