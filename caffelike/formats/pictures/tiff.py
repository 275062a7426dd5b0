"""TIFF."""

from __future__ import annotations

import re

import imagecodecs
import numpy as np

from caffelike.formats.pictures.picture import Array, BadContent, Picture, check_size, on_byte_scale
from caffelike.formats.pictures.tags import ORIENTATION, read_tags, upright

_WIDTH, _HEIGHT, _BITS, _COMPRESSION, _PHOTOMETRIC = 256, 257, 258, 259, 262
_SAMPLES, _PLANES, _FORMAT = 277, 284, 339
_GREY, _RGB, _PALETTE = 1, 2, 3
_FLOATS, _SEPARATE = 3, 2


class Tiff(Picture):
    signature = re.compile(rb"II[*+]\0|MM\0[*+]")
    is_always_turned = True

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._tags = tags = read_tags(content)
        if not {_HEIGHT, _WIDTH} <= tags.keys():
            raise BadContent("is cut short, or has no size")
        check_size(tags[_HEIGHT], tags[_WIDTH])
        self.is_deep_grey = tags.get(_BITS) == 16 and tags.get(_SAMPLES, 1) == 1
        self.orientation = tags.get(ORIENTATION, 1)

    def values(self) -> Array:
        values: Array = imagecodecs.tiff_decode(self.content)
        size = self._tags[_HEIGHT], self._tags[_WIDTH]
        if values.dtype == bool:
            values = values.astype(np.uint8)
        if self._tags.get(_PLANES) == _SEPARATE:
            return values.reshape(-1, *size).transpose(1, 2, 0)
        return values.reshape(*size, -1)

    def in_full_depth(self) -> Array:
        is_plain = self._tags.get(_PHOTOMETRIC) in (_GREY, _RGB) and self._tags.get(_FORMAT, 1) == 1
        is_deep = is_plain and self._tags.get(_BITS) == 16
        return on_byte_scale(self.values()) if is_deep else self.as_bytes()

    def as_bytes(self) -> Array:
        """OpenCV leaves this to libtiff, which also darkens what is transparent."""
        bits, samples = self._tags.get(_BITS, 1), self._tags.get(_SAMPLES, 1)
        if bits not in (1, 2, 4, 8, 16) or self._tags.get(_FORMAT) == _FLOATS:
            kind = "floats" if self._tags.get(_FORMAT) == _FLOATS else "integers"
            raise BadContent(f"holds {bits}-bit {kind}, which have no meaning as 8-bit pixels")
        if self._tags.get(_COMPRESSION, 1) != 1:
            self.values()  # this fails on a damaged strip, which the next call would leave black
        pixels: Array = imagecodecs.tiff_decode(self.content, asrgb=True)
        if 2 <= self.orientation <= 8:  # libtiff has mirrored it, but never transposes
            pixels = upright(pixels, (self.orientation - 1) % 4 + 1)
        is_grey = samples < 3 and self._tags.get(_PHOTOMETRIC) != _PALETTE
        return pixels[..., : 1 if is_grey else max(3, samples)]
