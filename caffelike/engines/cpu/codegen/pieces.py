"""Kernels that run sweeps a piece at a time between other work, while the piece is in the cache.

Each operand and result of such a sweep takes four words: its address (or a scalar's value), and
its strides along the rows, along the columns and along one outer axis.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, NamedTuple

from caffelike.engines.cpu.arguments import Chain, Finish, Recurrence
from caffelike.engines.cpu.codegen.sweep import Block, Stream
from caffelike.engines.cpu.codegen.vectors import Emitter, Value, vector, word
from caffelike.engines.cpu.target import LANES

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


class _Cells(Block):
    """A panel's rows lie too far apart for the CPU to foresee, so the next one's are asked for."""

    ahead: tuple[Value, Value]  # in columns and in steps

    def prefetch(self, row: Value, column: Value) -> None:
        e, (columns, steps) = self.e, self.ahead
        for stream in (*self.operands, *(stream for _, stream in self.stores)):
            if stream.access.by_column == "dense":
                distance = e.at(columns, steps, e.entry(stream.words, _OUTER))
                e.prefetch(e.step(stream.pointer(row, column), distance), to_nearest=False)


def recurrence(body: Body, vectors: int) -> str:
    """A wave of tasks takes one step, or all. The outer axis is time; panels are `vectors` wide."""
    e = Emitter.function(3)
    b, (arguments, task, _) = e.b, e.arguments
    a = Recurrence(*(e.entry(arguments, index) for index in range(len(Recurrence._fields))))
    rest, member = b.udiv(task, a.members), b.urem(task, a.members)
    first_row, rows = e.share(a.rows, 1, b.urem(rest, a.teams), a.teams)
    tiles = b.udiv(e.at(rows, e.at(a.tile, -1)), a.tile)
    own = _Share(first_row, rows, tiles, *_share(e, b.mul(tiles, a.panels), member, a.members))
    first = b.mul(b.udiv(rest, a.teams), a.wave_steps)
    with e.loop(first, e.at(first, a.wave_steps)) as number:
        _step(e, a, body, vectors, own, number)
    return e.finish()


class _Share(NamedTuple):
    """A team's rows, and one member's run of pairs."""

    first_row: Value
    rows: Value
    tiles: Value
    first: Value
    end: Value


def _step(e: Emitter, a: Recurrence, body: Body, vectors: int, own: _Share, number: Value) -> None:
    """A task keeps to the same panels of the weights, so that they stay in its core's cache.

    In case they do not all fit, it walks them to and fro, and so starts with those it used last.
    """
    b, backwards = e.b, e.is_set(a.is_reversed)
    step = b.select(backwards, b.sub(e.at(a.steps, -1), number), number)
    lowest, highest = b.udiv(own.first, own.tiles), b.udiv(e.at(own.end, -1), own.tiles)
    is_odd = e.is_set(b.and_(number, word(1)))
    with e.loop(lowest, e.at(highest, 1)) as turn:
        panel = b.select(is_odd, b.sub(b.add(lowest, highest), turn), turn)
        is_last = e.less(e.at(highest, -1), turn)
        onward = b.select(is_last, word(0), b.select(is_odd, word(-1), word(1)))
        edges = (b.sub(pair, b.mul(panel, own.tiles)) for pair in (own.first, own.end))
        top, bottom = (
            e.at(own.first_row, e.smaller(e.larger(b.mul(tile, a.tile), 0), own.rows))
            for tile in edges
        )
        column = b.mul(panel, a.panel)
        columns = e.smaller(a.panel, b.sub(a.width, column))
        with e.loop(top, bottom, a.row_block) as row:
            rows = e.smaller(a.row_block, b.sub(bottom, row))
            left = e.at(e.at(a.left, step, a.left_step_stride), row, a.left_row_stride)
            product = e.at(e.at(a.product, row, a.product_row_stride), column)
            with b.if_else(e.less(rows, 2)) as (one, many):
                with one:
                    _multiply_row(e, a, left, panel, product, columns, vectors)
                with many:
                    _multiply(e, a, left, rows, panel, product, columns, e.at(panel, onward))
            streams = _streams(e, body, e.at(e.arguments[0], len(a)), row, column, step)
            cells = _Cells(e, body.program, *_split(body, streams), is_last)
            next_step = b.select(is_last, b.select(backwards, word(-1), word(1)), word(0))
            cells.ahead = b.mul(onward, a.panel), next_step
            cells.along_rows(rows, columns)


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
