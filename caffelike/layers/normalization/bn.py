"""`BN`: the name that SegNet and PSPNet both gave to batch normalization with a learned scale."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.engines.formula import Expr, formula, sqrt
from caffelike.engines.moments import Moments, mean_and_variance
from caffelike.engines.sizes import larger
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.normalization.batch_norm import (
    batch_statistics_gradient,
    fixed_statistics_gradient,
    gradient_moments,
    onnx_standardized,
    standardize_and_scale,
)
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of
from caffelike.layers.site import Site
from caffelike.layers.traits import Role
from caffelike.proto import pb

BLOCK = "bn_param"
SEGNET_EPS = 1e-9
_SEGNET_FIELDS = ("scale_filler", "shift_filler", "bn_mode")
_PSPNET_FIELDS = ("slope_filler", "bias_filler", "momentum", "eps", "frozen")


@formula
def moving_average(old: Expr, new: Expr, momentum: Expr) -> Expr:
    return momentum * old + (1 - momentum) * new


@formula
def centre_and_spread(mean: Expr, variance: Expr, eps: Expr) -> tuple[Expr, Expr]:
    return mean, 1 / sqrt(variance + eps)


@register("BN", bottoms=1, tops=(1, 3))
class BN(Elementwise):
    """Batch normalization with a learned scale and shift.

    SegNet's has those two blobs. PSPNet's adds the moving mean and variance. When the batch's
    statistics are used, a second and third top can show its mean and variance.
    """

    role = Role.NORMALIZATION
    comes_from = "SegNet and PSPNet"
    is_hidden = "always"
    has_padded_vectors = True
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.bn_param
        segnet, pspnet = (
            [name for name in names if settings.HasField(name)]
            for names in (_SEGNET_FIELDS, _PSPNET_FIELDS)
        )
        if segnet and pspnet:
            raise self.error(
                f"mixes SegNet's `{segnet[0]}` with PSPNet's `{pspnet[0]}`", BLOCK, pspnet[0]
            )
        self.is_segnet = bool(segnet)
        self.eps = SEGNET_EPS if segnet else settings.eps
        if segnet:
            self.uses_batch = settings.bn_mode == settings.LEARN
        else:
            self.uses_batch = self.phase == pb.TRAIN and not settings.frozen
        if len(self.layer_param.top) > 1 and not self.uses_batch:
            raise self.error(
                "has more tops only while it uses the batch's statistics",
                *("top", 1),
                code="blob-count",
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.channels = channels_of(self, bottom)
        shape, frozen = (1, self.channels, 1, 1), self.settings.frozen
        scale, shift = (_SEGNET_FIELDS if self.is_segnet else _PSPNET_FIELDS)[:2]
        self.add_param(shape, BLOCK, scale, default=1)
        self.add_param(shape, BLOCK, shift)
        if not self.is_segnet:
            self.add_param(shape)
            self.add_param(shape, default=float(frozen))
            self.state_params.update(range(0 if frozen else 2, 4))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        self.per_channel = (1, channels_of(self, bottom, self.channels)) + (1,) * (x.ndim - 2)
        self.share = self.channels / larger(1, x.count)
        top[0].reshape(x.shape)
        for statistic in top[1:]:
            statistic.reshape(self.blobs[0].shape)

    def _statistics(self) -> tuple[Tensor, Tensor]:
        return self.saved("mean", self.per_channel), self.saved("inverse_std", self.per_channel)

    def _measure(self, x: Tensor) -> list[Tensor]:
        *moments, mean, variance = (self.ops.scratch(self.per_channel) for _ in range(5))
        self.ops.run(Moments(x, *moments))
        self.ops.map(mean_and_variance, *moments, self.share, out=(mean, variance))
        return [mean, variance]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, statistics = bottom[0].read(), self._statistics()
        scale, shift, *stored = (blob.read(self.per_channel) for blob in self.blobs)
        if self.uses_batch and x.count:
            measured = self._measure(x)
            self.ops.map(centre_and_spread, *measured, self.eps, out=statistics)
            for old, new in zip(stored, measured, strict=False):
                self.ops.map(moving_average, old, new, self.settings.momentum, out=old)
            for shown, new in zip(top[1:], measured, strict=False):
                self.ops.copy(new, shown.write(self.per_channel))
        elif stored:
            self.ops.map(centre_and_spread, *stored, self.eps, out=statistics)
        else:  # SegNet's INFERENCE: the statistics are already folded into the scale and shift
            self.ops.map(centre_and_spread, 0, 1, 0, out=statistics)
        self.ops.map(standardize_and_scale, x, *statistics, scale, shift, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, (mean, inverse_std) = top[0].read_diff(), self._statistics()
        operands = dy, bottom[0].read(), mean, inverse_std
        total, aligned = (self.ops.scratch(self.per_channel) for _ in range(2))
        if self.uses_batch or any(self.param_needs_diff):
            self.ops.sum(gradient_moments, *operands, out=(total, aligned))
        for index, gradient in enumerate((aligned, total)):
            if self.param_needs_diff[index]:
                self.ops.copy(gradient, self.blobs[index].write_diff(self.per_channel))
        if not propagate_down[0]:
            return
        scale, dx = self.blobs[0].read(self.per_channel), bottom[0].write_diff()
        if self.uses_batch:
            sums = total, aligned, self.share
            self.ops.map(batch_statistics_gradient, *operands, *sums, scale, out=dx)
        else:
            self.ops.map(fixed_statistics_gradient, dy, inverse_std, scale, out=dx)

    def param_names(self) -> Sequence[str]:
        is_segnet = any(map(self.layer_param.bn_param.HasField, _SEGNET_FIELDS))
        return ("scale", "shift") if is_segnet else ("scale", "shift", "mean", "variance")

    @classmethod
    def count_hint(cls, stored: int) -> str | None:
        return {
            2: "two blobs are SegNet's BN, which `bn_param { bn_mode: ... }` chooses",
            4: "four blobs are PSPNet's BN, which has none of SegNet's fields",
        }.get(stored)

    def lint(self, site: Site) -> None:
        if not any(map(self.settings.HasField, (*_SEGNET_FIELDS, *_PSPNET_FIELDS))):
            site.warn(
                "ambiguous-layer",
                "has no setting that tells which fork it is from, and is taken for PSPNet's BN",
                "type",
                hint="add `bn_param { frozen: false }` for that, or `bn_mode: LEARN` for SegNet's",
            )

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> list[str]:
        if not (self.uses_batch or self.is_segnet):
            blobs = (onnx.weight(index, (self.channels,)) for index in range(4))
            return [onnx.op("BatchNormalization", x, *blobs, epsilon=self.eps)]
        shown = []
        if self.uses_batch:
            x, *statistics = onnx_standardized(onnx, x, len(self.per_channel), self.eps)
            shown = [
                onnx.reshape(y, top.shape) for y, top in zip(statistics, onnx.top[1:], strict=False)
            ]
        scale, shift = (onnx.weight(index, self.per_channel) for index in (0, 1))
        return [onnx.op("Add", onnx.op("Mul", x, scale), shift), *shown]
