"""Losses that take all values of an item as the scores for its one label."""

from __future__ import annotations

from caffelike.engines.formula import Expr, Formula, equal, formula, log, maximum, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import Classifying, at_label
from caffelike.layers.losses.loss import Loss
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE

LOG_THRESHOLD = 1e-20  # Caffe's floor under probabilities


class ItemLoss(Loss, Classifying):
    """The sum of `cost(score, position, label, share)`, where `share` is 1 / batch size."""

    cost: Formula
    gradient: Formula  # takes the top's diff as well

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.match_item_labels(bottom)
        self.share = 1 / max(1, bottom[0].batch)
        top[0].reshape(())

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        scores, labels = bottom[0].read(self.score_shape), self.checked_labels(bottom)
        positions = self.ops.positions(scores.shape, self.axis)
        self.ops.sum(self.cost, scores, positions, labels, self.share, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            scores, labels = bottom[0].read(self.score_shape), bottom[1].read(self.label_shape)
            positions = self.ops.positions(scores.shape, self.axis)
            operands = scores, positions, labels, self.share, top[0].read_diff()
            self.ops.map(self.gradient, *operands, out=bottom[0].write_diff(scores.shape))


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


@formula
def log_loss(probability: Expr, position: Expr, label: Expr, share: Expr) -> Expr:
    return at_label(-share * log(maximum(probability, LOG_THRESHOLD)), position, label)


@formula
def log_loss_gradient(
    probability: Expr, position: Expr, label: Expr, share: Expr, dloss: Expr
) -> Expr:
    return at_label(-share * dloss / maximum(probability, LOG_THRESHOLD), position, label)


@register("MultinomialLogisticLoss", bottoms=2, tops=1)
class MultinomialLogisticLoss(ItemLoss):
    """Minus the log of the label's probability, averaged over the batch.

    It takes probabilities. `SoftmaxWithLoss` takes scores, and is more accurate.
    """

    comes_from = CAFFE
    cost, gradient = log_loss, log_loss_gradient

    def lint(self, site: Site) -> None:
        super().lint(site)
        if site.in_training and (scorer := site.writers[0]) and scorer.traits.weight_block():
            message = f"needs probabilities, but reads the raw scores of `{scorer.param.name}`"
            site.warn("odd-loss-input", message, "bottom", hint="use `SoftmaxWithLoss`")
