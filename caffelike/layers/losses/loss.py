"""The base of the losses, and Caffe's ways to normalize one."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, identity, where
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.losses.labels import is_counted
from caffelike.layers.shape_checks import check_alike
from caffelike.layers.site import Site
from caffelike.layers.traits import Role
from caffelike.proto import pb

CLASSIFIER_LOSS = "SoftmaxWithLoss"  # the one that hints propose
Normalization = pb.LossParameter.NormalizationMode
_OWNERS = {
    "class_weight": CLASSIFIER_LOSS,
    "label_smoothing": CLASSIFIER_LOSS,
    "weight_by_label_freqs": CLASSIFIER_LOSS,
    "balanced": "SigmoidCrossEntropyLoss",
}


@formula
def normalized(total: Expr, divisor: Expr) -> Expr:
    return total / where(divisor > 0, divisor, 1)


class Loss(Builtin):
    """A layer whose first top is a scalar with loss weight 1."""

    role = Role.LOSS

    def check_paired(self, bottom: Blobs) -> None:
        """The first two bottoms must pair up value by value, in flat order."""
        hint = f"a label of class numbers goes with `{CLASSIFIER_LOSS}`"
        check_alike(self, bottom[:2], hint if bottom[1].count == bottom[0].batch else None)

    def lint(self, site: Site) -> None:
        super().lint(site)
        if site.in_training and not (site.traits.default_loss_weight or site.param.loss_weight):
            message = "has no `loss_weight`, so, as in its fork, it adds nothing to the loss"
            site.warn("no-loss-weight", message, hint="give it one, or 0 if that is meant")
        scorer, own = site.writers[0], self.deployed_as(self.layer_param)
        if site.in_training and scorer and own and scorer.param.type == own.type:
            name, before = scorer.param.name, scorer.param.bottom[:1]
            site.warn(
                "double-activation",
                f"applies a {own.type.lower()} itself, but reads the result of the {own.type} "
                f"layer `{name}`, which flattens the gradient",
                "bottom",
                hint=f"let it read `{before[0]}`"
                if before and before != scorer.param.top[:1]
                else f"delete `{name}`",
            )


class NormalizedLoss(Loss):
    """A loss that reads `ignore_label` and `normalization` from its `loss_param`."""

    default_normalization = pb.LossParameter.VALID
    own_settings: tuple[str, ...] = ()  # which of the settings that few losses have it reads
    takes_fixed_divisor = False

    def configure(self) -> None:
        settings = self.layer_param.loss_param
        self.ignored = settings.ignore_label if settings.HasField("ignore_label") else float("nan")
        self.normalization = self.default_normalization
        if settings.HasField("normalization"):
            self.normalization = settings.normalization
        elif settings.HasField("normalize"):
            self.normalization = settings.VALID if settings.normalize else settings.BATCH_SIZE
        for name, owner in _OWNERS.items():
            if getattr(settings, name) and name not in self.own_settings:
                raise self.error(f"cannot have `{name}`: it belongs to {owner}", "loss_param", name)
        if self.normalization == settings.PRE_FIXED and not self.takes_fixed_divisor:
            message = "cannot have PRE_FIXED: it belongs to SmoothL1LossOHEM"
            raise self.error(message, "loss_param", "normalization")
        self.check_targets()

    def check_targets(self) -> None:
        """Check the settings that weight or smooth the labels."""

    def divisor(self) -> Tensor:
        return self.lasting("divisor", ())

    def divisor_of(self, top: int) -> Array | None:
        is_divided = self.normalization != pb.LossParameter.NONE
        return None if top else self.divisor().fetch() * is_divided

    def record_divisor(self, labels: Tensor, batch: int) -> Tensor:
        """What the summed loss is divided by, unless it is 0."""
        divisor, modes = self.divisor(), pb.LossParameter
        if self.normalization in (modes.VALID, modes.WEIGHTED):
            self.ops.sum(is_counted, labels, self.ignored, out=divisor)
        else:
            fixed = {modes.FULL: labels.count, modes.BATCH_SIZE: batch, modes.NONE: 1}
            self.ops.map(identity, fixed[self.normalization], out=divisor)
        return divisor
