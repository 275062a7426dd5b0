"""PBM, PGM and PPM, and their relatives PAM and PFM."""

from __future__ import annotations

import math
import re

import numpy as np

from caffelike.formats.pictures.picture import (
    Array,
    BadContent,
    Picture,
    check_size,
    luminance,
    rounded,
)

_COMMENT = rb"#[^\r\n]*+"
_NUMBER = rb"(?:\s|%b)*+(\d++)" % _COMMENT


def _stored(content: bytes, start: int, dtype: str, *shape: int) -> Array:
    if len(content) < start + math.prod(shape) * np.dtype(dtype).itemsize:
        raise BadContent("is cut short")
    values = np.frombuffer(content, dtype, math.prod(shape), start).reshape(shape)
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _whole_numbers(largest: int) -> str:
    if not 0 < largest < 2**16:
        raise BadContent(f"gives {largest} as its largest value")
    return "u1" if largest < 256 else ">u2"


class Pnm(Picture):
    """A binary file is not scaled to its largest value, so a map of labels keeps its classes."""

    signature = re.compile(rb"P[1-6]\s%b" % (_NUMBER * 2))

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        kind = int(content[1:2])
        self._is_text, self._is_bitmap = kind <= 3, kind in (1, 4)
        header = re.match(rb"P.%b." % (_NUMBER * (3 - self._is_bitmap)), content, re.DOTALL)
        if not header:
            raise BadContent("has a damaged header")
        width, height, self._largest, *_ = *map(int, header.groups()), 1
        check_size(height, width)
        self._start, self._shape = header.end(), (height, width, 1 if kind % 3 else 3)
        self.is_deep_grey = self._largest > 255 and self._shape[2] == 1

    def in_full_depth(self) -> Array:
        if self._is_bitmap or self._largest == 255:
            return self.as_bytes()
        return self.values() * np.float32(255 / self._largest)

    def values(self) -> Array:
        dtype = _whole_numbers(self._largest)
        if self._is_text:
            text = re.sub(_COMMENT, b"", self.content[self._start :])
            words = re.findall(rb"\d" if self._is_bitmap else rb"\S+", text)
            if len(words) < (count := math.prod(self._shape)):
                raise BadContent("is cut short")
            if not b"".join(words[:count]).isdigit():
                raise BadContent("holds something else than whole numbers from 0 up")
            numbers = np.array(words[:count]).astype(np.uint32).clip(max=self._largest)
            return numbers.astype(dtype[-2:]).reshape(self._shape)
        if not self._is_bitmap:
            return _stored(self.content, self._start, dtype, *self._shape)
        height, width, _ = self._shape
        rows = _stored(self.content, self._start, dtype, height, math.ceil(width / 8))
        return np.unpackbits(rows, axis=1, count=width)[..., None]

    def as_bytes(self) -> Array:
        if self._is_bitmap:
            return np.where(self.values(), np.uint8(0), np.uint8(255))
        if self._is_text and self._largest < 255:
            return (self.values() * np.float64(255) // self._largest).astype(np.uint8)
        return super().as_bytes()


class Pam(Picture):
    signature = re.compile(rb"P7[\r\n]")

    def values(self) -> Array:
        header = re.match(rb"(?s).*?^ENDHDR\r?\n", self.content, re.MULTILINE)
        fields = dict(re.findall(rb"(?m)^\s*([A-Z]+)\s+(\d+)", header[0] if header else b""))
        names = (b"HEIGHT", b"WIDTH", b"DEPTH", b"MAXVAL")
        height, width, depth, self._largest = (int(fields.get(name, 0)) for name in names)
        if not header or not 1 <= depth <= 4:
            raise BadContent("has a damaged header")
        check_size(height, width)
        dtype = _whole_numbers(self._largest)
        return _stored(self.content, header.end(), dtype, height, width, depth)

    def as_bytes(self) -> Array:
        pixels = super().as_bytes()
        pixels = pixels * np.uint8(255) if self._largest == 1 else pixels
        # OpenCV writes three channels with blue first, and so reads them, but not to make grey.
        return pixels[..., ::-1] if pixels.shape[2] == 3 else pixels

    def as_grey(self) -> Array:
        pixels = self.as_bytes()
        if pixels.shape[2] == 1:
            return pixels
        return luminance(pixels[..., ::-1] if pixels.shape[2] == 3 else pixels, self.grey_weights)


class Pfm(Picture):
    signature = re.compile(rb"P([Ff])\s+(\d+)\s+(\d+)\s+(\S+)\s")

    def values(self) -> Array:
        header = self.signature.match(self.content)
        assert header
        width, height, scale = int(header[2]), int(header[3]), float(header[4])
        check_size(height, width)
        shape = (height, width, 3 if header[1] == b"F" else 1)
        rows = _stored(self.content, header.end(), "<f4" if scale < 0 else ">f4", *shape)
        return rows[::-1] * np.float32(1 / abs(scale))

    def as_bytes(self) -> Array:
        values = self.values()
        if 0 < values.max() <= 1 or not -0.5 <= values.min() <= values.max() <= 255.5:
            self.flaw = (
                f"holds floats from {values.min():g} to {values.max():g}, "
                "which were rounded to whole numbers from 0 to 255"
            )
        return rounded(values)
