"""Embed, and the layers that came from Torch."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from caffelike.interop.onnx.builder import INT64, Builder, converts
from caffelike.interop.onnx.elementwise import evaluate
from caffelike.layers.activations.thresholded_relu import ThresholdedReLU, thresholded
from caffelike.layers.arithmetic.matmul import MatMul
from caffelike.layers.convolution.convolution_map import ConvolutionMap
from caffelike.layers.convolution.deconvolution_map import DeconvolutionMap
from caffelike.layers.convolution.row_convolution import RowConvolution
from caffelike.layers.linear.embed import Embed
from caffelike.layers.pooling.sub_sampling import SubSampling
from caffelike.layers.shaping.pad import Pad
from caffelike.proto import pb

_PAD_MODES = {
    pb.PadParameter.CONSTANT: "constant",
    pb.PadParameter.REPLICATE: "edge",
    pb.PadParameter.REFLECT: "reflect",
}
_NORM_GUARD = 1e-7  # what Embed adds to a norm before it divides by it


def _bias(onnx: Builder) -> list[str]:
    return [onnx.weight(1)] if len(onnx.node.params) > 1 else []


def _batched(onnx: Builder, x: str, ndim: int, apply: Callable[[str], str]) -> str:
    """For layers that also take a single item with no batch axis."""
    if onnx.node.bottom[0].ndim == ndim:
        return apply(x)
    return onnx.op("Squeeze", apply(onnx.op("Unsqueeze", x, [0])), [0])


@converts("Embed")
def embed(onnx: Builder, layer: Embed, index: str) -> str:
    settings = layer.layer_param.embed_param
    if settings.max_norm:  # the layer shrinks rows as it meets them; here all are shrunk at once
        rows = onnx.values(0)
        norms = np.linalg.norm(rows.astype(np.float64), settings.norm_type, axis=1, keepdims=True)
        shrunk = rows * settings.max_norm / (norms + _NORM_GUARD)
        table = onnx.constant(np.where(norms > settings.max_norm, shrunk, rows))
    else:
        table = onnx.weight(0)
    y = onnx.op("Gather", table, onnx.op("Cast", index, to=INT64))
    return onnx.op("Add", y, onnx.weight(1)) if settings.bias_term else y


@converts("MatMul")
def matmul(onnx: Builder, layer: MatMul, *sides: str) -> str:
    *leading, rows, columns = range(onnx.node.top[0].ndim)
    oriented = (
        onnx.op("Transpose", x, perm=(*leading, columns, rows)) if transposed else x
        for x, transposed in zip(sides, layer.transposed, strict=True)
    )
    return onnx.op("MatMul", *oriented)


@converts("Pad")
def pad(onnx: Builder, layer: Pad, x: str) -> str:
    settings, leading = layer.settings, [0] * (onnx.node.top[0].ndim - 2)
    top, left, bottom, right = (
        getattr(settings, side) if settings.HasField(side) else settings.pad
        for side in ("pad_top", "pad_left", "pad_bottom", "pad_right")
    )
    amounts = [*leading, top, left, *leading, bottom, right]
    return onnx.op("Pad", x, amounts, settings.value, mode=_PAD_MODES[settings.mode])


@converts("ThresholdedReLU")
def thresholded_relu(onnx: Builder, layer: ThresholdedReLU, x: str) -> list[str]:
    return evaluate(onnx, thresholded, x, layer.threshold, layer.value)


@converts("RowConvolution")
def row_convolution(onnx: Builder, layer: RowConvolution, x: str) -> str:
    def swapped(rows: str) -> str:
        return rows if layer.settings.feature_first else onnx.op("Transpose", rows, perm=(0, 2, 1))

    def apply(rows: str) -> str:
        window = {"strides": layer.window.stride, "pads": layer.window.pad * 2}
        weights = onnx.weight(0), *_bias(onnx)
        return swapped(onnx.op("Conv", swapped(rows), *weights, group=layer.features, **window))

    return _batched(onnx, x, 3, apply)


@converts("SubSampling")
def sub_sampling(onnx: Builder, layer: SubSampling, x: str) -> str:
    kernels = onnx.values(0).reshape(-1, 1, 1, 1) * np.ones(layer.window.kernel)
    window = {"strides": layer.window.stride, "group": layer.channels}
    return _batched(onnx, x, 4, lambda x: onnx.op("Conv", x, kernels, *_bias(onnx), **window))


@converts("ConvolutionMap", "DeconvolutionMap")
def convolution_map(onnx: Builder, layer: ConvolutionMap, x: str) -> str:
    """A full convolution, with zeros for the channels that are not connected."""
    channels = max(layer.sources) + 1
    x = onnx.slice(x, {-3: (0, channels)})
    kernels = np.zeros((layer.outputs, channels, *layer.window.kernel))
    np.add.at(kernels, (layer.targets, layer.sources), onnx.values(0))
    kind, strides = "Conv", layer.window.stride
    if isinstance(layer, DeconvolutionMap):
        kind, kernels = "ConvTranspose", kernels.swapaxes(0, 1)
    return _batched(onnx, x, 4, lambda x: onnx.op(kind, x, kernels, *_bias(onnx), strides=strides))
