"""A learned blob as a top."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


@register("Parameter", bottoms=0, tops=1)
class Parameter(Builtin):
    """Its top is its one learned blob, which has the given `shape` and starts at 0."""

    role = Role.CONSTANT
    comes_from = CAFFE
    blocks = ("parameter_param",)
    shares_data = True

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_param(tuple(self.layer_param.parameter_param.shape.dim))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        top[0].reshape(self.param_shapes[0])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].share(self.blobs[0])

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if self.param_needs_diff[0]:
            self.ops.copy(top[0].read_diff(), self.blobs[0].write_diff())

    def param_names(self) -> Sequence[str]:
        return ("value",)

    def to_onnx(self, onnx: OnnxBuilder) -> str:
        return onnx.weight(0)
