"""Group normalization (Wu and He, 2018).

Sweeps over the image go by channel, and only their small results are summed by group: the few
channels of a group would not fill a vector.
"""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.calls import Operand
from caffelike.engines.composites import layer_norm, mean_and_inverse_std
from caffelike.engines.formula import identity, times
from caffelike.engines.moments import Moments, moved_moments
from caffelike.engines.sizes import larger
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.normalization.standardizing import (
    Standardizing,
    slope_moments,
    standardized_gradient,
)
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of

BLOCK = "group_norm_param"


@register("GroupNorm", bottoms=1, tops=1)
class GroupNorm(Standardizing):
    """Gives each group of an item's channels mean 0 and variance 1, then scales and shifts them.

    Its blobs are a scale and a shift per channel, which start at 1 and 0. With a group for each
    channel, it is instance normalization.
    """

    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        self.groups = self.positive(BLOCK, "num_groups")

    def arrange(self, bottom: Blobs) -> Shape:
        x, channels = bottom[0], channels_of(self, bottom)
        if channels % self.groups:
            raise self.shape_error(
                f"cannot divide the {channels} channels of `{x.name}` into {self.groups} groups",
                *(BLOCK, "num_groups"),
            )
        ones = (1,) * (x.ndim - 2)
        self.per_channel, self.param_view = (x.batch, channels, *ones), (1, channels, *ones)
        self.width, self.cells = channels // self.groups, math.prod(x.shape[2:])
        self.share = 1 / larger(1, self.width * self.cells)
        return (channels,)

    def _grouped(self, tensor: Tensor) -> Tensor:
        return tensor.reshape((tensor.shape[0], self.groups, self.width))

    def _group_sums(self, values: Tensor, weight: Operand = 1) -> Tensor:
        """For each channel, the weighted sum of the values of all channels of its group."""
        ops, values = self.ops, self._grouped(values)
        sums, out = ops.scratch((*values.shape[:2], 1)), ops.scratch(self.per_channel)
        weight = self._grouped(weight) if isinstance(weight, Tensor) else weight
        ops.sum(times, values, weight, out=sums)
        ops.map(identity, sums, out=self._grouped(out))
        return out

    def _statistics(self) -> tuple[Tensor, Tensor]:
        return self.saved("mean", self.per_channel), self.saved("inverse_std", self.per_channel)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, x, (mean, inverse_std) = self.ops, bottom[0].read(), self._statistics()
        centres, *moments = (ops.scratch(self.per_channel) for _ in range(3))
        ops.run(Moments(x, centres, *moments))
        centre = self._group_sums(centres, 1 / max(1, self.width))
        ops.map(moved_moments, *moments, self.cells, centres, centre, out=moments)
        sums, eps = map(self._group_sums, moments), self.settings.eps
        ops.map(mean_and_inverse_std, centre, *sums, self.share, eps, out=(mean, inverse_std))
        weight, bias = self.param(0) or 1, self.param(1) or 0
        ops.map(layer_norm, x, mean, inverse_std, weight, bias, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, operands = self.ops, (top[0].read_diff(), bottom[0].read(), *self._statistics())
        moments = [ops.scratch(self.per_channel) for _ in range(2)]
        ops.sum(slope_moments, *operands, 1, out=moments)
        for index, sums in enumerate(reversed(moments)):
            if self.wants_diff(index):
                ops.sum(identity, sums, out=self.blobs[index].write_diff(self.param_view))
        if propagate_down[0]:
            weight = self.param(0) or 1
            totals, dx = (
                [self._group_sums(sums, weight) for sums in moments],
                bottom[0].write_diff(),
            )
            ops.map(standardized_gradient, *operands, weight, *totals, self.share, out=dx)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        """Opset 17 has no operator for it, but each group is an instance."""
        groups = onnx.op("Reshape", x, [0, self.groups, -1])
        neutral = np.ones(self.groups), np.zeros(self.groups)
        y = onnx.op("InstanceNormalization", groups, *neutral, epsilon=self.settings.eps)
        y = onnx.op("Reshape", y, onnx.op("Shape", x))
        for index, kind in enumerate(("Mul", "Add")[: len(self.blobs)]):
            y = onnx.op(kind, y, onnx.weight(index, self.param_view[1:]))
        return y
