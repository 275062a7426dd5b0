"""Clamping to a range."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, maximum, minimum, where
from caffelike.layers.activations.activation import Activation
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def clip(x: Expr, low: Expr, high: Expr) -> Expr:
    return maximum(minimum(x, high), low)


@formula
def clip_gradient(dy: Expr, x: Expr, low: Expr, high: Expr) -> Expr:
    return where((x >= low) & (x <= high), dy, 0)


@register("Clip", bottoms=1, tops=1)
class Clip(Activation):
    """Limits values to the range from `min` to `max`. Values at its ends get their gradient."""

    comes_from = CAFFE
    blocks = ("clip_param",)
    function, gradient = clip, clip_gradient

    def configure(self) -> None:
        settings = self.layer_param.clip_param
        for name in ("min", "max"):
            if not settings.HasField(name):
                raise self.error(
                    f"needs `{name}` in its `clip_param`", "clip_param", code="missing-field"
                )
        if not settings.min <= settings.max:
            raise self.error(
                f"has a `min` ({settings.min:g}) above its `max` ({settings.max:g})",
                *("clip_param", "min"),
            )
        self.constants = (settings.min, settings.max)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("Clip", x, self.layer_param.clip_param.min, self.layer_param.clip_param.max)
