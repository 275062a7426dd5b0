"""The loss of a siamese net."""

from __future__ import annotations

import math

from caffelike.diagnostics import DataError
from caffelike.engines.formula import Expr, equal, formula, maximum, sqrt, times, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import is_bad_label
from caffelike.layers.losses.loss import Loss
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

_SMALL_DISTANCE = 1e-4  # Caffe adds it so that equal items have a finite gradient


@formula
def squared_gap(a: Expr, b: Expr) -> Expr:
    return (a - b) * (a - b)


@formula
def cost_and_pull(squares: Expr, similar: Expr, margin: Expr) -> tuple[Expr, Expr]:
    """Twice a pair's cost, and the factor on `a - b` in its gradient."""
    shortfall = maximum(margin - sqrt(squares), 0)
    push = shortfall / (sqrt(squares) + _SMALL_DISTANCE)
    return where(similar, squares, shortfall * shortfall), where(similar, 1, -push)


@formula
def legacy_cost_and_pull(squares: Expr, similar: Expr, margin: Expr) -> tuple[Expr, Expr]:
    shortfall = maximum(margin - squares, 0)
    return where(similar, squares, shortfall), where(similar, 1, equal(shortfall, 0) - 1)


@formula
def pair_gradient(a: Expr, b: Expr, pull: Expr, share: Expr, dloss: Expr) -> Expr:
    return (a - b) * (pull * share * dloss)


@register("ContrastiveLoss", bottoms=3, tops=1)
class ContrastiveLoss(Loss):
    """Pulls similar pairs together and pushes the others `margin` apart.

    The third bottom holds 1 for a similar pair and 0 for another. At distance `d` they cost
    `d ** 2 / 2` and `max(margin - d, 0) ** 2 / 2`; with `legacy_version` the latter is
    `max(margin - d ** 2, 0) / 2`. The loss is the mean over the pairs.
    """

    comes_from = CAFFE
    blocks = ("contrastive_loss_param",)

    def has_gradient(self, index: int) -> bool:
        return index != 2

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.check_paired(bottom)
        first, labels = bottom[0], bottom[2]
        if labels.count != first.batch:
            raise self.shape_error(
                f"needs a label for each of its {first.batch} pairs, but `{labels.name}` "
                f"{labels.shape} holds {labels.count}",
                *("bottom", 2),
            )
        self.share = 1 / max(1, first.batch)
        top[0].reshape(())

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        name, at, source = self.name, self.where("bottom", 2), bottom[2].name

        def error(label: float) -> DataError:
            return DataError(
                f"`{name}` got the label {label:g} in `{source}`, but a label is 1 for a similar "
                "pair and 0 for another",
                code="bad-label",
                at=at,
            )

        ops, settings = self.ops, self.layer_param.contrastive_loss_param
        rows = (bottom[0].batch, math.prod(bottom[0].shape[1:]))
        similar = bottom[2].read((rows[0], 1))
        ops.check(is_bad_label, similar, 2, math.nan, error=error)
        squares, costs = ops.scratch(similar.shape), ops.scratch(similar.shape)
        ops.sum(squared_gap, bottom[0].read(rows), bottom[1].read(rows), out=squares)
        rule = legacy_cost_and_pull if settings.legacy_version else cost_and_pull
        pull = self.saved("pull", similar.shape)
        ops.map(rule, squares, similar, settings.margin, out=(costs, pull))
        ops.sum(times, costs, self.share / 2, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for index, (own, other) in enumerate((bottom[:2], bottom[1::-1])):
            if propagate_down[index]:
                pull = self.saved("pull", (own.batch, 1))
                per_pair = pull.reshape(own.shape[:1] + (1,) * (own.ndim - 1))
                operands = own.read(), other.read(own.shape), per_pair, self.share
                self.ops.map(pair_gradient, *operands, top[0].read_diff(), out=own.write_diff())
