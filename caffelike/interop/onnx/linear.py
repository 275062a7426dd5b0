"""Convolutions and the fully connected layer."""

from __future__ import annotations

from typing import Any

import numpy as np

from caffelike.interop.onnx.builder import Builder, converts
from caffelike.layers.convolution.convolution import Convolution
from caffelike.layers.convolution.deconvolution import Deconvolution
from caffelike.layers.linear.inner_product import InnerProduct


def _convolve(onnx: Builder, layer: Convolution, images: str) -> str:
    window, axes = layer.window, len(layer.window.kernel)
    weights = [onnx.weight(0, layer.blobs[0].shape + (1,) * (not axes))]
    if layer.settings.bias_term:
        weights.append(onnx.weight(1))
    attributes: dict[str, Any] = {"group": layer.groups, "kernel_shape": window.kernel or (1,)}
    if axes:
        attributes.update(strides=window.stride, pads=window.pad * 2, dilations=window.dilation)
    if not isinstance(layer, Deconvolution):
        return onnx.op("Conv", images, *weights, **attributes)
    if axes and layer.settings.output_padding:
        # Runtimes want it below the stride. Each whole stride is one more input cell of zeros.
        cells, rest = np.divmod(layer.per_axis("output_padding", axes, 0), window.stride)
        attributes["output_padding"] = rest.tolist()
        if cells.any():
            images = onnx.op("Pad", images, [0] * (4 + axes) + cells.tolist())
    return onnx.op("ConvTranspose", images, *weights, **attributes)


@converts("Convolution", "Deconvolution", "ConvolutionDepthwise", "DepthwiseConvolution")
def convolution(onnx: Builder, layer: Convolution, *bottoms: str) -> list[str]:
    if layer.axis == 1 and layer.window.kernel:
        return [_convolve(onnx, layer, x) for x in bottoms]
    shape = (-1, *layer.as_images(onnx.node.bottom[0])[1:])
    return [onnx.as_top(_convolve(onnx, layer, onnx.reshape(x, shape))) for x in bottoms]


@converts("InnerProduct")
def inner_product(onnx: Builder, layer: InnerProduct, x: str) -> str:
    leading = onnx.node.top[0].ndim - 1
    if (leading, onnx.node.bottom[0].ndim) != (1, 2):
        x = onnx.op("Flatten", x, axis=leading)
    weights = map(onnx.weight, range(len(layer.blobs)))
    y = onnx.op("Gemm", x, *weights, transB=int(not layer.settings.transpose))
    return y if leading == 1 else onnx.as_top(y)
