"""Logarithms of `shift + scale * x`."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, log
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.exp import log_of_base
from caffelike.layers.activations.power import affine
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def logarithm(x: Expr, scale: Expr, shift: Expr, factor: Expr) -> Expr:
    return log(affine(x, scale, shift)) * factor


@register("Log", bottoms=1, tops=1)
class Log(Activation):
    """The logarithm of `shift + scale * x`. A `base` of -1 stands for e."""

    comes_from = CAFFE
    blocks = ("log_param",)
    function = logarithm

    def configure(self) -> None:
        settings, rate = self.layer_param.log_param, log_of_base(self, "log_param")
        if rate == 0:
            raise self.error("cannot take logarithms to the `base` 1", "log_param", "base")
        self.constants = (settings.scale, settings.shift, 1 / rate)
