"""The logarithmic loss on probabilities."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, log, maximum
from caffelike.layers.losses.item_loss import ItemLoss
from caffelike.layers.losses.labels import at_label
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE

LOG_THRESHOLD = 1e-20  # Caffe's floor under probabilities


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
