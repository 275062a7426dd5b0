"""Winograd's transforms F(step, kernel), built from their interpolation points (Toom-Cook).

With the matrices `data` (B^T), `weights` (G) and `outputs` (A), a tile of the convolution is
`A^T ((G w G^T) * (B^T x B)) A`. The weight gradient runs the same identity backwards.
"""

from __future__ import annotations

import functools

import numpy as np

from caffelike.engines.cpu.arguments import TRANSFORM_CHANNELS, Finish
from caffelike.engines.cpu.codegen.finishing import store_block
from caffelike.engines.cpu.codegen.vectors import (
    BITS,
    INT32,
    POINTER,
    VECTOR,
    Emitter,
    Value,
    bits,
    vector,
    word,
)
from caffelike.engines.cpu.target import LANES, LINE_FLOATS
from caffelike.engines.tensor import Array

# Per span, the points that are taken with both signs. Infinity comes last, and in an even span 0
# comes first. For 6 and 7, a search found points with under half the error of the textbook ones.
_POINTS = {4: (1.0,), 6: (0.625, 1.5), 7: (0.3125, 0.875, 1.625), 8: (1.0, 2.0, 0.5)}
_LEAD = 192  # floats by which prefetching runs ahead in a plane
_FAR = 4096  # planes that lie further apart are not in the nearer caches


def matrices(step: int, kernel: int) -> dict[str, Array]:
    span = step + kernel - 1
    pairs = [sign * point for point in _POINTS[span] for sign in (1, -1)]
    points = np.array([0.0] * _first_pair(span) + pairs)
    others = [np.delete(points, index) for index in range(len(points))]
    spreads = np.array([np.prod(point - rest) for point, rest in zip(points, others, strict=True)])

    def evaluation(terms: int, divisors: Array) -> Array:
        at_points = np.vander(points, terms, increasing=True) / divisors[:, None]
        return np.vstack([at_points, np.eye(terms)[-1]])

    data = np.array([[*np.poly(rest)[::-1], 0] for rest in others] + [np.poly(points)[::-1]])
    return {
        "data": data.round(12),
        "weights": evaluation(kernel, spreads),
        "outputs": evaluation(step, np.ones(len(points))),
    }


def _first_pair(span: int) -> int:
    return 1 - span % 2


def _combination(e: Emitter, coefficients: Array, values: list[Value]) -> Value:
    terms = sorted(zip(coefficients, values, strict=True), key=lambda term: term[0] != 1)
    total = None
    for coefficient, value in (term for term in terms if term[0]):
        factor = vector(float(coefficient))
        if total is None:
            total = e.b.fmul(value, factor)
        else:
            total = e.math("fmuladd", value, factor, total)
    return vector(0) if total is None else total


def _expand(e: Emitter, matrix: Array, values: list[Value]) -> list[Value]:
    """`matrix @ values`. The rows of opposite points share their even and odd halves."""
    first = _first_pair(len(matrix))
    results = [_combination(e, row, values) for row in matrix[:first]]
    for plus, minus in zip(matrix[first:-1:2], matrix[first + 1 : -1 : 2], strict=True):
        even = _combination(e, ((plus + minus) / 2).round(12), values)
        odd = _combination(e, ((plus - minus) / 2).round(12), values)
        results += [e.b.fadd(even, odd), e.b.fsub(even, odd)]
    return [*results, _combination(e, matrix[-1], values)]


def _contract(e: Emitter, matrix: Array, values: list[Value]) -> list[Value]:
    """`matrix.T @ values`, through the sums and differences of opposite points."""
    paired, values = matrix.copy(), list(values)
    for plus in range(_first_pair(len(matrix)), len(matrix) - 1, 2):
        pair, (a, b) = slice(plus, plus + 2), values[plus : plus + 2]
        paired[pair] = (np.array([[1, 1], [1, -1]]) @ matrix[pair] / 2).round(12)
        values[pair] = e.b.fadd(a, b), e.b.fsub(a, b)
    return [_combination(e, column, values) for column in paired.T]


def transform(step: int, kernel: int, name: str, is_back: bool) -> str:
    """Apply a matrix to both axes of one tile of an image, for all its channels.

    One side is a small square of pixels, of which only rows `top` to `bottom` and columns `left`
    to `right` exist; the other is the planes. `is_back` goes from the planes to the pixels.

    On the way to the planes, `mark` is an address, which gets the tile's largest `magnitude`; on
    the way back it has a bit for each pixel, row by row, that is not to be stored.

    The innermost loops run along the channels and have no tests: a pixel that does not exist is
    read from, or written to, a spare one.
    """
    matrix = matrices(step, kernel)[name]
    span, size = matrix.shape
    e = Emitter.function(15)
    pixels, row_stride, pixel_stride, top, bottom, left, right, *rest = e.arguments
    planes, plane_stride, channels, mark, *finish = rest
    between, spare = _floats(e, span * size * TRANSFORM_CHANNELS), _floats(e, TRANSFORM_CHANNELS)
    for channel in range(0, TRANSFORM_CHANNELS, LANES):
        e.store(e.step(spare, channel), vector(0))
    peak = e.variable(bits(0))

    def halfway(point: Value, column: Value, channel: Value) -> Value:
        return e.step(between, e.at(channel, e.at(column, point, size), TRANSFORM_CHANNELS))

    def pixels_in(column: Value, first: Value, exist: list[Value]) -> list[Value]:
        start = e.at(e.at(pixels, first), column, pixel_stride)
        starts = (e.pointer(e.at(start, row, row_stride)) for row in range(size))
        return [e.b.select(*pair, spare) for pair in zip(exist, starts, strict=True)]

    def prefetch_next_tile(starts: list[Value], channel: Value) -> None:
        for start in starts:
            e.prefetch(e.step(start, e.at(channel, step, pixel_stride)), to_nearest=False)

    def planes_in(point: Value, first: Value, count: Value) -> list[Value]:
        start = e.at(e.at(planes, first), point, e.at(0, span, plane_stride))
        starts = [e.pointer(e.at(start, other, plane_stride)) for other in range(span)]
        # There are more planes than the hardware can follow.
        with e.b.if_then(e.less(_FAR, plane_stride)), e.loop(0, count, LINE_FLOATS) as channel:
            for start in starts:
                e.prefetch(e.step(start, e.at(channel, _LEAD)), to_nearest=False)
        return starts

    def is_within(first: Value, place: Value, end: Value) -> Value:
        return e.b.and_(e.b.not_(e.less(place, first)), e.less(place, end))

    def larger(a: Value, b: Value) -> Value:
        return e.call(f"llvm.smax.v{LANES}i32", BITS, a, b)

    def spread(first: Value, count: Value) -> None:
        with e.loop(0, size) as column:
            end = e.b.select(is_within(left, column, right), bottom, top)
            starts = pixels_in(column, first, [is_within(top, row, end) for row in range(size)])
            for channel, lanes in e.vectors(count):
                mask = None if lanes is None else e.mask(lanes)
                values = [e.load_masked(e.step(start, channel), mask) for start in starts]
                prefetch_next_tile(starts, channel)
                peak.set(functools.reduce(larger, [*map(e.magnitude, values), peak.get()]))
                for point, value in enumerate(_expand(e, matrix, values)):
                    e.store(halfway(point, column, channel), value)
        with e.loop(0, span) as point:
            starts = planes_in(point, first, count)
            with e.loop(0, count, LANES) as channel:
                across = [e.load(halfway(point, column, channel)) for column in range(size)]
                for start, value in zip(starts, _expand(e, matrix, across), strict=True):
                    e.store(e.step(start, channel), value)

    def collect(first: Value, count: Value) -> None:
        with e.loop(0, span) as point:
            starts = planes_in(point, first, count)
            with e.loop(0, count, LANES) as channel:
                across = [e.load(e.step(start, channel)) for start in starts]
                for column, value in enumerate(_contract(e, matrix, across)):
                    e.store(halfway(point, column, channel), value)
        below = e.b.shl(word(-1), e.b.mul(e.smaller(bottom, size), word(size)))
        with e.loop(0, e.smaller(right, size)) as column:
            stored = e.b.not_(e.b.lshr(e.b.or_(mark, below), column))
            exist = [e.is_set(e.b.and_(stored, word(1 << row * size))) for row in range(size)]
            starts = pixels_in(column, first, exist)
            for channel, lanes in e.vectors(count):
                down = [e.load(halfway(point, column, channel)) for point in range(span)]
                rows = [[e.variable(value)] for value in _contract(e, matrix, down)]
                prefetch_next_tile(starts, channel)
                places = [e.step(start, channel) for start in starts]
                store_block(e, places, rows, Finish(*finish), e.at(first, channel), lanes)

    with e.loop(0, channels, TRANSFORM_CHANNELS) as first:
        count = e.smaller(e.b.sub(channels, first), TRANSFORM_CHANNELS)
        (collect if is_back else spread)(first, count)
    if not is_back:
        largest = e.call(f"llvm.vector.reduce.smax.v{LANES}i32", INT32, peak.get())
        e.b.store(largest, e.pointer(mark))
    return e.finish()


def _floats(e: Emitter, count: int) -> Value:
    return e.b.bitcast(e.stack(VECTOR, count // LANES), POINTER)


def transform_filters(step: int, kernel: int, is_back: bool) -> str:
    """The same for `count` vectors of filters, at most LANES, each with a vector per tap.

    From one to the next, the taps lie `filter_stride` apart, and their planes `row_stride`.
    """
    matrix = matrices(step, kernel)["weights"]
    span = len(matrix)
    e = Emitter.function(7)
    taps, tap_stride, filter_stride, planes, plane_stride, row_stride, count = e.arguments
    between = _floats(e, span * kernel * LANES * LANES)

    def tap(row: Value, column: Value, number: Value) -> Value:
        start = e.at(taps, e.at(column, row, kernel), tap_stride)
        return e.step(start, e.at(0, number, filter_stride))

    def halfway(point: Value, column: Value, number: Value) -> Value:
        return e.step(between, e.at(0, e.at(number, e.at(column, point, kernel), LANES), LANES))

    def plane(point: Value, other: Value, number: Value) -> Value:
        start = e.at(planes, e.at(other, point, span), plane_stride)
        return e.step(start, e.at(0, number, row_stride))

    def along_columns() -> None:
        with e.loop(0, kernel) as column, e.loop(0, count) as number:
            in_taps = [tap(row, column, number) for row in range(kernel)]
            apply(in_taps, [halfway(point, column, number) for point in range(span)])

    def along_rows() -> None:
        with e.loop(0, span) as point, e.loop(0, count) as number:
            in_planes = [plane(point, other, number) for other in range(span)]
            for address in in_planes:
                e.prefetch(e.step(address, e.at(0, count, row_stride)), to_nearest=False)
            apply([halfway(point, column, number) for column in range(kernel)], in_planes)

    def apply(few: list[Value], many: list[Value]) -> None:
        sources, targets, product = (many, few, _contract) if is_back else (few, many, _expand)
        values = product(e, matrix, [e.load(source) for source in sources])
        for target, value in zip(targets, values, strict=True):
            e.store(target, value)

    for stage in (along_rows, along_columns) if is_back else (along_columns, along_rows):
        stage()
    return e.finish()
