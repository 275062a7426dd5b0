"""A recording, optimized and compiled, that keeps users' arrays in step when it runs."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from caffelike.engines.base import Engine
from caffelike.engines.calls import Call
from caffelike.engines.memory import Access, Memory, Producer
from caffelike.engines.parts import with_parts
from caffelike.engines.recorder import Ops, Recording
from caffelike.engines.sizes import read
from caffelike.engines.tensor import Tensor
from caffelike.plan import fusion
from caffelike.plan.binding import Binding
from caffelike.plan.folding import fold
from caffelike.plan.hoisting import compile_hoisted, hoist
from caffelike.plan.workspace import Workspace


@dataclass(frozen=True)
class Passes:
    """Which rewrites a program gets."""

    fuse: bool = True
    skip: bool = False  # fusion may leave values that users can read to be rebuilt on demand
    hoist: bool = False  # the parameters rarely change
    known: fusion.Recipes = field(default_factory=fusion.Recipes)  # from the forward pass


def _rebuilder(recipe: fusion.Recipe, binding: Binding) -> Producer:
    """What writes a value that fusion skipped."""
    tensors = (item for item in recipe.operands if isinstance(item, Tensor))
    sources = {tensor.memory: binding.memory(tensor.memory) for tensor in tensors}
    registers = binding.registers  # not the whole binding, which holds every blob's memory

    def rebuild(memory: Memory) -> None:
        def bound(part: Any) -> Any:
            if isinstance(part, Tensor):
                return part.at(registers, sources.get(part.memory, memory))
            return read((part,), registers)[0]

        record(memory.engine, lambda ops: ops.run(with_parts(recipe.sweep_into(memory), bound)))()

    return Producer(rebuild, sources.values())


def inherited(calls: Sequence[Call]) -> list[Memory]:
    """The memories whose earlier content matters: those that are not first overwritten whole."""
    matters: dict[Memory, bool] = {}
    for call in calls:
        for tensor in call.inputs:
            matters.setdefault(tensor.memory, True)
        for tensor in call.outputs:
            matters.setdefault(tensor.memory, tensor.accumulate or not tensor.is_whole)
    return [memory for memory, needed in matters.items() if needed]


class Program:
    """Call it to run the recorded calls. It returns their loss, or raises for a failed check."""

    def __init__(
        self, recording: Recording, workspace: Workspace | None = None, passes: Passes | None = None
    ) -> None:
        engine, scratch, passes = recording.engine, recording.scratch, passes or Passes()
        self.recorded, self._engine, self._scratch = recording.calls, engine, scratch
        self._workspace = workspace or Workspace(engine)
        self._workspace.tables += recording.tables
        fused, recipes = recording.calls, fusion.Recipes()
        if passes.fuse:
            fused, recipes = fusion.fuse(recording, passes.known, passes.skip)
        folded = fold(fused, recording) if passes.fuse else fused
        lowered = engine.lower(folded, recording.new_scratch, passes.fuse)
        once, self.calls = hoist(lowered, recording) if passes.hoist else ([], lowered)
        self._hoisted = compile_hoisted(once, scratch, self._workspace.real)
        (self._run,) = self.compile([self.calls])

        self._sources = [memory for hoisted in self._hoisted for memory in hoisted.sources]
        self._prepared_at: list[int] | None = None
        self._needed = [memory for memory in inherited(fused) if memory not in scratch]
        outputs = (tensor.memory for call in fused for tensor in call.outputs)
        self._written = [memory for memory in dict.fromkeys(outputs) if memory not in scratch]
        self._recipes = recipes
        sweeps = (recipe.sweep_into(memory) for memory, recipe in recipes.stored.items())
        self._in_stored = [t.memory for sweep in sweeps for t in (*sweep.inputs, *sweep.outputs)]
        self.bind(Binding())
        self._status = Tensor.over(recording.status, (recording.status.size,))
        self._loss, self._checks = recording.loss, recording.checks

    def bind(self, binding: Binding) -> None:
        """Run on the memories that stand-ins now stand for."""
        binding.bound = binding.bound or self._on(binding)
        self._producers, self._access, self._repeatable = binding.bound
        self._binding = binding
        self._versions: list[int] | None = None

    def _on(self, binding: Binding) -> tuple[list[tuple[Memory, Producer]], Access, list[Memory]]:
        real = binding.memories.get
        producers = [
            (real(memory, memory), _rebuilder(recipe, binding))
            for memory, recipe in self._recipes.skipped.items()
        ]
        needed, written, repeatable = (
            list(map(real, memories, memories))
            for memories in (self._needed, self._written, self._in_stored)
        )
        return producers, Access(needed, written, dict(producers)), repeatable

    def release(self) -> None:
        """Let go of those memories. It cannot run until the next `bind`."""
        self._producers, self._repeatable, self._binding = [], [], Binding()
        vars(self).pop("_access", None)

    def compile(self, groups: Sequence[Sequence[Call]]) -> list[Callable[[], None]]:
        """A function for each run of lowered calls; they are to be called in order."""
        with self._workspace.placing([call for group in groups for call in group], self._scratch):
            return [self._engine.compile(group) for group in groups]

    def __call__(self) -> float:
        self._access.before()
        self._binding.make_present()
        if self._hoisted and (now := [m.version for m in self._sources]) != self._prepared_at:
            for hoisted in self._hoisted:
                hoisted.refresh()
            self._prepared_at = now
        try:
            self._run()
        finally:  # Ctrl-C arrives just here, after the kernels have run
            self._access.after()
            self._versions = [memory.version for memory in self._repeatable]
        if (unread := self._workspace.real.unread) is not None and self._status.shape[0]:
            unread.append(self._read_status)
            return 0.0
        return self._read_status() if self._status.shape[0] else 0.0

    def recipes(self) -> fusion.Recipes:
        """Those of the last run that still hold: nobody has rebuilt or touched their values."""
        pairs = zip(self._recipes.skipped.items(), self._producers, strict=True)
        skipped = dict(
            item for item, (memory, producer) in pairs if memory.is_deferred_to(producer)
        )
        is_untouched = self._versions == [m.version for m in self._repeatable if not m.is_lent]
        return fusion.Recipes(skipped, self._recipes.stored if is_untouched else {})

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
