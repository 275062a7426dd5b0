"""Sweeps: choosing the loop order, and cutting the loops into blocks and tasks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from caffelike.engines.calls import Combine, Result, Sweep
from caffelike.engines.cpu.arguments import Blocks
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.lowering.builder import TRANSPOSE, Builder
from caffelike.engines.cpu.target import LANES, LINE_FLOATS, blocks, round_up
from caffelike.engines.formula import Expr, nodes, number, operand
from caffelike.engines.primitives import PRIMITIVES
from caffelike.engines.sizes import choose, larger, smaller
from caffelike.engines.tensor import Shape, Tensor

_LONG_RUN = 1024  # floats that stream from memory as fast as any longer run
_SHORT_RUN = 64  # and the fewest that are worth a task's visit
_TERMS_PER_PART = 64  # so that adding up the parts costs little beside making them
_MOST_TERMS = 2**15  # of a part that sums down columns: that is done in float32, which drifts


class Access(NamedTuple):
    """How an operand or result varies within a block."""

    by_row: bool
    by_column: Literal["scalar", "same", "dense", "strided"]


class Instruction(NamedTuple):
    op: str
    args: tuple[int, ...]  # earlier instructions
    number: str  # an operand's position or a constant's value; as text, since NaN != NaN


class Output(NamedTuple):
    instruction: int
    access: Access
    combine: Combine
    accumulate: bool


class Body(NamedTuple):
    """All that the code for a block depends on."""

    program: tuple[Instruction, ...]
    operands: tuple[Access, ...]
    outputs: tuple[Output, ...]


@dataclass
class Axis:
    size: int
    strides: list[int]  # of each operand and result
    is_reduced: bool = False
    step: int = 1  # a block's extent

    @property
    def count(self) -> int:
        return blocks(self.size, self.step)

    def cut(self, pieces: int, multiple: int = 1) -> None:
        self.step = round_up(blocks(self.size, pieces), multiple)


@dataclass
class Loops:
    """A sweep's axes. A block takes a step along `rows` and `columns`, and one of the others."""

    outer: list[Axis]
    rows: Axis
    columns: Axis

    @property
    def axes(self) -> list[Axis]:
        return [*self.outer, self.rows, self.columns]

    @property
    def terms(self) -> int:
        """Of each reduced output."""
        return math.prod(axis.size for axis in self.axes if axis.is_reduced)

    def count(self, is_reduced: bool) -> int:
        """The number of blocks along the reduced axes, or along the others."""
        return math.prod(axis.count for axis in self.axes if axis.is_reduced == is_reduced)


def copy(b: Builder, source: Tensor, out: Tensor) -> None:
    lower_sweep(b, Sweep(out.shape, (source,), (Result(operand(0), out),), "copy"))


def fill(b: Builder, value: float, out: Tensor) -> None:
    if out.count:
        lower_sweep(b, Sweep(out.shape, (), (Result(number(value), out.adding(False)),), "fill"))


def add_up(b: Builder, parts: Tensor, out: Tensor) -> None:
    """Sum over the first axis of `parts`, in order."""
    combine_parts(b, [Result(operand(0), out, "sum")], [parts])


def lower_sweep(b: Builder, call: Sweep, in_parts: bool = True) -> None:
    """With `in_parts`, tasks may share a reduced output; each then fills a copy of its own."""
    loops = loop_order(call)
    tasks = b.tasks_for(_cycles(call, loops.columns), per_thread=4)
    if in_parts and loops.rows.is_reduced and not loops.columns.is_reduced:
        sums = math.prod(axis.size for axis in loops.outer if not axis.is_reduced)
        tasks = larger(tasks, sums * (loops.terms // _MOST_TERMS))
    _cut(loops, tasks, in_parts)
    kept = loops.count(is_reduced=False)
    parts = smaller(blocks(tasks, kept), loops.count(is_reduced=True))
    # A few blocks more than tasks would leave some tasks with twice the work of others.
    groups = choose(tasks > 1, smaller(kept, 2 * tasks), 1) if b.threads > 1 else 1
    if any(axis.is_reduced for axis in loops.axes) and in_parts and parts > 1:
        _launch_in_parts(b, call, loops, groups, parts)
    else:
        _launch(b, call, loops, groups)


def _items(call: Sweep) -> list[Tensor | float]:
    return [*call.operands, *call.outputs]


def _reductions(call: Sweep) -> list[Result]:
    return [result for result in call.results if result.combine != "store"]


def _cycles(call: Sweep, columns: Axis) -> float:
    program = nodes(result.expr for result in call.results)
    cost = 2 * len(_items(call)) + sum(PRIMITIVES[node.op].cost for node in program if node.args)
    cost += sum(LANES for stride in columns.strides if stride not in (0, 1))
    return math.prod(call.shape) // columns.size * blocks(columns.size, LANES) * cost


def loop_order(call: Sweep) -> Loops:
    """Axes from outermost to innermost, merged where every tensor allows."""
    items, reduced = _items(call), _reductions(call)
    tensors = [item for item in reversed(items) if isinstance(item, Tensor)]
    long_axes = [axis for axis, size in enumerate(call.shape) if size != 1]
    leader = max(tensors, key=lambda tensor: sum(tensor.shape[axis] != 1 for axis in long_axes))
    axes: list[Axis] = []
    for index in sorted(leader.order, key=lambda axis: bool(leader.strides[axis])):
        if index in long_axes:
            strides = [item.strides[index] if isinstance(item, Tensor) else 0 for item in items]
            axis = Axis(call.shape[index], strides, any(r.out.shape[index] == 1 for r in reduced))
            if axes and axes[-1].strides == [stride * axis.size for stride in strides]:
                axis.size *= axes.pop().size
            axes.append(axis)
    stores = [False] * len(call.operands) + [result.combine == "store" for result in call.results]
    columns = axes.pop() if axes else Axis(1, [int(stored) for stored in stores], bool(reduced))

    candidates = axes
    if reduced and not columns.is_reduced:  # sums go down the columns, so rows must be reduced
        candidates = [axis for axis in axes if axis.is_reduced]
    elif len(items) == 2 and columns.strides[0] > 1:  # a transposition reads along its rows
        candidates = [axis for axis in axes if axis.strides[0] == 1] or axes
    rows = candidates[-1] if candidates else Axis(1, [0] * len(items))
    return Loops([axis for axis in axes if axis is not rows], rows, columns)


def _cut(loops: Loops, tasks: int, in_parts: bool) -> None:
    """Into at least as many blocks as tasks: by rows where that is possible, for long runs."""
    rows, columns = loops.rows, loops.columns
    rows.step, columns.step = rows.size, columns.size
    wanted = blocks(tasks, loops.count(is_reduced=False))
    if not rows.is_reduced:
        rows.cut(wanted)
        wanted = blocks(wanted, rows.count)
    elif not columns.is_reduced and in_parts:
        needed = blocks(wanted, blocks(loops.terms, _TERMS_PER_PART))
        needed = smaller(needed, blocks(columns.size, _SHORT_RUN))
        wanted = larger(needed, smaller(wanted, columns.size // _LONG_RUN))
    if not columns.is_reduced:
        columns.cut(wanted, LINE_FLOATS)
    for axis, multiple in ((rows, 1), (columns, LINE_FLOATS)) if in_parts else ():
        if axis.is_reduced:
            axis.cut(blocks(tasks, loops.count(True) * loops.count(False)), multiple)


def _launch_in_parts(b: Builder, call: Sweep, loops: Loops, groups: int, parts: int) -> None:
    """Each part reduces into a dense copy of the outputs; no two copies share a cache line."""
    kept = [axis for axis in loops.axes if not axis.is_reduced]
    shape = (parts, *(axis.size for axis in kept))
    stride = round_up(math.prod(shape[1:]), 2 * LINE_FLOATS)
    results, copies, totals = list(call.results), [], []
    for position, result in enumerate(call.results):
        if result.combine != "store":
            item, copy = len(call.operands) + position, b.new((parts * stride,))
            dense = Tensor.over(copy.memory, shape[1:]).strides
            out = result.out.restrided(shape[1:], [axis.strides[item] for axis in kept])
            for axis, step in zip(kept, dense, strict=True):
                axis.strides[item] = step
            results[position] = replace(result, out=copy)
            copies.append(copy.restrided(shape, (stride, *dense)))
            totals.append(replace(result, out=out))
    _launch(b, replace(call, results=tuple(results)), loops, groups, parts, stride)
    combine_parts(b, totals, copies)


def combine_parts(b: Builder, results: list[Result], parts: list[Tensor]) -> None:
    totals = tuple(Result(operand(i), r.out[None], r.combine) for i, r in enumerate(results))
    lower_sweep(b, Sweep(parts[0].shape, tuple(parts), totals, "sum of parts"), in_parts=False)


def _launch(
    b: Builder, call: Sweep, loops: Loops, groups: int, parts: int = 1, part_stride: int = 0
) -> None:
    rows, columns, items = loops.rows, loops.columns, _items(call)
    axes = sorted(loops.axes, key=lambda axis: axis.is_reduced)[::-1]
    places = {id(axis): place for place, axis in enumerate(axes)}
    counts = loops.count(is_reduced=False), loops.count(is_reduced=True)
    header = Blocks(
        groups, parts, part_stride, *counts, len(axes), places[id(rows)], places[id(columns)]
    )
    streams = tuple(zip(items, rows.strides, columns.strides, strict=True))
    steps = tuple((axis.size, axis.step, axis.count, *axis.strides) for axis in axes)
    code, name, details = _kernel(call, rows, columns)
    read = {tensor.memory for tensor in call.inputs}
    writes = [out.adding(out.accumulate or out.memory in read) for out in call.outputs]
    b.launch(code, (header, streams, details, steps), groups * parts, *writes, name=name)


def _kernel(call: Sweep, rows: Axis, columns: Axis) -> tuple[Code, str, tuple[Any, ...]]:
    """The code, its name, and the arguments that only this kind of code takes."""
    items, first = _items(call), call.results[0]
    is_copy = len(items) == 2 and first.expr is operand(0) and first.combine == "store"
    if is_copy and rows.strides[0] == 1 == columns.strides[1] and rows.size >= 4 <= columns.size:
        return Code("codegen.sweep", "transposes"), "transpose", (TRANSPOSE, first.out.accumulate)
    body = body_of(call, rows.strides, columns.strides)
    return Code("codegen.sweep", "sweep", tuple(body)), call.name, ()


def body_of(call: Sweep, row_strides: list[int], column_strides: list[int]) -> Body:
    """Given the strides of each operand and result within a block."""
    accesses = [
        Access(bool(by_row != 0), _by_column(item, by_column))
        for item, by_row, by_column in zip(_items(call), row_strides, column_strides, strict=True)
    ]
    program = {node: i for i, node in enumerate(nodes(result.expr for result in call.results))}
    outputs = tuple(
        Output(program[r.expr], access, r.combine, r.out.accumulate)
        for r, access in zip(call.results, accesses[len(call.operands) :], strict=True)
    )
    return Body(_instructions(program), tuple(accesses[: len(call.operands)]), outputs)


def _by_column(item: Tensor | float, stride: int) -> Literal["scalar", "same", "dense", "strided"]:
    if not isinstance(item, Tensor):
        return "scalar"
    return "same" if stride == 0 else "dense" if stride == 1 else "strided"


def _instructions(program: dict[Expr, int]) -> tuple[Instruction, ...]:
    return tuple(
        Instruction(node.op, tuple(program[arg] for arg in node.args), repr(node.value))
        for node in program
    )


def in_layout(b: Builder, source: Tensor, order: Shape | None = None) -> Tensor:
    """A dense copy whose axes lie in memory in that order."""
    out = b.new(source.shape, order)
    copy(b, source, out)
    return out
