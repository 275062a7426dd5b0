"""Kernels that run sweeps a piece at a time between other work, while the piece is in the cache.

Each operand and result of such a sweep takes four words: its address (or a scalar's value), and
its strides along the rows, along the columns and along one outer axis.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from caffelike.engines.cpu.arguments import Chain, Finish, Recurrence
from caffelike.engines.cpu.codegen.sweep import Block, Stream
from caffelike.engines.cpu.codegen.vectors import Emitter, Value, vector, word
from caffelike.engines.cpu.target import LANES, LINE_FLOATS

if TYPE_CHECKING:
    from caffelike.engines.cpu.lowering.sweep import Body

_WORDS = 4
_ROWS, _COLUMNS, _OUTER = 1, 2, 3
_SUMS_UNDER_WAY = 8  # that keep the multipliers busy


def _streams(e: Emitter, body: Body, words: Value, *place: Value) -> list[Stream]:
    """From the piece's first row and column, and its position along the outer axis."""
    streams = []
    for index, access in enumerate((*body.operands, *(out.access for out in body.outputs))):
        own, offset = e.at(words, index, _WORDS), word(0)
        for axis, position in zip((_ROWS, _COLUMNS, _OUTER), place, strict=True):
            offset = e.at(offset, position, e.entry(own, axis))
        streams.append(Stream(e, access, own, offset))
    return streams


def _split(body: Body, streams: list[Stream]) -> tuple[list[Stream], list[tuple[Value, Stream]]]:
    count = len(body.operands)
    return streams[:count], list(zip(body.outputs, streams[count:], strict=True))


def _share(e: Emitter, count: Value, task: Value, tasks: Value) -> tuple[Value, Value]:
    return e.b.udiv(e.b.mul(count, task), tasks), e.b.udiv(e.at(count, count, task), tasks)


def chain(*stages: tuple[Body, bool]) -> str:
    """Each stage in turn on a block of rows. The outer axis is the task, for sums over all rows.

    A stage is a sweep, and whether it has just one value per row: its columns then stand for rows.
    """
    e = Emitter.function(3)
    arguments, task, _ = e.arguments
    a = Chain(*(e.entry(arguments, index) for index in range(len(Chain._fields))))
    start, end = _share(e, a.rows, task, a.tasks)
    with e.loop(start, end, a.row_block) as row:
        rows, is_first = e.smaller(a.row_block, e.b.sub(end, row)), e.less(row, e.at(start, 1))
        words = e.at(arguments, len(a))
        for body, is_per_row in stages:
            streams = _streams(e, body, words, *((0, row) if is_per_row else (row, 0)), task)
            keeps_rows = any(out.combine != "store" and out.access.by_row for out in body.outputs)
            starts = is_first.type(True) if keeps_rows else is_first
            block = Block(e, body.program, *_split(body, streams), starts)
            keeps_columns = any(s.access.by_column != "same" for _, s in block.reductions)
            loops = block.down_columns if keeps_columns else block.along_rows
            loops(*((word(1), rows) if is_per_row else (rows, a.columns)))
            words = e.at(words, len(streams), _WORDS)
    return e.finish()


def recurrence(body: Body, vectors: int) -> str:
    """A wave of tasks takes one step, or all. The outer axis is time; panels are `vectors` wide."""
    e = Emitter.function(3)
    b, (arguments, task, _) = e.b, e.arguments
    a = Recurrence(*(e.entry(arguments, index) for index in range(len(Recurrence._fields))))
    rest, member = b.udiv(task, a.members), b.urem(task, a.members)
    top, bottom = _share(e, a.rows, b.urem(rest, a.teams), a.teams)
    panels, first = _share(e, a.panels, member, a.members), b.udiv(rest, a.teams)
    with (
        e.loop(b.mul(first, a.wave_steps), e.at(a.wave_steps, first, a.wave_steps)) as number,
        e.loop(top, bottom, a.row_block) as row,
    ):
        _step(e, a, body, vectors, number, row, e.smaller(a.row_block, b.sub(bottom, row)), *panels)
    return e.finish()


def _step(
    e: Emitter, a: Recurrence, body: Body, vectors: int,
    number: Value, row: Value, rows: Value, first: Value, end: Value,
) -> None:  # fmt: skip
    """A task keeps to the panels from `first` to `end`, so that they stay in its core's cache.

    In case they do not all fit, it walks them to and fro, and so starts with those it used last.
    """
    b = e.b
    step = b.select(e.is_set(a.is_reversed), b.sub(e.at(a.steps, -1), number), number)
    is_odd, panels = e.is_set(b.and_(number, word(1))), b.sub(end, first)
    start = b.mul(first, a.panel)
    width = b.sub(e.smaller(b.mul(end, a.panel), a.width), start)
    streams = _streams(e, body, e.at(e.arguments[0], len(a)), row, start, step)
    cells = Block(e, body.program, *_split(body, streams), is_odd)
    left = e.at(e.at(a.left, step, a.left_step_stride), row, a.left_row_stride)
    with e.loop(0, panels) as turn:
        # While the multipliers are busy, fetch what the cells will read.
        with e.loop(*_share(e, rows, turn, panels)) as n, e.loop(0, width, LINE_FLOATS) as column:
            for stream in cells.flowing:
                e.prefetch(stream.pointer(n, column), to_nearest=False)
        panel = b.select(is_odd, b.sub(e.at(end, -1), turn), e.at(first, turn))
        onward = b.select(is_odd, e.larger(e.at(panel, -1), first), e.at(panel, 1))
        column = b.mul(panel, a.panel)
        columns = e.smaller(a.panel, b.sub(a.width, column))
        product = e.at(e.at(a.product, row, a.product_row_stride), column)
        with b.if_else(e.less(rows, 2)) as (one, many):
            with one:
                _multiply_row(e, a, left, panel, product, columns, vectors)
            with many:
                next_panel = e.smaller(onward, e.at(end, -1))
                _multiply(e, a, left, rows, panel, product, columns, next_panel)
    cells.along_rows(rows, width)


def _multiply(
    e: Emitter, a: Recurrence, left: Value, rows: Value, panel: Value,
    product: Value, columns: Value, next_panel: Value,
) -> None:  # fmt: skip
    """One panel of each part of the product."""
    size = e.b.mul(e.b.mul(a.parts, a.depth), a.panel)
    with e.loop(0, a.parts) as part, e.loop(0, a.depth, a.depth_block) as k:
        depth = e.smaller(a.depth_block, e.b.sub(a.depth, k))
        offset = e.b.mul(e.at(k, part, a.depth), a.panel)
        right, after = e.at(e.at(a.weights, offset), panel, size), e.at(offset, depth, a.panel)
        after = e.b.select(e.less(after, size), e.at(after, panel, size), e.at(0, next_panel, size))
        e.run(
            a.multiply, left, a.left_rows, e.at(a.left_depths, k), rows, depth,
            right, a.panel, columns, e.at(a.weights, after), word(0), word(0),
            e.at(product, part, a.width), a.product_rows, k, *[word(0)] * (len(Finish._fields) - 1),
        )  # fmt: skip


def _multiply_row(
    e: Emitter, a: Recurrence, left: Value, panel: Value,
    product: Value, columns: Value, vectors: int,
) -> None:  # fmt: skip
    """The same for one row, which cannot fill a tile: several sums take turns along the depth."""
    turns = _SUMS_UNDER_WAY // vectors
    whole = e.b.sub(a.depth, e.b.urem(a.depth, word(turns)))
    with e.loop(0, a.parts) as part:
        right = e.at(a.weights, e.b.mul(e.at(part, panel, a.parts), a.depth), vectors * LANES)
        sums = [[e.variable(vector(0)) for _ in range(vectors)] for _ in range(turns)]
        for first, end, used in ((0, whole, sums), (whole, a.depth, sums[:1])):
            with e.loop(first, end, len(used)) as k:
                for turn, totals in enumerate(used):
                    at = e.at(k, turn)
                    element = e.splat(e.load_scalar(e.step(left, e.entry(a.left_depths, at))))
                    for column, total in enumerate(totals):
                        factor = e.load(e.step(right, e.at(column * LANES, at, vectors * LANES)))
                        total.set(e.math("fmuladd", element, factor, total.get()))
        out = e.at(product, part, a.width)
        for column, terms in enumerate(zip(*sums, strict=True)):
            value = functools.reduce(e.b.fadd, (term.get() for term in terms))
            e.store(e.at(out, column, LANES), value, e.at(columns, -column, LANES))
