"""A fully connected layer on samples that are lists of keys and values."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from caffelike.diagnostics import DataError
from caffelike.engines.formula import (
    Expr,
    equal,
    floor,
    formula,
    identity,
    maximum,
    plus,
    times,
    where,
)
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.linear.indexed import LARGEST_INDEX, SKIP, Indexed, gathered, replace_rows
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH
from caffelike.proto import pb

BLOCK = "index_linear_param"


@formula
def is_bad_size(size: Expr) -> Expr:
    return ~((size >= 0) & equal(size, floor(size)))


@formula
def differs(total: Expr, wanted: Expr) -> Expr:
    return ~equal(total, wanted)


@formula
def normalized(value: Expr, largest: Expr, shift: Expr) -> Expr:
    return where(equal(value, 0), 0, value / maximum(largest, abs(value))) + shift


def _owners(entries: int, sizes: Array) -> Array:
    """Each entry's sample. Sizes that are wrong are reported after the pass, and give SKIP."""
    if not np.all((sizes >= 0) & (sizes == np.floor(sizes))) or sizes.sum(dtype=float) != entries:
        return np.full(entries, SKIP)
    return np.repeat(np.arange(len(sizes), dtype=sizes.dtype), sizes.astype(np.intp))


def _running_maxima(rows: Array, values: Array, stored: Array) -> tuple[Array, Array]:
    """The largest magnitude of each entry's row so far, and the rows at their last entries."""
    # One value that is not finite spoils its own sample, and must not spoil its key for good.
    magnitudes = np.maximum(np.where(np.isfinite(values), np.abs(values), 0), stored)
    by_row, by_size = np.argsort(rows, kind="stable"), np.argsort(magnitudes)
    ranks = np.empty_like(by_size)
    ranks[by_size] = np.arange(len(rows))
    is_last = np.append(np.diff(rows[by_row]) != 0, True)
    # Lifting each row's ranks above all earlier rows' lets one running maximum serve them all.
    lift = (np.cumsum(is_last) - is_last) * len(rows)
    running, last_rows = np.empty_like(magnitudes), np.empty_like(rows)
    running[by_row] = magnitudes[by_size[np.maximum.accumulate(ranks[by_row] + lift) - lift]]
    last_rows[by_row] = np.where(is_last, rows[by_row], SKIP)
    return running, last_rows


@register("IndexLinear", bottoms=3, tops=1)
class IndexLinear(Indexed):
    """Sums `value * weight[key]` over each sample's entries. The bottoms are keys, values, sizes.

    Weights are (input_dim, num_output). `normalize` divides each value by the largest magnitude
    seen for its key and adds a learned shift.
    """

    comes_from = TORCH
    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        self.offset = self.settings.keys_offset
        if abs(self.offset) >= LARGEST_INDEX:
            raise self.error(
                f"has `keys_offset` {self.offset}, but a float blob cannot hold a key beyond "
                f"2^24 = {LARGEST_INDEX}",
                *(BLOCK, "keys_offset"),
            )

    def has_gradient(self, index: int) -> bool:
        return index == 1 and not self.settings.normalize

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.add_table((self.inputs, self.outputs), 0, BLOCK, "weight_filler")
        self.add_bias()
        if self.settings.normalize:
            self.shift_position = len(self.blobs)
            self.add_table((self.inputs,), 0)
            self.add_state((self.inputs,))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        keys, values, sizes = bottom
        for index, blob in enumerate(bottom):
            if blob.ndim != 1:
                raise self.shape_error(
                    f"needs keys, values and sizes of one axis each, but `{blob.name}` is "
                    f"{blob.shape}",
                    *("bottom", index),
                    hint="a `Reshape` to `dim: -1` lays the samples end to end",
                )
        if keys.count != values.count:
            raise self.shape_error(
                f"needs a value per key, but `{keys.name}` holds {keys.count} and `{values.name}` "
                f"holds {values.count}",
                *("bottom", 1),
            )
        top[0].reshape(sizes.count, self.outputs)

    def _check_sizes(self, bottom: Blobs) -> None:
        name, at, source, entries = (
            self.name,
            self.where("bottom", 2),
            bottom[2].name,
            bottom[0].count,
        )

        def bad_size(size: float) -> DataError:
            return DataError(
                f"`{name}` got the size {size:.10g} in `{source}`, but sizes are whole numbers "
                "from 0 on",
                code="bad-size",
                at=at,
            )

        def bad_total(total: float) -> DataError:
            return DataError(
                f"`{name}` got {entries} keys, but the sizes in `{source}` add up to {total:.10g}",
                code="bad-size",
                at=at,
            )

        sizes, total = bottom[2].read(), self.ops.scratch(())
        self.ops.check(is_bad_size, sizes, error=bad_size)
        self.ops.sum(identity, sizes, out=total)
        self.ops.check(differs, total, entries, error=bad_total)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, (keys, values, sizes) = self.ops, (blob.read() for blob in bottom)
        self._check_sizes(bottom)
        self.check_indices(keys, "key", self.inputs, "input_dim", self.offset)
        rows, samples = self.saved("rows", keys.shape), self.saved("samples", keys.shape)
        ops.map(plus, keys, self.offset, out=rows)
        ops.on_host(functools.partial(_owners, keys.count), sizes, out=samples)
        if self.settings.normalize:
            values = self._normalize(rows, values)
        terms, y = gathered(ops, self.blobs[0].read(), rows), top[0].write()
        ops.map(times, terms, values[:, None], out=terms)
        ops.scatter_add(terms, samples, y)
        self.forward_bias(y)

    def _normalize(self, rows: Tensor, values: Tensor) -> Tensor:
        ops, (shift, max_abs) = self.ops, (blob.read() for blob in self.blobs[-2:])
        largest = stored = gathered(ops, max_abs, rows)
        if self.phase == pb.TRAIN:
            largest, last_rows = ops.scratch(rows.shape), ops.scratch(rows.shape)
            ops.on_host(_running_maxima, rows, values, stored, out=(largest, last_rows))
            replace_rows(ops, max_abs, last_rows, stored, largest)
        result = self.saved("normalized", rows.shape)
        ops.map(normalized, values, largest, gathered(ops, shift, rows), out=result)
        return result

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, shape, normalizes = self.ops, bottom[0].shape, self.settings.normalize
        rows = self.saved("rows", shape)
        self.backward_bias(top[0].read_diff())
        dy = gathered(ops, top[0].read_diff(), self.saved("samples", shape))
        if propagate_down[1] or (normalizes and self.param_needs_diff[self.shift_position]):
            dvalues = ops.scratch(shape) if normalizes else bottom[1].write_diff()
            ops.sum(times, dy, gathered(ops, self.blobs[0].read(), rows), out=dvalues[:, None])
            if normalizes:
                self.add_to_slices(self.shift_position, dvalues, rows)
        if self.param_needs_diff[0]:
            values = self.saved("normalized", shape) if normalizes else bottom[1].read()
            ops.map(times, dy, values[:, None], out=dy)
            self.add_to_slices(0, dy, rows)

    def param_names(self) -> Sequence[str]:
        normalizes = self.layer_param.index_linear_param.normalize
        return (*super().param_names(), *("shift", "maximum") * normalizes)
