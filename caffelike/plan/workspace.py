"""One arena for all memory that lives only while a list of calls runs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from caffelike.engines.base import Engine
from caffelike.engines.calls import Call
from caffelike.engines.memory import Memory

_ALIGNMENT = 256


def assign_offsets(calls: Sequence[Call], scratch: set[Memory]) -> tuple[dict[Memory, int], int]:
    """Byte offsets at which memories in use at the same time do not overlap, and the total."""
    lifetimes: dict[Memory, list[int]] = {}
    for position, call in enumerate(calls):
        for tensor in (*call.inputs, *call.outputs):
            if tensor.memory in scratch:
                lifetimes.setdefault(tensor.memory, [position, position])[1] = position
    offsets: dict[Memory, int] = {}
    live: list[tuple[int, int, int]] = []  # start, end, last use
    total = 0
    for memory, (first, last) in lifetimes.items():
        live = sorted(entry for entry in live if entry[2] >= first)
        size, offset = -(-memory.nbytes // _ALIGNMENT) * _ALIGNMENT, 0
        for start, end, _ in live:
            if start - offset >= size:
                break
            offset = end
        offsets[memory] = offset
        live.append((offset, offset + size, last))
        total = max(total, offset + size)
    return offsets, total


class Workspace:
    """Shared by programs that never run at the same time."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.nbytes = 0
        self._arena: Any = None

    @contextlib.contextmanager
    def placing(self, calls: Sequence[Call], scratch: set[Memory]) -> Iterator[None]:
        """Put scratch memory in the arena for as long as it takes to compile the calls."""
        offsets, total = assign_offsets(calls, scratch)
        if total > self.nbytes or self._arena is None:
            self._arena, self.nbytes = self.engine.allocate(total, np.dtype(np.uint8)), total
        for memory, offset in offsets.items():
            memory.place(self.engine.carve(self._arena, offset, memory.size, memory.dtype))
        try:
            yield
        finally:
            for memory in offsets:
                memory.place(None)
