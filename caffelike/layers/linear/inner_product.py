"""The fully connected layer."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.engines.formula import identity, plus
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role

BLOCK = "inner_product_param"


@register("InnerProduct", bottoms=1, tops=1)
class InnerProduct(Builtin):
    """Flattens from `axis` on and multiplies by weights (out, in), or (in, out) if `transpose`."""

    role = Role.LINEAR
    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = self.layer_param.inner_product_param
        self.outputs = self.positive(BLOCK, "num_output")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        axis = self.axis_of(bottom[0], self.settings.axis, BLOCK, "axis")
        self.inputs = math.prod(bottom[0].shape[axis:])
        shape = (self.outputs, self.inputs)
        self.add_param(shape[::-1] if self.settings.transpose else shape, BLOCK, "weight_filler")
        if self.settings.bias_term:
            self.add_param((self.outputs,), BLOCK, "bias_filler")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        axis = self.axis_of(x, self.settings.axis, BLOCK, "axis")
        if math.prod(x.shape[axis:]) != self.inputs:
            raise self.shape_error(
                f"has weights for {self.inputs} inputs, but `{x.name}` is {x.shape}, which gives "
                f"{math.prod(x.shape[axis:])}",
                "bottom",
                hint="a net with an InnerProduct takes inputs of one size, in batches of any size",
            )
        self.rows = math.prod(x.shape[:axis])
        top[0].reshape(*x.shape[:axis], self.outputs)

    def _out_by_in(self, weight: Tensor) -> Tensor:
        return weight.T if self.settings.transpose else weight

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read((self.rows, self.inputs)), top[0].write((self.rows, self.outputs))
        self.ops.gemm(x, self._out_by_in(self.blobs[0].read()).T, y)
        if self.settings.bias_term:
            self.ops.map(plus, y, self.blobs[1].read()[None], out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, flat = top[0].read_diff((self.rows, self.outputs)), (self.rows, self.inputs)
        if self.settings.bias_term and self.param_needs_diff[1]:
            self.ops.sum(identity, dy, out=self.blobs[1].write_diff()[None])
        if self.param_needs_diff[0]:
            self.ops.gemm(dy.T, bottom[0].read(flat), self._out_by_in(self.blobs[0].write_diff()))
        if propagate_down[0]:
            self.ops.gemm(dy, self._out_by_in(self.blobs[0].read()), bottom[0].write_diff(flat))

    def adapt_from_pytorch(self, arrays: dict[str, Array], others: dict[str, Array]) -> None:
        if "weight" in arrays and self.layer_param.inner_product_param.transpose:
            arrays["weight"] = arrays["weight"].T

    def describe_weight(self, element: Sequence[int]) -> str:
        target, source = element[::-1] if self.settings.transpose else element
        return f"the weight from input {source} to output {target}"

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        leading = onnx.top[0].ndim - 1
        if (leading, onnx.bottom[0].ndim) != (1, 2):
            x = onnx.op("Flatten", x, axis=leading)
        weights = map(onnx.weight, range(len(self.blobs)))
        y = onnx.op("Gemm", x, *weights, transB=int(not self.settings.transpose))
        return y if leading == 1 else onnx.as_top(y)
