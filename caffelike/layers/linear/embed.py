"""The lookup table."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.formula import Expr, equal, formula, power, times, where
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.linear.indexed import SKIP, Indexed, gathered, replace_rows
from caffelike.layers.onnx_builder import INT64, OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

BLOCK = "embed_param"
_NORM_GUARD = 1e-7  # added to a norm before dividing by it


@formula
def skip_padding(index: Expr, padding: Expr) -> Expr:
    return where(equal(index, padding), SKIP, index)


@formula
def magnitude(x: Expr) -> Expr:
    return abs(x)


@formula
def relative_power(x: Expr, largest: Expr, exponent: Expr) -> Expr:
    """Relative to the row's largest value, no exponent overflows, not even an infinite one."""
    return where(abs(x) < largest, power(abs(x) / largest, exponent), 1)


@formula
def shrinkage(
    index: Expr, largest: Expr, powers: Expr, exponent: Expr, limit: Expr
) -> tuple[Expr, Expr]:
    norm = largest * power(powers, 1 / exponent)
    return where(norm > limit, index, SKIP), limit / (norm + _NORM_GUARD)


def _each_once(indices: Array) -> Array:
    distinct = np.unique(indices)
    return np.pad(distinct, (0, len(indices) - len(distinct)), constant_values=SKIP)


def _inverse_frequencies(indices: Array) -> Array:
    _, which, counts = np.unique(indices, return_inverse=True, return_counts=True)
    return 1 / counts[which]


@register("Embed", bottoms=1, tops=1)
class Embed(Indexed):
    """Replaces each index by that row of the weights (input_dim, num_output), plus the bias."""

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        settings = self.settings
        if not -1 <= settings.padding_index < self.inputs:
            raise self.error(
                f"needs a `padding_index` from 0 to {self.inputs - 1}, or -1 for none, not "
                f"{settings.padding_index}",
                *(BLOCK, "padding_index"),
            )
        if not settings.norm_type > 0:
            raise self.error(
                f"needs `norm_type` above 0, not {settings.norm_type:g}", BLOCK, "norm_type"
            )
        if not settings.max_norm >= 0:
            raise self.error(
                f"needs `max_norm` above 0, or 0 for no limit, not {settings.max_norm:g}",
                *(BLOCK, "max_norm"),
            )

    def has_gradient(self, index: int) -> bool:
        return False

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_table((self.inputs, self.outputs), 0, BLOCK, "weight_filler")
        self.add_bias()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.lookups = math.prod(bottom[0].shape)
        top[0].reshape(*bottom[0].shape, self.outputs)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        index, y = bottom[0].read((self.lookups,)), top[0].write((self.lookups, self.outputs))
        self.check_indices(index, "index", self.inputs, "input_dim")
        if self.settings.max_norm:
            self._shrink_long_rows(index)
        self.ops.gather(self.blobs[0].read(), index, y)
        self.forward_bias(y)

    def _shrink_long_rows(self, index: Tensor) -> None:
        ops, table, exponent = self.ops, self.blobs[0].read(), self.settings.norm_type
        distinct, largest, powers, too_long, factor = (
            ops.scratch((self.lookups, 1)) for _ in range(5)
        )
        ops.on_host(_each_once, index, out=distinct[:, 0])
        rows = gathered(ops, table, distinct[:, 0])
        ops.max(magnitude, rows, out=largest)
        ops.sum(relative_power, rows, largest, exponent, out=powers)
        operands = distinct, largest, powers, exponent, self.settings.max_norm
        ops.map(shrinkage, *operands, out=(too_long, factor))
        shrunk = ops.scratch(rows.shape)
        ops.map(times, rows, factor, out=shrunk)
        replace_rows(ops, table, too_long[:, 0], rows, shrunk)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, dy = self.ops, top[0].read_diff((self.lookups, self.outputs))
        self.backward_bias(dy)
        if not self.param_needs_diff[0]:
            return
        index = bottom[0].read((self.lookups,))
        if self.settings.scale_grad_by_freq:
            shares, scaled = ops.scratch(index.shape), ops.scratch(dy.shape)
            ops.on_host(_inverse_frequencies, index, out=shares)
            ops.map(times, dy, shares[:, None], out=scaled)
            dy = scaled
        if self.settings.padding_index >= 0:
            unpadded = ops.scratch(index.shape)
            ops.map(skip_padding, index, self.settings.padding_index, out=unpadded)
            index = unpadded
        self.add_to_slices(0, dy, index)

    def to_onnx(self, onnx: OnnxBuilder, index: str) -> str:
        settings = self.settings
        if (
            settings.max_norm
        ):  # the layer shrinks rows as it meets them; here all are shrunk at once
            rows = onnx.values(0)
            norms = np.linalg.norm(
                rows.astype(np.float64), settings.norm_type, axis=1, keepdims=True
            )
            shrunk = rows * settings.max_norm / (norms + _NORM_GUARD)
            table = onnx.constant(np.where(norms > settings.max_norm, shrunk, rows))
        else:
            table = onnx.weight(0)
        y = onnx.op("Gather", table, onnx.op("Cast", index, to=INT64))
        return onnx.op("Add", y, onnx.weight(1)) if settings.bias_term else y
