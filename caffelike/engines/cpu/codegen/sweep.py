"""The kernel of a sweep: its expressions inside a loop over blocks of rows and columns.

`arguments.Blocks` describes what it is told.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from caffelike.engines.cpu.arguments import Blocks
from caffelike.engines.cpu.codegen import vector_math
from caffelike.engines.cpu.codegen.vectors import (
    DOUBLES,
    FLOAT,
    INT32,
    VECTOR,
    WORD,
    Emitter,
    Value,
    bits,
    vector,
    word,
)
from caffelike.engines.cpu.target import LANES

if TYPE_CHECKING:
    from caffelike.engines.cpu.lowering.sweep import Access, Instruction, Output

# Sums down the columns take this many rows in registers before they touch memory.
_ROWS_AT_ONCE = 8
_LEAD = 512  # floats by which prefetching runs ahead
_MOST_AXES = 66  # NumPy's limit, and two that stand in for missing ones
_HEADER = len(Blocks._fields)
_NEUTRAL = {"sum": 0.0, "max": -math.inf}
# In float32, a lane that adds up thousands of values would drift.
_ALONG_ROWS = {"sum": DOUBLES, "max": VECTOR}


def _extreme(e: Emitter, relation: str, a: Value, b: Value) -> Value:
    keeps_a = e.b.or_(e.b.fcmp_ordered(relation, a, b), e.b.fcmp_unordered("uno", a, a))
    return e.b.select(keeps_a, a, b)


# One for each of `PRIMITIVES`.
OPERATIONS: dict[str, Callable[..., Value]] = {
    "add": lambda e, a, b: e.b.fadd(a, b),
    "subtract": lambda e, a, b: e.b.fsub(a, b),
    "multiply": lambda e, a, b: e.b.fmul(a, b),
    "divide": lambda e, a, b: e.b.fdiv(a, b),
    "negative": lambda e, a: e.b.fneg(a),
    "abs": lambda e, a: e.math("fabs", a),
    "sqrt": lambda e, a: e.math("sqrt", a),
    "floor": lambda e, a: e.math("floor", a),
    "maximum": lambda e, a, b: _extreme(e, ">", a, b),
    "minimum": lambda e, a, b: _extreme(e, "<", a, b),
    "less": lambda e, a, b: e.b.fcmp_ordered("<", a, b),
    "less_equal": lambda e, a, b: e.b.fcmp_ordered("<=", a, b),
    "equal": lambda e, a, b: e.b.fcmp_ordered("==", a, b),
    "and": lambda e, a, b: e.b.and_(a, b),
    "or": lambda e, a, b: e.b.or_(a, b),
    "not": lambda e, a: e.b.not_(a),
    "where": lambda e, condition, a, b: e.b.select(condition, a, b),
    "exp": vector_math.exp,
    "log": vector_math.log,
    "log1p": vector_math.log1p,
    "tanh": vector_math.tanh,
    "erf": vector_math.erf,
    "sin": vector_math.sin,
    "cos": vector_math.cos,
    "power": vector_math.power,
}
_COMBINE = {"sum": OPERATIONS["add"], "max": OPERATIONS["maximum"]}


class Stream:
    """One operand or result within a block."""

    def __init__(self, e: Emitter, access: Access, words: Value, offset: Value) -> None:
        self.e, self.access, self.words = e, access, words
        self.start = e.pointer(e.b.add(e.entry(words), offset))
        self.row_stride = e.entry(words, 1) if access.by_row else word(0)
        strided = access.by_column == "strided"
        self.column_stride = (
            e.entry(words, 2) if strided else word(int(access.by_column == "dense"))
        )

    def pointer(self, row: Value, column: Value) -> Value:
        e = self.e
        row_start = e.step(self.start, e.b.mul(word(row), self.row_stride))
        return e.step(row_start, e.b.mul(word(column), self.column_stride))

    def load(self, row: Value, column: Value, count: Value) -> Value:
        e, pointer = self.e, self.pointer(row, column)
        match self.access.by_column:
            case "scalar":
                return e.splat(e.float_entry(self.words))
            case "same":
                return e.splat(e.load_scalar(pointer))
            case "dense":
                return e.load(pointer, count)
        return e.load_strided(pointer, self.column_stride, count)

    def store(self, row: Value, column: Value, count: Value, value: Value) -> None:
        if self.access.by_column == "strided":
            self.e.store_strided(self.pointer(row, column), self.column_stride, value, count)
        else:
            self.e.store(self.pointer(row, column), value, count)


class Block:
    """Emits the loops over one block."""

    def __init__(
        self,
        e: Emitter,
        program: tuple[Instruction, ...],
        operands: list[Stream],
        outputs: list[tuple[Output, Stream]],
        is_first: Value,
    ) -> None:
        """`is_first` if no earlier block has reduced into the same outputs."""
        self.e, self.program, self.operands, self.is_first = e, program, operands, is_first
        self.stores = [pair for pair in outputs if pair[0].combine == "store"]
        self.reductions = [pair for pair in outputs if pair[0].combine != "store"]

    def preload(
        self, known: dict[int, Value], row: Value = None, column: Value = None, count: Value = None
    ) -> dict[int, Value]:
        """Add the operands that do not vary along the axes that are left out."""
        return {
            index: stream.load(row or 0, column or 0, count)
            for index, stream in enumerate(self.operands)
            if index not in known
            and (row is not None or not stream.access.by_row)
            and (column is not None or stream.access.by_column in ("scalar", "same"))
        } | known

    def evaluate(
        self, known: dict[int, Value], row: Value, column: Value, count: Value
    ) -> list[Value]:
        """Store one vector of each stored result, and return those to be reduced."""
        loaded, values = self.preload(known, row, column, count), list[Value]()
        for op, args, number in self.program:
            if op == "operand":
                values.append(loaded[int(number)])
            elif op == "constant":
                values.append(vector(float(number)))
            else:
                values.append(OPERATIONS[op](self.e, *(values[arg] for arg in args)))
        for output, stream in self.stores:
            value = values[output.instruction]
            if output.accumulate:
                value = self.e.b.fadd(value, stream.load(row, column, count))
            stream.store(row, column, count, value)
        return [values[output.instruction] for output, _ in self.reductions]

    @property
    def flowing(self) -> list[Stream]:
        """The streams that are worth prefetching."""
        streams = (*self.operands, *(stream for _, stream in self.stores))
        return [s for s in streams if s.access.by_column == "dense" and s.access.by_row]

    def prefetch(self, row: Value, column: Value) -> None:
        for stream in self.flowing:
            self.e.prefetch(self.e.step(stream.pointer(row, column), _LEAD), to_nearest=False)

    def prefetch_next_rows(self, first: Value, row: Value, column: Value, columns: Value) -> None:
        """Rows that follow each other are asked for in memory's order, which is twice as fast."""
        e = self.e
        for stream in self.flowing:
            is_run = e.less(stream.row_stride, e.at(columns, LANES))
            down = e.b.select(is_run, word(LANES), stream.row_stride)
            across = e.b.select(is_run, word(_ROWS_AT_ONCE), word(1))
            ahead = e.at(e.at(_LEAD, e.b.sub(row, first), down), column, across)
            start = stream.pointer(e.at(first, _ROWS_AT_ONCE), 0)
            e.prefetch(e.step(start, ahead), to_nearest=False)

    def along_rows(self, rows: Value, columns: Value) -> None:
        e, fixed = self.e, self.preload({})
        with e.loop(0, rows) as row:
            known = self.preload(fixed, row=row)
            kinds = [output.combine for output, _ in self.reductions]
            totals = [e.variable(_ALONG_ROWS[kind]([_NEUTRAL[kind]] * LANES)) for kind in kinds]
            for column, count in e.vectors(columns):
                self.prefetch(row, column)
                values = self.evaluate(known, row, column, count)
                for kind, total, value in zip(kinds, totals, values, strict=True):
                    combined = _COMBINE[kind](e, total.get(), e.b.fpext(value, _ALONG_ROWS[kind]))
                    if count is not None:
                        combined = e.b.select(e.mask(count), combined, total.get())
                    total.set(combined)
            for (output, stream), total in zip(self.reductions, totals, strict=True):
                combine, value = _COMBINE[output.combine], e.b.fptrunc(total.get(), VECTOR)
                for distance in (2**n for n in range(LANES.bit_length() - 1)):
                    partners = bits(0).type([lane ^ distance for lane in range(LANES)])
                    value = combine(e, value, e.b.shuffle_vector(value, value, partners))
                pointer = stream.pointer(row, 0)
                before = e.b.load(pointer, typ=FLOAT)
                if not output.accumulate:
                    starts = e.b.and_(self.is_first, e.less(0 if stream.access.by_row else row, 1))
                    before = e.b.select(starts, FLOAT(_NEUTRAL[output.combine]), before)
                e.b.store(combine(e, e.b.extract_element(value, INT32(0)), before), pointer)

    def down_columns(self, rows: Value, columns: Value) -> None:
        e, fixed = self.e, self.preload({})
        with e.loop(0, rows, _ROWS_AT_ONCE) as first:
            starts = e.b.and_(self.is_first, e.less(first, 1))
            for column, count in e.vectors(columns):
                known = self.preload(fixed, column=column, count=count)
                totals = [e.variable(vector(_NEUTRAL[out.combine])) for out, _ in self.reductions]
                with e.loop(first, e.smaller(rows, e.at(first, _ROWS_AT_ONCE))) as row:
                    self.prefetch_next_rows(first, row, column, columns)
                    values = self.evaluate(known, row, column, count)
                    for (out, _), total, value in zip(self.reductions, totals, values, strict=True):
                        total.set(_COMBINE[out.combine](e, total.get(), value))
                for (output, stream), total in zip(self.reductions, totals, strict=True):
                    before = stream.load(0, column, count)
                    if not output.accumulate:
                        before = e.b.select(starts, vector(_NEUTRAL[output.combine]), before)
                    stream.store(0, column, count, _COMBINE[output.combine](e, before, total.get()))


class _Place(NamedTuple):
    """Where a block lies."""

    rows: Value
    columns: Value
    offsets: list[Value]  # of each operand and result
    part_offset: Value
    is_first: Value  # of those that reduce into the same outputs


@contextlib.contextmanager
def _blocks_of_task(e: Emitter, items: int, more_words: int = 0) -> Iterator[_Place]:
    """The loop over a task's blocks, which counts along the axes like an odometer."""
    b, (arguments, task, _) = e.b, e.arguments
    a = Blocks(*(e.entry(arguments, index) for index in range(_HEADER)))
    group, part = b.udiv(task, a.parts), b.urem(task, a.parts)

    def edge(kept: Value, part: Value) -> Value:
        return e.at(b.udiv(b.mul(part, a.reduced), a.parts), kept, a.reduced)

    first = edge(b.udiv(b.mul(group, a.kept), a.groups), part)
    end = edge(e.at(b.udiv(e.at(a.kept, group, a.kept), a.groups), -1), e.at(part, 1))
    table, positions = e.at(arguments, _HEADER + 3 * items + more_words), e.stack(WORD, _MOST_AXES)

    def field(axis: Value, index: int) -> Value:
        return e.entry(e.at(table, axis, 3 + items), index)

    def position(axis: Value) -> Value:
        return b.gep(positions, [axis])

    def extent(axis: Value) -> Value:
        return e.smaller(field(axis, 1), b.sub(field(axis, 0), b.load(position(axis))))

    rest, terms_left = e.variable(first), e.variable(word(0))
    with e.loop(0, a.axes) as axis:
        b.store(b.mul(b.urem(rest.get(), field(axis, 2)), field(axis, 1)), position(axis))
        rest.set(b.udiv(rest.get(), field(axis, 2)))
    with e.loop(first, end):
        offsets = [e.variable(word(0)) for _ in range(items)]
        with e.loop(0, a.axes) as axis:
            for index, offset in enumerate(offsets):
                offset.set(e.at(offset.get(), b.load(position(axis)), field(axis, 3 + index)))
        is_first = e.less(terms_left.get(), 1)
        terms_left.set(e.at(b.select(is_first, a.reduced, terms_left.get()), -1))
        extents = extent(a.rows_axis), extent(a.columns_axis)
        yield _Place(*extents, [o.get() for o in offsets], b.mul(part, a.part_stride), is_first)
        carry = e.variable(word(1))
        with e.loop(0, a.axes) as axis:
            moved = e.at(b.load(position(axis)), carry.get(), field(axis, 1))
            stays = e.less(moved, field(axis, 0))
            b.store(b.select(stays, moved, word(0)), position(axis))
            carry.set(b.select(stays, word(0), word(1)))


def sweep(
    program: tuple[Instruction, ...], operands: tuple[Access, ...], outputs: tuple[Output, ...]
) -> str:
    e = Emitter.function(3)
    accesses = [*operands, *(output.access for output in outputs)]
    with _blocks_of_task(e, len(accesses)) as place:
        for index, output in enumerate(outputs, len(operands)):
            if output.combine != "store":
                place.offsets[index] = e.at(place.offsets[index], place.part_offset)
        streams = [
            Stream(e, access, e.at(e.arguments[0], _HEADER + 3 * index), offset)
            for index, (access, offset) in enumerate(zip(accesses, place.offsets, strict=True))
        ]
        results = list(zip(outputs, streams[len(operands) :], strict=True))
        block = Block(e, program, streams[: len(operands)], results, place.is_first)
        keeps_columns = any(stream.access.by_column != "same" for _, stream in block.reductions)
        loops = block.down_columns if keeps_columns else block.along_rows
        loops(place.rows, place.columns)
    return e.finish()


def transposes() -> str:
    """A copy that reads along its rows. It is also told its routine, and whether to accumulate."""
    e = Emitter.function(3)
    words = [e.entry(e.arguments[0], _HEADER + index) for index in range(8)]
    source, _, source_stride, target, target_stride, _, routine, accumulate = words
    with _blocks_of_task(e, 2, more_words=2) as (rows, columns, offsets, _, _):
        read = e.at(source, offsets[0]), source_stride, columns, rows
        e.run(routine, *read, e.at(target, offsets[1]), target_stride, columns, accumulate)
    return e.finish()
