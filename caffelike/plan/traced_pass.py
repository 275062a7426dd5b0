"""One pass that was planned with traced sizes, and how real blobs take its stand-ins' places."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

import numpy as np

from caffelike.blobs.buffer import Buffer
from caffelike.blobs.placement import Placement
from caffelike.engines.memory import ZEROS, Memory
from caffelike.engines.parts import with_parts
from caffelike.engines.recorder import Table
from caffelike.engines.sizes import Registers, Trace, read
from caffelike.engines.tensor import Tensor
from caffelike.plan.binding import Binding
from caffelike.plan.program import Program
from caffelike.plan.stand_ins import Lasting, StandInBuffer
from caffelike.plan.workspace import TracedWorkspace


class TracedPass:
    """It holds for the input sizes that meet the conditions which its trace has just collected.

    `buffers` and `lasting` are the stand-ins that it is the first to use.
    """

    def __init__(
        self,
        program: Program,
        trace: Trace,
        workspace: TracedWorkspace,
        buffers: Sequence[StandInBuffer],
        lasting: Collection[Lasting],
    ) -> None:
        self.program, self.workspace, self.lasting = program, workspace, lasting
        self._conditions = np.array(list(trace.conditions), np.intp)
        self._outcomes = np.array(list(trace.conditions.values()), np.float64).tobytes()
        # Backwards, so that a value's recipe is given up before the memory that it would read.
        self._owners = [(b.real, b.made) for b in buffers[::-1] if b.made and b.overwrites_made]
        overwritten = {memory for _, memory in self._owners}
        self._inherited, self._followers = [], []
        for buffer in buffers:
            placed = buffer.placement
            assert placed
            if buffer.is_read_first and placed.memory not in overwritten:
                self._inherited.append((buffer.real, placed.tensor))
            else:
                self._followers.append((buffer.real, placed.tensor, placed.is_own))

    def holds(self, registers: Registers) -> bool:
        return registers.take(self._conditions).tobytes() == self._outcomes

    def place_blobs(self, binding: Binding) -> Places | None:
        """Find the real memories and move the blobs there, unless the inputs lie otherwise."""
        memories, places = binding.memories, Places(self, binding)
        for buffer, traced in self._inherited:
            found = buffer.tensor()
            memories.setdefault(traced.memory, found.memory)
            is_as_large = found.memory.size == binding.number(traced.memory.size)
            if not (is_as_large and found.same_view(binding.tensor(traced))):
                return None
            places.inherited.append((buffer, found, found.memory.size))
        for buffer, traced_memory in self._owners:
            memories[traced_memory] = memory = buffer.own_memory()
            places.owned.append((buffer, memory))
        for buffer, traced, is_own in self._followers:
            memory, layout = memories.get(traced.memory, traced.memory), buffer.channels_last
            placement = Placement(traced, memory, buffer.shape, layout, is_own, binding.registers)
            if not buffer.follow(placement):
                return None
            places.followed.append((buffer, placement))
        for table in self.workspace.tables:
            _fill(table, binding)
        return places if all(_place_lasting(*each, binding) for each in self.lasting) else None


class Places:
    """Where a pass put the blobs at one size, so that going back to that size takes no sums."""

    def __init__(self, traced: TracedPass, binding: Binding) -> None:
        self.traced, self.binding = traced, binding
        self.inherited: list[tuple[Buffer, Tensor, int]] = []  # with the size of the memory
        self.owned: list[tuple[Buffer, Memory]] = []
        self.followed: list[tuple[Buffer, Placement]] = []

    @property
    def have_moved(self) -> bool:
        """Whether they keep a memory alive that the net has given up."""
        homes = (*self.owned, *((buffer, tensor.memory) for buffer, tensor, _ in self.inherited))
        has_left = any(buffer.memory is not memory for buffer, memory in homes)
        return has_left or self.traced.workspace.has_moved(self.binding)

    @property
    def numbers(self) -> int:
        """About how many they hold that are for this size alone."""
        tables = (table.tensor.memory for table in self.traced.workspace.tables)
        return len(self.binding.registers) + sum(self.binding.memory(t).size for t in tables)

    def take_again(self) -> bool:
        """Once the blobs have their shapes. If it fails, `place_blobs` can go on from there."""
        for buffer, tensor, size in self.inherited:
            if buffer.tensor() != tensor or tensor.memory.size != size:
                return False
        for buffer, memory in self.owned:
            if buffer.own_memory() is not memory:
                return False
        for buffer, placement in self.followed:
            if not buffer.follow(placement):
                return False
        for kept, name, traced in self.traced.lasting:
            before = self.binding.memory(traced.memory)
            if not _place_lasting(kept, name, traced, self.binding):
                return False
            if kept[name].memory is not before:
                return False
        return not self.traced.workspace.has_moved(self.binding)


def _fill(table: Table, binding: Binding) -> None:
    traced = table.tensor.memory
    binding.memories[traced] = Memory(traced.engine, binding.number(traced.size))
    sizes = with_parts(table.sizes, lambda size: read((size,), binding.registers)[0])
    binding.tensor(table.tensor).assign(np.asarray(table.function(*sizes)))


def _place_lasting(kept: dict[str, Tensor], name: str, traced: Tensor, binding: Binding) -> bool:
    """As in `Builtin.lasting`, a tensor stays while its shape does, and a new one holds zeros."""
    old, shape = kept.get(name), tuple(map(binding.number, traced.shape))
    if old and old.shape == shape:
        binding.memories[traced.memory] = old.memory
        return old.same_view(binding.tensor(traced))
    if old and math.prod(shape) <= old.memory.capacity:
        memory = old.memory
        memory.recycle(math.prod(shape))
        memory.defer(ZEROS)
    else:
        memory = Memory(traced.memory.engine, math.prod(shape), traced.memory.dtype)
    binding.memories[traced.memory] = memory
    kept[name] = binding.tensor(traced)
    return True
