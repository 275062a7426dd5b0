"""The kernel of a sweep: its expressions inside a loop over blocks of rows and columns.

The arguments are the table of blocks, each task's first block, and then three words for each
operand and result: its address (or a scalar's value), its row stride and its column stride.
A block is its rows, its columns, and an offset for each operand and result.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from caffelike.engines.cpu.codegen import vector_math
from caffelike.engines.cpu.codegen.vectors import (
    DOUBLES,
    FLOAT,
    INT32,
    VECTOR,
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
_NEUTRAL = {"sum": 0.0, "max": -math.inf}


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


class _Stream:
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


class _Block:
    """Emits the loops over one block."""

    def __init__(
        self,
        e: Emitter,
        program: tuple[Instruction, ...],
        operands: list[_Stream],
        outputs: list[tuple[Output, _Stream]],
    ) -> None:
        self.e, self.program, self.operands = e, program, operands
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

    def prefetch(self, row: Value, column: Value) -> None:
        for stream in (*self.operands, *(stream for _, stream in self.stores)):
            if stream.access.by_column == "dense" and stream.access.by_row:
                self.e.prefetch(self.e.step(stream.pointer(row, column), _LEAD), to_nearest=False)

    def along_rows(self, rows: Value, columns: Value) -> None:
        e, fixed = self.e, self.preload({})
        with e.loop(0, rows) as row:
            known = self.preload(fixed, row=row)
            # In float32, a lane that adds up thousands of values would drift.
            totals = [
                e.variable(DOUBLES([_NEUTRAL[o.combine]] * LANES)) for o, _ in self.reductions
            ]
            for column, count in e.vectors(columns):
                self.prefetch(row, column)
                values = self.evaluate(known, row, column, count)
                for (output, _), total, value in zip(self.reductions, totals, values, strict=True):
                    combined = _COMBINE[output.combine](e, total.get(), e.b.fpext(value, DOUBLES))
                    if count is not None:
                        combined = e.b.select(e.mask(count), combined, total.get())
                    total.set(combined)
            for (output, stream), total in zip(self.reductions, totals, strict=True):
                combine, value = _COMBINE[output.combine], e.b.fptrunc(total.get(), VECTOR)
                for distance in (2**n for n in range(LANES.bit_length() - 1)):
                    partners = bits(0).type([lane ^ distance for lane in range(LANES)])
                    value = combine(e, value, e.b.shuffle_vector(value, value, partners))
                pointer = stream.pointer(row, 0)
                value = combine(
                    e, e.b.extract_element(value, INT32(0)), e.b.load(pointer, typ=FLOAT)
                )
                e.b.store(value, pointer)

    def down_columns(self, rows: Value, columns: Value) -> None:
        e, fixed = self.e, self.preload({})
        with e.loop(0, rows, _ROWS_AT_ONCE) as first:
            for column, count in e.vectors(columns):
                known = self.preload(fixed, column=column, count=count)
                totals = [e.variable(vector(_NEUTRAL[out.combine])) for out, _ in self.reductions]
                with e.loop(first, e.smaller(rows, e.at(first, _ROWS_AT_ONCE))) as row:
                    self.prefetch(e.at(row, _ROWS_AT_ONCE), column)
                    values = self.evaluate(known, row, column, count)
                    for (out, _), total, value in zip(self.reductions, totals, values, strict=True):
                        total.set(_COMBINE[out.combine](e, total.get(), value))
                for (output, stream), total in zip(self.reductions, totals, strict=True):
                    before = stream.load(0, column, count)
                    stream.store(0, column, count, _COMBINE[output.combine](e, before, total.get()))


def sweep(
    program: tuple[Instruction, ...], operands: tuple[Access, ...], outputs: tuple[Output, ...]
) -> str:
    e = Emitter.function(3)
    arguments, task, _ = e.arguments
    accesses = [*operands, *(output.access for output in outputs)]
    starts = e.entry(arguments, 1)
    with e.loop(e.entry(starts, task), e.entry(starts, e.at(task, 1))) as number:
        entries = e.at(e.entry(arguments), number, 2 + len(accesses))
        streams = [
            _Stream(e, access, e.at(arguments, 2 + 3 * index), e.entry(entries, 2 + index))
            for index, access in enumerate(accesses)
        ]
        results = list(zip(outputs, streams[len(operands) :], strict=True))
        block = _Block(e, program, streams[: len(operands)], results)
        keeps_columns = any(stream.access.by_column != "same" for _, stream in block.reductions)
        loops = block.down_columns if keeps_columns else block.along_rows
        loops(e.entry(entries, 0), e.entry(entries, 1))
    return e.finish()
