"""Winograd's transforms F(step, kernel), built from their interpolation points (Toom-Cook).

With the matrices `data` (B^T), `weights` (G) and `outputs` (A), a tile of the convolution is
`A^T ((G w G^T) * (B^T x B)) A`. The weight gradient runs the same identity backwards.
"""

from __future__ import annotations

import functools

import numpy as np

from caffelike.engines.cpu.codegen.vectors import (
    BITS,
    INT32,
    VECTOR,
    Emitter,
    Finisher,
    Value,
    bits,
    vector,
    word,
)
from caffelike.engines.cpu.target import LANES
from caffelike.engines.tensor import Array

# Per span, the points besides 0 and infinity, each taken with both signs. For a span of 6 these
# give a sixth of the error of the textbook 1 and 2.
_POINTS = {4: (1.0,), 6: (0.625, 1.5), 8: (1.0, 2.0, 0.5)}
_LEAD = 192  # floats by which prefetching runs ahead in a plane


def matrices(step: int, kernel: int) -> dict[str, Array]:
    span = step + kernel - 1
    points = np.array([0.0, *(sign * point for point in _POINTS[span] for sign in (1, -1))])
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
    results = [_combination(e, matrix[0], values)]
    for plus, minus in zip(matrix[1:-1:2], matrix[2:-1:2], strict=True):
        even = _combination(e, ((plus + minus) / 2).round(12), values)
        odd = _combination(e, ((plus - minus) / 2).round(12), values)
        results += [e.b.fadd(even, odd), e.b.fsub(even, odd)]
    return [*results, _combination(e, matrix[-1], values)]


def _contract(e: Emitter, matrix: Array, values: list[Value]) -> list[Value]:
    """`matrix.T @ values`, through the sums and differences of opposite points."""
    paired, values = matrix.copy(), list(values)
    for plus in range(1, len(matrix) - 1, 2):
        pair, (a, b) = slice(plus, plus + 2), values[plus : plus + 2]
        paired[pair] = (np.array([[1, 1], [1, -1]]) @ matrix[pair] / 2).round(12)
        values[pair] = e.b.fadd(a, b), e.b.fsub(a, b)
    return [_combination(e, column, values) for column in paired.T]


def transform(step: int, kernel: int, name: str, is_back: bool) -> str:
    """Apply a matrix to both axes of one tile, for all its channels.

    One side is a small square of pixels, of which only rows `top` to `bottom` and columns `left`
    to `right` exist; the other is the planes. `is_back` goes from the planes to the pixels.

    For an image, `mark` is on the way to the planes an address, which gets the tile's largest
    `magnitude`; on the way back it has a bit for each pixel, row by row, that is not to be stored.
    """
    matrix = matrices(step, kernel)[name]
    span, size = matrix.shape
    e = Emitter.function(15)
    pixels, row_stride, pixel_stride, top, bottom, left, right, *rest = e.arguments
    planes, plane_stride, channels, mark, *finish = rest
    between, is_image = e.stack(VECTOR, span * size), name != "weights"
    peak = e.variable(bits(0))

    def halfway(point: Value, column: Value) -> Value:
        return e.b.gep(between, [e.at(column, point, size)])

    def pixel(row: int, column: Value, channel: Value) -> Value:
        return e.step(e.at(e.at(pixels, row, row_stride), channel), e.b.mul(column, pixel_stride))

    def plane(point: Value, other: int, channel: Value) -> Value:
        return e.step(e.at(planes, channel), e.b.mul(e.at(other, point, span), plane_stride))

    def prefetch_planes(point: Value, channel: Value) -> None:
        """There are more planes than the hardware can follow."""
        for other in range(span):
            e.prefetch(plane(point, other, e.at(channel, _LEAD)), to_nearest=False)

    def row_exists(row: int) -> Value:
        return e.b.and_(e.less(e.at(top, -1), row), e.less(row, bottom))

    def larger(a: Value, b: Value) -> Value:
        return e.call(f"llvm.smax.v{LANES}i32", BITS, a, b)

    def spread(channel: Value, count: Value) -> None:
        with e.loop(0, size) as column:
            column_exists = e.b.and_(e.less(e.at(left, -1), column), e.less(column, right))
            values = [e.variable(vector(0)) for _ in range(size)]
            with e.b.if_then(column_exists, likely=True):
                for row, value in enumerate(values):
                    with e.b.if_then(row_exists(row), likely=True):
                        value.set(e.load(pixel(row, column, channel), count))
                        if is_image:
                            e.prefetch(pixel(row, e.at(column, step), channel), to_nearest=False)
                if is_image:
                    sizes = [e.magnitude(value.get()) for value in values]
                    peak.set(functools.reduce(larger, [*sizes, peak.get()]))
            for point, value in enumerate(_expand(e, matrix, [each.get() for each in values])):
                e.b.store(value, halfway(point, column))
        with e.loop(0, span) as point:
            prefetch_planes(point, channel)
            across = [e.b.load(halfway(point, column)) for column in range(size)]
            for other, value in enumerate(_expand(e, matrix, across)):
                e.store(plane(point, other, channel), value)

    def collect(channel: Value, count: Value) -> None:
        with e.loop(0, span) as point:
            prefetch_planes(point, channel)
            across = [e.load(plane(point, other, channel)) for other in range(span)]
            for column, value in enumerate(_contract(e, matrix, across)):
                e.b.store(value, halfway(point, column))
        finisher = Finisher(e, tuple(finish), channel, count)
        below = e.b.shl(word(-1), e.b.mul(e.smaller(bottom, size), word(size)))
        with e.loop(0, e.smaller(right, size)) as column:
            down = [e.b.load(halfway(word(point), column)) for point in range(span)]
            left_out = e.b.lshr(e.b.or_(mark, below), column)
            for row, value in enumerate(_contract(e, matrix, down)):
                is_left_out = e.is_set(e.b.and_(left_out, word(1 << row * size)))
                with e.b.if_then(e.b.not_(is_left_out), likely=True):
                    finisher.store(pixel(row, column, channel), value)
                    if is_image:
                        e.prefetch(pixel(row, e.at(column, step), channel), to_nearest=False)

    for channel, count in e.vectors(channels):
        (collect if is_back else spread)(channel, count)
    if is_image and not is_back:
        e.b.store(
            e.call(f"llvm.vector.reduce.smax.v{LANES}i32", INT32, peak.get()), e.pointer(mark)
        )
    return e.finish()
