"""Mean and variance normalization of each item."""

from __future__ import annotations

import math

from caffelike.engines.formula import Expr, formula, identity, sqrt, times, where
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.normalization.batch_norm import onnx_moments
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


@formula
def centered(x: Expr, total: Expr, size: Expr) -> Expr:
    return x - total / size


@formula
def squared_deviation(x: Expr, total: Expr, size: Expr) -> Expr:
    return centered(x, total, size) * centered(x, total, size)


@formula
def standard_deviation(squares: Expr, size: Expr) -> Expr:
    return sqrt(squares / size)


@formula
def standardized(x: Expr, total: Expr, size: Expr, std: Expr, eps: Expr) -> Expr:
    return centered(x, total, size) / (std + eps)


@formula
def standardized_gradient(
    dy: Expr, y: Expr, total: Expr, overlap: Expr, size: Expr, std: Expr, eps: Expr
) -> Expr:
    return standardized(dy, total, size, std, eps) - y * where(std > 0, overlap / (size * std), 0)


@register("MVN", bottoms=1, tops=1)
class MVN(Elementwise):
    """Gives each channel of each item mean 0, then divides it by `eps` plus its deviation.

    With `across_channels` it treats an item as a whole. The top has at least four axes.
    """

    role = Role.NORMALIZATION
    comes_from = CAFFE
    blocks = ("mvn_param",)

    def configure(self) -> None:
        self.settings = self.layer_param.mvn_param

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.shape = bottom[0].shape + (1,) * (4 - bottom[0].ndim)
        kept = 1 if self.settings.across_channels else 2
        self.per_group = self.shape[:kept] + (1,) * (len(self.shape) - kept)
        self.size = math.prod(self.shape[kept:])
        top[0].reshape(self.shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, x, y = self.ops, bottom[0].read(self.shape), top[0].write()
        total = ops.scratch(self.per_group)
        ops.sum(identity, x, out=total)
        if not self.settings.normalize_variance:
            ops.map(centered, x, total, self.size, out=y)
            return
        squares, std = ops.scratch(self.per_group), self.saved("std", self.per_group)
        ops.sum(squared_deviation, x, total, self.size, out=squares)
        ops.map(standard_deviation, squares, self.size, out=std)
        ops.map(standardized, x, total, self.size, std, self.settings.eps, out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        ops, dy, dx = self.ops, top[0].read_diff(), bottom[0].write_diff(self.shape)
        total = ops.scratch(self.per_group)
        ops.sum(identity, dy, out=total)
        if not self.settings.normalize_variance:
            ops.map(centered, dy, total, self.size, out=dx)
            return
        y, overlap = top[0].read(), ops.scratch(self.per_group)
        ops.sum(times, dy, y, out=overlap)
        spread = self.saved("std", self.per_group), self.settings.eps
        ops.map(standardized_gradient, dy, y, total, overlap, self.size, *spread, out=dx)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        settings = self.settings
        if onnx.bottom[0].ndim < 4:
            x = onnx.as_top(x)
        axes = list(range(1 if settings.across_channels else 2, len(self.shape)))
        if not settings.normalize_variance:
            return onnx.op("Sub", x, onnx.op("ReduceMean", x, axes=axes))
        centred, _, variance = onnx_moments(onnx, x, axes)
        return onnx.op("Div", centred, onnx.op("Add", onnx.op("Sqrt", variance), settings.eps))
