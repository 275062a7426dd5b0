"""`Picture`: the values that a file stores, and the bytes that OpenCV reduces them to."""

from __future__ import annotations

import re
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Weights = tuple[int, int, int]  # of red, green and blue, in 32768ths
CVT_COLOR_WEIGHTS = (9798, 19235, 3735)
_LONGEST_SIDE, _MOST_PIXELS = 2**20, 2**30  # OpenCV's limits


class BadContent(Exception):
    """Bytes that do not hold what they should. The text continues a sentence that names them."""


class Picture:
    """The first picture of a file. Arrays are (height, width, channels), with red first."""

    signature: ClassVar[re.Pattern[bytes]]
    grey_weights: ClassVar[Weights] = (9798, 19234, 3736)  # as most of OpenCV's readers have them
    is_always_turned: ClassVar[bool] = False  # also when OpenCV reads it "unchanged"

    orientation = 1  # EXIF's, which no method applies
    is_deep_grey = False  # one channel of 16 bits
    flaw: str | None = None  # what decoding had to make up for, worded like `BadContent`

    def __init__(self, content: bytes) -> None:
        self.content = content

    def values(self) -> Array:
        """As stored, in their own type: grey or RGB, perhaps with alpha, or palette indices."""
        raise NotImplementedError

    def as_bytes(self) -> Array:
        """Grey, RGB or RGBA, in 8 bits."""
        return upper_bytes(without_grey_alpha(self.values()))

    def in_full_depth(self) -> Array:
        """As `as_bytes`, but 16 bits become floats from 0 to 255."""
        return self.as_bytes()

    def reduced(self, factor: int) -> tuple[tuple[int, int], Array] | None:
        """Its height and width, and bytes that are smaller by 2, 4 or 8, if it has a quick way."""
        return None

    def as_color(self) -> Array:
        pixels = self.as_bytes()
        return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels[..., :3]

    def as_grey(self) -> Array:
        pixels = self.as_bytes()
        return pixels if pixels.shape[2] == 1 else luminance(pixels, self.grey_weights)


def luminance(colors: Array, weights: Weights, rounds: bool = True) -> Array:
    total: Array = colors[..., :3] @ np.array(weights, np.uint32) + np.uint32(rounds << 14)
    return np.asarray(total >> 15, colors.dtype)[..., None]


def without_grey_alpha(values: Array) -> Array:
    """OpenCV has no two-channel pictures, so grey with alpha becomes RGBA."""
    return values[..., [0, 0, 0, 1]] if values.shape[2] == 2 else values


def upper_bytes(values: Array, bits: int = 16) -> Array:
    return values if values.itemsize == 1 else (values >> bits - 8).astype(np.uint8)


def on_byte_scale(values: Array) -> Array:
    return values if values.itemsize == 1 else values / np.float32(257)


def rounded(values: Array) -> Array:
    """To the nearest byte."""
    return np.asarray(np.rint(np.nan_to_num(values, posinf=0).clip(0, 255)), np.uint8)


def check_size(height: int, width: int) -> None:
    """Called before decoding, since a few damaged bytes can claim any size."""
    if min(height, width) < 1:
        raise BadContent("has no pixels")
    if max(height, width) > _LONGEST_SIDE or height * width > _MOST_PIXELS:
        raise BadContent(f"is too large: {width} by {height} pixels")
