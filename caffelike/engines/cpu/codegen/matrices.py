"""The two routines that all matrix work rests on: the product's tile, and transposition."""

from __future__ import annotations

from caffelike.engines.cpu.arguments import GAP
from caffelike.engines.cpu.codegen.vectors import BITS, Emitter, Finisher, Value, vector, word
from caffelike.engines.cpu.target import LANES, LINE_FLOATS, TILE_ROWS


def multiply(has_gaps: bool = False) -> str:
    """`c[c_rows[m] + n] = finish(sum over k of a[a_rows[m] + a_depths[k]] * b[k * b_stride + n])`.

    The two tables stand in for im2col, and let `a` have any strides. `width` is at most one
    panel. Rows of `b` are read in whole vectors. Meanwhile a panel at `next_b` and `next_a_size`
    floats at `next_a` are prefetched for later calls. If `b` `has_gaps`, it is one vector wide,
    and its elements that equal `GAP` are left out of the sums.
    """
    e = Emitter.function(17)
    height, width = e.arguments[3], e.arguments[7]
    for vectors, rows in ({1: TILE_ROWS[1]} if has_gaps else TILE_ROWS).items():
        fits = e.b.and_(e.less((vectors - 1) * LANES, width), e.less(width, vectors * LANES + 1))
        with e.b.if_then(fits):
            # A tile may overhang by one row, so even heights suffice.
            row = e.variable(word(0))
            for tile_rows in (rows, 4, 2):
                with e.loop(row.get(), e.at(height, 2 - tile_rows), tile_rows) as first:
                    _tile(e, first, tile_rows, vectors, has_gaps)
                    row.set(e.at(first, tile_rows))
    return e.finish()


def _tile(e: Emitter, first: Value, rows: int, vectors: int, has_gaps: bool) -> None:
    """`rows` x `vectors` results, which stay in registers for the whole depth."""
    a, a_rows, a_depths, height, depth, b, b_stride, width, *rest = e.arguments
    next_b, next_a, next_a_size, c, c_rows, *finish = rest
    last_exists = e.less(e.at(first, rows - 1), height)
    numbers = [e.at(first, row) for row in range(rows)]
    numbers[-1] = e.b.select(last_exists, numbers[-1], first)
    a_starts = [e.step(a, e.entry(a_rows, number)) for number in numbers]
    for number in numbers:
        for column in range(vectors):
            e.prefetch(e.step(c, e.at(e.entry(c_rows, number), column, LANES)), for_writing=True)

    sums = [[e.variable(vector(0)) for _ in range(vectors)] for _ in range(rows)]
    # A tile prefetches a cache line per step: the first ones of `next_b`, later ones of `next_a`.
    share = e.b.mul(e.b.udiv(first, word(rows)), e.b.mul(depth, word(LINE_FLOATS)))
    beyond_b = e.at(share, depth, -vectors * LANES)
    ahead = e.b.select(e.less(beyond_b, next_a_size), e.at(next_a, beyond_b), b)
    ahead = e.pointer(e.b.select(e.less(beyond_b, 0), e.at(next_b, share), ahead))
    with e.loop(0, depth) as k:
        offset, b_row = e.entry(a_depths, k), e.step(b, e.b.mul(k, b_stride))
        e.prefetch(e.step(ahead, e.b.mul(k, word(LINE_FLOATS))), to_nearest=False)
        factors = [e.load(e.step(b_row, column * LANES)) for column in range(vectors)]
        for start, row_sums in zip(a_starts, sums, strict=True):
            element = e.splat(e.load_scalar(e.step(start, offset)))
            for factor, total in zip(factors, row_sums, strict=True):
                if has_gaps:
                    is_gap = e.b.fcmp_ordered("==", factor, vector(GAP))
                    element = e.b.select(is_gap, vector(0), element)
                total.set(e.math("fmuladd", element, factor, total.get()))

    c_starts = [e.step(c, e.entry(c_rows, number)) for number in numbers]
    for column in range(vectors):
        count = e.at(width, -column, LANES) if column == vectors - 1 else None
        finisher = Finisher(e, tuple(finish), column * LANES, count)
        for row, start in enumerate(c_starts):
            with e.b.if_then(last_exists if row == rows - 1 else last_exists.type(1), likely=True):
                finisher.store(e.step(start, column * LANES), sums[row][column].get())


def transpose() -> str:
    """`target[column, row] = source[row, column]`, with zeros from `rows` up to `target_width`."""
    e = Emitter.function(8)
    source, source_stride, rows, columns, target, target_stride, target_width, adds = e.arguments
    with e.loop(0, target_width, LANES) as row, e.loop(0, columns, LANES) as column:
        reads = e.at(e.at(source, row, source_stride), column)
        writes = e.at(e.at(target, column, target_stride), row)
        rows_left, columns_left = e.b.sub(rows, row), e.b.sub(columns, column)
        is_whole = e.less(LANES - 1, e.smaller(rows_left, columns_left))
        with e.b.if_else(e.b.and_(is_whole, e.b.not_(e.is_set(adds)))) as (whole, partial):
            with whole:
                block = [e.load(e.at(reads, lane, source_stride)) for lane in range(LANES)]
                for lane, value in enumerate(_transposed(e, block)):
                    e.store(e.at(writes, lane, target_stride), value)
            with partial:
                block, width = [], e.b.sub(target_width, row)
                for lane in range(LANES):
                    loaded = e.variable(vector(0))
                    with e.b.if_then(e.less(lane, rows_left)):
                        loaded.set(e.load(e.at(reads, lane, source_stride), columns_left))
                    block.append(loaded.get())
                finisher = Finisher(e, (adds, word(0), word(0), word(0)), 0, width)
                for lane, value in enumerate(_transposed(e, block)):
                    with e.b.if_then(e.less(lane, columns_left)):
                        finisher.store(e.at(writes, lane, target_stride), value)
    return e.finish()


def _transposed(e: Emitter, block: list[Value]) -> list[Value]:
    """Swap the off-diagonal squares of size 1, then 2, 4..."""
    for size in (2**n for n in range(LANES.bit_length() - 1)):
        low = BITS([lane - size + LANES if lane & size else lane for lane in range(LANES)])
        high = BITS([lane + LANES if lane & size else lane + size for lane in range(LANES)])
        block = [
            e.b.shuffle_vector(block[row & ~size], block[row | size], high if row & size else low)
            for row in range(LANES)
        ]
    return block
