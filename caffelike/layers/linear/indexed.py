"""What the layers that look up slices of a weight table have in common."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from caffelike.blobs.buffer import Buffer
from caffelike.blobs.value import Value
from caffelike.diagnostics import DataError
from caffelike.engines.calls import Operand
from caffelike.engines.formula import Expr, equal, floor, formula, identity, plus
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.base import Builtin
from caffelike.layers.traits import Role

LARGEST_INDEX = 2**24  # float32 holds every whole number up to here
SKIP = -1.0  # an index that `gather` and `scatter_add` pass over


@formula
def negated(x: Expr) -> Expr:
    return -x


@formula
def is_bad_index(index: Expr, first: Expr, last: Expr, used: Expr) -> Expr:
    return ~((index >= first) & (index <= last) & equal(index, floor(index))) & ~equal(used, 0)


def replace_rows(ops: Ops, table: Tensor, index: Tensor, old: Tensor, new: Tensor) -> None:
    """Store `new` in distinct rows that hold `old`. Going through 0 makes the sums exact."""
    opposite = ops.scratch(old.shape)
    ops.map(negated, old, out=opposite)
    ops.scatter_add(opposite, index, table.adding())
    ops.scatter_add(new, index, table.adding())


def gathered(ops: Ops, table: Tensor, index: Tensor) -> Tensor:
    """The rows that `index` names, in scratch memory."""
    rows = ops.scratch((index.count, *table.shape[1:]))
    ops.gather(table, index, rows)
    return rows


class SparseTable(Value):
    """A parameter of which a solver may update only the touched slices along `axis`."""

    def __init__(self, plain: Value, axis: int) -> None:
        super().__init__(plain.name, plain.ops, is_parameter=True)
        self.reshape(plain.shape)
        self.bind(plain.tensor())
        self.axis = axis
        self.on_touch: Callable[[Array], None] | None = None  # set if a solver will do so
        self.diff_was_handed_out = False  # so that anything may have been written anywhere in it

    def _buffer(self, diff: bool) -> Buffer:
        self.diff_was_handed_out |= diff
        return super()._buffer(diff)


class Indexed(Builtin):
    """A layer with a table of `input_dim` slices of `num_output` weights, and a bias."""

    role = Role.LINEAR

    def configure(self) -> None:
        (self.block,) = self.blocks
        self.settings = getattr(self.layer_param, self.block)
        self.inputs = self.positive(self.block, "input_dim")
        self.outputs = self.positive(self.block, "num_output")
        if self.inputs > LARGEST_INDEX + 1:
            self.context.report.warn(
                "unreachable-rows",
                f"`{self.name}` has `input_dim` {self.inputs}, but a float blob cannot hold an "
                f"index above 2^24 = {LARGEST_INDEX}",
                at=self.where(self.block, "input_dim"),
                hint="split the table over several layers, or hash the indices into fewer rows",
            )

    def add_table(self, shape: tuple[int, ...], axis: int, *filler_path: str) -> None:
        """Declare the next parameter, which is looked up along `axis`."""
        self.add_param(shape, *filler_path)
        if self.settings.sparse_update:
            self.blobs.append(SparseTable(self.blobs.pop(), axis))

    def add_bias(self) -> None:
        if self.settings.bias_term:
            self.add_param((self.outputs,), self.block, "bias_filler")

    def forward_bias(self, y: Tensor) -> None:
        if self.settings.bias_term:
            self.ops.map(plus, y, self.blobs[1].read()[None], out=y)

    def backward_bias(self, dy: Tensor) -> None:
        if self.settings.bias_term and self.param_needs_diff[1]:
            self.ops.sum(identity, dy, out=self.blobs[1].write_diff()[None])

    def add_to_slices(self, blob: int, gradients: Tensor, index: Tensor, axis: int = 0) -> None:
        """Add to a table's diff, and tell the solver which slices that touched."""
        table = self.blobs[blob]
        # Tell first, so that an interrupted pass leaves no gradient that nobody would clear.
        if isinstance(table, SparseTable) and (listener := table.on_touch):

            def report(indices: Array) -> Array:
                listener(indices)
                return np.zeros(())

            # An op runs for the sake of its output, so this one needs one that lasts.
            self.ops.on_host(report, index, out=self.ops.engine.empty(()))
        diff = table.write_diff()
        self.ops.scatter_add(gradients, index, diff.T if axis else diff)

    def check_indices(
        self,
        indices: Tensor,
        noun: str,
        count: int,
        field: str,
        offset: int = 0,
        used: Operand = 1,
    ) -> None:
        """Refuse, after the pass, an index of bottom 0 that with `offset` is not below `count`.

        Where `used` is 0, any index will do.
        """
        first = max(-offset, -LARGEST_INDEX + 1)
        last = min(count - 1, LARGEST_INDEX) - offset
        if last >= LARGEST_INDEX:
            # 2^24 + 1 is stored as 2^24. Where that would be a row too, nobody can tell which.
            last = LARGEST_INDEX - (count - 1 - offset > LARGEST_INDEX)
        name, source, at = self.name, self.layer_param.bottom[0], self.where("bottom", 0)
        reason = f"`{field}` {count}" + (f" and `keys_offset` {offset}" if offset else "")

        def error(index: float) -> DataError:
            too_large = max(abs(index), index + offset) >= LARGEST_INDEX
            return DataError(
                f"`{name}` got the {noun} {index:.10g} in `{source}`, but with {reason} it needs "
                f"whole numbers from {first} to {last}",
                code="bad-index",
                at=at,
                hint=f"a float blob cannot hold an index above 2^24 = {LARGEST_INDEX} exactly"
                if too_large
                else None,
            )

        self.ops.check(is_bad_index, indices, first, last, used, error=error)
