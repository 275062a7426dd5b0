"""Pooling, with Caffe's sizes and divisors spelled out as explicit padding."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from caffelike.engines.calls import Window
from caffelike.engines.numpy.windows import window_sizes
from caffelike.engines.tensor import Shape
from caffelike.interop.onnx.builder import FLOAT, Builder, converts
from caffelike.interop.onnx.elementwise import evaluate
from caffelike.layers.convolution.im2col import Im2col
from caffelike.layers.pooling.pooling import Pooling
from caffelike.layers.pooling.spp import SPP, runs
from caffelike.layers.pooling.stochastic_pooling import ratio
from caffelike.proto import pb


class Pool:
    """Pooling from one size to another. Runtimes disagree on `ceil_mode`, so it is not used."""

    def __init__(self, onnx: Builder, window: Window, space: Shape, pooled: Shape) -> None:
        self.onnx, self.window, self.space = onnx, window, space
        # A last window that starts beyond the input is empty, and is added afterwards.
        starts = -(-np.add(space, window.pad) // window.stride)
        self.filled = tuple(np.minimum(pooled, starts).tolist())
        self.empty = np.subtract(pooled, self.filled).tolist()
        reach = np.subtract(self.filled, 1) * window.stride + window.kernel
        after = np.maximum(reach - window.pad - space, 0).tolist()
        self.attributes: dict[str, Any] = {
            "kernel_shape": window.kernel,
            "strides": window.stride,
            "pads": [*window.pad, *after],
        }

    def _completed(self, y: str, value: float = 0) -> str:
        if not any(self.empty):
            return y
        return self.onnx.op("Pad", y, [0] * (4 + len(self.empty)) + self.empty, value)

    def maximum(self, x: str) -> str:
        return self._completed(self.onnx.op("MaxPool", x, **self.attributes))

    def maximum_and_mask(self, x: str) -> list[str]:
        y, places = self.onnx.ops("MaxPool", 2, x, **self.attributes)
        mask = self.onnx.op("Cast", self.onnx.op("Mod", places, [math.prod(self.space)]), to=FLOAT)
        return [self._completed(y), self._completed(mask, -1)]

    def average(self, x: str) -> str:
        y = self.onnx.op("AveragePool", x, count_include_pad=1, **self.attributes)
        sizes = window_sizes((1, 1, *self.space), (1, 1, *self.filled), self.window)
        factors = math.prod(self.window.kernel) / sizes
        return self._completed(y if (factors == 1).all() else self.onnx.op("Mul", y, factors))

    def apply(self, method: int, x: str) -> str:
        if method == pb.PoolingParameter.MAX:
            return self.maximum(x)
        if method == pb.PoolingParameter.AVE:
            return self.average(x)
        if self.onnx.node.layer.phase == pb.TRAIN:
            raise self.onnx.refuse("it draws at random in TRAIN", "phase")
        squares = self.average(self.onnx.op("Mul", x, x))
        return evaluate(self.onnx, ratio, squares, self.average(x))[0]


@converts("Pooling")
def pooling(onnx: Builder, layer: Pooling, x: str) -> str | list[str]:
    bottom, top = onnx.node.bottom, onnx.node.top
    pool = Pool(onnx, layer.window, bottom[0].shape[2:], top[0].shape[2:])
    if len(top) > 1:
        return pool.maximum_and_mask(x)
    if layer.settings.global_pooling and not layer.is_stochastic:
        return onnx.op("GlobalMaxPool" if layer.method == "max" else "GlobalAveragePool", x)
    return pool.apply(layer.settings.pool, x)


@converts("SPP")
def spp(onnx: Builder, layer: SPP, x: str) -> str:
    space, levels = onnx.node.bottom[0].shape[2:], []
    for bins in (2**level for level in range(layer.levels)):
        rows = []
        for down in runs(space[0], bins):
            pieces = []
            for across in runs(space[1], bins):
                pair = (down, across)
                cells = [range(size)[run.cells] for size, run in zip(space, pair, strict=True)]
                kernel = down.kernel, across.kernel
                window = Window(kernel, kernel, (down.pad, across.pad), (1, 1))
                pooled = tuple(len(range(bins)[run.bins]) for run in pair)
                part = onnx.slice(x, {axis: (r.start, r.stop) for axis, r in enumerate(cells, 2)})
                pool = Pool(onnx, window, tuple(map(len, cells)), pooled)
                pieces.append(pool.apply(layer.layer_param.spp_param.pool, part))
            rows.append(onnx.op("Concat", *pieces, axis=3))
        levels.append(onnx.op("Flatten", onnx.op("Concat", *rows, axis=2)))
    return onnx.as_top(onnx.op("Concat", *levels, axis=1))


@converts("Im2col")
def im2col(onnx: Builder, layer: Im2col, x: str) -> str:
    window, first = layer.window, layer.axis + 1
    if not window.kernel:
        return x
    padded, taps = onnx.op("Pad", x, ([0] * first + list(window.pad)) * 2), []
    axes = range(first, first + len(window.kernel))
    for tap in itertools.product(*map(range, window.kernel)):
        starts = np.multiply(tap, window.dilation)
        stops = starts + np.subtract(layer.space, 1) * window.stride + 1
        part = onnx.op("Slice", padded, starts.tolist(), stops.tolist(), axes, window.stride)
        taps.append(onnx.op("Unsqueeze", part, [first]))
    return onnx.as_top(onnx.op("Concat", *taps, axis=first))
