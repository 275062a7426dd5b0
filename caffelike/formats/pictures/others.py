"""The formats for which a library does nearly all."""

from __future__ import annotations

import io
import re
import struct

import imagecodecs
import numpy as np
from PIL import (
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    SunImagePlugin,
    WebPImagePlugin,
)

from caffelike.formats.pictures.picture import (
    CVT_COLOR_WEIGHTS,
    Array,
    BadContent,
    Picture,
    check_size,
    rounded,
    upper_bytes,
    without_grey_alpha,
)
from caffelike.formats.pictures.tags import exif_orientation

_RUNS, _MASKS = (1, 2), 3  # BMP's kinds of compression
_END_OF_RUNS = b"\0\1"


class _ByPillow(Picture):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.image = self._open(io.BytesIO(content))
        check_size(self.image.height, self.image.width)
        self.orientation = exif_orientation(self.image.info.get("exif", b""))

    def _open(self, file: io.BytesIO) -> Image.Image:
        raise NotImplementedError

    def values(self) -> Array:
        values = np.atleast_3d(np.asarray(self.image))
        return (values > 0).astype(np.uint8) if values.dtype == bool else values

    def as_bytes(self) -> Array:
        image = self.image
        mode = "L" if image.mode in ("1", "L") else "RGBA" if image.has_transparency_data else "RGB"
        return np.atleast_3d(np.asarray(image if image.mode == mode else image.convert(mode)))


class Bmp(_ByPillow):
    signature = re.compile(rb"BM.{12}[\x0c-\x7c]\0\0\0", re.DOTALL)

    def _open(self, file: io.BytesIO) -> Image.Image:
        start = self.content[:70].ljust(70, b"\0")
        size, height, bits, compression = struct.unpack_from("<I4xi2xHI", start, 14)
        self._bits: int = bits if size >= 40 else 0
        self._compression: int = compression if size >= 40 else 0
        if self._compression in _RUNS and self.content.endswith(_END_OF_RUNS):
            # The runs may end before the last row, which leaves the rest in the first colour.
            rows = b"\0\0\1\0" * min(abs(height), 2**20) + b"\0\0"
            file = io.BytesIO(self.content.removesuffix(_END_OF_RUNS) + rows)
        return BmpImagePlugin.BmpImageFile(file)

    def as_bytes(self) -> Array:
        if self._bits != 16:
            return super().as_bytes()
        # OpenCV pads five or six bits with zeros, so that white is 248.
        has_six_green_bits = self._compression == _MASKS and self.content[58:60] == b"\xe0\x07"
        kept = np.array([248, 252 if has_six_green_bits else 248, 248], np.uint8)
        return np.asarray(super().as_bytes()[..., :3] & kept)

    def as_grey(self) -> Array:
        if (self._bits, self._compression) != (32, _MASKS):
            return super().as_grey()
        parts = self.as_color() * np.array([0.299, 0.587, 0.114], np.float32)
        return np.asarray(parts.sum(axis=2, keepdims=True), np.uint8)


class SunRaster(_ByPillow):
    signature = re.compile(rb"\x59\xa6\x6a\x95")

    def _open(self, file: io.BytesIO) -> Image.Image:
        return SunImagePlugin.SunImageFile(file)


class Gif(_ByPillow):
    signature = re.compile(rb"GIF8[79]a")
    grey_weights = CVT_COLOR_WEIGHTS

    def _open(self, file: io.BytesIO) -> Image.Image:
        return GifImagePlugin.GifImageFile(file)

    def as_bytes(self) -> Array:
        """Where the first frame is clear or absent, OpenCV shows the background colour."""
        left, top, right, bottom = self.image.tile[0].extents  # type: ignore[attr-defined]
        pixels = np.array(self.image.convert("RGBA"))
        is_clear = np.ones(pixels.shape[:2], bool)
        is_clear[top:bottom, left:right] = pixels[top:bottom, left:right, 3] == 0
        has_palette, background = self.content[10] & 128, 13 + 3 * self.content[11]
        pixels[is_clear] = [*(self.content[background:][:3] if has_palette else bytes(3)), 0]
        return pixels if self.image.has_transparency_data else pixels[..., :3]


class WebP(_ByPillow):
    signature = re.compile(rb"RIFF....WEBP", re.DOTALL)
    grey_weights = CVT_COLOR_WEIGHTS

    def _open(self, file: io.BytesIO) -> Image.Image:
        return WebPImagePlugin.WebPImageFile(file)


class Jpeg2000(Picture):
    signature = re.compile(rb"\0\0\0\x0cjP  \r\n\x87\n|\xff\x4f\xff\x51")
    grey_weights = CVT_COLOR_WEIGHTS

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        stream = content.index(b"\xff\x4f\xff\x51")
        width, height, depth = struct.unpack_from(">II26xB", content, stream + 8)
        check_size(height, width)
        self._is_signed, self._bits = depth >> 7, depth % 128 + 1

    def values(self) -> Array:
        return np.atleast_3d(imagecodecs.jpeg2k_decode(self.content, planar=False))

    def as_bytes(self) -> Array:
        if self._is_signed:
            raise BadContent("holds signed integers, which have no meaning as 8-bit pixels")
        return upper_bytes(without_grey_alpha(self.values()[..., :4]), self._bits)


class Avif(_ByPillow):
    signature = re.compile(rb"....ftyp(?:....){0,12}?avi[fs]", re.DOTALL)
    grey_weights = CVT_COLOR_WEIGHTS

    def _open(self, file: io.BytesIO) -> Image.Image:
        image = AvifImagePlugin.AvifImageFile(file)
        image.info.pop("exif", None)  # Pillow makes it from a rotation that OpenCV ignores
        return image

    def values(self) -> Array:
        return np.atleast_3d(imagecodecs.avif_decode(self.content, index=0))


class Radiance(Picture):
    signature = re.compile(rb"#\?(RADIANCE|RGBE)")
    grey_weights = CVT_COLOR_WEIGHTS

    def values(self) -> Array:
        if size := re.search(rb"\n-Y (\d+) \+X (\d+)", self.content):
            check_size(int(size[1]), int(size[2]))
        return np.asarray(imagecodecs.rgbe_decode(self.content))

    def as_bytes(self) -> Array:
        return rounded(self.values() * np.float32(255))
