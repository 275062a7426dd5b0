"""Pooling in ONNX, with Caffe's sizes and divisors spelled out as explicit padding."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from caffelike.engines.calls import Window
from caffelike.engines.numpy.windows import window_sizes
from caffelike.engines.tensor import Shape
from caffelike.layers.onnx_builder import FLOAT, OnnxBuilder, OnnxNodes
from caffelike.layers.pooling.stochastic_pooling import ratio
from caffelike.proto import pb


class OnnxPool:
    """Pooling from one size to another. Runtimes disagree on `ceil_mode`, so it is not used."""

    def __init__(self, onnx: OnnxNodes, window: Window, space: Shape, pooled: Shape) -> None:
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

    def average_inside(self, x: str) -> str:
        return self._completed(self.onnx.op("AveragePool", x, **self.attributes))

    def apply(self, onnx: OnnxBuilder, method: int, phase: int, x: str) -> str:
        if method == pb.PoolingParameter.MAX:
            return self.maximum(x)
        if method == pb.PoolingParameter.AVE:
            return self.average(x)
        if phase == pb.TRAIN:
            raise onnx.refuse("it draws at random in TRAIN", "phase")
        squares = self.average(onnx.op("Mul", x, x))
        return onnx.evaluate(ratio, squares, self.average(x))[0]
