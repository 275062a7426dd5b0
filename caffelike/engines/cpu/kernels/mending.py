"""The direct method for the outputs that `screening` has kept from Winograd's.

Their windows are gathered into a matrix, so that the weights serve as they lie. A thread's scratch
starts with a table of the gathered pixels' places in the target.
"""

from __future__ import annotations

from caffelike.engines.cpu.arguments import PIXELS_AT_ONCE, Mending, Tiling
from caffelike.engines.cpu.kernels.screening import LARGEST_FINITE, Square, exceeds, square_of
from caffelike.engines.cpu.kernels.simd import (
    entry,
    inlined,
    kernel,
    load_float,
    load_strided,
    load_uint32,
    multiply,
    plainly,
    round_up,
    splat,
    store_entry,
    store_finished,
    store_float,
)
from caffelike.engines.cpu.target import LANES, TILE_ROWS

_PANEL = max(TILE_ROWS) * LANES


@inlined
def pixel_of(t: Tiling, tile: int, number: int) -> Square:
    """The tile as seen from its output of that number, which becomes the corner."""
    rest, across = divmod(tile, t.tiles_across)
    image, down = divmod(rest, t.tiles_down)
    row, column = divmod(number, t.step)
    s = square_of(t, image, down, across)
    corner = s.corner + row * t.row_stride + column * t.pixel_stride
    return Square(corner, s.top - row, s.bottom - row, s.left - column, s.right - column)


@inlined
def gather(t: Tiling, window: Square, first: int, channels: int, out: int, stride: int) -> None:
    """Some channels of a window, in the order (channel, tap)."""
    size = t.size - t.step + 1
    for row in range(size):
        for column in range(size):
            exists = window.top <= row < window.bottom and window.left <= column < window.right
            pixel = window.corner + row * t.row_stride + column * t.pixel_stride + first
            place = out + (row * size + column) * stride
            for channel in range(channels):
                value = load_float(pixel + channel) if exists else 0.0
                store_float(place + channel * size * size * stride, value)


@kernel
def mend_outputs(a: Mending, task: int, thread: int) -> None:
    """A lane for each pixel, so that no result depends on which others need mending."""
    source, target = a.source, a.target
    size = source.size - source.step + 1
    depth, scratch = source.channels * size * size, a.scratch + thread * a.scratch_stride
    places, windows, sums = scratch >> 1, scratch + 2 * LANES, scratch + (2 + depth) * LANES
    tile, end, number = a.tiles * task // a.tasks, a.tiles * (task + 1) // a.tasks, 0
    while tile < end:
        count = 0
        while tile < end and count < LANES:
            mark = load_uint32(source.marks + tile) >> number
            if mark & 1:
                window, y = pixel_of(source, tile, number), pixel_of(target, tile, number)
                if y.bottom <= 0 or y.right <= 0:
                    pass
                elif load_uint32(source.veto) or exceeds(source, window, 0, size, 0, size, 0):
                    gather(source, window, 0, source.channels, windows + count, LANES)
                    store_entry(places + count, y.corner)
                    count += 1
                else:
                    for n in range(0, target.channels, LANES):
                        store_finished(y.corner + n, splat(0), target.channels - n, a.finish, n)
            tile, number = (tile, number + 1) if mark > 1 else (tile + 1, 0)
        if count:
            multiply(
                a.multiply, a.weights, a.weight_rows, a.weight_depths, target.channels, depth,
                windows, LANES, LANES, windows, 0, 0, sums, a.rows, plainly(0),
            )  # fmt: skip
        for lane in range(count):
            for n in range(0, target.channels, LANES):
                results = load_strided(
                    sums + n * LANES + lane, LANES, min(LANES, target.channels - n)
                )
                store_finished(entry(places + lane) + n, results, target.channels - n, a.finish, n)


@kernel
def mend_weights(a: Mending, task: int, thread: int) -> None:
    """Adds the marked tiles' share of the gradient; a task has some of the source's channels."""
    source, target = a.source, a.target
    size, scratch = source.size - source.step + 1, a.scratch + thread * a.scratch_stride
    places, windows, taps = scratch >> 1, scratch + 2 * PIXELS_AT_ONCE, size * size
    start, end = source.channels * task // a.tasks, source.channels * (task + 1) // a.tasks
    tile, width = 0, round_up((end - start) * taps)
    while tile < a.tiles:
        count = 0
        while tile < a.tiles and count + source.step * source.step <= PIXELS_AT_ONCE:
            is_marked = load_uint32(source.marks + tile) | load_uint32(target.marks + tile)
            for number in range(source.step * source.step if is_marked else 0):
                window, dy = pixel_of(source, tile, number), pixel_of(target, tile, number)
                if dy.bottom <= 0 or dy.right <= 0:
                    continue
                # Zero times a finite number adds nothing.
                floor = 0 if exceeds(target, dy, 0, 1, 0, 1, 0) else LARGEST_FINITE
                if exceeds(source, window, 0, size, 0, size, floor) or exceeds(
                    target, dy, 0, 1, 0, 1, LARGEST_FINITE
                ):
                    gather(source, window, start, end - start, windows + count * width, 1)
                    store_entry(places + count, dy.corner - target.image)
                    count += 1
            tile += 1
        for n in range(0, (end - start) * taps if count else 0, _PANEL):
            multiply(
                a.multiply, target.image, a.rows, places, target.channels, count,
                windows + n, width, min(_PANEL, (end - start) * taps - n), windows, 0, 0,
                a.weights + start * taps + n, a.weight_rows, a.finish,
            )  # fmt: skip
