"""Transposed convolution along a table of connections between channels."""

from __future__ import annotations

from caffelike.blobs.value import Value
from caffelike.engines.tensor import Shape
from caffelike.layers.convolution.convolution_map import ConvolutionMap
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH


@register("DeconvolutionMap", bottoms=1, tops=1)
class DeconvolutionMap(ConvolutionMap):
    """A deconvolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`."""

    comes_from = TORCH
    is_transposed = True

    def output_space(self, x: Value) -> Shape:
        steps = zip(x.shape[-2:], self.window.kernel, self.window.stride, strict=True)
        return tuple((size - 1) * stride + kernel for size, kernel, stride in steps)
