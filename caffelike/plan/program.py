"""A recording, optimized and compiled, that keeps users' arrays in step when it runs."""

from __future__ import annotations

import math
from collections.abc import Callable

from caffelike.engines.base import Engine
from caffelike.engines.recorder import Ops, Recording
from caffelike.engines.tensor import Memory, Tensor
from caffelike.plan.workspace import Workspace


class Program:
    """Call it to run the recorded calls. It returns their loss, or raises for a failed check."""

    def __init__(
        self, recording: Recording, workspace: Workspace | None = None, *, fuse: bool = True
    ) -> None:
        engine, scratch = recording.engine, recording.scratch
        self.calls = engine.lower(recording.calls, recording.new_scratch, fuse)
        with (workspace or Workspace(engine)).placing(self.calls, scratch):
            self._run = engine.compile(self.calls)
        first_is_overwrite: dict[Memory, bool] = {}
        written: dict[Memory, None] = {}
        for call in self.calls:
            for tensor in call.inputs:
                first_is_overwrite.setdefault(tensor.memory, False)
            for tensor in call.outputs:
                overwrites = tensor.is_whole and not tensor.accumulate
                first_is_overwrite.setdefault(tensor.memory, overwrites)
                written[tensor.memory] = None
        self._needed = [
            m for m, fresh in first_is_overwrite.items() if not fresh and m not in scratch
        ]
        self._written = [memory for memory in written if memory not in scratch]
        self._status = Tensor.over(recording.status, (recording.status.size,))
        self._loss, self._checks = recording.loss, recording.checks

    def __call__(self) -> float:
        for memory in self._needed:
            if memory.pending is not None or memory.mirrors:
                memory.acquire()
        self._run()
        for memory in self._written:
            memory.pending = None
            memory.version += 1
        for memory in self._written:
            if memory.mirrors:
                memory.refresh_mirrors()
        return self._read_status() if self._status.shape[0] else 0.0

    def _read_status(self) -> float:
        status = self._status.fetch().tolist()
        for check in self._checks:
            if status[check.slot] != -math.inf:
                raise check.explain(status[check.slot])
        return float(status[self._loss.offset]) if self._loss else 0.0


def record(engine: Engine, body: Callable[[Ops], None]) -> Program:
    """A program of the ops that `body` calls, for work outside a net's passes."""
    ops = Ops(engine)
    body(ops)
    ops.flush()
    return Program(ops.recording)
