"""Softmax and the logarithmic loss in one layer."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.calls import Operand
from caffelike.engines.composites import Softmax
from caffelike.engines.formula import Expr, equal, formula, log, maximum, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.activations.softmax import warn_of_single_class
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import ClassScoring, at_label, is_counted
from caffelike.layers.losses.loss import NormalizedLoss, normalized
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

SMALLEST_PROBABILITY = float(np.finfo(np.float32).tiny)


@formula
def surprise(probability: Expr, label: Expr, weight: Expr, ignored: Expr) -> Expr:
    cost = -weight * log(maximum(probability, SMALLEST_PROBABILITY))
    return where(is_counted(label, ignored), cost, 0)


@formula
def softmax_loss_gradient(
    probability: Expr, position: Expr, label: Expr, weight: Expr, ignored: Expr,
    dloss: Expr, divisor: Expr,
) -> Expr:  # fmt: skip
    slope = (probability - equal(position, label)) * (weight * normalized(dloss, divisor))
    return where(is_counted(label, ignored), slope, 0)


class SoftmaxLoss(NormalizedLoss, ClassScoring):
    """A loss on the softmax of the scores, which a second top shows."""

    def record_cost(
        self, probabilities: Tensor, labels: Tensor, bottom: Blobs, out: Tensor
    ) -> None:
        """Sum the costs of the labels that are not ignored."""
        raise NotImplementedError

    def shape_tops(self, bottom: Blobs, top: Blobs) -> None:
        top[0].reshape(())
        if len(top) > 1:
            top[1].reshape(bottom[0].shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, scores, labels = self.ops, bottom[0].read(), self.checked_labels(bottom)
        probabilities, total = self.saved("probabilities", scores), ops.scratch(())
        ops.run(Softmax(scores, self.axis, probabilities))
        self.record_cost(probabilities, labels, bottom, out=total)
        divisor = self.record_divisor(labels, batch=math.prod(scores.shape[: self.axis]))
        ops.map(normalized, total, divisor, out=top[0].write())
        if len(top) > 1:
            ops.copy(probabilities, top[1].write())


@register("SoftmaxWithLoss", bottoms=2, tops=(1, 2))
class SoftmaxWithLoss(SoftmaxLoss):
    """Minus the log of the label's softmax probability.

    A second top holds the probabilities, and passes no gradient back.
    With `class_weight` each label's cost is multiplied by its class's weight; the divisor stays.
    """

    comes_from = CAFFE
    blocks = ("loss_param", "softmax_param")

    def check_class_weights(self) -> None:
        for index, weight in enumerate(self.layer_param.loss_param.class_weight):
            if not 0 <= weight < math.inf:
                raise self.error(
                    f"needs each `class_weight` finite and 0 or more, not {weight:g}",
                    *("loss_param", "class_weight", index),
                )

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.match_labels(bottom, self.layer_param.softmax_param.axis, "softmax_param", "axis")
        weights = self.layer_param.loss_param.class_weight
        if weights and len(weights) != self.classes:
            raise self.shape_error(
                f"has {len(weights)} values of `class_weight` for {self.classes} classes",
                *("loss_param", "class_weight"),
            )
        self.shape_tops(bottom, top)

    def _label_weights(self, positions: Tensor, labels: Tensor) -> Operand:
        if not (weights := self.layer_param.loss_param.class_weight):
            return 1
        table, picked = self.ops.constant(list(weights)), self.ops.scratch(labels.shape)
        self.ops.sum(at_label, table.reshape(positions.shape), positions, labels, out=picked)
        return picked

    def record_cost(
        self, probabilities: Tensor, labels: Tensor, bottom: Blobs, out: Tensor
    ) -> None:
        positions = self.ops.positions(probabilities.shape, self.axis)
        picked = self.ops.scratch(labels.shape)
        self.ops.sum(at_label, probabilities, positions, labels, out=picked)
        weights = self._label_weights(positions, labels)
        self.ops.sum(surprise, picked, labels, weights, self.ignored, out=out)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        dx, labels = bottom[0].write_diff(), bottom[1].read(self.label_shape)
        positions = self.ops.positions(dx.shape, self.axis)
        self.ops.map(
            softmax_loss_gradient,
            *(self.saved("probabilities", dx), positions, labels),
            *(self._label_weights(positions, labels), self.ignored),
            *(top[0].read_diff(), self.divisor()),
            out=dx,
        )

    @classmethod
    def deployed_as(cls, param: pb.LayerParameter) -> pb.LayerParameter:
        return pb.LayerParameter(type="Softmax", softmax_param={"axis": param.softmax_param.axis})

    def lint(self, site: Site) -> None:
        super().lint(site)
        warn_of_single_class(site, self.layer_param.softmax_param.axis)
