"""The tags of TIFF, which are also those of EXIF."""

from __future__ import annotations

import contextlib
import struct

import numpy as np

from caffelike.formats.pictures.picture import Array

ORIENTATION = 274
_WHOLE_NUMBERS = {1: "B", 3: "H", 4: "I", 16: "Q"}


def read_tags(content: bytes) -> dict[int, int]:
    """The first number of each tag of the first page, as far as they can be read.

    Cameras and editors leave all kinds of flaws in tags that nobody needs.
    """
    tags: dict[int, int] = {}
    order = "<" if content[:1] == b"I" else ">"
    is_big = b"+" in content[2:4]
    word, counter, size = ("Q", "Q", 8) if is_big else ("I", "H", 4)

    def number(code: str, at: int) -> int:
        return int(struct.unpack_from(order + code, content, at)[0])

    with contextlib.suppress(struct.error, OverflowError):
        page = number(word, size)
        for index in range(number(counter, page)):
            entry = page + struct.calcsize(counter) + index * (4 + 2 * size)
            tag, kind, count = struct.unpack_from(f"{order}HH{word}", content, entry)
            code, at = _WHOLE_NUMBERS.get(kind, "H"), entry + 4 + size
            if tag != ORIENTATION and count * struct.calcsize(code) > size:
                at = number(word, at)
            if at < len(content):
                tags.setdefault(tag, number(code, at))
    return tags


def exif_orientation(exif: bytes) -> int:
    return read_tags(exif.removeprefix(b"Exif\0\0")).get(ORIENTATION, 1)


def upright(pixels: Array, orientation: int) -> Array:
    """Turn (height, width, channels) as an orientation from 1 to 8 asks."""
    if 5 <= orientation <= 8:
        pixels = pixels.swapaxes(0, 1)
    axes = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}.get(orientation)
    return np.flip(pixels, axes) if axes else pixels
