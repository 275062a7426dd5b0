"""The absolute value."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula
from caffelike.layers.activations.activation import Activation
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def magnitude(x: Expr) -> Expr:
    return abs(x)


@register("AbsVal", bottoms=1, tops=1)
class AbsVal(Activation):
    """The absolute value. Its gradient at 0 is 0."""

    comes_from = CAFFE
    function = magnitude
