"""JPEG."""

from __future__ import annotations

import io
import re
import struct

import imagecodecs
import numpy as np

from caffelike.formats.pictures.picture import (
    Array,
    BadContent,
    Picture,
    check_size,
    luminance,
    upper_bytes,
)
from caffelike.formats.pictures.tags import exif_orientation

_END = b"\xff\xd9"
_SEGMENT = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])(..)", re.DOTALL)  # junk may lie between them
_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SCAN, _EXIF = 0xDA, 0xE1


class Jpeg(Picture):
    signature = re.compile(rb"\xff\xd8\xff")

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        frame, exif, end = 0, b"", 0
        while (segment := _SEGMENT.search(content, end)) and (kind := segment[1][0]) != _SCAN:
            end = segment.start(2) + max(2, int.from_bytes(segment[2]))
            if kind in _FRAMES:
                frame = segment.end()
            elif kind == _EXIF and content.startswith(b"Exif\0", segment.end()):
                exif = exif or content[segment.end() + 6 : end]
        if not (segment and frame):
            raise BadContent("ends before its first pixel")
        self._bits, height, width, self._channels = struct.unpack_from(">BHHB", content, frame)
        check_size(height, width)
        self._size = height, width
        self._has_end = content.rfind(_END, end) >= 0
        self.orientation = exif_orientation(exif) if exif else 1

    def values(self) -> Array:
        if self._channels != 4:
            return self._decode("GRAYSCALE" if self._channels == 1 else "RGB")
        left = self._decode("CMYK").astype(np.uint16)  # what the inks leave of white
        return np.asarray(left[..., 3:] - ((255 - left[..., :3]) * left[..., 3:] >> 8), np.uint8)

    def as_bytes(self) -> Array:
        return upper_bytes(self.values(), self._bits)

    def reduced(self, factor: int) -> tuple[tuple[int, int], Array] | None:
        height, width = self._size
        is_plain = self._has_end and self._bits == 8 and self._channels != 4
        if not (is_plain and 1 < factor <= min(height, width)):
            return None
        from PIL.JpegImagePlugin import JpegImageFile

        try:
            picture = JpegImageFile(io.BytesIO(self.content))
            picture.draft(None, (width // factor, height // factor))
            pixels = np.atleast_3d(np.asarray(picture))
        except (OSError, SyntaxError, ValueError):  # the other decoder is more forgiving
            return None
        is_as_asked = pixels.shape[:2] == (-(-height // factor), -(-width // factor))
        return (self._size, pixels) if is_as_asked else None

    def as_grey(self) -> Array:
        if self._channels == 4:
            return luminance(self.values(), self.grey_weights)
        return upper_bytes(self._decode("GRAYSCALE"), self._bits)  # the file's own luminance

    def _decode(self, colors: str) -> Array:
        def decode(content: bytes) -> Array:
            return np.atleast_3d(imagecodecs.jpeg8_decode(content, outcolorspace=colors))

        pixels = decode(self.content)
        # If more bytes change the picture, then more than the end marker is missing.
        if not self._has_end and (pixels != decode(self.content.rstrip(b"\xff") + b"U" * 64)).any():
            self.flaw = "is cut short, and what is missing was filled in"
        return pixels
