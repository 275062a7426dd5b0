"""The normalizing layers."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caffelike.interop.onnx.builder import Builder, converts
from caffelike.layers.normalization.batch_norm import BatchNorm
from caffelike.layers.normalization.bn import BN
from caffelike.layers.normalization.lrn import LRN
from caffelike.layers.normalization.mvn import MVN
from caffelike.layers.normalization.normalize import Normalize


def _moments(onnx: Builder, x: str, axes: Sequence[int]) -> tuple[str, str, str]:
    """`x` less its mean, that mean, and the variance."""
    mean = onnx.op("ReduceMean", x, axes=axes)
    centred = onnx.op("Sub", x, mean)
    return centred, mean, onnx.op("ReduceMean", onnx.op("Mul", centred, centred), axes=axes)


def _standardized(onnx: Builder, x: str, ndim: int, eps: float) -> tuple[str, str, str]:
    centred, mean, variance = _moments(onnx, x, [0, *range(2, ndim)])
    return onnx.op("Div", centred, onnx.op("Sqrt", onnx.op("Add", variance, eps))), mean, variance


@converts("BatchNorm")
def batch_norm(onnx: Builder, layer: BatchNorm, x: str) -> str:
    eps, is_flat = layer.settings.eps, onnx.node.bottom[0].ndim < 2
    if is_flat:
        x = onnx.reshape(x, (-1, 1))
    if layer.uses_stored:
        count = onnx.values(2).item()
        mean, variance = (onnx.values(index) * (1 / count if count else 0) for index in (0, 1))
        identity = np.ones_like(mean), np.zeros_like(mean)
        y = onnx.op("BatchNormalization", x, *identity, mean, variance, epsilon=eps)
    else:
        y, _, _ = _standardized(onnx, x, len(layer.shape), eps)
    return onnx.as_top(y) if is_flat else y


@converts("BN")
def bn(onnx: Builder, layer: BN, x: str) -> list[str]:
    if not (layer.uses_batch or layer.is_segnet):
        blobs = (onnx.weight(index, (layer.channels,)) for index in range(4))
        return [onnx.op("BatchNormalization", x, *blobs, epsilon=layer.eps)]
    shown = []
    if layer.uses_batch:
        x, *statistics = _standardized(onnx, x, len(layer.per_channel), layer.eps)
        shown = [
            onnx.reshape(y, top.shape)
            for y, top in zip(statistics, onnx.node.top[1:], strict=False)
        ]
    scale, shift = (onnx.weight(index, layer.per_channel) for index in (0, 1))
    return [onnx.op("Add", onnx.op("Mul", x, scale), shift), *shown]


@converts("MVN")
def mvn(onnx: Builder, layer: MVN, x: str) -> str:
    settings = layer.settings
    if onnx.node.bottom[0].ndim < 4:
        x = onnx.as_top(x)
    axes = list(range(1 if settings.across_channels else 2, len(layer.shape)))
    if not settings.normalize_variance:
        return onnx.op("Sub", x, onnx.op("ReduceMean", x, axes=axes))
    centred, _, variance = _moments(onnx, x, axes)
    return onnx.op("Div", centred, onnx.op("Add", onnx.op("Sqrt", variance), settings.eps))


@converts("Normalize")
def normalize(onnx: Builder, layer: Normalize, x: str) -> str:
    axes = list(range(1, len(layer.per_norm) if layer.settings.across_spatial else 2))
    squares = onnx.op("Add", onnx.op("ReduceSumSquare", x, axes=axes), layer.settings.eps)
    unit = onnx.op("Div", x, onnx.op("Sqrt", squares))
    return onnx.op("Mul", unit, onnx.weight(0, layer.per_channel))


@converts("LRN")
def lrn(onnx: Builder, layer: LRN, x: str) -> str:
    settings, size, ndim = layer.settings, layer.size, onnx.node.bottom[0].ndim
    # ONNX's own LRN is Caffe's across channels, but runtimes take only these settings.
    if not layer.within and ndim == 4 and size % 2 and min(settings.alpha, settings.beta) > 0:
        return onnx.op(
            "LRN", x, size=size, alpha=settings.alpha, beta=settings.beta, bias=settings.k
        )
    squares = onnx.op("Mul", x, x)
    if layer.within:
        window = {"kernel_shape": [size] * 2, "pads": [size // 2] * 4}
        mean, offset = onnx.op("AveragePool", squares, count_include_pad=1, **window), 1.0
    else:  # the channels become the depth of a volume
        added = [1] if ndim == 4 else [0, 1]
        window = {"kernel_shape": [size, 1, 1], "pads": [(size - 1) // 2, 0, 0, size // 2, 0, 0]}
        volume = onnx.op("Unsqueeze", squares, added)
        mean = onnx.op("AveragePool", volume, count_include_pad=1, **window)
        mean, offset = onnx.op("Squeeze", mean, added), settings.k
    base = onnx.op("Add", onnx.scaled(mean, settings.alpha), offset)
    return onnx.op("Mul", x, onnx.op("Pow", base, -settings.beta))
