"""Torch's `Threshold`."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, where
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH, Role


@formula
def thresholded(x: Expr, threshold: Expr, value: Expr) -> Expr:
    return where(x <= threshold, value, x)


@formula
def thresholded_gradient(dy: Expr, x: Expr, threshold: Expr) -> Expr:
    return where(x <= threshold, 0, dy)


@register("ThresholdedReLU", bottoms=1, tops=1)
class ThresholdedReLU(Elementwise):
    """`value` where `x` is at most `threshold`, else `x`."""

    role = Role.ACTIVATION
    comes_from = TORCH
    is_hidden = "always"
    blocks = ("thresholded_relu_param",)

    def configure(self) -> None:
        settings = self.layer_param.thresholded_relu_param
        self.threshold, self.value = settings.threshold, settings.value
        self.top_shows_the_cut = self.value <= self.threshold

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(thresholded, bottom[0].read(), self.threshold, self.value, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy, x = top[0].read_diff(), (top if self.top_shows_the_cut else bottom)[0].read()
            self.ops.map(thresholded_gradient, dy, x, self.threshold, out=bottom[0].write_diff())
