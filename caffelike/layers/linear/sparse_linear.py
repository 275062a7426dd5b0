"""A fully connected layer on a sparse matrix."""

from __future__ import annotations

import math

from caffelike.blobs.value import Value
from caffelike.engines.formula import Expr, equal, formula, times, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.linear.indexed import SKIP, Indexed, gathered
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH

BLOCK = "sparse_linear_param"


@formula
def unless_padding(sample: Expr, column: Expr, value: Expr) -> tuple[Expr, Expr]:
    return where(equal(value, 0), SKIP, sample), where(equal(value, 0), SKIP, column)


@register("SparseLinear", bottoms=1, tops=1)
class SparseLinear(Indexed):
    """InnerProduct on rows of (sample, column, value), or on (N, entries, 2) of (column, value).

    An entry whose value is 0 is padding. Weights are (num_output, input_dim).
    """

    comes_from = TORCH
    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        if self.settings.HasField("batch_size"):
            self.positive(BLOCK, "batch_size")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_table((self.outputs, self.inputs), 1, BLOCK, "weight_filler")
        self.add_bias()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, stated = bottom[0], self.settings.batch_size
        if (x.ndim, *x.shape[-1:]) not in ((2, 3), (3, 2)):
            raise self.shape_error(
                f"needs rows of (sample, column, value) in the shape (entries, 3), or pairs of "
                f"(column, value) in the shape (N, entries, 2), but `{x.name}` is {x.shape}",
                "bottom",
            )
        self.names_samples = x.ndim == 2
        if self.names_samples and not stated:
            raise self.error(
                f"needs a `batch_size`, because the rows of `{x.name}` {x.shape} do not tell it",
                BLOCK,
                code="missing-field",
            )
        self.batch = stated if self.names_samples else x.batch
        if stated not in (0, self.batch):
            raise self.shape_error(
                f"has `batch_size` {stated}, but `{x.name}` {x.shape} holds {x.batch} samples",
                *(BLOCK, "batch_size"),
            )
        self.table_shape = (math.prod(x.shape[:-1]), x.shape[-1])
        top[0].reshape(self.batch, self.outputs)

    def _entries(self, x: Value) -> tuple[Tensor, Tensor, Tensor]:
        """Each entry's sample, column and value. The indices of padding are SKIP."""
        entries, grid = x.read(self.table_shape), x.shape[:-1]
        columns, values = entries[:, -2], entries[:, -1]
        samples = entries[:, 0] if self.names_samples else self.ops.positions(grid, 0)
        indices = [self.ops.scratch(values.shape) for _ in range(2)]
        operands = samples, columns.reshape(grid), values.reshape(grid)
        self.ops.map(unless_padding, *operands, out=[index.reshape(grid) for index in indices])
        return indices[0], indices[1], values

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        samples, columns, values = self._entries(bottom[0])
        if self.names_samples:
            self.check_indices(samples, "sample", self.batch, "batch_size", used=values)
        self.check_indices(columns, "column", self.inputs, "input_dim", used=values)
        terms, y = gathered(self.ops, self.blobs[0].read().T, columns), top[0].write()
        self.ops.map(times, terms, values[:, None], out=terms)
        self.ops.scatter_add(terms, samples, y)
        self.forward_bias(y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        samples, columns, values = self._entries(bottom[0])
        self.backward_bias(top[0].read_diff())
        dy = gathered(self.ops, top[0].read_diff(), samples)
        if propagate_down[0]:
            dx = self.ops.zeroed(bottom[0].write_diff(self.table_shape))
            weights = gathered(self.ops, self.blobs[0].read().T, columns)
            self.ops.sum(times, dy, weights, out=dx[:, -1:])
        if self.param_needs_diff[0]:
            self.ops.map(times, dy, values[:, None], out=dy)
            self.add_to_slices(0, dy, columns, axis=1)
