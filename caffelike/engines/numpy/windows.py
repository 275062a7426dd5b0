"""Reference convolution, pooling and local response: a strided slice of the image per tap."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator

import numpy as np

from caffelike.engines.calls import Lrn, Window
from caffelike.engines.tensor import Array, Shape

Slices = tuple[slice, ...]
_ALL = (slice(None), slice(None))


def taps(window: Window, x_shape: Shape, y_shape: Shape) -> Iterator[tuple[Shape, Slices, Slices]]:
    """Each tap in row-major order, with the inputs it reads and the outputs it feeds."""
    for tap in np.ndindex(*window.kernel):
        x_part, y_part = [], []
        for axis, k in enumerate(tap):
            stride, shift = window.stride[axis], k * window.dilation[axis] - window.pad[axis]
            first = max(0, -(shift // stride))
            last = min(y_shape[2 + axis] - 1, (x_shape[2 + axis] - 1 - shift) // stride)
            if last < first:
                break
            x_part.append(slice(first * stride + shift, last * stride + shift + 1, stride))
            y_part.append(slice(first, last + 1))
        else:
            yield tap, (*_ALL, *x_part), (*_ALL, *y_part)


def _by_group(image: Array, groups: int) -> Array:
    """(N, C, *space) as (N, groups, C / groups, positions)."""
    return image.reshape(len(image), groups, image.shape[1] // groups, -1)


def _at(tap: Shape) -> tuple[slice | int, ...]:
    return (*_ALL, *tap)


def _tap_matrices(weight: Array, tap: Shape, groups: int) -> Array:
    return np.ascontiguousarray(weight[_at(tap)]).reshape(groups, -1, weight.shape[1])


def conv_forward(x: Array, weight: Array, y_shape: Shape, window: Window, groups: int) -> Array:
    y = np.zeros(y_shape, x.dtype)
    for tap, x_part, y_part in taps(window, x.shape, y_shape):
        product = _tap_matrices(weight, tap, groups) @ _by_group(x[x_part], groups)
        y[y_part] += product.reshape(y[y_part].shape)
    return y


def conv_backward_data(
    x_shape: Shape, weight: Array, dy: Array, window: Window, groups: int
) -> Array:
    dx = np.zeros(x_shape, dy.dtype)
    for tap, x_part, y_part in taps(window, x_shape, dy.shape):
        product = _tap_matrices(weight, tap, groups).swapaxes(1, 2) @ _by_group(dy[y_part], groups)
        dx[x_part] += product.reshape(dx[x_part].shape)
    return dx


def conv_backward_weight(x: Array, shape: Shape, dy: Array, window: Window, groups: int) -> Array:
    dweight = np.zeros(shape, x.dtype)
    for tap, x_part, y_part in taps(window, x.shape, dy.shape):
        per_image = _by_group(dy[y_part], groups) @ _by_group(x[x_part], groups).swapaxes(2, 3)
        dweight[_at(tap)] = per_image.sum(axis=0).reshape(shape[:2])
    return dweight


def _positions(x_shape: Shape) -> Array:
    return np.arange(math.prod(x_shape[2:]), dtype=np.int32).reshape(1, 1, *x_shape[2:])


def max_pool(x: Array, y_shape: Shape, window: Window) -> tuple[Array, Array]:
    y, argmax = np.zeros(y_shape, x.dtype), np.full(y_shape, -1, np.int32)
    positions = _positions(x.shape)
    for _, x_part, y_part in taps(window, x.shape, y_shape):
        wins = (argmax[y_part] < 0) | (x[x_part] > y[y_part]) | np.isnan(x[x_part])
        np.copyto(y[y_part], x[x_part], where=wins)
        np.copyto(argmax[y_part], positions[x_part], where=wins)
    return y, argmax


def max_pool_backward(x_shape: Shape, dy: Array, argmax: Array, window: Window) -> Array:
    dx, positions = np.zeros(x_shape, dy.dtype), _positions(x_shape)
    for _, x_part, y_part in taps(window, x_shape, dy.shape):
        dx[x_part] += np.where(argmax[y_part] == positions[x_part], dy[y_part], 0)
    return dx


def window_sizes(x_shape: Shape, y_shape: Shape, window: Window) -> Array:
    """How many cells of each window lie inside the padded input; at least 1."""
    lengths = [
        np.clip(size + 2 * pad - np.arange(count) * stride, 1, kernel)
        for size, count, kernel, stride, pad in zip(
            x_shape[2:], y_shape[2:], window.kernel, window.stride, window.pad, strict=True
        )
    ]
    return np.asarray(functools.reduce(np.multiply.outer, lengths))


def average_pool(x: Array, y_shape: Shape, window: Window) -> Array:
    y = np.zeros(y_shape, x.dtype)
    for _, x_part, y_part in taps(window, x.shape, y_shape):
        y[y_part] += x[x_part]
    y /= window_sizes(x.shape, y_shape, window)
    return y


def average_pool_backward(x_shape: Shape, dy: Array, window: Window) -> Array:
    dx = np.zeros(x_shape, dy.dtype)
    share = dy / window_sizes(x_shape, dy.shape, window).astype(dy.dtype)
    for _, x_part, y_part in taps(window, x_shape, dy.shape):
        dx[x_part] += share[y_part]
    return dx


def _channel_sums(values: Array, before: int, after: int) -> Array:
    sums, channels = values.copy(), values.shape[1]
    for distance in range(1, min(before + 1, channels)):
        sums[:, distance:] += values[:, :-distance]
    for distance in range(1, min(after + 1, channels)):
        sums[:, :-distance] += values[:, distance:]
    return sums


def lrn(call: Lrn, x: Array, dy: Array | None) -> Array:
    before, after, weight = (call.size - 1) // 2, call.size // 2, call.alpha / call.size
    scale = call.k + weight * _channel_sums(x * x, before, after)
    factor: Array = scale**-call.beta
    if dy is None:
        return np.asarray(x * factor)
    pull = _channel_sums(dy * x * factor / scale, after, before)
    return np.asarray(dy * factor - 2 * weight * call.beta * x * pull)
