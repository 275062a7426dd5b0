"""The error function for arrays, which NumPy lacks."""

from __future__ import annotations

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

_POINTS_PER_UNIT = 128
_LARGEST = 6  # from here on, erf rounds to 1
_DEGREE = 7


@functools.cache
def _taylor_coefficients() -> NDArray[np.float64]:
    """Row `n` holds the coefficient of the `n`th power, around each of the evenly spaced points."""
    x = np.arange(_LARGEST * _POINTS_PER_UNIT + 1) / _POINTS_PER_UNIT
    rows = [np.array([math.erf(point) for point in x]), 2 / math.sqrt(math.pi) * np.exp(-x * x)]
    for n in range(_DEGREE - 1):  # from erf'' = -2 x erf'
        rows.append(-2 * (x * (n + 1) * rows[n + 1] + n * rows[n]) / ((n + 1) * (n + 2)))
    return np.array(rows)


def erf(x: ArrayLike) -> NDArray[np.floating]:
    """Good to the last bit or two of a float64. The result has the type of `x`."""
    x = np.asarray(x)
    size = np.minimum(np.abs(x, dtype=np.float64), _LARGEST)
    point = np.rint(np.fmin(size, _LARGEST) * _POINTS_PER_UNIT).astype(np.intp)
    step = size - point / _POINTS_PER_UNIT
    total = np.zeros_like(step)
    for row in _taylor_coefficients()[::-1]:
        total *= step
        total += row.take(point)
    return np.asarray(np.copysign(total, x), x.dtype)
