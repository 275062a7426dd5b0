"""Convolution as one product whose offset tables walk the windows: any axes, strides or groups."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from caffelike.engines.calls import Convolution
from caffelike.engines.cpu.lowering.builder import Builder, channels_last, offsets
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.product import Product, lower_product, pack
from caffelike.engines.cpu.lowering.sweep import copy, fill
from caffelike.engines.cpu.target import LANES, round_up
from caffelike.engines.tensor import Array, Tensor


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


def _windows(b: Builder, call: Convolution) -> tuple[Tensor, Array, Array]:
    """The padded input, the offset of each window, and of each (channel, tap) within one."""
    window, space = call.window, call.y.shape[2:]
    reach = [(n - 1) * s + e for n, s, e in zip(space, window.stride, window.extent, strict=True)]
    x = _padded(b, call.x, window.pad, reach)
    tap_strides = np.multiply(x.strides[2:], window.dilation)
    within = offsets((call.weight.shape[1], *window.kernel), (x.strides[1], *tap_strides))
    return x, _pixels(x, space, window.stride), within


def _groups(call: Convolution, *strides: int) -> Array:
    return np.outer(np.arange(call.groups), strides)


def forward(b: Builder, call: Convolution, epilogue: Epilogue) -> None:
    """`y` has dense channels, and the weights are contiguous."""
    x, rows, depths = _windows(b, call)
    y, weight, (outputs, channels) = call.y, call.weight, call.weight.shape[:2]
    width, order = outputs // call.groups, np.arange(len(depths))
    if channels >= 4 * LANES:  # tap by tap, so that the input is read in long runs
        order = order.reshape(channels, -1).T.ravel()
    batches = _groups(call, channels * x.strides[1], width * len(depths), width, width)
    product = Product(
        *(x, rows, depths[order], weight, order, len(depths), width),
        *(y, _pixels(y, y.shape[2:]), "direct", epilogue, batches),
    )
    pack(b, product)
    lower_product(b, product)


def backward_data(b: Builder, call: Convolution, epilogue: Epilogue) -> None:
    """One product for each phase of the stride, over only the taps that land on that phase."""
    x, weight, window = call.x, call.weight, call.window
    axes = list(
        zip(x.shape[2:], window.kernel, window.stride, window.pad, window.dilation, strict=True)
    )
    before = [
        max(0, (dilation * (kernel - 1) - pad) // stride)
        for _, kernel, stride, pad, dilation in axes
    ]
    reach = [
        lead + (size - 1 + pad) // stride + 1
        for lead, (size, _, stride, pad, _) in zip(before, axes, strict=True)
    ]
    dy = _padded(b, call.y, before, reach)
    outputs, width, taps = weight.shape[0] // call.groups, weight.shape[1], math.prod(window.kernel)
    batches = _groups(call, outputs * dy.strides[1], outputs * width * taps, width, width)

    for phase in itertools.product(*(range(min(size, stride)) for size, _, stride, _, _ in axes)):
        dx = x[(slice(None), slice(None), *map(slice, phase, x.shape[2:], window.stride))]
        in_dy = in_weight = np.zeros(1, np.int64)
        for axis, (_, kernel, stride, pad, dilation) in enumerate(axes):
            sources, misses = np.divmod(phase[axis] + pad - np.arange(kernel) * dilation, stride)
            hits = np.flatnonzero(misses == 0)
            in_dy = np.add.outer(
                in_dy, (sources[hits] + before[axis]) * dy.strides[2 + axis]
            ).ravel()
            in_weight = np.add.outer(in_weight, hits * weight.strides[2 + axis]).ravel()
        if not len(in_dy):
            if not dx.accumulate:
                epilogue.apply(b, 0.0, dx)
            continue
        depths = np.add.outer(in_dy, np.arange(outputs) * dy.strides[1]).ravel()
        weight_depths = np.add.outer(in_weight, np.arange(outputs) * width * taps).ravel()
        product = Product(
            *(dy, _pixels(dy, dx.shape[2:]), depths, weight, weight_depths, taps, width),
            *(dx, _pixels(dx, dx.shape[2:]), "direct", epilogue, batches),
        )
        pack(b, product)
        lower_product(b, product)


def backward_weight(b: Builder, call: Convolution) -> None:
    """`y` has dense channels, and the weight gradient is contiguous."""
    x, windows, within = _windows(b, call)
    dy, weight, size = call.y, call.weight, len(within)
    outputs, channels = weight.shape[0] // call.groups, weight.shape[1]
    pixels, x_step = _pixels(dy, dy.shape[2:]), channels * x.strides[1]
    if size == channels >= LANES and x.strides[1] == 1:  # 1x1: the result needs no turning
        batches = _groups(call, outputs, x_step, outputs * size, 0)
        operands = dy, np.arange(outputs), pixels, x, windows, 1, channels
        result = weight, np.arange(outputs) * size, "direct", Epilogue(), batches
        return lower_product(b, Product(*operands, *result))
    padded = round_up(outputs)
    turned = b.new((call.groups, size, padded))
    batches = _groups(call, x_step, outputs, size * padded, 0)
    # Tap by tap, so that the rows of a tile share cache lines.
    operands = x, within.reshape(channels, -1).T.ravel(), windows, dy, pixels, 1, outputs
    rows = np.arange(size) * padded
    lower_product(b, Product(*operands, turned, rows, "direct", Epilogue(), batches))
    by_tap = turned[:, :, :outputs].reshape((call.groups, size // channels, channels, outputs))
    target = weight.reshape((call.groups, outputs, channels, size // channels))
    return copy(b, by_tap.transpose(0, 3, 2, 1), target)
