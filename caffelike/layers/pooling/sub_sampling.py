"""LeNet-5's pooling, which has a weight and a bias per channel."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.calls import PoolBackward, PoolForward
from caffelike.engines.formula import Expr, formula
from caffelike.layers.base import Blobs, Flags, Layout
from caffelike.layers.convolution.torch_window import TorchWindow
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, window_map
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH, Role
from caffelike.proto import pb


@formula
def scaled_product(a: Expr, b: Expr, scale: Expr) -> Expr:
    return a * b * scale


@register("SubSampling", bottoms=1, tops=1)
class SubSampling(TorchWindow):
    """The sum of each window, times its channel's weight, plus its channel's bias."""

    role = Role.POOLING
    comes_from = TORCH
    blocks = ("sub_sampling_param",)

    def configure(self) -> None:
        super().configure()
        self.window = self.planar_window()
        self.area = math.prod(self.window.kernel)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.channels = self.batched(bottom[0])[1]
        self.add_weight_and_bias((self.channels,), self.channels)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        self.match_channels(x, self.batched(x)[1], self.channels)
        self.layout = Layout.IMAGE if x.ndim == 4 else Layout.PLAIN
        top[0].reshape(x.shape[:-2] + self.positions(x, x.shape[-2:], self.window))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read(self.batched(bottom[0])), top[0].write(self.batched(top[0]))
        means = self.saved("means", y)
        self.ops.run(PoolForward(x, means, None, self.window, "average"))
        self.ops.map(scaled_product, means, self.blobs[0].read().along(1, 4), self.area, out=y)
        self.forward_bias(y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, weight = top[0].read_diff(self.batched(top[0])), self.blobs[0]
        self.backward_bias(dy)
        if self.param_needs_diff[0]:
            dweight = weight.write_diff().along(1, 4)
            self.ops.sum(scaled_product, dy, self.saved("means", dy), self.area, out=dweight)
        if propagate_down[0]:
            dmeans, dx = self.ops.scratch(dy), bottom[0].write_diff(self.batched(bottom[0]))
            self.ops.map(scaled_product, dy, weight.read().along(1, 4), self.area, out=dmeans)
            self.ops.run(PoolBackward(dx, dmeans, None, self.window, "average"))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return window_map(param.sub_sampling_param)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        kernels = onnx.values(0).reshape(-1, 1, 1, 1) * np.ones(self.window.kernel)
        window = {"strides": self.window.stride, "group": self.channels}
        return self.onnx_batched(
            onnx, x, lambda x: onnx.op("Conv", x, kernels, *self.onnx_bias(onnx), **window)
        )
