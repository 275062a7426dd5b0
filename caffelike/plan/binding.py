"""What a traced pass's sizes and memories stand for at one input size."""

from __future__ import annotations

from typing import Any

from caffelike.engines.memory import Memory
from caffelike.engines.sizes import Trace, read
from caffelike.engines.tensor import Tensor


class Binding:
    """Without arguments, everything stands for itself."""

    def __init__(
        self,
        trace: Trace | None = None,
        registers: Any = None,
        memories: dict[Memory, Memory] | None = None,
    ) -> None:
        self._trace, self.registers, self.memories = trace, registers, memories or {}
        self.blocks: list[Any] = []  # whose addresses are among the registers; the arena is last
        self.bound: Any = None  # what the pass's program has worked out from the memories
        self._filled: dict[int, Any] = {}

    def make_present(self) -> None:
        """Give every traced size the value that it has here."""
        if self._trace:
            self._trace.values, self._trace.filled = self.registers, self._filled

    def memory(self, traced: Memory) -> Memory:
        return self.memories.get(traced, traced)

    def number(self, traced: int) -> int:
        return int(read((traced,), self.registers)[0])

    def tensor(self, traced: Tensor) -> Tensor:
        return traced.at(self.registers, self.memory(traced.memory))
