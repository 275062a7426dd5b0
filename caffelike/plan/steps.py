"""The steps of a pass: recorded stretches of built-in layers, and eager layers between them."""

from __future__ import annotations

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from caffelike.blobs.blob import tensor_of
from caffelike.blobs.value import InPlaceBlob, Value
from caffelike.engines.formula import times
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import zero_fill
from caffelike.graph import Node
from caffelike.layers.traits import Role
from caffelike.plan.fusion import Recipes
from caffelike.plan.program import Passes, Program
from caffelike.plan.reuse import add_dropped_to_scratch
from caffelike.plan.workspace import Workspace

_MAX_BACKWARD_VARIANTS = 4


@dataclass(frozen=True)
class StepContext:
    """What the steps of one net have in common."""

    ops: Ops
    workspace: Workspace
    names: Mapping[Value, InPlaceBlob]  # for values that bear their name in turn with others
    fuse: bool
    is_inference: bool
    reusing: Sequence[Value]  # every value of the net if memory is reused, else none


class Step(ABC):
    """Consecutive layers. It keeps each in-place name showing what Caffe's blob would hold."""

    def __init__(self, nodes: list[Node], context: StepContext) -> None:
        self.nodes, self.context = nodes, context
        tops = [value for node in nodes if node.role is not Role.INPUT for value in node.top]
        bottoms = [value for node in nodes for value in node.bottom]
        self._data_ends = self._ends(read=bottoms, written=tops)
        running = [node for node in reversed(nodes) if node.needs_backward]
        self._diff_ends = self._ends(
            read=[value for node in running for value in node.top if not value.loss_weight],
            written=[
                value
                for node in running
                for value, wanted in zip(node.bottom, node.propagate_down, strict=True)
                if wanted
            ],
        )

    def _ends(
        self, read: list[Value], written: list[Value]
    ) -> tuple[dict[InPlaceBlob, Value], dict[InPlaceBlob, Value]]:
        """Per in-place name, the value that the step starts from and the one that it leaves."""
        names, fresh = self.context.names, set(written)
        first: dict[InPlaceBlob, Value] = {}
        for value in read:
            if value in names:
                first.setdefault(names[value], value)
        entries = {name: value for name, value in first.items() if value not in fresh}
        return entries, {names[value]: value for value in written if value in names}

    def forward(self) -> float:
        entries, exits = self._data_ends
        for name, value in entries.items():
            _take_over(name, value, diff=False)
        loss = self.run_forward()
        for name, value in exits.items():
            name.show(value, diff=False)
        return loss

    def backward(self, merge_fan_outs: bool) -> None:
        entries, exits = self._diff_ends
        for name, value in entries.items():
            _take_over(name, value, diff=True)
        self.run_backward(merge_fan_outs)
        for name, value in exits.items():
            name.show(value, diff=True)

    @abstractmethod
    def run_forward(self) -> float: ...

    @abstractmethod
    def run_backward(self, merge_fan_outs: bool) -> None: ...


def _take_over(name: InPlaceBlob, value: Value, diff: bool) -> None:
    shown = name.shown[diff]
    if shown is value or shown.halves[diff].dropped:
        return
    if not diff:
        value.reshape(shown.shape)
    if shown.shape == value.shape and not shown.tensor(diff).same_view(value.tensor(diff)):
        value.tensor(diff).assign(shown.tensor(diff).fetch())
    name.show(value, diff)


class EagerStep(Step):
    """A layer that reads values, and so runs as Python on every pass."""

    def __init__(self, node: Node, context: StepContext) -> None:
        super().__init__([node], context)
        self.node = node
        self._bottom = node.visible_bottom
        pairs = () if node.builtin else node.in_place
        self._in_place = [(node.bottom[source], node.top[target]) for source, target in pairs]
        self._host_code = context.ops.engine.host_code if node.bottom else contextlib.nullcontext
        self._losses = [value for value in node.top if value.loss_weight]

    def run_forward(self) -> float:
        for old, new in self._in_place:
            new.reshape(old.shape)
            new.tensor().assign(old.tensor().fetch())
        self.node.reshape()
        with self._host_code():
            self.node.layer.forward(self._bottom, self.node.top)
        self._publish(self.node.top, diff=False)
        terms = (np.vdot(v.tensor().fetch(), v.tensor(diff=True).fetch()) for v in self._losses)
        return float(sum(terms))

    def run_backward(self, merge_fan_outs: bool) -> None:
        node = self.node
        if node.needs_backward:
            for value in node.bottom:
                value.diff_goes_to = None
            with self._host_code():
                node.layer.backward(node.top, list(node.propagate_down), self._bottom)
            for old, new in self._in_place:
                old.tensor(diff=True).assign(new.tensor(diff=True).fetch())
            self._publish(node.bottom, diff=True)

    @staticmethod
    def _publish(values: list[Value], diff: bool) -> None:
        """Pass what the layer wrote on to other arrays that show the same memory."""
        for value in values:
            tensor = value.halves[diff].tensor
            if tensor is not None and len(tensor.memory.mirrors) > 1:
                tensor.memory.acquire()


class Stretch(Step):
    """Built-in layers, recorded once and replayed until a shape or a storage changes."""

    def __init__(self, nodes: list[Node], context: StepContext) -> None:
        super().__init__(nodes, context)
        values = (value for node in nodes for value in (*node.bottom, *node.top, *node.params))
        self._values = list(dict.fromkeys(values))
        self._params = [value for value in self._values if value.is_parameter]
        self._stamps: list[int] | None = None
        self._forward: Program | None = None
        self._backward: dict[object, Program] = {}

    def run_forward(self) -> float:
        return self.forward_program()()

    def run_backward(self, merge_fan_outs: bool) -> None:
        self.backward_program(merge_fan_outs)()

    def forward_program(self) -> Program:
        self._follow_shapes()
        if self._forward is None:
            program = self._record_forward()
            self._drop_if_stale()
            self._forward = program
            self._backward.clear()  # they may read what the former program saved
        return self._forward

    def backward_program(self, merge_fan_outs: bool) -> Program:
        self._follow_shapes()
        cleared = [value.tensor(diff=True).memory.pending is zero_fill for value in self._params]
        known = self._forward.recipes() if self._forward else Recipes()
        key = (merge_fan_outs, *cleared, bool(known.stored), *known.skipped.values())
        if key not in self._backward:
            program = self._record_backward(merge_fan_outs, Passes(self.context.fuse, known=known))
            self._drop_if_stale()
            if len(self._backward) >= _MAX_BACKWARD_VARIANTS:
                self._backward.clear()
            self._backward[key] = program
        return self._backward[key]

    def _follow_shapes(self) -> None:
        if self._drop_if_stale():
            self._stamps = None  # stays so if a shape rule raises
            for node in self.nodes:
                node.reshape()
            self._drop_if_stale()

    def _drop_if_stale(self) -> bool:
        stamps = [value.stamp for value in self._values]
        if stamps == self._stamps:
            return False
        self._stamps, self._forward = stamps, None
        self._backward.clear()
        return True

    def _record_forward(self) -> Program:
        written = {value for node in self.nodes for value in node.top}
        for value in (value for node in self.nodes for value in node.bottom):
            if value not in written:
                tensor_of(value)  # raises if it was dropped
        ops = self.context.ops
        ops.begin()
        for node in self.nodes:
            ops.layer = node.name
            node.layer.forward(node.bottom, node.top)
            ops.flush()
            for value in node.top:
                if value.loss_weight:
                    ops.sum(times, value.read(), value.read_diff(), out=ops.loss())
        fuse = self.context.fuse
        return self._compile(Passes(fuse, skip=True, hoist=fuse and self.context.is_inference))

    def _record_backward(self, merge_fan_outs: bool, passes: Passes) -> Program:
        read = {value for node in self.nodes for value in node.bottom}
        for value in (value for node in self.nodes if node.needs_backward for value in node.top):
            if value not in read:
                tensor_of(value, diff=True)  # raises if it was dropped
        ops = self.context.ops
        ops.begin()
        self._route_fan_outs(merge_fan_outs)
        for node in reversed(self.nodes):
            if node.needs_backward:
                ops.layer = node.name
                node.layer.backward(node.top, node.propagate_down, node.bottom)
                ops.flush()
        return self._compile(passes)

    def _route_fan_outs(self, merge: bool) -> None:
        """Let the readers of an automatic split add straight into its bottom's diff."""
        read_here = {value for node in self.nodes for value in node.bottom}
        for value in self._values:
            value.diff_goes_to = None
        for node in self.nodes:
            if merge and node.declaration.is_automatic and node.needs_backward:
                for branch in node.top:
                    if (
                        node.propagate_down[0]
                        and branch in read_here
                        and not branch.diff_is_watched
                    ):
                        branch.diff_goes_to = node.bottom[0]

    def _compile(self, passes: Passes) -> Program:
        recording = self.context.ops.recording
        self.context.ops.begin()
        if self.context.reusing:
            add_dropped_to_scratch(recording, self.context.reusing)
        return Program(recording, self.context.workspace, passes)
