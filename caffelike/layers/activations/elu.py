"""The exponential linear unit."""

from __future__ import annotations

from caffelike.engines.formula import Expr, exp, formula, where
from caffelike.layers.activations.activation import Activation
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def elu(x: Expr, alpha: Expr) -> Expr:
    return where(x > 0, x, alpha * (exp(x) - 1))


@formula
def elu_gradient_from_top(dy: Expr, y: Expr, alpha: Expr) -> Expr:
    return where(y > 0, dy, dy * (y + alpha))


@register("ELU", bottoms=1, tops=1)
class ELU(Activation):
    """`x` where it is above 0, else `alpha * (exp(x) - 1)`."""

    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("elu_param",)
    function = elu

    def configure(self) -> None:
        alpha = self.layer_param.elu_param.alpha
        self.constants = (alpha,)
        if alpha >= 0:  # the top then tells where the bottom was positive
            self.gradient, self.gradient_takes = elu_gradient_from_top, "top"

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op("Elu", x, alpha=self.layer_param.elu_param.alpha)
