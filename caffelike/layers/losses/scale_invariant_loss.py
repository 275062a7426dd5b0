"""The scale-invariant loss of Eigen, Puhrsch and Fergus (2014), for depth in log space."""

from __future__ import annotations

import math

from caffelike.engines.calls import Operand
from caffelike.engines.formula import Expr, equal, formula, maximum, minimum, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.loss import Loss
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import check_alike
from caffelike.proto import pb

BLOCK = "scale_invariant_loss_param"


@formula
def masked_gap(pred: Expr, label: Expr, mask: Expr) -> Expr:
    return where(equal(mask, 0), 0, mask * (pred - label))


@formula
def gap_moments(pred: Expr, label: Expr, mask: Expr) -> tuple[Expr, Expr, Expr]:
    gap = masked_gap(pred, label, mask)
    return mask, gap, gap * gap


@formula
def sample_loss(count: Expr, gaps: Expr, squares: Expr, invariance: Expr, share: Expr) -> Expr:
    mean = gaps / maximum(count, 1)
    return share * (squares / maximum(count, 1) - invariance * mean * mean)


@formula
def sample_terms(
    count: Expr, gaps: Expr, dloss: Expr, invariance: Expr, share: Expr
) -> tuple[Expr, Expr]:
    return 2 * share * dloss / maximum(count, 1), invariance * gaps / maximum(count, 1)


@formula
def masked_gap_gradient(
    pred: Expr, label: Expr, mask: Expr, factor: Expr, centre: Expr, limit: Expr
) -> Expr:
    gradient = factor * mask * (mask * (pred - label) - centre)
    return where(equal(mask, 0), 0, minimum(maximum(gradient, -limit), limit))


@register("ScaleInvariantLoss", bottoms=(2, 3), tops=1)
class ScaleInvariantLoss(Loss):
    """The mean square of `mask * (pred - label)`, less `lambda` times the square of its mean.

    Where the optional third bottom, the mask, is 0, even a NaN does no harm. This is the loss of
    Eigen, Puhrsch and Fergus (2014) for log depth. The means are each sample's, over the sum of its
    mask or at least 1, and the top is the mean over the batch.
    """

    is_symmetric = True
    blocks = (BLOCK,)

    def configure(self) -> None:
        settings = self.layer_param.scale_invariant_loss_param
        self.invariance: float = getattr(settings, "lambda")
        self.limit = settings.clip_gradient if settings.HasField("clip_gradient") else math.inf
        if not self.limit > 0:
            raise self.error(
                f"needs `clip_gradient` above 0, not {self.limit:g}",
                *(BLOCK, "clip_gradient"),
                hint="leave it out for no clipping",
            )

    def has_gradient(self, index: int) -> bool:
        return index != 2

    @classmethod
    def measured_by(cls, param: pb.LayerParameter) -> pb.LayerParameter:
        return pb.LayerParameter(type="DepthMetrics")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        pred = bottom[0]
        check_alike(self, bottom)
        self.shape = pred.shape or (1,)
        self.per_sample = (pred.batch,) + (1,) * (len(self.shape) - 1)
        self.scalars = self.invariance, 1 / max(1, pred.batch)
        top[0].reshape(())

    def _operands(self, bottom: Blobs) -> list[Operand]:
        tensors: list[Operand] = [blob.read(self.shape) for blob in bottom]
        return [*tensors, 1.0][:3]

    def _sums(self) -> tuple[Tensor, Tensor]:
        return self.saved("count", self.per_sample), self.saved("gaps", self.per_sample)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        moments = (*self._sums(), self.ops.scratch(self.per_sample))
        self.ops.sum(gap_moments, *self._operands(bottom), out=moments)
        self.ops.sum(sample_loss, *moments, *self.scalars, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        pred, label, mask = self._operands(bottom)
        # The label's gradient is the prediction's with the two swapped, which flips the centre.
        for blob, pair, side, wanted in zip(
            bottom, [(pred, label), (label, pred)], (1, -1), propagate_down, strict=False
        ):
            if wanted:
                terms = [self.ops.scratch(self.per_sample) for _ in range(2)]
                scalars = side * self.invariance, self.scalars[1]
                self.ops.map(sample_terms, *self._sums(), top[0].read_diff(), *scalars, out=terms)
                out = blob.write_diff(self.shape)
                self.ops.map(masked_gap_gradient, *pair, mask, *terms, self.limit, out=out)
