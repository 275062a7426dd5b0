"""Elementary functions of float vectors, from their power series, good to a few last bits."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.engines.cpu.codegen.vectors import BITS, VECTOR, Emitter, Value, bits, vector

# ln 2 in two parts. The first has few bits, so its product with an exponent is exact.
_LN2_HIGH = 0.693359375
_LN2_LOW = math.log(2) - _LN2_HIGH
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_SQRT_HALF_BITS = 0x3F3504F3


def _polynomial(e: Emitter, x: Value, coefficients: Sequence[float]) -> Value:
    total = vector(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = e.math("fmuladd", total, x, vector(coefficient))
    return total


def _when(
    e: Emitter, x: Value, relation: str, bound: float, then: Value, otherwise: Value
) -> Value:
    return e.b.select(e.b.fcmp_ordered(relation, x, vector(bound)), then, otherwise)


def exp(e: Emitter, x: Value) -> Value:
    b = e.b
    bounded = _when(e, x, ">", -104, _when(e, x, "<", 89, x, vector(89)), vector(-104))
    twos = e.math("floor", e.math("fmuladd", bounded, vector(1 / math.log(2)), vector(0.5)))
    rest = e.math("fmuladd", twos, vector(-_LN2_HIGH), bounded)
    rest = e.math("fmuladd", twos, vector(-_LN2_LOW), rest)
    result = _polynomial(e, rest, [1 / math.factorial(n) for n in range(8)])
    # In two halves, since the whole power of two may not be a float.
    exponent = b.fptosi(twos, BITS)
    half = b.ashr(exponent, bits(1))
    for part in (half, b.sub(exponent, half)):
        scale = b.shl(b.add(part, bits(_EXPONENT_BIAS)), bits(_MANTISSA_BITS))
        result = b.fmul(result, b.bitcast(scale, VECTOR))
    return b.select(b.fcmp_unordered("uno", x, x), x, result)


def log(e: Emitter, x: Value) -> Value:
    b = e.b
    pattern = b.bitcast(x, BITS)
    exponent = b.ashr(b.sub(pattern, bits(_SQRT_HALF_BITS)), bits(_MANTISSA_BITS))
    near_one = b.bitcast(b.sub(pattern, b.shl(exponent, bits(_MANTISSA_BITS))), VECTOR)
    ratio = b.fdiv(b.fsub(near_one, vector(1)), b.fadd(near_one, vector(1)))
    series = _polynomial(e, b.fmul(ratio, ratio), [2 / n for n in (1, 3, 5, 7, 9)])
    twos = b.sitofp(exponent, VECTOR)
    result = e.math("fmuladd", twos, vector(_LN2_LOW), b.fmul(ratio, series))
    result = e.math("fmuladd", twos, vector(_LN2_HIGH), result)
    outside = _when(e, x, "==", 0, vector(-math.inf), vector(math.nan))
    return _when(e, x, ">", 0, _when(e, x, "<", math.inf, result, x), outside)


def log1p(e: Emitter, x: Value) -> Value:
    b = e.b
    rounded = b.fadd(x, vector(1))
    corrected = b.fmul(log(e, rounded), b.fdiv(x, b.fsub(rounded, vector(1))))
    return _when(e, rounded, "==", 1, x, _when(e, x, "==", math.inf, x, corrected))


def tanh(e: Emitter, x: Value) -> Value:
    b, size = e.b, e.math("fabs", x)
    coefficients = [1, -1 / 3, 2 / 15, -17 / 315, 62 / 2835, -1382 / 155925]
    small = b.fmul(x, _polynomial(e, b.fmul(x, x), coefficients))
    large = b.fsub(vector(1), b.fdiv(vector(2), b.fadd(exp(e, b.fadd(size, size)), vector(1))))
    return _when(e, size, "<", 0.35, small, e.math("copysign", large, x))


def power(e: Emitter, base: Value, exponent: Value) -> Value:
    b, size = e.b, e.math("fabs", base)
    result = _when(e, size, "==", 1, size, exp(e, b.fmul(exponent, log(e, size))))
    half = b.fmul(exponent, vector(0.5))
    is_whole = b.fcmp_ordered("==", e.math("floor", exponent), exponent)
    is_odd = b.and_(is_whole, b.fcmp_ordered("!=", e.math("floor", half), half))
    result = b.select(is_odd, e.math("copysign", result, base), result)
    of_negative = _when(
        e, size, "==", math.inf, result, b.select(is_whole, result, vector(math.nan))
    )
    return _when(e, exponent, "==", 0, vector(1), _when(e, base, "<", 0, of_negative, result))
