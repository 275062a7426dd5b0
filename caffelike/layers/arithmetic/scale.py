"""Multiplying by a smaller blob."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.engines.formula import Expr, formula, identity, times
from caffelike.layers.arithmetic.broadcasting import Broadcasting
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def scale_and_shift(x: Expr, scale: Expr, shift: Expr) -> Expr:
    return x * scale + shift


@register("Scale", bottoms=(1, 2), tops=1)
class Scale(Broadcasting):
    """Multiplies by a learned blob, or a second bottom, and may add a learned bias."""

    comes_from = CAFFE
    is_hidden = "always"
    is_affine_step = True
    blocks = ("scale_param",)
    initial_value = 1

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        if self.settings.bias_term:
            self.add_param(self.smaller(bottom).shape, self.block, "bias_filler")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        scale = self.smaller(bottom)
        if self.settings.bias_term and self.blobs[-1].shape != scale.shape:
            raise self.shape_error(
                f"has a bias of shape {self.blobs[-1].shape}, but `{scale.name}` is {scale.shape}",
                *("bottom", 1),
            )

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, scale = bottom[0].read(), self.smaller(bottom).read(self.aligned)
        if self.settings.bias_term:
            shift = self.blobs[-1].read(self.aligned)
            self.ops.map(scale_and_shift, x, scale, shift, out=top[0].write())
        else:
            self.ops.map(times, x, scale, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, scale = top[0].read_diff(), self.smaller(bottom)
        if self.settings.bias_term and self.param_needs_diff[-1]:
            self.ops.sum(identity, dy, out=self.blobs[-1].write_diff(self.aligned))
        if self.smaller_needs_diff(propagate_down):
            self.ops.sum(times, dy, bottom[0].read(), out=scale.write_diff(self.aligned))
        if propagate_down[0]:
            self.ops.map(times, dy, scale.read(self.aligned), out=bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        param = self.layer_param
        return ("weight",) * (len(param.bottom) == 1) + ("bias",) * param.scale_param.bias_term

    def to_onnx(self, onnx: OnnxBuilder, x: str, given: str | None = None) -> str:
        y = onnx.op("Mul", x, self.onnx_smaller(onnx, given))
        return onnx.op("Add", y, onnx.weight(-1, self.aligned)) if self.settings.bias_term else y
