"""The base of the losses that take all values of an item as the scores for its one label."""

from __future__ import annotations

from caffelike.engines.formula import Formula
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import ClassScoring
from caffelike.layers.losses.loss import Loss


class ItemLoss(Loss, ClassScoring):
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
