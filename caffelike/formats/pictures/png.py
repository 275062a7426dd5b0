"""PNG."""

from __future__ import annotations

import logging
import re
import struct
import zlib
from collections.abc import Iterator

import imagecodecs
import numpy as np

from caffelike.formats.pictures.picture import (
    Array,
    BadContent,
    Picture,
    check_size,
    luminance,
    on_byte_scale,
    upper_bytes,
    without_grey_alpha,
)
from caffelike.formats.pictures.tags import exif_orientation

_START, _END = b"\x89PNG\r\n\x1a\n", b"\0\0\0\0IEND\xaeB`\x82"
_GREY, _PALETTE = 0, 3
_SRGB_GAMMA = 0.45455
_LIGHT_CHUNKS = {b"gAMA": 4, b"sRGB": 1}  # with their lengths

# Every interlaced file would get this remark, which is meant for programmers.
logging.getLogger("imagecodecs").addFilter(lambda note: "Interlace" not in note.getMessage())


class Png(Picture):
    """The decoder sees only the chunks that hold pixels, so that no flaw in others can stop it."""

    signature = re.compile(re.escape(_START))
    grey_weights = (9797, 19234, 3737)  # libpng's

    def __init__(self, content: bytes) -> None:
        pixel_chunks: list[memoryview] = []
        self._chunks: dict[bytes, bytes] = {}
        for kind, chunk in _chunks(content):
            if kind == b"IDAT":
                pixel_chunks.append(chunk)
            elif kind in _LIGHT_CHUNKS:
                is_late = pixel_chunks or b"PLTE" in self._chunks
                if not is_late and len(chunk) == 12 + _LIGHT_CHUNKS[kind]:
                    self._keep(kind, chunk)
            elif kind in (b"IHDR", b"PLTE", b"tRNS", b"eXIf"):
                self._keep(kind, chunk)
        if len(header := self._chunks.get(b"IHDR", b"")) != 13:
            raise BadContent("has a damaged header")
        width, height, self._bits, self._color_type = struct.unpack_from(">IIBB", header)
        check_size(height, width)
        self.is_deep_grey = self._bits == 16 and self._color_type == _GREY
        if self._color_type == _PALETTE:
            if b"PLTE" not in self._chunks:
                raise BadContent("has a damaged palette")
            header = header[:9] + bytes([_GREY]) + header[10:]  # so that it yields the indices
        checksum = zlib.crc32(b"IHDR" + header)
        first = struct.pack(">I4s13sI", len(header), b"IHDR", header, checksum)
        self.content = b"".join([_START, first, *pixel_chunks, _END])
        if b"eXIf" in self._chunks:
            self.orientation = exif_orientation(self._chunks[b"eXIf"])

    def _keep(self, kind: bytes, chunk: memoryview) -> None:
        if zlib.crc32(chunk[4:-4]) == int.from_bytes(chunk[-4:]):
            self._chunks.setdefault(kind, bytes(chunk[8:-4]))

    def values(self) -> Array:
        values = self._stretched()
        return values // (255 // (2**self._bits - 1)) if self._bits < 8 else values

    def _stretched(self) -> Array:
        """Fewer than 8 bits come spread over 0 to 255."""
        try:
            return np.atleast_3d(imagecodecs.png_decode(self.content))
        except (imagecodecs.PngError, UnicodeError):  # libpng's own words may arrive garbled
            raise BadContent("is damaged: its pixels are incomplete, or fail their check") from None

    def _colors(self) -> Array:
        """Grey or RGB, perhaps with alpha, in 8 or 16 bits."""
        clear = self._chunks.get(b"tRNS", b"")
        if self._color_type == _PALETTE:
            palette = np.frombuffer(self._chunks[b"PLTE"].ljust(768, b"\0"), np.uint8, 768)
            alpha = np.frombuffer(clear.ljust(256, b"\xff"), np.uint8, 256)
            table = np.column_stack([palette.reshape(256, 3), alpha])[:, : 4 if clear else 3]
            return table.take(self.values()[..., 0], axis=0)
        values = self._stretched()
        if values.shape[2] == 3 and len(clear) == 6:
            is_opaque = (values != np.frombuffer(clear, ">u2")).any(axis=2)
            return np.dstack([values, is_opaque * values.dtype.type(np.iinfo(values.dtype).max)])
        return without_grey_alpha(values)

    def as_bytes(self) -> Array:
        return upper_bytes(self._colors())

    def in_full_depth(self) -> Array:
        return on_byte_scale(self._colors())

    def as_grey(self) -> Array:
        colors = self._colors()
        if not self._color_type & 2:
            return upper_bytes(colors[..., :1])
        stated = int.from_bytes(self._chunks.get(b"gAMA", b"")) / 1e5
        gamma = _SRGB_GAMMA if b"sRGB" in self._chunks else stated
        if gamma and not 0.95 <= gamma <= 1.05:
            return upper_bytes(self._linear_luminance(colors[..., :3], gamma))
        return upper_bytes(luminance(colors, self.grey_weights, rounds=self._bits == 16))

    def _linear_luminance(self, colors: Array, gamma: float) -> Array:
        """If it knows the gamma, libpng mixes amounts of light, and not the stored numbers."""
        top = np.iinfo(colors.dtype).max

        def power(exponent: float) -> Array:
            return np.asarray(top * np.linspace(0, 1, top + 1) ** exponent + 0.5, colors.dtype)

        mixed = power(gamma)[luminance(power(1 / gamma)[colors], self.grey_weights)]
        return np.where((colors == colors[..., :1]).all(2, keepdims=True), colors[..., :1], mixed)


def _chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    """Each with its length, kind and checksum."""
    start = len(_START)
    while (kind := content[start + 4 : start + 8]) != b"IEND" and len(kind) == 4:
        end = start + 12 + int.from_bytes(content[start : start + 4])
        if kind == b"IDAT" and end > len(content):
            raise BadContent("is cut short")
        yield kind, memoryview(content)[start:end]
        start = end
