"""Batch normalization."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from caffelike.engines.formula import Expr, equal, formula, sqrt, times, where
from caffelike.engines.moments import Moments, mean_and_variance
from caffelike.engines.sizes import larger
from caffelike.engines.tensor import Array, Shape, Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.site import Lint, Site
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb

_NVCAFFE_LEAST_EPS = 1e-5


@formula
def batch_statistics(
    centre: Expr, first: Expr, second: Expr, mean_sum: Expr, variance_sum: Expr,
    share: Expr, unbias: Expr, fraction: Expr, eps: Expr,
) -> tuple[Expr, ...]:  # fmt: skip
    mean, variance = mean_and_variance.each(centre, first, second, share)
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


@formula
def standardize_and_scale(x: Expr, mean: Expr, inverse_std: Expr, scale: Expr, shift: Expr) -> Expr:
    return normalize(x, mean, inverse_std) * scale + shift


@formula
def fixed_statistics_gradient(dy: Expr, inverse_std: Expr, scale: Expr) -> Expr:
    return dy * inverse_std * scale


@formula
def batch_statistics_gradient(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, total: Expr, aligned: Expr, share: Expr,
    scale: Expr,
) -> Expr:  # fmt: skip
    return normalize_gradient(dy, x, mean, inverse_std, total, aligned, share) * scale


@formula
def per_batch(total: Expr, count: Expr) -> Expr:
    return total / count


@register("BatchNorm", bottoms=1, tops=1)
class BatchNorm(Elementwise):
    """Gives each channel mean 0 and variance 1. A `Scale` layer adds the learned scale and bias.

    Its blobs are running sums of the mean and the variance, and the count to divide them by.
    With NVCaffe's `scale_bias` the first two are already divided, and a scale and a bias follow.
    """

    role = Role.NORMALIZATION
    comes_from = CAFFE
    is_hidden = "always"
    has_padded_vectors = True
    blocks = ("batch_norm_param",)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.batch_norm_param
        self.is_affine = _is_affine(self.layer_param)
        self.eps = max(settings.eps, _NVCAFFE_LEAST_EPS) if self.is_affine else settings.eps
        stated = settings.HasField("use_global_stats")
        self.uses_stored = settings.use_global_stats if stated else self.phase == pb.TEST

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.channels = (*bottom[0].shape, 1, 1)[1]
        for size in (self.channels, self.channels, 1):
            self.add_state((size,))
        if self.is_affine:
            self.add_param((self.channels,), *self.blocks, "scale_filler", default=1)
            self.add_param((self.channels,), *self.blocks, "bias_filler")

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
        count, eps = self.blobs[2].read(()), self.eps
        if self.uses_stored:
            self.ops.map(
                stored_statistics, *sums, 1 if self.is_affine else count, eps, out=statistics
            )
        elif x.count:
            moments = [self.ops.scratch(self.per_channel) for _ in range(3)]
            self.ops.run(Moments(x, *moments))
            fraction, samples = self.settings.moving_average_fraction, self.samples
            scalars = 1 / samples, samples / larger(1, samples - 1), fraction, eps
            outs, averages = (*statistics, *sums), sums if self.is_affine else []
            for average in averages:
                self.ops.map(times, average, count, out=average)
            self.ops.map(batch_statistics, *moments, *sums, *scalars, out=outs)
            self.ops.map(count_batch, count, fraction, out=count)
            for average in averages:
                self.ops.map(per_batch, average, count, out=average)
        learned = [blob.read(self.per_channel) for blob in self.blobs[3:]]
        finish = standardize_and_scale if self.is_affine else normalize
        self.ops.map(finish, x, *statistics, *learned, out=top[0].write(self.shape))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if self.is_affine:
            self._affine_backward(top[0].read_diff(self.shape), propagate_down[0], bottom)
            return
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
        self.ops.map(normalize_gradient, *operands, *moments, 1 / larger(1, self.samples), out=dx)

    def _affine_backward(self, dy: Tensor, propagates: bool, bottom: Blobs) -> None:
        mean, inverse_std = self._statistics()
        operands = dy, bottom[0].read(self.shape), mean, inverse_std
        total, aligned = (self.ops.scratch(self.per_channel) for _ in range(2))
        self.ops.sum(gradient_moments, *operands, out=(total, aligned))
        for index, gradient in ((3, aligned), (4, total)):
            if self.param_needs_diff[index]:
                self.ops.copy(gradient, self.blobs[index].write_diff(self.per_channel))
        if not propagates:
            return
        scale, dx = self.blobs[3].read(self.per_channel), bottom[0].write_diff(self.shape)
        if self.uses_stored:
            self.ops.map(fixed_statistics_gradient, dy, inverse_std, scale, out=dx)
        else:
            sums = total, aligned, 1 / larger(1, self.samples)
            self.ops.map(batch_statistics_gradient, *operands, *sums, scale, out=dx)

    def param_names(self) -> Sequence[str]:
        learned = ("scale", "bias") if _is_affine(self.layer_param) else ()
        return ("mean", "variance", "count", *learned)

    @classmethod
    def stored_order(cls, shapes: Sequence[Shape]) -> Sequence[int]:
        """NVCaffe 0.15 has the scale and the bias first, and the count last."""
        is_old = len(shapes) == 5 and math.prod(shapes[4]) == 1 < math.prod(shapes[2])
        return (2, 3, 4, 0, 1) if is_old else range(len(shapes))

    @classmethod
    def count_hint(cls, stored: int) -> str | None:
        hint = "for a scale and a bias, as NVCaffe has, add `batch_norm_param { scale_bias: true }`"
        return hint if stored == 5 else None

    @classmethod
    def lint_stored(cls, blobs: Sequence[Array]) -> Lint | None:
        if len(blobs) != 3 or blobs[2].any() or not (blobs[0].any() or blobs[1].any()):
            return None
        message = "gets statistics beside a count of 0, so they are ignored, as in Caffe"
        return Lint("bad-weights", message, "set blob 2 to 1 in whatever wrote the weights", ())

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
        elif site.is_fresh and self.layer_param.frozen and self.uses_stored:
            message = "is frozen, so unless weights are loaded it divides by a stored variance of 0"
            site.warn("frozen-statistics", message, "frozen", hint="train with `--weights`")

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        eps, is_flat = self.eps, onnx.bottom[0].ndim < 2
        if is_flat:
            x = onnx.reshape(x, (-1, 1))
        if self.uses_stored:
            count = 1 if self.is_affine else onnx.values(2).item()
            mean, variance = (onnx.values(index) * (1 / count if count else 0) for index in (0, 1))
            identity = np.ones_like(mean), np.zeros_like(mean)
            y = onnx.op("BatchNormalization", x, *identity, mean, variance, epsilon=eps)
        else:
            y, _, _ = onnx_standardized(onnx, x, len(self.shape), eps)
        if self.is_affine:
            scale, bias = (onnx.weight(index, self.per_channel) for index in (3, 4))
            y = onnx.op("Add", onnx.op("Mul", y, scale), bias)
        return onnx.as_top(y) if is_flat else y

    def set_statistics(self, mean: Array, variance: Array) -> None:
        averages = {"mean": mean, "variance": variance}
        for index, values in enumerate(self._as_sums(averages, self.uses_stored).values()):
            self.blobs[index].tensor().assign(values)

    def adapt_from_pytorch(self, arrays: dict[str, Array], others: dict[str, Array]) -> None:
        if averages := {name: x for name, x in arrays.items() if name in ("mean", "variance")}:
            arrays |= self._as_sums(averages, is_final=False)

    def _as_sums(self, averages: dict[str, Array], is_final: bool) -> dict[str, Array]:
        """The first three blobs. With this count, training carries on from the running averages."""
        momentum = 1 - self.layer_param.batch_norm_param.moving_average_fraction
        count = 1.0 if is_final or momentum <= 0 else 1 / momentum
        weight = 1.0 if _is_affine(self.layer_param) else count
        sums = {name: np.asarray(values, np.float64) * weight for name, values in averages.items()}
        return sums | {"count": np.array([count])}


def _is_affine(param: pb.LayerParameter) -> bool:
    settings = param.batch_norm_param
    return settings.scale_bias or any(map(settings.HasField, ("scale_filler", "bias_filler")))
