"""Thin convolution groups, and pooling: the tables of which pixels feed which."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from caffelike.engines import calls
from caffelike.engines.calls import Window
from caffelike.engines.cpu.arguments import Finish, Stencil, Winners
from caffelike.engines.cpu.lowering.builder import Builder, channels_last, has_dense_channels
from caffelike.engines.cpu.lowering.epilogue import Epilogue, staged
from caffelike.engines.cpu.lowering.sweep import add_up, copy, fill, in_layout
from caffelike.engines.cpu.target import CACHE_FLOATS, LANES, LINE_FLOATS, blocks, round_up
from caffelike.engines.tensor import Array, Shape, Tensor

_KERNELS = {
    "average pool": "weighted_sum",
    "max pool": "maximum",
    "max pool gradient": "maximum_gradient",
    "depthwise": "weighted_sum",
    "depthwise gradient": "weight_gradient",
    "thin groups": "grouped_sum",
    "thin groups gradient": "grouped_weight_gradient",
}


class Taps(NamedTuple):
    """`quads` is the table of `arguments.Stencil`; the rest has an entry per tap."""

    quads: Array
    distances: Array
    numbers: Array  # the tap's row-major place in the kernel
    divisors: Array  # of the average that the tap belongs to


def _axis_taps(
    inputs: int, outputs: int, window: Window, axis: int, backward: bool
) -> tuple[Array, Array, Array]:
    """Along one axis: each target's first source and its pattern, and the distinct patterns.

    A pattern has a row of (distance from the first source, divisor) per tap; 0 marks no tap.
    """
    kernel, stride, pad = window.kernel[axis], window.stride[axis], window.pad[axis]
    shifts = np.arange(kernel) * window.dilation[axis] - pad
    if backward:
        sources, misses = np.divmod(np.arange(inputs)[:, None] - shifts, stride)
        exists, windows = (misses == 0) & (sources >= 0) & (sources < outputs), sources
    else:
        windows = np.arange(outputs)[:, None]
        sources = windows * stride + shifts
        exists = (sources >= 0) & (sources < inputs)
    origins = np.where(exists, sources, inputs + outputs).min(axis=1) * exists.any(axis=1)
    divisors = np.clip(inputs + 2 * pad - windows * stride, 1, kernel) * exists
    rows = np.stack([(sources - origins[:, None]) * exists, divisors], axis=2)
    patterns, kinds = np.unique(rows, axis=0, return_inverse=True)
    return origins, kinds.ravel(), patterns


@functools.lru_cache(maxsize=32)
def _taps(x_space: Shape, y_space: Shape, window: Window, backward: bool) -> Taps:
    sources = y_space if backward else x_space
    origins = kinds = np.zeros(1, np.int64)
    sets = [np.array([[0], [0], [1]])]  # per combination of patterns: distances, numbers, divisors
    for axis, size in enumerate(sources):
        firsts, choices, patterns = _axis_taps(x_space[axis], y_space[axis], window, axis, backward)
        origins = np.add.outer(origins * size, firsts).ravel()
        kinds = np.add.outer(kinds * len(patterns), choices).ravel()
        sets = [
            _extended(taps, pattern, size) for taps, pattern in itertools.product(sets, patterns)
        ]
    edges = np.cumsum([0, *(taps.shape[1] for taps in sets)])
    pixels = _quads(kinds)
    kind, origins = kinds[pixels[:, 0]], origins[np.where(pixels < 0, pixels[:, :1], pixels)]
    return Taps(np.column_stack([pixels, origins, edges[kind], edges[kind + 1]]), *np.hstack(sets))


def _quads(kinds: Array) -> Array:
    """The pixels in rows of four of one kind, filled up with -1, and roughly in memory order."""
    by_kind, counts = np.argsort(kinds, kind="stable"), np.bincount(kinds)
    gaps = -counts % 4
    pixels = np.full(len(kinds) + gaps.sum(), -1)
    pixels[np.arange(len(kinds)) + np.repeat(np.cumsum(gaps) - gaps, counts)] = by_kind
    quads = pixels.reshape(-1, 4)
    return quads[np.argsort(quads[:, 0])]


def _extended(taps: Array, pattern: Array, size: int) -> Array:
    """A set of taps combined with those along one more axis."""
    present = np.flatnonzero(pattern[:, 1])
    distances = np.add.outer(taps[0] * size, pattern[present, 0])
    numbers = np.add.outer(taps[1] * len(pattern), present)
    divisors = np.multiply.outer(taps[2], pattern[present, 1])
    return np.stack([distances, numbers, divisors]).reshape(3, distances.size)


def as_pixels(image: Tensor) -> Tensor | None:
    """The image as (N, C, pixels), if it is channels-last with evenly spaced pixels."""
    flat = (*image.shape[:2], math.prod(image.shape[2:]))
    return image.view(flat) if has_dense_channels(image) else None


def with_pixels(b: Builder, image: Tensor) -> Tensor:
    return image if as_pixels(image) else in_layout(b, image, channels_last(image.ndim))


def _launch(
    b: Builder, name: str, source: Tensor, target: Tensor, taps: Taps, details: Array,
    extra: tuple[Tensor | None, int], finish: Finish, *writes: Tensor,
    tasks: int = 0, group: int = 1,
) -> None:  # fmt: skip
    read, written = as_pixels(source), as_pixels(target)
    assert read and written
    (images, channels, _), quads = written.shape, len(taps.quads)
    cycles = 10 + 4 * int((taps.quads[:, -1] - taps.quads[:, -2]).mean())
    cycles *= images * quads * group * blocks(channels, LANES)
    tasks = tasks or min(b.tasks_for(cycles), images * quads)
    advance = read.shape[2] * read.strides[2] // quads
    streams = read.count > 2 * CACHE_FLOATS and advance < 32 * channels
    record = Stencil(
        source=read,
        source_image_stride=read.strides[0],
        source_pixel_stride=read.strides[2],
        target=written,
        target_image_stride=written.strides[0],
        target_pixel_stride=written.strides[2],
        quads=taps.quads,
        taps=np.column_stack([taps.distances, details]),
        quad_count=quads,
        images=images,
        channels=channels,
        lead=int(taps.distances.max(initial=0)) * read.strides[2] + advance + 1024,
        advance=advance,
        lines=blocks(advance, LINE_FLOATS * max(1, channels // LANES)) if streams else 0,
        tasks=tasks,
        group=group,
        extra=extra[0],
        extra_size=extra[1],
        finish=finish,
    )
    b.launch(f"stencil.{_KERNELS[name]}", record, tasks, *writes, name=name)


def lower_pooling(b: Builder, call: calls.PoolCall) -> None:
    """Images in another layout are converted a few at a time, so that the copies stay cached."""
    is_plain = call.x.is_contiguous and not as_pixels(call.x)
    if is_plain and isinstance(call, calls.PoolBackward) and call.argmax:
        _scatter_to_maxima(b, call.x, with_pixels(b, call.y), call.argmax)
        return
    images = call.x.shape[0]
    step = images if as_pixels(call.x) else blocks(2 * CACHE_FLOATS * images, call.x.count)
    for first in range(0, images, step):
        x, y = call.x.narrow(0, first, step), call.y.narrow(0, first, step)
        argmax = call.argmax and call.argmax.narrow(0, first, step)
        _pool(b, replace(call, x=x, y=y, argmax=argmax))


def _scatter_to_maxima(b: Builder, dx: Tensor, dy: Tensor, argmax: Tensor) -> None:
    read, (images, channels), pixels = as_pixels(dy), dx.shape[:2], math.prod(dx.shape[2:])
    assert read
    at_once = min(LINE_FLOATS, blocks(CACHE_FLOATS, pixels))
    tasks = min(images * blocks(channels, at_once), b.tasks_for(4 * dy.count))
    gradient = read, read.strides[0], read.strides[2], argmax, read.shape[2]
    record = Winners(dx, pixels, *gradient, channels, images, at_once, tasks, dx.accumulate)
    b.launch("stencil.scatter_to_maxima", record, tasks, dx, name="max pool gradient")


def _pool(b: Builder, call: calls.PoolCall) -> None:
    backward, order = isinstance(call, calls.PoolBackward), channels_last(call.x.ndim)
    source, out = (call.y, call.x) if backward else (call.x, call.y)
    source = with_pixels(b, source)
    taps = _taps(call.x.shape[2:], call.y.shape[2:], call.window, backward)
    with staged(b, out, Epilogue(), as_pixels(out) is not None, order) as (target, _):
        finish = Finish(target.accumulate)
        if call.method == "average":
            weights = (1 / taps.divisors).view(np.int64)
            _launch(b, "average pool", source, target, taps, weights, (None, 0), finish, target)
            return
        argmax = (call.argmax, call.y.count // call.y.shape[0])
        writes = [target] if backward or call.argmax is None else [target, call.argmax]
        name = "max pool gradient" if backward else "max pool"
        _launch(b, name, source, target, taps, taps.numbers, argmax, finish, *writes)


def is_thin(call: calls.ConvCall) -> bool:
    """Whether it is depthwise, or has taps and square groups of which several fill a vector."""
    outputs, group, *kernel = call.weight.shape
    if call.groups == 1 or outputs != call.groups * group:
        return False
    return group == 1 or (LANES // 2 % group == 0 and math.prod(kernel) > 1)


def lower_thin(b: Builder, call: calls.ConvCall, epilogue: Epilogue) -> None:
    """Both images suit `as_pixels`, and the weights are contiguous."""
    x, y, (channels, group) = call.x, call.y, call.weight.shape[:2]
    backward, size = isinstance(call, calls.ConvBackwardData), math.prod(call.window.kernel)
    taps = _taps(x.shape[2:], y.shape[2:], call.window, backward)
    weight = call.weight.reshape((call.groups, group, group, size))
    weight = weight.transpose(3, 2, 0, 1) if backward else weight.transpose(3, 1, 0, 2)
    shape = (size, group, round_up(channels))  # tap, the target's member, the source's channel
    places, name = taps.numbers * group * shape[2], "depthwise" if group == 1 else "thin groups"

    def by_group(rows: Tensor) -> Tensor:
        return rows.restrided(
            (*rows.shape[:-1], call.groups, group), (*rows.strides[:-1], group, 1)
        )

    if isinstance(call, calls.ConvBackwardWeight):
        cycles = y.count * blocks(size * group, LANES) * 2
        tasks = min(b.tasks_for(cycles, per_thread=2), y.shape[0] * len(taps.quads))
        sums = b.new((tasks, *shape))
        extra, name = (sums, math.prod(shape)), f"{name} gradient"
        _launch(b, name, x, y, taps, places, extra, Finish(), sums, tasks=tasks, group=group)
        add_up(b, by_group(sums), weight)
        return
    packed = b.new(shape)
    fill(b, 0, packed[:, :, channels:])
    copy(b, weight, by_group(packed))
    source, target = (y, x) if backward else (x, y)
    finish = epilogue.finish(target)
    _launch(b, name, source, target, taps, places, (packed, 0), finish, target, group=group)
