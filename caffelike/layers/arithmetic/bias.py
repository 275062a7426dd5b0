"""Adding a smaller blob."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.engines.formula import identity, plus
from caffelike.layers.arithmetic.broadcasting import Broadcasting
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@register("Bias", bottoms=(1, 2), tops=1)
class Bias(Broadcasting):
    """Adds a learned blob, or a second bottom, lined up from `axis` on."""

    comes_from = CAFFE
    is_affine_step = True
    blocks = ("bias_param",)
    initial_value = 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        bias = self.smaller(bottom).read(self.aligned)
        self.ops.map(plus, bottom[0].read(), bias, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy = top[0].read_diff()
        if self.smaller_needs_diff(propagate_down):
            self.ops.sum(identity, dy, out=self.smaller(bottom).write_diff(self.aligned))
        if propagate_down[0]:
            self.ops.copy(dy, bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        return ("bias",) * (len(self.layer_param.bottom) == 1)

    def to_onnx(self, onnx: OnnxBuilder, x: str, given: str | None = None) -> str:
        return onnx.op("Add", x, self.onnx_smaller(onnx, given))
