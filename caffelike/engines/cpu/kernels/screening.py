"""Which outputs Winograd's method may compute.

The method mixes all pixels of a tile, so each result carries a rounding error in proportion to the
tile's largest value, its peak, even where that lies outside the result's own window. A region
*holds its own* if it has a value above a 64th of the peak; in the weight gradient, where a tile is
one term of a long sum, above a 256th. There are two tests:

- `WINDOWS`: an output whose window does not hold its own is left to the direct method.
- `CORNERS`: in the weight gradient a window is a single pixel for each tap, so the whole tile is
  left to it unless all four corners hold their own.

So is a tile whose peak is NaN, or large enough to overflow. The transforms find the peak, and a
search for a large enough value nearly always ends with its first vector. Sizes are compared as the
bits of floats.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from caffelike.engines.cpu.arguments import CORNERS, WINDOWS, Tiling, Veto
from caffelike.engines.cpu.kernels.simd import (
    any_exceeds,
    inlined,
    kernel,
    load,
    load_float,
    load_uint32,
    store_uint32,
)
from caffelike.engines.cpu.target import LANES

_OCTAVE = 1 << 23
_TOLERATED, _TOLERATED_IN_SUMS = 6 * _OCTAVE, 8 * _OCTAVE
_LARGEST_PEAK = (127 + 50) * _OCTAVE
LARGEST_FINITE = 255 * _OCTAVE - 1
_LARGEST_ENERGY, _TOLERATED_ENERGY = 2.0**100, 2.0**12


class Square(NamedTuple):
    """A tile. Counted from its corner, the image has rows `top` to `bottom`, `left` to `right`."""

    corner: int
    top: int
    bottom: int
    left: int
    right: int


@inlined
def square_of(t: Tiling, image: int, down: int, across: int) -> Square:
    row, column = down * t.step - t.pad_top, across * t.step - t.pad_left
    corner = t.image + image * t.image_stride + row * t.row_stride + column * t.pixel_stride
    return Square(corner, -row, t.height - row, -column, t.width - column)


@inlined
def exceeds(t: Tiling, s: Square, top: int, bottom: int, left: int, right: int, floor: int) -> bool:
    """Whether some value in those rows and columns is larger than `floor`."""
    for row in range(max(top, s.top), min(bottom, s.bottom)):
        for column in range(max(left, s.left), min(right, s.right)):
            pixel = s.corner + row * t.row_stride + column * t.pixel_stride
            for channel in range(0, t.channels, LANES):
                if any_exceeds(load(pixel + channel, t.channels - channel), floor):
                    return True
    return False


@inlined
def screen(t: Tiling, s: Square, down: int, across: int, peak: int) -> int:
    """The tile's mark: a bit for each output, row by row, that is left to the direct method."""
    everything, half = (1 << t.step * t.step) - 1, t.step >> 1
    if peak > _LARGEST_PEAK or (t.veto and load_uint32(t.veto)):
        return everything
    if peak == 0:
        return 0
    floor, mark = max(peak - (_TOLERATED_IN_SUMS if t.tests & CORNERS else _TOLERATED), 0), 0
    if t.tests & CORNERS:  # of the tile, once it is pushed inside the image
        bottom, right = min(max(s.top, 0) + t.size, s.bottom), min(max(s.left, 0) + t.size, s.right)
        top, left = max(bottom - t.size, s.top), max(right - t.size, s.left)
        for quarter in range(4):
            row, column = (
                bottom - half if quarter & 2 else top,
                right - half if quarter & 1 else left,
            )
            if not exceeds(t, s, row, row + half, column, column + half, floor):
                return everything
    if t.tests & WINDOWS:
        kernel = t.size - t.step + 1
        rows, columns = t.outputs_down - down * t.step, t.outputs_across - across * t.step
        for quarter in range(4):
            top, left = (quarter >> 1) * half, (quarter & 1) * half
            bottom, right = min(top + half, rows), min(left + half, columns)
            if top >= bottom or left >= right:
                continue
            if exceeds(t, s, bottom - 1, top + kernel, right - 1, left + kernel, floor):
                continue  # in what the windows of this quarter of the outputs have in common
            for row in range(top, bottom):
                for column in range(left, right):
                    if not exceeds(t, s, row, row + kernel, column, column + kernel, floor):
                        mark |= 1 << row * t.step + column
    return everything if mark and t.tests & CORNERS else mark


@kernel
def screen_weights(a: Veto, task: int, thread: int) -> None:
    """The method mixes the taps too, so it takes no weights in which one tap dwarfs another."""
    total, least = 0.0, math.inf
    for tap in range(a.taps):
        energy = 0.0
        for part in range(a.parts):
            energy += load_float(a.energies + part * a.taps + tap)
        total, least = total + energy, min(least, energy)
    is_even = total <= _LARGEST_ENERGY and total <= least * a.taps * _TOLERATED_ENERGY
    store_uint32(a.veto, 0 if is_even else 1)
