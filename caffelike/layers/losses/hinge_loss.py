"""The one-against-all loss of a support vector machine."""

from __future__ import annotations

from caffelike.engines.formula import Expr, equal, formula, maximum, where
from caffelike.layers.losses.item_loss import ItemLoss
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def side(position: Expr, label: Expr) -> Expr:
    return where(equal(position, label), -1, 1)


@formula
def violation(score: Expr, position: Expr, label: Expr) -> Expr:
    return maximum(1 + side(position, label) * score, 0)


@formula
def hinge(score: Expr, position: Expr, label: Expr, share: Expr) -> Expr:
    return violation(score, position, label) * share


@formula
def hinge_gradient(score: Expr, position: Expr, label: Expr, share: Expr, dloss: Expr) -> Expr:
    return where(violation(score, position, label) > 0, side(position, label) * (share * dloss), 0)


@formula
def squared_hinge(score: Expr, position: Expr, label: Expr, share: Expr) -> Expr:
    return violation(score, position, label) * hinge(score, position, label, share)


@formula
def squared_hinge_gradient(
    score: Expr, position: Expr, label: Expr, share: Expr, dloss: Expr
) -> Expr:
    return side(position, label) * violation(score, position, label) * (2 * share * dloss)


@register("HingeLoss", bottoms=2, tops=1)
class HingeLoss(ItemLoss):
    """How far the label's score is below 1 and each other score above -1, averaged over the batch.

    With `norm: L2` these distances are squared.
    """

    comes_from = CAFFE
    blocks = ("hinge_loss_param",)
    cost, gradient = hinge, hinge_gradient

    def configure(self) -> None:
        settings = self.layer_param.hinge_loss_param
        if settings.norm == settings.L2:
            self.cost, self.gradient = squared_hinge, squared_hinge_gradient
