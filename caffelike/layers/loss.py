"""The base of the losses, and Caffe's ways to normalize one."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, identity, maximum
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Builtin
from caffelike.layers.labels import is_counted
from caffelike.proto import pb

Normalization = pb.LossParameter.NormalizationMode


@formula
def normalized(total: Expr, divisor: Expr) -> Expr:
    return total / maximum(divisor, 1)


class Loss(Builtin):
    """A layer whose first top is a scalar with loss weight 1."""

    is_loss = True
    backward_reads = ("bottom",)


class NormalizedLoss(Loss):
    """A loss that reads `ignore_label` and `normalization` from its `loss_param`."""

    default_normalization = pb.LossParameter.VALID

    def configure(self) -> None:
        settings = self.layer_param.loss_param
        self.ignored = settings.ignore_label if settings.HasField("ignore_label") else float("nan")
        self.normalization = self.default_normalization
        if settings.HasField("normalization"):
            self.normalization = settings.normalization
        elif settings.HasField("normalize"):
            self.normalization = settings.VALID if settings.normalize else settings.BATCH_SIZE

    def divisor(self) -> Tensor:
        return self.saved("divisor", ())

    def record_divisor(self, labels: Tensor, batch: int) -> Tensor:
        """What the summed loss is divided by, once it is raised to at least 1."""
        divisor, modes = self.divisor(), pb.LossParameter
        if self.normalization == modes.VALID:
            self.ops.sum(is_counted, labels, self.ignored, out=divisor)
        else:
            fixed = {modes.FULL: labels.count, modes.BATCH_SIZE: batch, modes.NONE: 1}
            self.ops.map(identity, fixed[self.normalization], out=divisor)
        return divisor
