"""A stretch's forward and backward passes, planned once for all sizes that meet some conditions."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from caffelike.blobs.buffer import Buffer
from caffelike.blobs.value import Value
from caffelike.engines.memory import Memory
from caffelike.engines.sizes import Registers, Trace
from caffelike.engines.tensor import Shape
from caffelike.graph import Node
from caffelike.plan.backward_reads import is_at_risk, read_by_backward
from caffelike.plan.binding import Binding
from caffelike.plan.context import StepContext
from caffelike.plan.fusion import Recipes
from caffelike.plan.program import Program
from caffelike.plan.recording import record_backward, record_forward
from caffelike.plan.stand_ins import StandInBuffer, StandIns
from caffelike.plan.traced_pass import Places, TracedPass
from caffelike.plan.workspace import TracedWorkspace

FreeAxes = Mapping[Value, set[int]]


class _Backward(NamedTuple):
    key: Hashable
    traced: TracedPass
    routes: list[tuple[Value, Value | None]]  # each value's `diff_goes_to`


@dataclass(eq=False)
class Fit:
    """A plan at one size of the inputs, and where its passes have put the blobs at that size."""

    plan: TracedPlan
    sizes: list[int]
    shapes: list[tuple[Shape, bool, list[Buffer]]]  # each with its layout, and who has it
    forward: Places | None = None
    backward: dict[Hashable, tuple[_Backward, Places]] = field(default_factory=dict)

    @property
    def is_stale(self) -> bool:
        passes = self.forward, *(places for _, places in self.backward.values())
        return any(places is None or places.have_moved for places in passes)

    def reshape_blobs(self) -> None:
        for shape, channels_last, buffers in self.shapes:
            count = math.prod(shape)
            for buffer in buffers:
                buffer.take_shape(shape, count, channels_last)


class TracedPlan:
    """Traces the forward pass at the inputs' present shapes, with those axes of theirs `free`."""

    def __init__(self, nodes: Sequence[Node], free: FreeAxes, context: StepContext) -> None:
        self._context, self._trace = context, Trace()
        self._layouts = [(value.ndim, value.channels_last) for value in free]
        self._stand_ins = StandIns(nodes, self._input_shapes(free))
        self._backward: list[_Backward] = []
        self._used_by_forward: set[StandInBuffer | Memory] = set()
        with self._tracing():
            self._forward = self._traced(self._record_forward)
            self._list_shapes()
        self._used_by_forward |= {b for b in self._stand_ins.buffers if b.placement}
        self._used_by_forward |= self._stand_ins.memories()
        self._evaluated: list[int] | None = None  # the sizes that the registers are for

    @property
    def backward_count(self) -> int:
        return len(self._backward)

    def has_real_state(self) -> bool:
        return self._stand_ins.has_real_state()

    def fit(self, layouts: list[tuple[int, bool]], sizes: list[int]) -> Fit | None:
        """Work out all sizes from the inputs', if the forward pass suits them."""
        if layouts != self._layouts or not self._forward.holds(self._registers_for(sizes)):
            return None
        listed = self._registers.take(self._shape_registers).astype(np.int64).tolist()
        shapes = [(tuple(listed[span]), layout, group) for span, layout, group in self._shapes]
        return Fit(self, sizes, shapes)

    def forward_program(self, fit: Fit) -> Program | None:
        """After `reshape_blobs`. None if an input does not lie in memory as its stand-in did."""
        places, fit.forward = fit.forward, None  # half-taken places must not be tried again
        if not (places and places.take_again()):
            fit.backward.clear()
            places = self._placed(self._forward, fit, {})
        fit.forward = places
        return _bound(places) if places else None

    def backward_program(
        self, fit: Fit, key: Hashable, merge_fan_outs: bool, known: Recipes
    ) -> Program | None:
        """After the forward pass. `key` tells apart all else that the recording depends on."""
        assert fit.forward
        backward, places = fit.backward.pop(key, (None, None))
        if backward is None:
            registers = self._registers_for(fit.sizes)
            suitable = (b for b in self._backward if b.key == key and b.traced.holds(registers))
            if (backward := next(suitable, None)) is None:
                backward = self._trace_backward(key, merge_fan_outs, known)
                self._backward.append(backward)
        for value, target in backward.routes:
            value.diff_goes_to = target
        if not (places and places.take_again()):
            places = self._placed(backward.traced, fit, dict(fit.forward.binding.memories))
        if places is None:
            return None
        fit.backward[key] = backward, places
        return _bound(places)

    def release(self) -> None:
        """Hold on to no real memory, since another plan takes over."""
        for traced in (self._forward, *(backward.traced for backward in self._backward)):
            traced.program.release()
            traced.workspace.release()

    def _registers_for(self, sizes: list[int]) -> Registers:
        if sizes is not self._evaluated:
            self._evaluated = None  # in case of Ctrl-C
            self._registers[: len(sizes)] = sizes
            self._evaluate()
            self._evaluated = sizes
        return self._registers

    def _placed(self, traced: TracedPass, fit: Fit, known: dict[Memory, Memory]) -> Places | None:
        binding = Binding(self._trace, self._registers_for(fit.sizes).copy(), known)
        if places := traced.place_blobs(binding):
            traced.workspace.set_addresses(binding, self._registers, self._evaluate)
        return places

    def _input_shapes(self, free: FreeAxes) -> dict[Value, Shape]:
        """The inputs' sizes become the trace's first registers, tied unless they are free."""
        given = {value: [self._trace.given(size) for size in value.shape] for value in free}
        return {
            value: tuple(
                cast(int, n) if a in free[value] else n.tied() for a, n in enumerate(sizes)
            )
            for value, sizes in given.items()
        }

    @contextlib.contextmanager
    def _tracing(self) -> Iterator[None]:
        trace = self._trace
        trace.is_open = True
        try:
            yield
        finally:
            trace.is_open, trace.conditions = False, {}
            self._context.ops.begin()
            self._registers = np.array(trace.values, np.float64)
            self._evaluate = self._context.ops.engine.compile_trace(trace, self._registers)

    def _traced(self, record: Callable[[StepContext], Program]) -> TracedPass:
        stand_ins = self._stand_ins
        for node in stand_ins.nodes:
            node.reshape()
        workspace = TracedWorkspace(self._context.workspace, self._trace, stand_ins.memories)
        program = record(self._context.on(workspace, stand_ins.buffers))
        program.release()
        stand_ins.check()
        known = self._used_by_forward
        buffers = [b for b in stand_ins.buffers if b.placement and b not in known]
        lasting = [each for each in stand_ins.lasting_tensors() if each.traced.memory not in known]
        return TracedPass(program, self._trace, workspace, buffers, lasting)

    def _record_forward(self, context: StepContext) -> Program:
        for node in self._stand_ins.nodes:
            # What backward reads was protected for this size: its conditions keep that true.
            if node.needs_backward and any(map(is_at_risk, (*node.bottom, *node.top))):
                read_by_backward(node, context.ops)
        for node in self._stand_ins.nodes:
            assert node.builtin
            node.builtin.lasting_tensors.clear()
        return record_forward(self._stand_ins.nodes, context)

    def _trace_backward(self, key: Hashable, merge_fan_outs: bool, known: Recipes) -> _Backward:
        nodes, values = self._stand_ins.nodes, self._stand_ins.values
        for buffer in self._stand_ins.buffers:
            if buffer not in self._used_by_forward:
                buffer.forget()
        self._trace.values = self._registers.copy()
        with self._tracing():
            traced = self._traced(lambda c: record_backward(nodes, c, merge_fan_outs, known))
        real_of = {stand_in: real for real, stand_in in values.items()}
        routes = [(r, v.diff_goes_to and real_of[v.diff_goes_to]) for r, v in values.items()]
        return _Backward(key, traced, routes)

    def _list_shapes(self) -> None:
        """Group the blobs by shape, so that each shape is built once."""
        groups: dict[tuple[tuple[int, ...], bool], list[Buffer]] = {}
        for real, value in self._stand_ins.values.items():
            registers = tuple(self._trace.register_of(size) for size in value.shape)
            group = groups.setdefault((registers, value.channels_last), [])
            group += real.data_buffer, real.diff_buffer
        listed: list[int] = []
        self._shapes = []
        for (registers, channels_last), group in groups.items():
            span = slice(len(listed), len(listed) + len(registers))
            self._shapes.append((span, channels_last, group))
            listed += registers
        self._shape_registers = np.array(listed, np.intp)


def _bound(places: Places) -> Program:
    places.traced.program.bind(places.binding)
    return places.traced.program
