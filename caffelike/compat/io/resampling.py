"""Resizing images with the results of scikit-image and SciPy, which pycaffe calls."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable
from typing import SupportsIndex

import numpy as np

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array

_GAUSSIAN_REACH = 4  # in standard deviations
_PREFILTER_REACH = 28  # the response of the slowest one is below 1e-10 here


def resize_image(im: Array, new_dims: Iterable[SupportsIndex], interp_order: int = 1) -> Array:
    """An (H, W, K) image at a new (height, width), as float32, by splines of order 0 to 5.

    As in pycaffe, images of 1 or 3 channels are smoothed before they shrink, and the others are
    sampled from corner to corner.
    """
    image = np.asarray(im)
    sizes = _checked(image, new_dims, interp_order)
    if image.ndim == 2 or image.shape[2] in (1, 3):
        return _resize_pixels(image, sizes, interp_order).astype(np.float32, order="C")
    result = image
    for axis, size in enumerate(sizes):
        positions = np.arange(size) * ((image.shape[axis] - 1) / max(size - 1, 1))
        result = _sample(result, axis, positions, interp_order, sigma=0)
    if image.dtype.kind in "iu":
        limits = np.iinfo(image.dtype)
        result = np.trunc(result + np.copysign(0.5, result)).clip(limits.min, limits.max)
    return result.astype(np.float32, order="C")


def resize(image: Array, output_shape: Iterable[SupportsIndex], order: int = 1) -> Array:
    """scikit-image's `resize`, which scripts reach as `io.resize`. Integers come out in [0, 1]."""
    values = np.asarray(image)
    resized = _resize_pixels(values, _checked(values, output_shape, order), order)
    if values.dtype.kind in "iu" and order > 0:
        return resized / np.iinfo(values.dtype).max
    return resized.astype(values.dtype)


def _checked(image: Array, dims: Iterable[SupportsIndex], order: int) -> list[int]:
    if image.ndim not in (2, 3) or not image.size:
        raise UsageError(f"an image is (height, width, channels), not of the shape {image.shape}")
    given = np.ravel(list(dims))
    sizes = given[:2]
    if len(sizes) < 2 or sizes.min() < 1 or (sizes % 1).any():
        raise UsageError(f"the new size must be a height and a width above 0, not {given.tolist()}")
    if given[2:].tolist() not in ([], list(image.shape[2:])):
        raise UsageError(f"cannot resize an image of the shape {image.shape} to {given.tolist()}")
    if operator.index(order) not in range(6):
        raise UsageError(f"the order of interpolation must be from 0 to 5, not {order}")
    return [int(size) for size in sizes]


def _resize_pixels(image: Array, sizes: list[int], order: int) -> Array:
    """Pixels count as areas, and the result stays within the image's range."""
    result = image
    for axis, size in enumerate(sizes):
        step = image.shape[axis] / size
        positions = (np.arange(size) + 0.5) * step - 0.5
        result = _sample(result, axis, positions, order, sigma=max(0, (step - 1) / 2))
    return result.clip(np.nanmin(image), np.nanmax(image)) if order > 1 else result


def _sample(image: Array, axis: int, positions: Array, order: int, sigma: float) -> Array:
    """The smoothed image's spline along one axis, with mirrored edges."""
    if not sigma and np.array_equal(positions, np.arange(image.shape[axis])):
        return image
    kernel = np.convolve(_gaussian(sigma), _prefilter(order))
    first = np.floor(positions + (0 if order % 2 else 0.5)).astype(int) - order // 2
    # Smoothing, prefilter and interpolation are all linear, so one set of taps does all three.
    weights = np.zeros((len(kernel) + order, len(positions)))
    for knot in range(order + 1):
        share = _b_spline(order, positions - first - knot)
        weights[knot : knot + len(kernel)] += np.outer(kernel, share)
    period = max(2 * image.shape[axis] - 2, 1)
    lines = np.ascontiguousarray(np.moveaxis(image, axis, 0))
    result = np.zeros((len(positions), *lines.shape[1:]))
    for tap, weight in enumerate(weights, -(len(kernel) // 2)):
        index = (first + tap) % period
        result += lines[np.minimum(index, period - index)] * weight.reshape(
            -1, *[1] * (lines.ndim - 1)
        )
    return np.moveaxis(result, 0, axis)


def _gaussian(sigma: float) -> Array:
    reach = int(_GAUSSIAN_REACH * sigma + 0.5)
    bell = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2) if reach else np.ones(1)
    normalized: Array = bell / bell.sum()
    return normalized


def _b_spline(order: int, x: Array) -> Array:
    if order == 0:
        return np.ones_like(x)
    terms = (
        (-1) ** k * math.comb(order + 1, k) * np.maximum(x + (order + 1) / 2 - k, 0) ** order
        for k in range(order + 2)
    )
    return np.asarray(sum(terms) / math.factorial(order))


def _prefilter(order: int) -> Array:
    """The filter that turns samples into the coefficients of the spline through them."""
    if order < 2:
        return np.ones(1)
    knots = np.arange(-order, order + 1)
    ring = np.zeros(8 * _PREFILTER_REACH)
    ring[knots] = _b_spline(order, -np.abs(knots))
    taps = np.arange(-_PREFILTER_REACH, _PREFILTER_REACH + 1)
    response: Array = np.fft.irfft(1 / np.fft.rfft(ring))[taps]
    return response
