"""Pooling and depthwise convolution. Tables say which source pixels feed each target pixel.

Gradients are gathered in the same way, so no two tasks ever write one place. The loops take two
vectors of channels at a time, which halves their overhead and hides the latency of the sums.
"""

from __future__ import annotations

import math

from caffelike.engines.cpu.arguments import Stencil
from caffelike.engines.cpu.kernels.simd import (
    entry,
    float_entry,
    if_beats,
    if_same_integer,
    inlined,
    kernel,
    load,
    load_all,
    splat,
    splat_integer,
    store,
    store_all,
    store_finished,
)
from caffelike.engines.cpu.target import LANES

PAIR = 2 * LANES


@inlined
def share(a: Stencil, task: int) -> tuple[int, int, int]:
    """A task's first image, its first pixel there, and its number of pixels."""
    total = a.images * a.pixel_count
    first = total * task // a.tasks
    image, pixel = divmod(first, a.pixel_count)
    return image, pixel, total * (task + 1) // a.tasks - first


@inlined
def next_pixel(a: Stencil, image: int, pixel: int) -> tuple[int, int]:
    return (image + 1, 0) if pixel + 1 == a.pixel_count else (image, pixel + 1)


@inlined
def locate(a: Stencil, image: int, pixel: int) -> tuple[int, int, int, int, int]:
    """The source pixel's number and address, the target's address, and the range of taps."""
    row = a.pixels + 3 * pixel
    source = a.source + image * a.source_image_stride + entry(row) * a.source_pixel_stride
    target = a.target + image * a.target_image_stride + pixel * a.target_pixel_stride
    return entry(row), source, target, a.taps + 2 * entry(row + 1), a.taps + 2 * entry(row + 2)


@kernel
def depthwise(a: Stencil, task: int, thread: int) -> None:
    image, pixel, count = share(a, task)
    for _ in range(count):
        _, source, target, first, end = locate(a, image, pixel)
        for c in range(0, a.channels, PAIR):
            left, low, high = a.channels - c, splat(0), splat(0)
            for tap in range(first, end, 2):
                x, w = source + entry(tap) * a.source_pixel_stride + c, a.extra + entry(tap + 1) + c
                low += load(x, left) * load_all(w)
                high += load(x + LANES, left - LANES) * load_all(w + LANES)
            store_finished(target + c, low, left, a.finish, c)
            store_finished(target + c + LANES, high, left - LANES, a.finish, c + LANES)
        image, pixel = next_pixel(a, image, pixel)


@kernel
def depthwise_weights(a: Stencil, task: int, thread: int) -> None:
    """Here the target is the output's gradient, and is only read."""
    sums = a.extra + task * a.extra_size
    for offset in range(0, a.extra_size, LANES):
        store_all(sums + offset, splat(0))
    image, pixel, count = share(a, task)
    for _ in range(count):
        _, source, target, first, end = locate(a, image, pixel)
        for c in range(0, a.channels, PAIR):
            left = a.channels - c
            low, high = load(target + c, left), load(target + c + LANES, left - LANES)
            for tap in range(first, end, 2):
                x, w = source + entry(tap) * a.source_pixel_stride + c, sums + entry(tap + 1) + c
                store_all(w, load_all(w) + load(x, left) * low)
                store_all(w + LANES, load_all(w + LANES) + load(x + LANES, left - LANES) * high)
        image, pixel = next_pixel(a, image, pixel)


@kernel
def average(a: Stencil, task: int, thread: int) -> None:
    """Either pass of average pooling."""
    image, pixel, count = share(a, task)
    for _ in range(count):
        _, source, target, first, end = locate(a, image, pixel)
        for c in range(0, a.channels, PAIR):
            left, low, high = a.channels - c, splat(0), splat(0)
            for tap in range(first, end, 2):
                x = source + entry(tap) * a.source_pixel_stride + c
                weight = splat(float_entry(tap + 1))
                low += load(x, left) * weight
                high += load(x + LANES, left - LANES) * weight
            store_finished(target + c, low, left, a.finish, c)
            store_finished(target + c + LANES, high, left - LANES, a.finish, c + LANES)
        image, pixel = next_pixel(a, image, pixel)


@kernel
def maximum(a: Stencil, task: int, thread: int) -> None:
    image, pixel, count = share(a, task)
    for _ in range(count):
        origin, source, target, first, end = locate(a, image, pixel)
        argmax = a.extra + (image * a.pixel_count + pixel) * a.channels
        for c in range(0, a.channels, PAIR):
            left = a.channels - c
            low = high = splat(-math.inf if first < end else 0)
            low_at = high_at = splat_integer(origin + entry(first) if first < end else -1)
            for tap in range(first, end, 2):
                x, at = (
                    source + entry(tap) * a.source_pixel_stride + c,
                    splat_integer(origin + entry(tap)),
                )
                value = load(x, left)
                low, low_at = if_beats(value, low, value, low), if_beats(value, low, at, low_at)
                value = load(x + LANES, left - LANES)
                high, high_at = (
                    if_beats(value, high, value, high),
                    if_beats(value, high, at, high_at),
                )
            store_finished(target + c, low, left, a.finish, c)
            store_finished(target + c + LANES, high, left - LANES, a.finish, c + LANES)
            if a.extra:
                store(argmax + c, low_at, left)
                store(argmax + c + LANES, high_at, left - LANES)
        image, pixel = next_pixel(a, image, pixel)


@kernel
def maximum_gradient(a: Stencil, task: int, thread: int) -> None:
    """Here `extra_size` is the size of one image's argmax."""
    image, pixel, count = share(a, task)
    for _ in range(count):
        origin, source, target, first, end = locate(a, image, pixel)
        argmax, here = a.extra + image * a.extra_size + origin * a.channels, splat_integer(pixel)
        for c in range(0, a.channels, PAIR):
            left, low, high = a.channels - c, splat(0), splat(0)
            for tap in range(first, end, 2):
                dy = source + entry(tap) * a.source_pixel_stride + c
                at = argmax + entry(tap) * a.channels + c
                low += if_same_integer(load(at, left), here, load(dy, left))
                rest = left - LANES
                high += if_same_integer(load(at + LANES, rest), here, load(dy + LANES, rest))
            store_finished(target + c, low, left, a.finish, c)
            store_finished(target + c + LANES, high, left - LANES, a.finish, c + LANES)
        image, pixel = next_pixel(a, image, pixel)
