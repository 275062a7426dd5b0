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
from typing import NamedTuple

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
    with _opened(path) as content:
        image = decode_image(content, color, lambda flaw: _error(path, flaw))
    return resize(image, *size) if size else image


def read_orientation(path: str | os.PathLike[str]) -> int:
    """EXIF's, which the header tells."""
    with _opened(path) as content, _decoding(content) as picture:
        return picture.orientation


def read_photo(path: str | os.PathLike[str]) -> Photo:
    with _opened(path) as content:
        return decode_photo(content)


@contextlib.contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            yield file.read()
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the image `{path}`") from None
    except OSError as error:
        raise FileError(f"cannot read the image `{path}`: {error.strerror}") from None
    except BadContent as reason:
        raise _error(path, str(reason)) from None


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


class Photo(NamedTuple):
    """`pixels` are upright and (height, width, 1 or 3), with red first, from 0 to 255.

    They are bytes, or floats if the file has more than 8 bits. `size` is the picture's own.
    """

    pixels: Array
    size: tuple[int, int]
    orientation: int = 1  # EXIF's, which has been applied
    reduction: int = 1  # each of `pixels` stands for this many of the picture's, along each side

    @property
    def overhang(self) -> tuple[int, int]:
        """How far `pixels` reach above and left of the picture, in its own pixels.

        A reduced picture is rounded up at its far edges, which a turn may bring to the front.
        """
        down, across = (-side % self.reduction for side in self.size)
        return down * (self.orientation in (3, 4, 7, 8)), across * (
            self.orientation in (2, 3, 6, 7)
        )


def decode_photo(content: bytes, reduction: int = 1) -> Photo:
    """A picture without its alpha, and smaller by 1, 2, 4 or 8 if its format makes that quicker."""
    with _decoding(content) as picture:
        size, pixels = picture.reduced(reduction) or (None, picture.in_full_depth())
    if picture.flaw:
        raise BadContent(picture.flaw.partition(", and")[0])
    height, width = size or pixels.shape[:2]
    return Photo(
        upright(pixels[..., : 3 if pixels.shape[2] > 2 else 1], picture.orientation),
        (width, height) if 5 <= picture.orientation <= 8 else (height, width),
        picture.orientation,
        reduction if size else 1,
    )


def decode_map(content: bytes) -> tuple[Array, int]:
    """The one number that a picture or .npy file has for each pixel, upright; and its EXIF tag."""
    if content.startswith(b"\x93NUMPY"):
        values, orientation = _npy_plane(content), 1
    else:
        with _decoding(content) as picture:
            values, orientation = picture.values(), picture.orientation
        if picture.flaw:
            raise BadContent("is cut short")
    if values.shape[2] > 2 and not np.array_equal(values[..., :2], values[..., 1:3], True):
        raise BadContent("has colours, not one number for each pixel")
    return upright(values[..., 0], orientation), orientation


def _npy_plane(content: bytes) -> Array:
    try:
        values = np.load(io.BytesIO(content), allow_pickle=False)
    except Exception as error:  # a damaged header raises all kinds
        raise BadContent(f"cannot be read: {error}") from None
    plane = values if values.ndim == 2 else values.squeeze()
    if plane.ndim != 2 or not plane.size or plane.dtype.kind not in "buif":
        raise BadContent(f"holds {values.dtype} of shape {values.shape}, not a plane of numbers")
    return np.atleast_3d(plane)


def is_deep_grey(content: bytes) -> bool:
    """Whether it is a grey picture of 16 bits. Its header tells."""
    with contextlib.suppress(BadContent), _decoding(content) as picture:
        return picture.is_deep_grey
    return False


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
    """The content of a file with that suffix, such as ".png", with OpenCV's default settings."""
    import imagecodecs
    from PIL import Image

    pixels = np.ascontiguousarray(image[0] if len(image) == 1 else image[::-1].transpose(1, 2, 0))
    if suffix == ".png":
        png = imagecodecs.PNG
        return bytes(
            imagecodecs.png_encode(pixels, 1, strategy=png.STRATEGY.RLE, filter=png.FILTER.SUB)
        )
    content = io.BytesIO()
    Image.fromarray(pixels).save(content, Image.registered_extensions()[suffix], quality=95)
    return content.getvalue()
