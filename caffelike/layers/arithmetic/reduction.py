"""Sums over the trailing axes."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, formula, sign, times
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


_TERM_AND_GRADIENT = {
    pb.ReductionParameter.SUM: (times, times),
    pb.ReductionParameter.MEAN: (times, times),
    pb.ReductionParameter.ASUM: (weighted_magnitude, weighted_magnitude_gradient),
    pb.ReductionParameter.SUMSQ: (weighted_square, weighted_square_gradient),
}


@register("Reduction", bottoms=1, tops=1)
class Reduction(Builtin):
    """`coeff` times the sum, mean, absolute sum or sum of squares over the axes from `axis` on."""

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = self.layer_param.reduction_param
        self.term, self.gradient = _TERM_AND_GRADIENT[self.settings.operation]

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        axis = self.axis_of(x, self.settings.axis, BLOCK, "axis")
        self.aligned = x.shape[:axis] + (1,) * (x.ndim - axis)
        self.weight = self.settings.coeff
        if self.settings.operation == self.settings.MEAN:
            self.weight /= max(1, math.prod(x.shape[axis:]))
        top[0].reshape(x.shape[:axis])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.sum(self.term, bottom[0].read(), self.weight, out=top[0].write(self.aligned))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy = top[0].read_diff(self.aligned)
            kept = [bottom[0].read()] if self.term is not times else []
            self.ops.map(self.gradient, dy, self.weight, *kept, out=bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        settings = self.settings
        axes = list(range(onnx.top[0].ndim, onnx.bottom[0].ndim))
        if settings.operation == settings.SUM:
            return onnx.scaled(onnx.op("ReduceSum", x, axes, keepdims=0), settings.coeff)
        kinds = {
            settings.ASUM: "ReduceL1",
            settings.SUMSQ: "ReduceSumSquare",
            settings.MEAN: "ReduceMean",
        }
        return onnx.scaled(
            onnx.op(kinds[settings.operation], x, axes=axes, keepdims=0), settings.coeff
        )
