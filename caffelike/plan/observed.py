"""Passes that stop between layers to call the user's functions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from caffelike.graph import Graph
from caffelike.plan import Plan
from caffelike.plan.reuse import keep_everything

Callback = Callable[[int], object]


class ObservedPlan(Plan):
    """Runs one layer at a time, so that a callback sees, and may change, every blob."""

    def __init__(self, graph: Graph, fuse: bool) -> None:
        keep_everything(graph)
        super().__init__(graph, fuse)
        self.callbacks: dict[str, list[Callback]] = defaultdict(list)

    def forward(self, first: int = 0, last: int | None = None) -> float:
        loss = 0.0
        for index in self._positions(first, last):
            self._call("before_forward", index)
            loss += super().forward(index, index)
            self._call("after_forward", index)
        return loss

    def backward(
        self, first: int = 0, last: int | None = None, merge_fan_outs: bool = False
    ) -> None:
        for index in reversed(self._positions(first, last)):
            self._call("before_backward", index)
            super().backward(index, index)
            self._call("after_backward", index)

    def _positions(self, first: int, last: int | None) -> range:
        return range(first, len(self.graph.nodes) if last is None else last + 1)

    def _call(self, moment: str, index: int) -> None:
        for callback in self.callbacks[moment]:
            callback(index)
