"""One arena for all memory that lives only while a list of calls runs."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, cast
from weakref import WeakValueDictionary

import numpy as np

from caffelike.engines.base import Address, Engine
from caffelike.engines.calls import Call
from caffelike.engines.memory import Memory
from caffelike.engines.recorder import Table
from caffelike.engines.sizes import Registers, Size, Trace, Untraceable, larger, present, tied
from caffelike.plan.binding import Binding

_ALIGNMENT = 256


def assign_offsets(calls: Sequence[Call], scratch: set[Memory]) -> tuple[dict[Memory, int], int]:
    """Byte offsets at which memories in use at the same time do not overlap, and the total."""
    lifetimes: dict[Memory, list[int]] = {}
    for position, call in enumerate(calls):
        for tensor in (*call.inputs, *call.outputs):
            if tensor.memory in scratch:
                lifetimes.setdefault(tensor.memory, [position, position])[1] = position
    sizes = {memory: -(-memory.nbytes // _ALIGNMENT) * _ALIGNMENT for memory in lifetimes}
    offsets: dict[Memory, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end, last use
    total = 0
    for memory, (first, last) in lifetimes.items():
        live = sorted(entry for entry in live if entry[2] >= first)
        size, offset = present(sizes[memory]), 0
        for start, end, _ in live:
            if start - offset >= size:
                break
            offset = end
        offsets[memory] = offset
        live.append((offset, offset + size, last))
        total = max(total, offset + size)
    if any(isinstance(size, Size) for size in sizes.values()):
        return _stacked(sorted(offsets, key=offsets.__getitem__), sizes, lifetimes)
    return offsets, total


def _stacked(
    upwards: list[Memory], sizes: Mapping[Memory, int], lifetimes: Mapping[Memory, list[int]]
) -> tuple[dict[Memory, int], int]:
    """Offsets for any sizes: each memory rests on those below it that are in use with it."""
    offsets: dict[Memory, int] = {}
    ends = [0] * (max(last for _, last in lifetimes.values()) + 1)  # the topmost, at each call

    def highest(heights: Sequence[int]) -> int:
        return larger(*{id(height): height for height in heights}.values())

    for memory in upwards:
        first, last = lifetimes[memory]
        offsets[memory] = highest(ends[first : last + 1])
        ends[first : last + 1] = [offsets[memory] + sizes[memory]] * (last + 1 - first)
    return offsets, highest(ends)


class Workspace:
    """Shared by programs that never run at the same time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.nbytes = 0
        self._arena: Any = None
        self.tables: list[Table] = []  # only traced programs have any
        self.hoisted: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self.unread: list[Callable[[], float]] | None = None  # programs leave their status here

    @property
    def real(self) -> Workspace:
        """The one for calls that have no traced sizes."""
        return self

    def arena(self, nbytes: int) -> Any:
        if nbytes > self.nbytes or self._arena is None:
            self._arena, self.nbytes = self.engine.allocate(nbytes, np.dtype(np.uint8)), nbytes
        return self._arena

    @contextlib.contextmanager
    def placing(self, calls: Sequence[Call], scratch: set[Memory]) -> Iterator[None]:
        """Put scratch memory in the arena for as long as it takes to compile the calls."""
        offsets, total = assign_offsets(calls, scratch)
        arena = self.arena(total)
        for memory, offset in offsets.items():
            memory.place(self.engine.carve(arena, offset, memory.size, memory.dtype))
        try:
            yield
        finally:
            for memory in offsets:
                memory.place(None)


class TracedWorkspace(Workspace):
    """For one program of traced sizes. The addresses of its memories are inputs of the trace."""

    def __init__(self, real: Workspace, trace: Trace, stand_ins: Callable[[], set[Memory]]) -> None:
        super().__init__(real.engine)
        self._real, self._trace, self._stand_ins = real, trace, stand_ins
        self._memories: list[Memory] = []
        self._registers: list[int] = []  # of their addresses, and last of the arena's
        self._blocks: list[Any] = []

    @property
    def real(self) -> Workspace:
        return self._real

    def arena(self, nbytes: int) -> Address:
        self.nbytes = nbytes
        return self._new_address()

    @contextlib.contextmanager
    def placing(self, calls: Sequence[Call], scratch: set[Memory]) -> Iterator[None]:
        stand_ins = self._stand_ins() | {table.tensor.memory for table in self.tables}
        if any(memory.is_allocated for memory in stand_ins):
            raise Untraceable("a layer stores values while it is recorded")
        used = dict.fromkeys(t.memory for call in calls for t in (*call.inputs, *call.outputs))
        for memory in (memory for memory in used if memory not in scratch):
            if memory in stand_ins:
                self._memories.append(memory)
                memory.place(self._new_address())
            else:
                memory.size, memory.capacity = tied((memory.size, memory.capacity))
        try:
            with super().placing(calls, scratch):
                yield
        finally:
            for memory in self._memories:
                memory.place(None)

    def set_addresses(
        self, binding: Binding, registers: Registers, evaluate: Callable[[], None]
    ) -> None:
        """Allocate what the program uses. If any of it has moved, work the trace out again."""
        blocks = [binding.memories[memory].block for memory in self._memories]
        blocks.append(self._real.arena(binding.number(self.nbytes)))
        if len(blocks) != len(self._blocks) or not all(map(operator.is_, blocks, self._blocks)):
            self._blocks = []  # in case of Ctrl-C
            registers[self._registers] = [self.engine.address_of(block) for block in blocks]
            evaluate()
            binding.registers[:] = registers
        self._blocks = binding.blocks = blocks

    def has_moved(self, binding: Binding) -> bool:
        """Whether the arena has been replaced since `set_addresses`."""
        return binding.blocks[-1] is not self._real._arena

    def release(self) -> None:
        self._blocks = []

    def _new_address(self) -> Address:
        address = self._trace.given(0)
        self._registers.append(address.index)
        return Address(cast(int, address))
