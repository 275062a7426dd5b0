"""Which outputs Winograd's method may compute.

The method mixes all pixels of a tile, so each result carries a rounding error in proportion to the
tile's largest value, its peak, even where that lies outside the result's own window. A region
*holds its own* if it has a value above a 64th of the peak; in the weight gradient, where a tile is
one term of a long sum, above a 256th. There are two tests:

- `WINDOWS`: an output whose window does not hold its own is left to the direct method.
- `CORNERS`: in the weight gradient a window is a single pixel for each tap, so the whole tile is
  left to it unless all four corners hold their own.

So is a tile whose peak is NaN, or large enough to overflow. The transforms find the peak, and a
search for a large enough value nearly always ends with its first vector. Sizes are compared as the
bits of floats.
"""

from __future__ import annotations

import itertools

from caffelike.engines.cpu.arguments import CORNERS, WINDOWS, Square
from caffelike.engines.cpu.codegen.vector_search import (
    BIT,
    larger,
    square_exceeds,
    vector_exceeds,
)
from caffelike.engines.cpu.codegen.vectors import INT32, WORD, Emitter, Value, vector, word
from caffelike.engines.cpu.target import LANES

_OCTAVE = 1 << 23
_TOLERATED, _TOLERATED_IN_SUMS = 6 * _OCTAVE, 8 * _OCTAVE
_LARGEST_PEAK = (127 + 50) * _OCTAVE


def screen(step: int, kernel: int, tests: int) -> str:
    """Replace the peak at `slot` by a bit for each output that is left to the direct method.

    The tile has `rows` x `columns` outputs. One that leaves a weight gradient's sum has its planes
    cleared.
    """
    e = Emitter.function(14)
    p = Square(*e.arguments[:8])
    rows, columns, planes, plane_stride, veto, slot = e.arguments[8:]
    span, everything = step + kernel - 1, word((1 << step * step) - 1)

    def read(address: Value) -> Value:
        return e.b.zext(e.b.load(e.pointer(address), typ=INT32), WORD)

    peak = read(slot)
    mark = e.variable(e.b.select(e.less(_LARGEST_PEAK, peak), everything, word(0)))
    with e.b.if_then(e.is_set(veto)), e.b.if_then(e.is_set(read(veto))):
        mark.set(everything)
    floor = larger(e, e.at(peak, -(_TOLERATED_IN_SUMS if tests & CORNERS else _TOLERATED)), 0)
    with e.b.if_then(e.b.and_(e.is_set(peak), e.b.not_(e.is_set(mark.get())))):
        if tests & WINDOWS:
            outputs = e.smaller(rows, step), e.smaller(columns, step)
            mark.set(_faint_windows(e, p, step, kernel, *outputs, floor))
        if tests & CORNERS:
            holds = _corners_hold(e, p, span if tests & WINDOWS else step, step // 2, floor)
            is_even = e.b.and_(holds, e.b.not_(e.is_set(mark.get())))
            mark.set(e.b.select(is_even, word(0), everything))
    e.b.store(e.b.trunc(mark.get(), INT32), e.pointer(slot))
    if tests & CORNERS:
        with (
            e.b.if_then(e.is_set(mark.get()), likely=False),
            e.loop(0, span * span) as point,
            e.loop(0, p.channels, LANES) as channel,
        ):
            e.store(e.at(e.at(planes, channel), point, plane_stride), vector(0))
    return e.finish()


def _four_exceed(
    e: Emitter, p: Square, rows: list[Value], columns: list[Value], floor: Value
) -> Value:
    """The tests' short cut: whether the pixels at two rows and two columns all exceed `floor`."""
    pixels = list(itertools.product(rows, columns))
    found, all_found = [e.variable(BIT(0)) for _ in pixels], e.variable(BIT(0))
    done = e.b.append_basic_block()
    with e.loop(0, p.channels, LANES) as channel:
        so_far = BIT(1)
        for pixel, flag in zip(pixels, found, strict=True):
            flag.set(e.b.or_(flag.get(), vector_exceeds(e, p, *pixel, channel, floor)))
            so_far = e.b.and_(so_far, flag.get())
        with e.b.if_then(so_far, likely=True):
            all_found.set(BIT(1))
            e.b.branch(done)
    e.b.branch(done)
    e.b.position_at_end(done)
    return all_found.get()


def _faint_windows(
    e: Emitter, p: Square, step: int, kernel: int, rows: Value, columns: Value, floor: Value
) -> Value:
    def middle(first: Value, end: Value) -> list[Value]:
        return [e.smaller(larger(e, n - 1, first), e.at(end, -1)) for n in (step, kernel)]

    # Unless it lies in the padding, each window has one of four pixels near the middle.
    all_hold, mark = e.variable(BIT(0)), e.variable(word(0))
    ends_early = e.b.or_(e.less(p.bottom, rows), e.less(p.right, columns))
    with e.b.if_then(e.b.and_(e.less(larger(e, p.top, p.left), kernel), e.b.not_(ends_early))):
        all_hold.set(_four_exceed(e, p, middle(p.top, p.bottom), middle(p.left, p.right), floor))
    with e.b.if_then(e.b.not_(all_hold.get())), e.loop(0, rows) as y, e.loop(0, columns) as x:
        is_faint = e.b.zext(e.b.not_(square_exceeds(e, p, y, x, kernel, floor)), WORD)
        mark.set(e.b.or_(mark.get(), e.b.shl(is_faint, e.at(x, y, step))))
    return mark.get()


def _corners_hold(e: Emitter, p: Square, size: int, corner: int, floor: Value) -> Value:
    def inside(first: Value, end: Value) -> list[Value]:
        """The tile's first and last place along an axis, once it is pushed inside the image."""
        end = e.smaller(e.at(larger(e, first, 0), size), end)
        return [larger(e, e.at(end, -size), first), e.at(end, -1)]

    rows, columns = inside(p.top, p.bottom), inside(p.left, p.right)
    all_hold = e.variable(_four_exceed(e, p, rows, columns, floor))
    with e.b.if_then(e.b.not_(all_hold.get())):
        all_hold.set(BIT(1))
        with e.loop(0, 2) as is_lower, e.loop(0, 2) as is_right:
            top = e.b.select(e.is_set(is_lower), e.at(rows[1], 1 - corner), rows[0])
            left = e.b.select(e.is_set(is_right), e.at(columns[1], 1 - corner), columns[0])
            holds = square_exceeds(e, p, top, left, corner, floor)
            all_hold.set(e.b.and_(all_hold.get(), holds))
    return all_hold.get()
