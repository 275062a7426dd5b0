"""Convolution along a table of connections between channels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from caffelike.blobs.value import Value
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.convolution.passes import ConvolutionPasses, Pass, describe_tap
from caffelike.layers.convolution.torch_window import TorchWindow
from caffelike.layers.linear.indexed import gathered
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, window_map
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH, Role
from caffelike.proto import pb

BLOCK = "convolution_map_param"


@register("ConvolutionMap", bottoms=1, tops=1)
class ConvolutionMap(TorchWindow, ConvolutionPasses):
    """A convolution in which kernel `c` joins `in_channel[c]` to `out_channel[c]`, and no others.

    Weights are (connections, height, width).
    """

    role = Role.CONVOLUTION
    comes_from = TORCH
    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        self.window = self.planar_window()
        self.sources, self.targets = list(self.settings.in_channel), list(self.settings.out_channel)
        if not self.sources or len(self.sources) != len(self.targets):
            raise self.error(
                f"needs one `in_channel` and one `out_channel` per connection, but has "
                f"{len(self.sources)} and {len(self.targets)}",
                *(BLOCK, "out_channel"),
                code="bad-value" if self.sources or self.targets else "missing-field",
            )
        self.outputs = needed = max(self.targets) + 1
        if self.settings.HasField("num_output"):
            self.outputs = self.settings.num_output
        if self.outputs < needed:
            raise self.error(
                f"has `out_channel` {needed - 1}, but `num_output` is {self.outputs}",
                *(BLOCK, "out_channel", self.targets.index(needed - 1)),
                hint="channels count from 0",
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_weight_and_bias((len(self.sources), *self.window.kernel), self.outputs)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, last = bottom[0], max(self.sources)
        if last >= (channels := self.batched(x)[1]):
            raise self.shape_error(
                f"has `in_channel` {last}, but `{x.name}` {x.shape} has {channels} channels",
                *(BLOCK, "in_channel", self.sources.index(last)),
                hint="channels count from 0",
            )
        top[0].reshape(*x.shape[:-3], self.outputs, *self.output_space(x))

    def output_space(self, x: Value) -> Shape:
        return self.positions(x, x.shape[-2:], self.window)

    # Each connection gets a plane of its own, and so is one group of an ordinary convolution.

    def _spread(self, images: Tensor, channels: Sequence[int]) -> Tensor:
        return _swap(gathered(self.ops, _swap(images), self.ops.constant(channels)))

    def _collect(self, planes: Tensor, channels: Sequence[int], out: Tensor) -> None:
        self.ops.scatter_add(_swap(planes), self.ops.constant(channels), _swap(out))

    def _new_planes(self, like: Tensor) -> Tensor:
        return _swap(self.ops.scratch((len(self.sources), like.shape[0], *like.shape[2:])))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read(self.batched(bottom[0])), top[0].write(self.batched(top[0]))
        planes = self._new_planes(y)
        self.apply(self._spread(x, self.sources), planes)
        self._collect(planes, self.targets, y)
        self.forward_bias(y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        shape, dy = self.batched(bottom[0]), top[0].read_diff(self.batched(top[0]))
        self.backward_bias(dy)
        dy = self._spread(dy, self.targets)
        if self.param_needs_diff[0]:
            self.weight_gradient(self._spread(bottom[0].read(shape), self.sources), dy)
        if propagate_down[0]:
            dx = bottom[0].write_diff(shape)
            planes = self._new_planes(dx)
            self.data_gradient(dy, planes)
            self._collect(planes, self.sources, dx)

    def record(self, kind: Pass, x: Tensor, weight: Tensor, y: Tensor) -> None:
        self.ops.run(kind(x, weight[:, None], y, self.window, len(self.sources)))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return window_map(param.convolution_map_param, cls.is_transposed)

    def describe_weight(self, element: Sequence[int]) -> str:
        connection, *tap = element
        return describe_tap(tap, self.sources[connection], self.targets[connection])

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        """A full convolution, with zeros for the channels that are not connected."""
        channels = max(self.sources) + 1
        x = onnx.slice(x, {-3: (0, channels)})
        kernels = np.zeros((self.outputs, channels, *self.window.kernel))
        np.add.at(kernels, (self.targets, self.sources), onnx.values(0))
        kind, strides = "Conv", self.window.stride
        if self.is_transposed:
            kind, kernels = "ConvTranspose", kernels.swapaxes(0, 1)
        return self.onnx_batched(
            onnx, x, lambda x: onnx.op(kind, x, kernels, *self.onnx_bias(onnx), strides=strides)
        )


def _swap(images: Tensor) -> Tensor:
    """The batch and channel axes exchanged."""
    return images.transpose(1, 0, 2, 3)
