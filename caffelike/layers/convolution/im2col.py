"""A convolution's windows, laid out along the channels."""

from __future__ import annotations

import itertools
import math

import numpy as np

from caffelike.engines.tensor import Index, Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.convolution.sliding_window import SlidingWindow
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, window_map
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

ALL = slice(None)


@register("Im2col", bottoms=1, tops=1)
class Im2col(SlidingWindow):
    """Copies each window into one position of the top: channel by channel, then tap by tap.

    Of `convolution_param` it reads `axis` and the kernel, stride, pad and dilation fields.
    """

    comes_from = CAFFE

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        self.read_window(x)
        self.leading, space = x.shape[: self.axis + 1], x.shape[self.axis + 1 :]
        margins = list(zip(space, self.window.pad, strict=True))
        self.padded = (*self.leading, *(size + 2 * pad for size, pad in margins))
        self.inside = (*[ALL] * len(self.leading), *(slice(p, p + size) for size, p in margins))
        self.space = self.output_space(x)
        rows = self.channels * math.prod(self.window.kernel)
        top[0].reshape(*x.shape[: self.axis], rows, *self.space)

    def _windows(self, padded: Tensor) -> Tensor:
        """The image as (..., C, *kernel, *positions). Elements repeat where windows overlap."""
        outer, inner = padded.strides[: self.axis + 1], padded.strides[self.axis + 1 :]
        taps = (a * b for a, b in zip(inner, self.window.dilation, strict=True))
        steps = (a * b for a, b in zip(inner, self.window.stride, strict=True))
        shape = (*self.leading, *self.window.kernel, *self.space)
        return padded.restrided(shape, (*outer, *taps, *steps))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        padded = x = bottom[0].read()
        if any(self.window.pad):
            padded = self.ops.scratch(self.padded)
            self.ops.fill(0, padded)
            self.ops.copy(x, padded[self.inside])
        windows = self._windows(padded)
        self.ops.copy(windows, top[0].write(windows.shape))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        padded = self.ops.scratch(self.padded)
        windows = self._windows(self.ops.zeroed(padded))
        dy = top[0].read_diff(windows.shape)
        # One tap at a time, so that no call adds to an element twice.
        for tap in itertools.product(*map(range, self.window.kernel)):
            index: tuple[Index, ...] = (*[ALL] * len(self.leading), *tap)
            self.ops.copy(dy[index], windows[index])
        self.ops.copy(padded[self.inside], bottom[0].write_diff())

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return window_map(param.convolution_param)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        window, first = self.window, self.axis + 1
        if not window.kernel:
            return x
        padded, taps = onnx.op("Pad", x, ([0] * first + list(window.pad)) * 2), []
        axes = range(first, first + len(window.kernel))
        for tap in itertools.product(*map(range, window.kernel)):
            starts = np.multiply(tap, window.dilation)
            stops = starts + np.subtract(self.space, 1) * window.stride + 1
            part = onnx.op("Slice", padded, starts.tolist(), stops.tolist(), axes, window.stride)
            taps.append(onnx.op("Unsqueeze", part, [first]))
        return onnx.as_top(onnx.op("Concat", *taps, axis=first))

    @classmethod
    def weight_block(cls) -> None:
        """It borrows a convolution's block, but has no weights."""
