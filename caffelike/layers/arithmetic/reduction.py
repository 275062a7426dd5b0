"""Sums, means and maxima over some axes."""

from __future__ import annotations

import math

from caffelike.blobs.value import Value
from caffelike.engines.composites import reduced_shape
from caffelike.engines.formula import Expr, equal, formula, identity, sign, times, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

BLOCK = "reduction_param"


@formula
def weighted_magnitude(x: Expr, weight: Expr) -> Expr:
    return abs(x) * weight


@formula
def weighted_magnitude_gradient(dy: Expr, weight: Expr, x: Expr) -> Expr:
    return dy * weight * sign(x)


@formula
def weighted_square(x: Expr, weight: Expr) -> Expr:
    return x * x * weight


@formula
def weighted_square_gradient(dy: Expr, weight: Expr, x: Expr) -> Expr:
    return dy * (2 * weight) * x


@formula
def is_peak(x: Expr, peak: Expr) -> Expr:
    return equal(x, peak)


@formula
def peak_gradient(dy: Expr, weight: Expr, x: Expr, peak: Expr, ties: Expr) -> Expr:
    return where(is_peak(x, peak), dy * weight / ties, 0)


Settings = pb.ReductionParameter
# For each operation: what is reduced, its gradient, and ONNX's operator.
_OPERATIONS = {
    Settings.SUM: (times, times, "ReduceSum"),
    Settings.MEAN: (times, times, "ReduceMean"),
    Settings.ASUM: (weighted_magnitude, weighted_magnitude_gradient, "ReduceL1"),
    Settings.SUMSQ: (weighted_square, weighted_square_gradient, "ReduceSumSquare"),
    Settings.MAX: (identity, peak_gradient, "ReduceMax"),
}


@register("Reduction", bottoms=1, tops=1)
class Reduction(Builtin):
    """`coeff` times the sum, mean, absolute sum, sum of squares or maximum over some axes.

    Those are `axes`, or else all from `axis` on. Equal maxima share the gradient.
    """

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.reduction_param
        if settings.axes and settings.HasField("axis"):
            raise self.error("takes `axis` or `axes`, not both", BLOCK, "axes")
        self.term, self.gradient, self.operator = _OPERATIONS[settings.operation]

    def _axes(self, x: Value) -> list[int]:
        if not self.settings.axes:
            return list(range(self.axis_of(x, self.settings.axis, BLOCK, "axis"), x.ndim))
        axes: list[int] = []
        for index, written in enumerate(self.settings.axes):
            if (axis := self.axis_of(x, written, BLOCK, "axes", index)) in axes:
                raise self.shape_error(
                    f"names axis {axis} of `{x.name}` twice", BLOCK, "axes", index
                )
            axes.append(axis)
        return axes

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        self.axes = self._axes(x)
        self.aligned = reduced_shape(x.shape, *self.axes)
        self.weight = self.settings.coeff
        if self.settings.operation == Settings.MEAN:
            self.weight /= max(1, math.prod(x.shape[axis] for axis in self.axes))
        rest = tuple(size for axis, size in enumerate(x.shape) if axis not in self.axes)
        top[0].reshape(self.aligned if self.settings.keep_dims else rest)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read(), top[0].write(self.aligned)
        if self.settings.operation == Settings.MAX:
            peak = self.saved("peak", self.aligned)
            self.ops.max(self.term, x, out=peak)
            self.ops.map(times, peak, self.weight, out=y)
        else:
            self.ops.sum(self.term, x, self.weight, out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy, kept = top[0].read_diff(self.aligned), self._kept(bottom[0])
            self.ops.map(self.gradient, dy, self.weight, *kept, out=bottom[0].write_diff())

    def _kept(self, x: Value) -> list[Tensor]:
        """What the gradient needs to know of the forward pass."""
        if self.settings.operation != Settings.MAX:
            return [] if self.term is times else [x.read()]
        peak, ties = self.saved("peak", self.aligned), self.ops.scratch(self.aligned)
        self.ops.sum(is_peak, x.read(), peak, out=ties)
        return [x.read(), peak, ties]

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        keep = int(self.settings.keep_dims)
        if self.settings.operation == Settings.SUM:  # it alone takes its axes as an input
            y = onnx.op(self.operator, x, self.axes, keepdims=keep)
        else:
            y = onnx.op(self.operator, x, axes=self.axes, keepdims=keep)
        return onnx.scaled(y, self.settings.coeff)
