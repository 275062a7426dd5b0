"""Convolution over any number of axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from caffelike.engines.formula import identity, plus
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Flags, Layout
from caffelike.layers.convolution.passes import ConvolutionPasses, Pass, describe_tap
from caffelike.layers.convolution.sliding_window import BLOCK, SlidingWindow
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, window_map
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb


@register("Convolution", bottoms=(1, None), tops=(1, None))
class Convolution(SlidingWindow, ConvolutionPasses):
    """Grouped, dilated convolution. Weights are (out, in / group, *kernel); one top per bottom."""

    role = Role.CONVOLUTION
    comes_from = CAFFE

    def configure(self) -> None:
        super().configure()
        self.outputs = self.positive(BLOCK, "num_output")
        self.groups = self.positive(BLOCK, "group")
        if self.outputs % self.groups:
            raise self.error(
                f"has `group` {self.groups}, which does not divide `num_output` {self.outputs}",
                *(BLOCK, "group"),
            )
        if len(self.layer_param.top) != len(self.layer_param.bottom):
            raise self.error("needs one top per bottom", "top", code="blob-count")
        self.check_output_padding()

    def check_output_padding(self) -> None:
        if self.settings.output_padding:
            raise self.error(
                "cannot have `output_padding`: it belongs to Deconvolution", BLOCK, "output_padding"
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.read_window(bottom[0])
        if self.channels % self.groups or not self.channels:
            raise self.shape_error(
                f"has `group` {self.groups}, which does not divide the {self.channels} channels "
                f"of `{bottom[0].name}`",
                *(BLOCK, "group"),
            )
        self.layout = Layout.IMAGE if self.axis == 1 else Layout.PLAIN
        self.add_param((*self.weight_channels(), *self.window.kernel), BLOCK, "weight_filler")
        if self.settings.bias_term:
            self.add_param((self.outputs,), BLOCK, "bias_filler")

    def weight_channels(self) -> tuple[int, int]:
        return self.outputs, self.channels // self.groups

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        first, ndim = bottom[0], self.axis + 1 + len(self.window.kernel)
        if first.ndim != ndim or first.shape[self.axis] != self.channels:
            raise self.shape_error(
                f"has weights for {ndim} axes and {self.channels} channels, but `{first.name}` "
                f"is {first.shape}",
                "bottom",
            )
        for index, (blob, out) in enumerate(zip(bottom, top, strict=True)):
            if blob.shape != first.shape:
                raise self.shape_error(
                    f"needs bottoms of one shape, but `{first.name}` is {first.shape} and "
                    f"`{blob.name}` is {blob.shape}",
                    *("bottom", index),
                )
            out.reshape(*first.shape[: self.axis], self.outputs, *self.output_space(first))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for blob, out in zip(bottom, top, strict=True):
            y = out.write(self.as_images(out))
            self.apply(blob.read(self.as_images(blob)), y)
            if self.settings.bias_term:
                self.ops.map(plus, y, self.blobs[1].read().along(1, y.ndim), out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for blob, out, wanted in zip(bottom, top, propagate_down, strict=True):
            dy = out.read_diff(self.as_images(out))
            if self.settings.bias_term and self.param_needs_diff[1]:
                self.ops.sum(identity, dy, out=self.blobs[1].write_diff().along(1, dy.ndim))
            if self.param_needs_diff[0]:
                self.weight_gradient(blob.read(self.as_images(blob)), dy)
            if wanted:
                self.data_gradient(dy, blob.write_diff(self.as_images(blob)))

    def record(self, kind: Pass, x: Tensor, weight: Tensor, y: Tensor) -> None:
        self.ops.run(kind(x, weight, y, self.window, self.groups))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return window_map(param.convolution_param, cls.is_transposed)

    @classmethod
    def input_channels(cls, param: pb.LayerParameter, weight: Shape) -> int | None:
        if len(weight) != 4:
            return None
        return weight[0] if cls.is_transposed else weight[1] * param.convolution_param.group

    def describe_weight(self, element: Sequence[int]) -> str:
        (outer, inner, *tap), shape = element, self.param_shapes[0]
        inner += outer // (shape[0] // self.groups) * shape[1]  # it counts within the group
        return describe_tap(tap, *((outer, inner) if self.is_transposed else (inner, outer)))

    def to_onnx(self, onnx: OnnxBuilder, *bottoms: str) -> list[str]:
        if self.axis == 1 and self.window.kernel:
            return [self._onnx_convolve(onnx, x) for x in bottoms]
        shape = (-1, *self.as_images(onnx.bottom[0])[1:])
        return [onnx.as_top(self._onnx_convolve(onnx, onnx.reshape(x, shape))) for x in bottoms]

    def _onnx_convolve(self, onnx: OnnxBuilder, images: str) -> str:
        window, axes = self.window, len(self.window.kernel)
        weights = [onnx.weight(0, self.blobs[0].shape + (1,) * (not axes))]
        if self.settings.bias_term:
            weights.append(onnx.weight(1))
        attributes: dict[str, Any] = {"group": self.groups, "kernel_shape": window.kernel or (1,)}
        if axes:
            attributes.update(strides=window.stride, pads=window.pad * 2, dilations=window.dilation)
        return self.onnx_node(onnx, images, *weights, **attributes)

    def onnx_node(self, onnx: OnnxBuilder, images: str, *weights: str, **attributes: Any) -> str:
        return onnx.op("Conv", images, *weights, **attributes)
