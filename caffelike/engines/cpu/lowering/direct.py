"""Any convolution as one product, whose offset tables walk the windows."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from caffelike.engines.calls import ConvCall, Window
from caffelike.engines.cpu.lowering.builder import Builder, channels_last, offsets
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.product import Left, Out, Product, Right, lower_product, packed
from caffelike.engines.cpu.lowering.sweep import copy, fill
from caffelike.engines.cpu.target import LANES, round_up
from caffelike.engines.tensor import Array, Tensor

NAME = "direct"


def _padded(b: Builder, image: Tensor, before: Sequence[int], needed: Sequence[int]) -> Tensor:
    """The image after `before` zeros on each axis, and at least `needed` long."""
    space = image.shape[2:]
    sizes = [max(need, pad + size) for need, pad, size in zip(needed, before, space, strict=True)]
    is_thin = image.shape[1] < LANES // 2  # few channels may lie in any layout
    if tuple(sizes) == space and (is_thin or image.strides[1] == 1):
        return image
    order = image.order if is_thin else channels_last(image.ndim)
    inner = padded = b.new((*image.shape[:2], *sizes), order)
    for axis, (pad, size) in enumerate(zip(before, space, strict=True), 2):
        fill(b, 0, inner.narrow(axis, 0, pad))
        fill(b, 0, inner.narrow(axis, pad + size, inner.shape[axis]))
        inner = inner.narrow(axis, pad, size)
    copy(b, image, inner)
    return padded


def _pixels(image: Tensor, counts: Sequence[int], steps: Sequence[int] | None = None) -> Array:
    strides = np.multiply(image.strides[2:], steps or 1)
    return offsets((image.shape[0], *counts), (image.strides[0], *strides))


def _windows(b: Builder, call: ConvCall) -> tuple[Tensor, Array, Array]:
    """The padded input, the offset of each window, and within one those of (channel, tap)."""
    window, space, channels = call.window, call.y.shape[2:], call.weight.shape[1]
    reach = [(n - 1) * s + e for n, s, e in zip(space, window.stride, window.extent, strict=True)]
    x = _padded(b, call.x, window.pad, reach)
    tap_strides = np.multiply(x.strides[2:], window.dilation)
    within = offsets((channels, *window.kernel), (x.strides[1], *tap_strides))
    return x, _pixels(x, space, window.stride), within.reshape(channels, -1)


def _groups(call: ConvCall, *strides: int) -> Array:
    return np.outer(np.arange(call.groups), strides)


def forward(b: Builder, call: ConvCall, epilogue: Epilogue, has_gaps: bool) -> None:
    """`y` has dense channels, and the weights are contiguous."""
    x, windows, within = _windows(b, call)
    y, channels, width = call.y, len(within), call.y.shape[1] // call.groups
    order = np.arange(within.size)
    if channels >= 4 * LANES:  # tap by tap, so that the input is read in long runs
        order = order.reshape(within.shape).T.ravel()
    product = Product(
        Left(x, windows, within.ravel()[order]),
        Right(call.weight, order, width, stride=within.size, has_gaps=has_gaps),
        Out(y, _pixels(y, y.shape[2:])),
        NAME,
        _groups(call, channels * x.strides[1], width * within.size, width, width),
        epilogue,
    )
    lower_product(b, packed(b, product))


def _landing_taps(window: Window, axis: int, phase: int) -> tuple[Array, Array]:
    """The taps that reach the input position `phase`, and the output that each comes from."""
    taps = np.arange(window.kernel[axis])
    reach = phase + window.pad[axis] - taps * window.dilation[axis]
    outputs, misses = np.divmod(reach, window.stride[axis])
    return taps[misses == 0], outputs[misses == 0]


def backward_data(b: Builder, call: ConvCall, epilogue: Epilogue, has_gaps: bool) -> None:
    """One product for each phase of the stride, over only the taps that land on that phase."""
    x, weight, window = call.x, call.weight, call.window
    space, pad, stride = np.array(x.shape[2:]), np.array(window.pad), np.array(window.stride)
    before = np.maximum(0, (np.array(window.extent) - 1 - pad) // stride)
    dy = _padded(b, call.y, before.tolist(), (before + (space - 1 + pad) // stride + 1).tolist())
    outputs, width, taps = weight.shape[0] // call.groups, weight.shape[1], math.prod(window.kernel)
    batches = _groups(call, outputs * dy.strides[1], outputs * width * taps, width, width)

    for phase in itertools.product(*map(range, np.minimum(space, stride))):
        dx = x[(slice(None), slice(None), *map(slice, phase, x.shape[2:], window.stride))]
        in_dy = in_weight = np.zeros(1, np.int64)
        for axis, position in enumerate(phase):
            landing, sources = _landing_taps(window, axis, position)
            in_dy = np.add.outer(in_dy, (sources + before[axis]) * dy.strides[2 + axis]).ravel()
            in_weight = np.add.outer(in_weight, landing * weight.strides[2 + axis]).ravel()
        if not len(in_dy):
            if not dx.accumulate:
                epilogue.apply(b, 0.0, dx)
            continue
        in_dy = np.add.outer(in_dy, np.arange(outputs) * dy.strides[1]).ravel()
        in_weight = np.add.outer(in_weight, np.arange(outputs) * width * taps).ravel()
        left, out = Left(dy, _pixels(dy, dx.shape[2:]), in_dy), Out(dx, _pixels(dx, dx.shape[2:]))
        right = Right(weight, in_weight, width, stride=taps, has_gaps=has_gaps)
        lower_product(b, packed(b, Product(left, right, out, NAME, batches, epilogue)))


def backward_weight(b: Builder, call: ConvCall) -> None:
    """`y` has dense channels, and the weight gradient is contiguous."""
    x, windows, within = _windows(b, call)
    dy, groups, (channels, taps) = call.y, call.groups, within.shape
    outputs, pixels = dy.shape[1] // groups, _pixels(dy, dy.shape[2:])
    if taps == 1 and channels >= LANES:  # this way round, the result is in Caffe's layout
        left, right = Left(dy, np.arange(outputs), pixels), Right(x, windows, channels)
        out = Out(call.weight, np.arange(outputs) * channels)
        batches = _groups(call, outputs, channels, outputs * channels, 0)
        lower_product(b, Product(left, right, out, NAME, batches))
        return
    # Tap by tap, so that the rows of a tile share cache lines.
    turned = b.new((groups, taps, channels, round_up(outputs)))
    left, right = Left(x, within.T.ravel(), windows), Right(dy, pixels, outputs)
    out = Out(turned, np.arange(within.size) * round_up(outputs))
    batches = _groups(call, channels * x.strides[1], outputs, turned.count // groups, 0)
    lower_product(b, Product(left, right, out, NAME, batches))
    gradient = call.weight.reshape((groups, outputs, channels, taps))
    copy(b, turned[:, :, :, :outputs].transpose(0, 3, 2, 1), gradient)
