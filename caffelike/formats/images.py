"""Images as Caffe gets them from OpenCV: bytes, of shape (channels, height, width), in BGR.

`decode_values` is for maps of depths or labels, whose numbers must not be reduced to bytes.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import re
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, Diagnostic, FileError, MissingFileError, reporting
from caffelike.formats.pictures.picture import Array, Picture
from caffelike.formats.pictures.picture import BadContent as BadContent
from caffelike.formats.pictures.tags import upright
from caffelike.formats.resizing import resize

Pixels = NDArray[np.uint8]
WRITABLE = (".png", ".jpg", ".bmp", ".tiff", ".webp", ".ppm", ".pgm")
_SUFFIXES = (*WRITABLE, ".jpeg", ".jpe", ".tif", ".pbm", ".pnm", ".gif", ".jp2", ".ras")
_UNREAD_FORMATS = {
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
    "JPEG XL": rb"\xff\x0a|\0\0\0\x0cJXL ",
    "OpenEXR": rb"v/1\x01",
    "Photoshop": rb"8BPS",
    "PDF": rb"%PDF",
}
_LONGEST_SIGNATURE = 4096  # the comments of a PNM come before its size


def read_image(
    path: str | os.PathLike[str], color: bool | None = True, size: tuple[int, int] | None = None
) -> Pixels:
    """An image file, as `decode_image` gives it, resized to (height, width) if that is given."""
    try:
        with open(path, "rb") as file:
            image = decode_image(file.read(), color, lambda flaw: _error(path, flaw))
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the image `{path}`") from None
    except OSError as error:
        raise FileError(f"cannot read the image `{path}`: {error.strerror}") from None
    except BadContent as reason:
        raise _error(path, str(reason)) from None
    return resize(image, *size) if size else image


def _error(path: str | os.PathLike[str], reason: str) -> DataError:
    return DataError(f"the image `{path}` {reason}", code="bad-record")


def decode_image(
    content: bytes, color: bool | None = True, blame: Callable[[str], DataError] | None = None
) -> Pixels:
    """Three channels if `color`, one if not, and those of the file (with alpha) for None.

    If pixels had to be made up or clipped, a warning says so, in the words of `blame`.
    """
    with _decoding(content) as picture:
        read = {True: picture.as_color, False: picture.as_grey, None: picture.as_bytes}[color]
        pixels = read()
    if picture.flaw:
        error = blame(picture.flaw) if blame else DataError(f"an image {picture.flaw}")
        _warn_once(error.diagnostics[0])
    if color is not None or picture.is_always_turned:
        pixels = upright(pixels, picture.orientation)
    planes = pixels.transpose(2, 0, 1)
    return planes[[2, 1, 0, 3]] if len(planes) == 4 else planes[::-1]


def decode_values(content: bytes) -> Array:
    """The numbers that the file stores, upright, as (channels, height, width) with red first.

    They keep their type and range, and a picture with a palette gives its indices.
    """
    with _decoding(content) as picture:
        values = picture.values()
    if picture.flaw:
        raise BadContent("is cut short")
    return upright(values, picture.orientation).transpose(2, 0, 1)


def has_image_suffix(name: str) -> bool:
    """Whether the name alone marks a file as an image, so that it is an error if it holds none."""
    return name.lower().endswith(_SUFFIXES)


def is_image_file(path: str | os.PathLike[str]) -> bool:
    """Whether the file begins like an image that can be decoded, whatever its name."""
    if not os.path.isfile(path):
        return False
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return _format_of(file.read(_LONGEST_SIGNATURE)) is not None
    return False


@functools.cache
def _formats() -> tuple[type[Picture], ...]:
    from caffelike.formats.pictures import jpeg, netpbm, others, png, tiff  # slow to import

    return (
        jpeg.Jpeg, png.Png, tiff.Tiff, netpbm.Pnm, netpbm.Pam, netpbm.Pfm, others.Bmp, others.Gif,
        others.WebP, others.Jpeg2000, others.Avif, others.SunRaster, others.Radiance,
    )  # fmt: skip


def _format_of(content: bytes) -> type[Picture] | None:
    return next((kind for kind in _formats() if kind.signature.match(content)), None)


@contextlib.contextmanager
def _decoding(content: bytes) -> Iterator[Picture]:
    if (kind := _format_of(content)) is None:
        for name, signature in _UNREAD_FORMATS.items():
            if re.match(signature, content, re.DOTALL):
                raise BadContent(f"is {name}, which is not read; convert it to PNG")
        raise BadContent("is not in a known image format" if content else "is empty")
    try:
        yield kind(content)
    except (BadContent, ImportError):
        raise
    except Exception as error:  # the decoders raise all kinds
        raise BadContent(f"cannot be decoded: {error or type(error).__name__}") from None


@functools.lru_cache(maxsize=4096)  # every epoch meets the same files
def _warn_once(found: Diagnostic) -> None:
    with reporting(None) as report:
        report.warn("flawed-image", found.message, at=found.span)


def encode_image(image: Pixels, suffix: str) -> bytes:
    """The content of a file with that suffix, such as ".png", at OpenCV's default quality."""
    from PIL import Image

    picture = Image.fromarray(image[0] if len(image) == 1 else image[::-1].transpose(1, 2, 0))
    content = io.BytesIO()
    picture.save(content, Image.registered_extensions()[suffix], quality=95)
    return content.getvalue()
