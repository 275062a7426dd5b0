"""What a layer offers if Torch's files can hold its running statistics."""

from __future__ import annotations

from typing import Protocol, runtime_checkable

from caffelike.engines.tensor import Array


@runtime_checkable
class RunningStatistics(Protocol):
    name: str
    channels: int

    def set_statistics(self, mean: Array, variance: Array) -> None:
        """Store running averages, so that training carries on from them."""
