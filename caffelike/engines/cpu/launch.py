"""The cpu engine's own kind of call, and a tape of them that runs outside the interpreter."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from caffelike.engines.base import Address
from caffelike.engines.calls import Call
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.pool import pool_of
from caffelike.engines.sizes import Size, Trace
from caffelike.engines.tensor import Array, Tensor


class Grid(NamedTuple):
    """Where a launch's tasks write: each finishes one block of a matrix, in row-major order.

    The blocks along an axis share out its units as evenly as whole numbers allow.
    """

    out: Tensor
    down: int
    row_unit: int
    across: int
    column_unit: int
    holds: bool = True  # it may depend on a traced size, which only matters if a sweep follows


@dataclass(frozen=True, eq=False)
class Launch(Call):
    """A kernel, to be called as `kernel(arguments, task, thread)` for each of its tasks.

    It reads the tensors among its arguments, except those on the memory of `writes`. The tasks come
    in `waves` of equal size, such as the steps of a recurrence: each ends before the next begins.
    """

    code: Code
    arguments: tuple[Any, ...]
    tasks: int
    writes: tuple[Tensor, ...]
    name: str
    waves: int = 1
    grid: Grid | None = None

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        written = {out.memory for out in self.writes if not out.accumulate}
        tensors = (item for item in _leaves(self.arguments) if isinstance(item, Tensor))
        return tuple(tensor for tensor in tensors if tensor.memory not in written)

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.writes

    @property
    def codes(self) -> list[Code]:
        return [self.code, *(item for item in _leaves(self.arguments) if isinstance(item, Code))]


def _leaves(arguments: tuple[Any, ...]) -> Iterator[Any]:
    for item in arguments:
        if isinstance(item, tuple):
            yield from _leaves(item)
        else:
            yield item


class Tape:
    """Launches with all their addresses worked out. It keeps what they point at alive.

    Words that are traced sizes are filled in again whenever their trace has new values.
    """

    def __init__(self, launches: Sequence[Launch], threads: int) -> None:
        self._threads, self._length = threads, len(launches)
        self._kept: list[object] = []
        arguments = [[self._word(item) for item in _leaves(each.arguments)] for each in launches]
        self._words = np.zeros(4 * len(launches) + sum(map(len, arguments)), np.int64)
        self._address = self._words.ctypes.data // 8
        starts = itertools.accumulate(map(len, arguments), initial=self._address + 4 * self._length)
        entries = (
            (each.code.address, start, each.tasks, each.waves)
            for each, start in zip(launches, starts, strict=False)
        )
        words: list[int | Size] = list(itertools.chain(*entries, *arguments))
        self._words[:] = [0 if isinstance(word, Size) else word for word in words]

        traced = {place: word for place, word in enumerate(words) if isinstance(word, Size)}
        self._trace = next((word.trace for word in traced.values()), None)
        self._filled_from: object = None
        self._traced: list[tuple[Array, Array, Array]] = []
        for target, is_float in ((self._words, False), (self._words.view(np.float64), True)):
            pairs = [(at, w.index) for at, w in traced.items() if (w.kind is float) == is_float]
            if pairs:
                places, registers = np.array(pairs, np.intp).T.copy()
                self._traced.append((target, places, registers))

    def __call__(self) -> None:
        if self._trace and self._trace.values is not self._filled_from:
            self._fill(self._trace)
        pool_of(self._threads).run(self._address, self._length)

    def _fill(self, trace: Trace) -> None:
        self._filled_from = None  # in case of Ctrl-C
        if (known := trace.filled.get(self._address)) is not None:
            self._words[:] = known
        else:
            values = np.asarray(trace.values)
            for target, places, registers in self._traced:
                target[places] = values.take(registers)
            trace.filled[self._address] = self._words.copy()
        self._filled_from = trace.values

    def _word(self, item: Any) -> int:
        if isinstance(item, Size):
            return cast(int, item)
        if isinstance(item, Tensor):
            block = item.memory.block
            self._kept.append(block)
            address: int = block.value if isinstance(block, Address) else block.ctypes.data
            return address // 4 + item.offset
        if isinstance(item, np.ndarray):
            table = np.ascontiguousarray(item, np.int64)
            self._kept.append(table)
            return int(table.ctypes.data // 8)
        if isinstance(item, Code):
            return item.address
        if isinstance(item, float):
            return int(struct.unpack("q", struct.pack("d", item))[0])
        return int(item or 0)
