"""The sigmoid and the binary cross-entropy in one layer."""

from __future__ import annotations

from caffelike.diagnostics import DataError
from caffelike.engines.formula import Expr, exp, formula, log1p, maximum, where
from caffelike.layers.activations.sigmoid import sigmoid
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import is_counted, warn_of_swapped_bottoms
from caffelike.layers.losses.loss import NormalizedLoss, normalized
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

# Pixels scaled by a rounded 1/255, such as 0.004, are meant as probabilities.
_SLACK = 0.025


@formula
def is_bad_target(target: Expr, ignored: Expr) -> Expr:
    return is_counted(target, ignored) & ~((target >= -_SLACK) & (target <= 1 + _SLACK))


@formula
def cross_entropy(x: Expr, target: Expr, ignored: Expr) -> Expr:
    cost = maximum(x, 0) - x * target + log1p(exp(-abs(x)))
    return where(is_counted(target, ignored), cost, 0)


@formula
def cross_entropy_gradient(
    x: Expr, target: Expr, ignored: Expr, dloss: Expr, divisor: Expr
) -> Expr:
    slope = (sigmoid(x) - target) * normalized(dloss, divisor)
    return where(is_counted(target, ignored), slope, 0)


@register("SigmoidCrossEntropyLoss", bottoms=2, tops=1)
class SigmoidCrossEntropyLoss(NormalizedLoss):
    """The cross-entropy between the sigmoid of each score and its target, from 0 to 1.

    Unless `normalization` says otherwise, the sum is divided by the batch size.
    """

    comes_from = CAFFE
    blocks = ("loss_param",)
    default_normalization = pb.LossParameter.BATCH_SIZE

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.check_paired(bottom)
        top[0].reshape(())

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        name, at, source = self.name, self.where("bottom", 1), bottom[1].name

        def error(target: float) -> DataError:
            return DataError(
                f"`{name}` got the target {target:g} in `{source}`, but targets are "
                "probabilities from 0 to 1",
                code="bad-label",
                at=at,
                hint="scale the targets, or set `ignore_label`",
            )

        ops, x, targets = self.ops, bottom[0].read(), bottom[1].read(bottom[0].shape)
        ops.check(is_bad_target, targets, self.ignored, error=error)
        total = ops.scratch(())
        ops.sum(cross_entropy, x, targets, self.ignored, out=total)
        ops.map(
            normalized, total, self.record_divisor(targets, bottom[0].batch), out=top[0].write()
        )

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            pairs = bottom[0].read(), bottom[1].read(bottom[0].shape)
            operands = *pairs, self.ignored, top[0].read_diff(), self.divisor()
            self.ops.map(cross_entropy_gradient, *operands, out=bottom[0].write_diff())

    @classmethod
    def deployed_as(cls, param: pb.LayerParameter) -> pb.LayerParameter:
        return pb.LayerParameter(type="Sigmoid")

    def lint(self, site: Site) -> None:
        super().lint(site)
        warn_of_swapped_bottoms(site)
