"""A kernel that runs another's tasks, and after each one a sweep over the block that it wrote.

`arguments.Following` describes what it is told.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from caffelike.engines.cpu.arguments import Following
from caffelike.engines.cpu.codegen.sweep import Block, Stream
from caffelike.engines.cpu.codegen.vectors import FLOAT, Emitter, Value, vector, word
from caffelike.engines.moments import VALUES_PER_SAMPLE

if TYPE_CHECKING:
    from caffelike.engines.cpu.lowering.sweep import Body


def follow(body: Body, finds_centres: bool) -> str:
    """If it `finds_centres`, each part fills its own second operand with its first rows' mean."""
    e, header = Emitter.function(3), len(Following._fields)
    b, (arguments, task, thread) = e.b, e.arguments
    a = Following(*(e.entry(arguments, index) for index in range(header)))
    accesses = [*body.operands, *(output.access for output in body.outputs)]
    is_per_part = [finds_centres and index == 1 for index in range(len(body.operands))]
    is_per_part += [output.combine != "store" for output in body.outputs]
    part, column_share = b.udiv(task, a.across), b.urem(task, a.across)
    left, columns = e.share(a.width, a.column_unit, column_share, a.across)
    first, count = e.share(a.down, 1, part, a.parts)

    def stream(index: int, top: Value) -> Stream:
        words = e.at(arguments, header + 3 * index)
        offset = b.mul(part, a.part_stride) if is_per_part[index] else b.mul(top, e.entry(words, 1))
        return Stream(e, accesses[index], words, e.at(offset, left, e.entry(words, 2)))

    with e.loop(first, e.at(first, count)) as row_share:
        leader_arguments = e.at(arguments, header + 3 * len(accesses))
        e.run(a.leader, leader_arguments, e.at(column_share, row_share, a.across), thread)
        top, rows = e.share(a.height, a.row_unit, row_share, a.down)
        streams = [stream(index, top) for index in range(len(accesses))]
        is_first = b.icmp_signed("==", row_share, first)
        if finds_centres:
            with b.if_then(is_first):
                wanted = e.at(b.udiv(b.mul(rows, count), word(VALUES_PER_SAMPLE)), 1)
                _store_mean(e, streams[0], e.smaller(wanted, rows), columns, streams[1])
            rows_so_far = b.sub(e.at(top, rows), e.share(a.height, a.row_unit, first, a.down)[0])
            b.store(b.sitofp(rows_so_far, FLOAT), e.step(a.counts, part))
        results = list(zip(body.outputs, streams[len(body.operands) :], strict=True))
        block = Block(e, body.program, streams[: len(body.operands)], results, is_first)
        (block.down_columns if block.reductions else block.along_rows)(rows, columns)
    return e.finish()


def _store_mean(e: Emitter, x: Stream, rows: Value, columns: Value, out: Stream) -> None:
    count = e.splat(e.b.sitofp(rows, FLOAT))
    for column, lanes in e.vectors(columns):
        total = e.variable(vector(0))
        with e.loop(0, rows) as row:
            total.set(e.b.fadd(total.get(), x.load(row, column, lanes)))
        out.store(0, column, lanes, e.b.fdiv(total.get(), count))
