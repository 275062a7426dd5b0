"""Searching the pixels of a channels-last image for a value above a floor.

A floor is the bits of a float, as `Emitter.magnitude` gives them, so NaN exceeds every finite one.
"""

from __future__ import annotations

from llvmlite import ir

from caffelike.engines.cpu.arguments import Square
from caffelike.engines.cpu.codegen.vectors import INT32, Emitter, Value, word
from caffelike.engines.cpu.target import LANES

BIT = ir.IntType(1)


def larger(e: Emitter, a: Value, b: Value) -> Value:
    return e.b.select(e.less(a, b), word(b), word(a))


def vector_exceeds(
    e: Emitter, p: Square, row: Value, column: Value, channel: Value, floor: Value
) -> Value:
    pixel = e.at(e.at(p.corner, row, p.row_stride), column, p.pixel_stride)
    sizes = e.magnitude(e.load(e.at(pixel, channel), e.b.sub(p.channels, channel)))
    lanes = e.b.icmp_signed(">", sizes, e.splat(e.b.trunc(floor, INT32)))
    return e.call(f"llvm.vector.reduce.or.v{LANES}i1", BIT, lanes)


def square_exceeds(
    e: Emitter, p: Square, top: Value, left: Value, size: Value, floor: Value
) -> Value:
    found, done = e.variable(BIT(0)), e.b.append_basic_block()
    rows = larger(e, top, p.top), e.smaller(e.at(top, size), p.bottom)
    columns = larger(e, left, p.left), e.smaller(e.at(left, size), p.right)
    with (
        e.loop(*rows) as row,
        e.loop(*columns) as column,
        e.loop(0, p.channels, LANES) as channel,
        e.b.if_then(vector_exceeds(e, p, row, column, channel, floor)),
    ):
        found.set(BIT(1))
        e.b.branch(done)
    e.b.branch(done)
    e.b.position_at_end(done)
    return found.get()
