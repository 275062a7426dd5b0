"""The step function."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def exceeds(x: Expr, threshold: Expr) -> Expr:
    return x > threshold


@formula
def flat_gradient(dy: Expr, threshold: Expr) -> float:
    return 0


@register("Threshold", bottoms=1, tops=1)
class Threshold(Activation):
    """1 where `x` is above `threshold`, else 0. Its gradient is 0."""

    comes_from = CAFFE
    blocks = ("threshold_param",)
    function, gradient = exceeds, flat_gradient
    gradient_takes = None

    def configure(self) -> None:
        self.constants = (self.layer_param.threshold_param.threshold,)
