"""Sweeps: choosing the loop order, and cutting the loops into blocks and tasks."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from caffelike.engines.calls import Combine, Result, Sweep
from caffelike.engines.cpu.arguments import Transposes
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.lowering.builder import TRANSPOSE, Builder, offsets
from caffelike.engines.cpu.target import LANES, blocks, round_up
from caffelike.engines.formula import Expr, nodes, number, operand
from caffelike.engines.primitives import PRIMITIVES
from caffelike.engines.tensor import Array, Shape, Tensor

# Longer runs are cut, so that tasks can share them.
_LONGEST_RUN = 16384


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


@dataclass
class Axis:
    size: int
    strides: list[int]  # of each operand and result


def copy(b: Builder, source: Tensor, out: Tensor) -> None:
    lower_sweep(b, Sweep(out.shape, (source,), (Result(operand(0), out),), "copy"))


def fill(b: Builder, value: float, out: Tensor) -> None:
    if out.count:
        lower_sweep(b, Sweep(out.shape, (), (Result(number(value), out.adding(False)),), "fill"))


def add_up(b: Builder, parts: Tensor, out: Tensor) -> None:
    """Sum over the first axis of `parts`, in order."""
    if parts.shape[0] == 1:
        return copy(b, parts[0], out)
    total = Sweep(parts.shape, (parts,), (Result(operand(0), out[None], "sum"),), "sum of parts")
    return lower_sweep(b, total, in_parts=False)


def lower_sweep(b: Builder, call: Sweep, in_parts: bool = True) -> None:
    """With `in_parts`, tasks may share a reduced output; each then fills a copy of its own."""
    reduced = [result for result in call.results if result.combine != "store"]
    program = nodes(result.expr for result in call.results)
    *outer, rows, columns = _loop_order(call)
    cost = 2 * len(_items(call)) + sum(PRIMITIVES[node.op].cost for node in program if node.args)
    cost += sum(LANES for stride in columns.strides if stride not in (0, 1))
    vectors = math.prod(call.shape) // columns.size * blocks(columns.size, LANES)
    tasks = b.tasks_for(vectors * cost, per_thread=4)
    slot = 2 + len(call.operands) + call.results.index(reduced[0]) if reduced else None
    table = _blocks(outer, rows, columns, tasks, slot)
    tasks = min(tasks, len(table))
    starts = np.arange(tasks + 1) * len(table) // tasks

    if slot is not None and tasks > 1:
        by_output = table[np.argsort(table[:, slot], kind="stable")]
        edges = np.flatnonzero(np.diff(by_output[:, slot], prepend=by_output[0, slot] - 1))
        if in_parts and len(edges) < tasks:
            return _reduce_in_parts(b, call, tasks)
        table, tasks = by_output, min(tasks, len(edges))
        starts = np.append(edges[np.arange(tasks) * len(edges) // tasks], len(table))
    _start_reductions(b, [result for result in reduced if not result.out.accumulate])
    return _launch(b, call, rows, columns, table, starts)


def _items(call: Sweep) -> list[Tensor | float]:
    return [*call.operands, *call.outputs]


def _loop_order(call: Sweep) -> list[Axis]:
    """Axes from outermost to innermost, merged where every tensor allows; at least two."""
    items = _items(call)
    tensors = [item for item in reversed(items) if isinstance(item, Tensor)]
    leader = max(tensors, key=lambda tensor: tensor.count)
    order = sorted(range(len(call.shape)), key=lambda axis: -abs(leader.strides[axis]) or -math.inf)
    axes: list[Axis] = []
    for index in (index for index in order if call.shape[index] > 1):
        strides = [item.strides[index] if isinstance(item, Tensor) else 0 for item in items]
        axis = Axis(call.shape[index], strides)
        if axes and axes[-1].strides == [stride * axis.size for stride in strides]:
            axis.size *= axes.pop().size
        axes.append(axis)
    stores = [False] * len(call.operands) + [result.combine == "store" for result in call.results]
    columns = axes.pop() if axes else Axis(1, [int(is_stored) for is_stored in stores])

    candidates = axes
    reduced = [len(call.operands) + i for i, r in enumerate(call.results) if r.combine != "store"]
    if reduced and columns.strides[reduced[0]]:  # sums go down the columns, so rows must be reduced
        candidates = [axis for axis in axes if not axis.strides[reduced[0]]]
    elif len(items) == 2 and columns.strides[0] > 1:  # a transposition reads along its rows
        candidates = [axis for axis in axes if axis.strides[0] == 1] or axes
    rows = candidates[-1] if candidates else Axis(1, [0] * len(items))
    return [*(axis for axis in axes if axis is not rows), rows, columns]


def _blocks(outer: list[Axis], rows: Axis, columns: Axis, tasks: int, slot: int | None) -> Array:
    """One row per block: its rows, its columns, and each item's offset."""
    cuts = blocks(tasks, math.prod(axis.size for axis in outer))
    height, width = rows.size, min(columns.size, _LONGEST_RUN)
    keeps_long_rows = slot is not None and columns.strides[slot - 2] and columns.size >= cuts * 256
    if rows.size >= cuts and not keeps_long_rows:
        height = blocks(rows.size, cuts)
    else:
        width = min(width, round_up(blocks(columns.size, cuts)))
    sizes = [*(axis.size for axis in outer), blocks(rows.size, height), blocks(columns.size, width)]
    if math.prod(sizes) == 1:
        return np.array([[rows.size, columns.size, *[0] * len(rows.strides)]])
    none = [0] * len(outer)
    first_row, first_column = offsets(sizes, [*none, height, 0]), offsets(sizes, [*none, 0, width])
    places = np.indices(sizes[:-2]).reshape(len(outer), math.prod(sizes[:-2]))
    places = np.vstack([places.repeat(sizes[-2] * sizes[-1], axis=1), first_row, first_column])
    strides = np.array([axis.strides for axis in (*outer, rows, columns)])
    heights = np.minimum(height, rows.size - first_row)
    widths = np.minimum(width, columns.size - first_column)
    return np.column_stack([heights, widths, places.T @ strides])


def _start_reductions(b: Builder, results: list[Result]) -> None:
    starts = [Result(number(0 if r.combine == "sum" else -math.inf), r.out) for r in results]
    if starts:
        lower_sweep(b, Sweep(starts[0].out.shape, (), tuple(starts), "fill"))


def _reduce_in_parts(b: Builder, call: Sweep, tasks: int) -> None:
    finals = [result for result in call.results if result.combine != "store"]
    parts = {id(result): _parts_like(b, result.out, tasks) for result in finals}
    results = tuple(replace(r, out=parts[id(r)][0]) if id(r) in parts else r for r in call.results)
    spread = replace(call, results=results)
    *outer, rows, columns = _loop_order(spread)
    table = _blocks(outer, rows, columns, tasks, None)
    starts = np.arange(tasks + 1) * len(table) // tasks
    owners = np.repeat(np.arange(tasks), np.diff(starts))
    for index, result in enumerate(call.results, 2 + len(call.operands)):
        if id(result) in parts:
            table[:, index] += owners * parts[id(result)].strides[0]
    _start_reductions(b, [replace(result, out=parts[id(result)]) for result in finals])
    _launch(b, spread, rows, columns, table, starts)
    totals = tuple(Result(operand(i), r.out[None], r.combine) for i, r in enumerate(finals))
    shape = (tasks, *finals[0].out.shape)
    lower_sweep(b, Sweep(shape, tuple(parts.values()), totals, "sum of parts"), in_parts=False)


def _parts_like(b: Builder, out: Tensor, count: int) -> Tensor:
    """Copies of an output, far enough apart that no two share a cache line."""
    stride = round_up(out.count, 32)
    dense = Tensor.over(b.new((count * stride,)).memory, out.shape, out.order)
    return dense.restrided((count, *out.shape), (stride, *dense.strides))


def _launch(
    b: Builder, call: Sweep, rows: Axis, columns: Axis, table: Array, starts: Array
) -> None:
    items, tasks, first = _items(call), len(starts) - 1, call.results[0]
    is_copy = len(items) == 2 and first.expr is operand(0) and first.combine == "store"
    if is_copy and rows.strides[0] == 1 == columns.strides[1] and min(rows.size, columns.size) >= 4:
        source = call.operands[0], columns.strides[0]
        target = first.out, rows.strides[1]
        arguments = Transposes(*source, *target, table, starts, first.out.accumulate, TRANSPOSE)
        b.launch("product.transposes", arguments, tasks, first.out, name="transpose")
        return
    accesses = [
        Access(bool(by_row), _by_column(item, by_column))
        for item, by_row, by_column in zip(items, rows.strides, columns.strides, strict=True)
    ]
    program = {node: i for i, node in enumerate(nodes(result.expr for result in call.results))}
    outputs = tuple(
        Output(program[r.expr], access, r.combine, r.out.accumulate and r.combine == "store")
        for r, access in zip(call.results, accesses[len(call.operands) :], strict=True)
    )
    options = _instructions(program), tuple(accesses[: len(call.operands)]), outputs
    streams = tuple(zip(items, rows.strides, columns.strides, strict=True))
    read = {tensor.memory for tensor in call.inputs}
    writes = [r.out.adding(r.out.accumulate or r.combine != "store" or r.out.memory in read)
              for r in call.results]  # fmt: skip
    code = Code("codegen.sweep", "sweep", options)
    b.launch(code, (table, starts, streams), tasks, *writes, name=call.name)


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
