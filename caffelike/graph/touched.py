"""Which slices of a sparsely updated table have a gradient."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from caffelike.engines.formula import Expr, equal, formula
from caffelike.engines.memory import ZEROS
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.linear.indexed import SKIP, SparseTable, gathered, negated

_MAX_UNMERGED = 64


@formula
def is_nonzero(x: Expr) -> Expr:
    return ~equal(x, 0)


@formula
def cancelled(x: Expr) -> Expr:
    """0, unless `x` is infinite or NaN."""
    return x - x


class TouchedSlices:
    """The slices of a blob along `axis` that were given a gradient since its diff was cleared.

    The diff is zero outside them. Nothing here costs more than those slices do, unless somebody
    was handed the diff's array: then it is searched, or cleared, as a whole.

    Workers that train together exchange `indices()`, `add` each other's, and then combine what
    `fetch_diff` gives.
    """

    def __init__(self, users: Sequence[SparseTable]) -> None:
        """`users` are the blobs that will share the table, its owner first."""
        self._users, self.blob, self.axis = users, users[0], users[0].axis
        self._engine = self.blob.ops.engine
        self.blob.bind(self.new_table(), diff=True)
        for user in users:
            user.on_touch = self.add
        self._merged: Array = np.empty(0, np.int32)
        self._unmerged: list[Array] = []
        self._index = self._engine.empty((0,))
        self._in_index: Array | None = None
        self._compiled: dict[str, Callable[[], None]] = {}
        self._compiled_for: object = None

    def new_table(self) -> Tensor:
        """Zeros of the blob's shape. Each slice lies in one piece, and so costs one cache miss."""
        return self._engine.empty(self.blob.shape, (1, 0) if self.axis else None)

    def by_slice(self, tensor: Tensor) -> Tensor:
        """A tensor of the blob's shape, with the sliced axis first."""
        return tensor.T if self.axis else tensor

    def add(self, indices: Array) -> None:
        """Note more slices. Numbers that name none are passed over."""
        self._unmerged.append(indices[(indices >= 0) & (indices < self._diff.shape[0])])
        if len(self._unmerged) > _MAX_UNMERGED:
            self._merge()

    def indices(self) -> Array:
        """The slices' numbers, ascending."""
        if self._was_exposed:
            self._add_nonzero_slices()
        self._merge()
        return self._merged

    def index(self) -> Tensor:
        """`indices()` for ops. It is padded with SKIP, and stays the same tensor while they fit."""
        indices = self.indices()
        if indices is not self._in_index:
            wanted = len(indices) + len(indices) // 8 + 1
            if not len(indices) < self._index.count <= max(4 * wanted, 1024):
                self._index = self._engine.empty((wanted,))
            padded = np.full(self._index.shape, SKIP, self._engine.dtype)
            padded[: len(indices)] = indices
            self._index.assign(padded)
            self._in_index = indices
        return self._index

    def fetch_diff(self) -> Array:
        """The diff's touched slices, one after another."""
        self._prepare()
        self._run("fetch", lambda ops: ops.gather(self._diff, self._index, self._slices))
        return self._slices.fetch()[: len(self._merged)]

    def assign_diff(self, slices: Array) -> None:
        """The reverse of `fetch_diff`."""
        self._zero_slices()
        self._slices[: len(self._merged)].assign(slices)
        self._run(
            "add", lambda ops: ops.scatter_add(self._slices, self._index, self._diff.adding())
        )
        self._diff.memory.after_write()

    def clear(self) -> None:
        """Zero the diff and forget the slices."""
        if self._was_exposed:
            self._zero_all()
        elif self._unmerged or len(self._merged):
            self._zero_slices()
        self._merged, self._unmerged = self._merged[:0], []

    @property
    def _diff(self) -> Tensor:
        return self.by_slice(self.blob.tensor(diff=True))

    @property
    def _was_exposed(self) -> bool:
        return any(user.diff_was_handed_out for user in self._users)

    def _end_exposure(self) -> None:
        """Trust the noted slices again, unless somebody still holds an array of the diff."""
        memory = self._diff.memory
        for user in self._users:
            user.diff_was_handed_out = memory.is_held

    def _merge(self) -> None:
        if self._unmerged:
            parts = [self._merged, *self._unmerged]
            ordered = np.sort(np.concatenate(parts, dtype=np.int32, casting="unsafe"))
            self._merged, self._unmerged = ordered[np.diff(ordered, prepend=-1) != 0], []

    def _add_nonzero_slices(self) -> None:
        diff, ops = self._diff, Ops(self._engine)
        counts = self._engine.empty(diff.shape[:1])
        ops.sum(is_nonzero, diff, out=counts.along(0, diff.ndim))
        diff.memory.before_read()
        self._compile(ops)()
        self._unmerged.append(np.flatnonzero(counts.fetch()))
        self._end_exposure()

    def _zero_all(self) -> None:
        self._diff.memory.defer(ZEROS)
        self._end_exposure()

    def _zero_slices(self) -> None:
        def subtract_from_itself(ops: Ops) -> None:
            slices = gathered(ops, self._diff, self._index)
            ops.sum(cancelled, slices, out=self._residue)
            ops.map(negated, slices, out=slices)
            ops.scatter_add(slices, self._index, self._diff.adding())

        self._prepare()
        self._run("zero", subtract_from_itself)
        self._diff.memory.after_write()
        if self._residue.fetch() != 0:
            self._zero_all()

    def _prepare(self) -> None:
        """Bring the index up to date, and with it all that was compiled for its length."""
        index, diff = self.index(), self._diff
        if (index, diff) != self._compiled_for:
            self._slices = self._engine.empty((index.count, *diff.shape[1:]))
            self._residue = self._engine.empty(())
            self._compiled_for, self._compiled = (index, diff), {}

    def _run(self, name: str, body: Callable[[Ops], None]) -> None:
        if name not in self._compiled:
            ops = Ops(self._engine)
            body(ops)
            self._compiled[name] = self._compile(ops)
        self._diff.memory.before_write(is_whole=False)
        self._compiled[name]()

    def _compile(self, ops: Ops) -> Callable[[], None]:
        recording = ops.recording
        return self._engine.compile(
            self._engine.lower(recording.calls, recording.new_scratch, False)
        )
