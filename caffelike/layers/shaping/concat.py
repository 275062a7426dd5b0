"""Joining blobs along an axis."""

from __future__ import annotations

import itertools

from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, across_channels
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb


@register("Concat", bottoms=(1, None), tops=1)
class Concat(Builtin):
    """Joins bottoms that agree on every axis but `axis`."""

    comes_from = CAFFE
    blocks = ("concat_param",)
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"

    def configure(self) -> None:
        settings = self.layer_param.concat_param
        if settings.HasField("axis") and settings.HasField("concat_dim"):
            raise self.error("takes `axis` or `concat_dim`, not both", "concat_param", "concat_dim")
        self.shares_data = self.shares_diff = len(self.layer_param.bottom) == 1

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        settings, first = self.layer_param.concat_param, bottom[0]
        field = "concat_dim" if settings.HasField("concat_dim") else "axis"
        axis = self.axis_of(first, getattr(settings, field), "concat_param", field)
        before, after = first.shape[:axis], first.shape[axis + 1 :]
        for index, blob in enumerate(bottom):
            if blob.ndim != first.ndim or blob.shape != (*before, blob.shape[axis], *after):
                raise self.shape_error(
                    f"joins along axis {axis}, so the other axes must agree, but `{blob.name}` is "
                    f"{blob.shape} and `{first.name}` is {first.shape}",
                    *("bottom", index),
                )
        self.axis = axis
        self.edges = [0, *itertools.accumulate(blob.shape[axis] for blob in bottom)]
        top[0].reshape(*before, self.edges[-1], *after)

    def part_of_top(self, index: int, top: Tensor) -> Tensor:
        return top.narrow(self.axis, self.edges[index], self.edges[index + 1] - self.edges[index])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self.shares_data:
            top[0].share(bottom[0])
            return
        joined = top[0].write()
        for index, blob in enumerate(bottom):
            self.ops.copy(blob.read(), self.part_of_top(index, joined))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for index, blob in enumerate(bottom):
            if propagate_down[index]:
                self.ops.copy(self.part_of_top(index, top[0].read_diff()), blob.write_diff())

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        settings = param.concat_param
        return across_channels(
            settings.concat_dim if settings.HasField("concat_dim") else settings.axis
        )

    def to_onnx(self, onnx: OnnxBuilder, *parts: str) -> str:
        return onnx.op("Concat", *parts, axis=self.axis)
