"""Thin convolution groups, and pooling. Tables say which source pixels feed each target pixel.

Gradients are gathered in the same way, so no two tasks ever write one place. Each body handles one
vector of channels for a quad of pixels, which share the loop's overhead and hide its latency.
"""

from __future__ import annotations

import math
from collections.abc import Callable

from caffelike.engines.cpu.arguments import QUAD_WORDS, Stencil, Winners
from caffelike.engines.cpu.kernels.simd import (
    Vec,
    add_integer,
    blocks,
    entry,
    float_entry,
    group_sum,
    if_beats,
    if_member,
    if_same_integer,
    inlined,
    kernel,
    load,
    load_all,
    load_float,
    load_uint32,
    prefetch,
    round_up,
    splat,
    splat_integer,
    store,
    store_all,
    store_float,
    store_four,
    store_integers,
)
from caffelike.engines.cpu.target import LANES, LINE_FLOATS

PIXELS_AHEAD = 16  # by which prefetching leads

Body = Callable[[Stencil, int, int, int, int, int], None]
Four = tuple[int, int, int, int]


def over_quads(body: Body) -> Callable[[Stencil, int], None]:
    """The loop that calls `body(a, task, image, quad, channel, lanes)` for a task's share."""
    compiled = inlined(body)

    def loop(a: Stencil, task: int) -> None:
        total, whole = a.images * a.quad_count, a.channels & -LANES
        first = total * task // a.tasks
        image, number = divmod(first, a.quad_count)
        for _ in range(first, total * (task + 1) // a.tasks):
            quad = a.quads + number * QUAD_WORDS
            ahead = a.source + image * a.source_image_stride + a.lead + number * a.advance
            for channel in range(0, whole, LANES):
                for _ in range(a.lines):
                    prefetch(ahead)
                    ahead += LINE_FLOATS
                compiled(a, task, image, quad, channel, LANES)
            if whole < a.channels:
                compiled(a, task, image, quad, whole, a.channels & LANES - 1)
            image, number = (image + 1, 0) if number + 1 == a.quad_count else (image, number + 1)

    loop.__qualname__ = f"{body.__name__}_loop"
    return inlined(loop)


@inlined
def addresses(start: int, stride: int, pixels: int) -> Four:
    first, second = start + entry(pixels) * stride, start + entry(pixels + 1) * stride
    return first, second, start + entry(pixels + 2) * stride, start + entry(pixels + 3) * stride


@inlined
def sources(a: Stencil, image: int, quad: int, channel: int) -> Four:
    start = a.source + image * a.source_image_stride + channel
    return addresses(start, a.source_pixel_stride, quad + 4)


@inlined
def load_four(at: Four, offset: int, lanes: int) -> tuple[Vec, Vec, Vec, Vec]:
    first, second = load(at[0] + offset, lanes), load(at[1] + offset, lanes)
    return first, second, load(at[2] + offset, lanes), load(at[3] + offset, lanes)


@inlined
def taps_of(a: Stencil, quad: int) -> range:
    return range(a.taps + 2 * entry(quad + 8), a.taps + 2 * entry(quad + 9), 2)


@inlined
def store_targets(
    a: Stencil, image: int, quad: int, channel: int, lanes: int, y: tuple[Vec, Vec, Vec, Vec]
) -> None:
    start = a.target + image * a.target_image_stride + channel
    store_four(start, a.target_pixel_stride, quad, y[0], y[1], y[2], y[3], lanes, a.finish, channel)


@over_quads
def weighted_sums(a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int) -> None:
    """With `extra`, each channel has weights of its own; else a tap has one for all."""
    at = sources(a, image, quad, channel)
    y0 = y1 = y2 = y3 = splat(0)
    for tap in taps_of(a, quad):
        w = load_all(a.extra + entry(tap + 1) + channel) if a.extra else splat(float_entry(tap + 1))
        x0, x1, x2, x3 = load_four(at, entry(tap) * a.source_pixel_stride, lanes)
        y0, y1, y2, y3 = y0 + x0 * w, y1 + x1 * w, y2 + x2 * w, y3 + x3 * w
    store_targets(a, image, quad, channel, lanes, (y0, y1, y2, y3))


@over_quads
def group_sums(a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int) -> None:
    """A depthwise convolution for each member of a group, and then the sum over the group."""
    at, group = sources(a, image, quad, channel), a.group
    y0 = y1 = y2 = y3 = splat(0)
    for member in range(group):
        weights = a.extra + member * round_up(a.channels) + channel
        s0 = s1 = s2 = s3 = splat(0)
        for tap in taps_of(a, quad):
            w = load_all(weights + entry(tap + 1))
            x0, x1, x2, x3 = load_four(at, entry(tap) * a.source_pixel_stride, lanes)
            s0, s1, s2, s3 = s0 + x0 * w, s1 + x1 * w, s2 + x2 * w, s3 + x3 * w
        y0 = if_member(member, group, group_sum(s0, group), y0)
        y1 = if_member(member, group, group_sum(s1, group), y1)
        y2 = if_member(member, group, group_sum(s2, group), y2)
        y3 = if_member(member, group, group_sum(s3, group), y3)
    store_targets(a, image, quad, channel, lanes, (y0, y1, y2, y3))


@inlined
def load_target(a: Stencil, image: int, pixel: int, channel: int, lanes: int) -> Vec:
    start = a.target + image * a.target_image_stride + channel
    return load(start + pixel * a.target_pixel_stride, lanes) if pixel >= 0 else splat(0)


@inlined
def load_targets(
    a: Stencil, image: int, quad: int, channel: int, lanes: int
) -> tuple[Vec, Vec, Vec, Vec]:
    dy0 = load_target(a, image, entry(quad), channel, lanes)
    dy1 = load_target(a, image, entry(quad + 1), channel, lanes)
    dy2 = load_target(a, image, entry(quad + 2), channel, lanes)
    return dy0, dy1, dy2, load_target(a, image, entry(quad + 3), channel, lanes)


@inlined
def correlate(
    a: Stencil, quad: int, at: Four, lanes: int, dy: tuple[Vec, Vec, Vec, Vec], sums: int
) -> None:
    is_short = entry(quad + 3) < 0
    for tap in taps_of(a, quad):
        x0, x1, x2, x3 = load_four(at, entry(tap) * a.source_pixel_stride, lanes)
        if is_short:  # its fillers repeat a pixel, which may be infinite
            x1 = x1 if entry(quad + 1) >= 0 else splat(0)
            x2 = x2 if entry(quad + 2) >= 0 else splat(0)
            x3 = splat(0)
        total = sums + entry(tap + 1)
        store_all(total, load_all(total) + x0 * dy[0] + x1 * dy[1] + x2 * dy[2] + x3 * dy[3])


@over_quads
def correlations(a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int) -> None:
    at, sums = sources(a, image, quad, channel), a.extra + task * a.extra_size + channel
    correlate(a, quad, at, lanes, load_targets(a, image, quad, channel, lanes), sums)


@inlined
def from_member(value: Vec, member: int, group: int) -> Vec:
    return group_sum(if_member(member, group, value, splat(0)), group)


@over_quads
def group_correlations(
    a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int
) -> None:
    at, sums = sources(a, image, quad, channel), a.extra + task * a.extra_size + channel
    dy = load_targets(a, image, quad, channel, lanes)
    for member in range(a.group):
        dy0, dy1 = from_member(dy[0], member, a.group), from_member(dy[1], member, a.group)
        dy2, dy3 = from_member(dy[2], member, a.group), from_member(dy[3], member, a.group)
        correlate(a, quad, at, lanes, (dy0, dy1, dy2, dy3), sums + member * round_up(a.channels))


@inlined
def contest(x: Vec, here: Vec, best: Vec, winner: Vec) -> tuple[Vec, Vec]:
    return if_beats(x, best, x, best), if_beats(x, best, here, winner)


@over_quads
def maxima(a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int) -> None:
    at, taps = sources(a, image, quad, channel), taps_of(a, quad)
    has_taps = taps.start < taps.stop
    y0 = y1 = y2 = y3 = splat(-math.inf if has_taps else 0)
    won0 = won1 = won2 = won3 = splat_integer(entry(taps.start) if has_taps else -1)
    for tap in taps:
        x0, x1, x2, x3 = load_four(at, entry(tap) * a.source_pixel_stride, lanes)
        here = splat_integer(entry(tap))
        (y0, won0), (y1, won1) = contest(x0, here, y0, won0), contest(x1, here, y1, won1)
        (y2, won2), (y3, won3) = contest(x2, here, y2, won2), contest(x3, here, y3, won3)
    store_targets(a, image, quad, channel, lanes, (y0, y1, y2, y3))
    if a.extra:
        argmax = a.extra + image * a.extra_size + channel
        for index, won in enumerate((won0, won1, won2, won3)):
            place = add_integer(won, entry(quad + 4 + index) if has_taps else 0)
            store_integers(argmax, a.channels, entry(quad + index), place, lanes)


@over_quads
def winnings(a: Stencil, task: int, image: int, quad: int, channel: int, lanes: int) -> None:
    at = sources(a, image, quad, channel)
    argmax = addresses(a.extra + image * a.extra_size + channel, a.channels, quad + 4)
    dx0 = dx1 = dx2 = dx3 = splat(0)
    for tap in taps_of(a, quad):
        dy0, dy1, dy2, dy3 = load_four(at, entry(tap) * a.source_pixel_stride, lanes)
        won0, won1, won2, won3 = load_four(argmax, entry(tap) * a.channels, lanes)
        dx0 += if_same_integer(won0, splat_integer(entry(quad)), dy0)
        dx1 += if_same_integer(won1, splat_integer(entry(quad + 1)), dy1)
        dx2 += if_same_integer(won2, splat_integer(entry(quad + 2)), dy2)
        dx3 += if_same_integer(won3, splat_integer(entry(quad + 3)), dy3)
    store_targets(a, image, quad, channel, lanes, (dx0, dx1, dx2, dx3))


@kernel
def weighted_sum(a: Stencil, task: int, thread: int) -> None:
    """Depthwise convolution and average pooling, forward and backward to the data."""
    weighted_sums(a, task)


@kernel
def grouped_sum(a: Stencil, task: int, thread: int) -> None:
    group_sums(a, task)


@inlined
def clear_sums(a: Stencil, task: int) -> None:
    for offset in range(0, a.extra_size, LANES):
        store_all(a.extra + task * a.extra_size + offset, splat(0))


@kernel
def weight_gradient(a: Stencil, task: int, thread: int) -> None:
    """Of a depthwise convolution. Here the target is the output's gradient, and is only read."""
    clear_sums(a, task)
    correlations(a, task)


@kernel
def grouped_weight_gradient(a: Stencil, task: int, thread: int) -> None:
    clear_sums(a, task)
    group_correlations(a, task)


@kernel
def maximum(a: Stencil, task: int, thread: int) -> None:
    maxima(a, task)


@kernel
def maximum_gradient(a: Stencil, task: int, thread: int) -> None:
    winnings(a, task)


@kernel
def scatter_to_maxima(a: Winners, task: int, thread: int) -> None:
    """A few planes at a time, so that they stay cached from their clearing to their last sum.

    Neighbouring windows often share a winner. Taking the planes in turn keeps those sums apart.
    """
    per_image = blocks(a.channels, a.planes_at_once)
    groups = a.images * per_image
    for group in range(groups * task // a.tasks, groups * (task + 1) // a.tasks):
        image, channel = group // per_image, group % per_image * a.planes_at_once
        planes = min(a.planes_at_once, a.channels - channel)
        dx, size = a.dx + (image * a.channels + channel) * a.dx_pixels, planes * a.dx_pixels
        for offset in range(0, 0 if a.accumulate else size, LANES):
            store(dx + offset, splat(0), size - offset)
        share = size // a.dy_pixels
        for pixel in range(a.dy_pixels):
            dy = a.dy + image * a.dy_image_stride + pixel * a.dy_pixel_stride + channel
            argmax = a.argmax + (image * a.dy_pixels + pixel) * a.channels + channel
            prefetch(dy + PIXELS_AHEAD * a.dy_pixel_stride)
            prefetch(argmax + PIXELS_AHEAD * a.channels)
            for offset in range(pixel * share, (pixel + 1) * share, LINE_FLOATS):
                prefetch(dx + size + offset)  # the next planes
            for plane in range(planes):
                winner = load_uint32(argmax + plane)
                if winner < a.dx_pixels:  # an empty window has none
                    total = dx + plane * a.dx_pixels + winner
                    store_float(total, load_float(total) + load_float(dy + plane))
