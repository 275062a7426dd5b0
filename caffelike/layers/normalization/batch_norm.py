"""Batch normalization."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caffelike.engines.formula import Expr, equal, formula, maximum, sqrt, times, where
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb


@formula
def shifted_moments(x: Expr, sample: Expr) -> tuple[Expr, Expr]:
    """Moments about one of the values, which do not cancel however large the mean is."""
    return x - sample, (x - sample) * (x - sample)


@formula
def batch_statistics(
    first: Expr, second: Expr, sample: Expr, mean_sum: Expr, variance_sum: Expr,
    share: Expr, unbias: Expr, fraction: Expr, eps: Expr,
) -> tuple[Expr, ...]:  # fmt: skip
    offset = first * share
    mean, variance = sample + offset, maximum(second * share - offset * offset, 0)
    running = fraction * mean_sum + mean, fraction * variance_sum + unbias * variance
    return mean, 1 / sqrt(variance + eps), *running


@formula
def count_batch(count: Expr, fraction: Expr) -> Expr:
    return count * fraction + 1


@formula
def stored_statistics(
    mean_sum: Expr, variance_sum: Expr, count: Expr, eps: Expr
) -> tuple[Expr, Expr]:
    share = where(equal(count, 0), 0, 1 / count)
    return mean_sum * share, 1 / sqrt(variance_sum * share + eps)


@formula
def normalize(x: Expr, mean: Expr, inverse_std: Expr) -> Expr:
    return (x - mean) * inverse_std


@formula
def gradient_moments(dy: Expr, x: Expr, mean: Expr, inverse_std: Expr) -> tuple[Expr, Expr]:
    return dy, dy * normalize(x, mean, inverse_std)


@formula
def normalize_gradient(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, total: Expr, aligned: Expr, share: Expr
) -> Expr:
    return (dy - total * share - normalize(x, mean, inverse_std) * (aligned * share)) * inverse_std


def onnx_moments(onnx: OnnxBuilder, x: str, axes: Sequence[int]) -> tuple[str, str, str]:
    """`x` less its mean, that mean, and the variance."""
    mean = onnx.op("ReduceMean", x, axes=axes)
    centred = onnx.op("Sub", x, mean)
    return centred, mean, onnx.op("ReduceMean", onnx.op("Mul", centred, centred), axes=axes)


def onnx_standardized(onnx: OnnxBuilder, x: str, ndim: int, eps: float) -> tuple[str, str, str]:
    centred, mean, variance = onnx_moments(onnx, x, [0, *range(2, ndim)])
    return onnx.op("Div", centred, onnx.op("Sqrt", onnx.op("Add", variance, eps))), mean, variance


@register("BatchNorm", bottoms=1, tops=1)
class BatchNorm(Elementwise):
    """Gives each channel mean 0 and variance 1. A `Scale` layer adds the learned scale and bias.

    Its blobs are running sums of the mean and the variance, and the count to divide them by.
    """

    role = Role.NORMALIZATION
    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("batch_norm_param",)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.batch_norm_param
        stated = settings.HasField("use_global_stats")
        self.uses_stored = settings.use_global_stats if stated else self.phase == pb.TEST
        self.backward_reads = () if self.uses_stored else ("bottom",)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.channels = (*bottom[0].shape, 1, 1)[1]
        for size in (self.channels, self.channels, 1):
            self.add_state((size,))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        self.shape: Shape = x.shape if x.ndim > 1 else (x.count, 1)
        if self.shape[1] != self.channels:
            raise self.shape_error(
                f"has statistics for {self.channels} channels, but `{x.name}` is {x.shape}",
                "bottom",
            )
        self.per_channel = (1, self.channels) + (1,) * (len(self.shape) - 2)
        self.samples = x.count // max(1, self.channels)
        top[0].reshape(x.shape)

    def _statistics(self) -> tuple[Tensor, Tensor]:
        return self.saved("mean", self.per_channel), self.saved("inverse_std", self.per_channel)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, statistics = bottom[0].read(self.shape), self._statistics()
        sums = [blob.read(self.per_channel) for blob in self.blobs[:2]]
        count, eps = self.blobs[2].read(()), self.settings.eps
        if self.uses_stored:
            self.ops.map(stored_statistics, *sums, count, eps, out=statistics)
        elif x.count:
            middle = (slice(size // 2, size // 2 + 1) for size in x.shape[2:])
            sample = x[(slice(0, 1), slice(None), *middle)]
            moments = [self.ops.scratch(self.per_channel) for _ in range(2)]
            self.ops.sum(shifted_moments, x, sample, out=moments)
            fraction, samples = self.settings.moving_average_fraction, self.samples
            scalars = 1 / samples, samples / max(1, samples - 1), fraction, eps
            outs = (*statistics, *sums)
            self.ops.map(batch_statistics, *moments, sample, *sums, *scalars, out=outs)
            self.ops.map(count_batch, count, fraction, out=count)
        self.ops.map(normalize, x, *statistics, out=top[0].write(self.shape))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        dy, dx = top[0].read_diff(self.shape), bottom[0].write_diff(self.shape)
        mean, inverse_std = self._statistics()
        if self.uses_stored:
            self.ops.map(times, dy, inverse_std, out=dx)
            return
        operands = dy, bottom[0].read(self.shape), mean, inverse_std
        moments = [self.ops.scratch(self.per_channel) for _ in range(2)]
        self.ops.sum(gradient_moments, *operands, out=moments)
        self.ops.map(normalize_gradient, *operands, *moments, 1 / max(1, self.samples), out=dx)

    def param_names(self) -> Sequence[str]:
        return ("mean", "variance", "count")

    def lint(self, site: Site) -> None:
        (block,), settings = self.blocks, self.settings
        if settings.eps < 0:
            message = f"has an `eps` of {settings.eps:g}, so a small variance gives NaN"
            site.warn("odd-setting", message, block, "eps", hint="the default is 1e-5")
        if not 0 <= (fraction := settings.moving_average_fraction) <= 1:
            message = f"has a `moving_average_fraction` of {fraction:g}, which is not from 0 to 1"
            hint = "the default is 0.999"
            site.warn("odd-setting", message, block, "moving_average_fraction", hint=hint)
        if site.is_fresh and settings.use_global_stats:
            site.warn(
                "frozen-statistics",
                "has `use_global_stats: true` in training, so unless weights are loaded it divides "
                "by a stored variance of 0 and never updates it",
                *(block, "use_global_stats"),
                hint="delete the field: by default training uses the batch and testing the stored "
                "statistics",
            )

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        eps, is_flat = self.settings.eps, onnx.bottom[0].ndim < 2
        if is_flat:
            x = onnx.reshape(x, (-1, 1))
        if self.uses_stored:
            count = onnx.values(2).item()
            mean, variance = (onnx.values(index) * (1 / count if count else 0) for index in (0, 1))
            identity = np.ones_like(mean), np.zeros_like(mean)
            y = onnx.op("BatchNormalization", x, *identity, mean, variance, epsilon=eps)
        else:
            y, _, _ = onnx_standardized(onnx, x, len(self.shape), eps)
        return onnx.as_top(y) if is_flat else y
