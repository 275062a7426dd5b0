"""Images as Caffe gets them from OpenCV: bytes, of shape (channels, height, width), in BGR."""

from __future__ import annotations

import io
import os
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError, MissingFileError
from caffelike.formats.resizing import resize

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = NDArray[np.uint8]
# Named, because Pillow hands some other formats, such as EPS, to outside programs.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF", "GIF", "WEBP", "JPEG2000", "SUN")
WRITABLE = (".png", ".jpg", ".bmp", ".tiff", ".webp", ".ppm", ".pgm")
SUFFIXES = (*WRITABLE, ".jpeg", ".jpe", ".tif", ".pbm", ".pnm", ".gif", ".jp2", ".ras")


class BadContent(Exception):
    """Bytes that do not hold what they should. The text continues a sentence that names them."""


def read_image(
    path: str | os.PathLike[str], color: bool | None = True, size: tuple[int, int] | None = None
) -> Pixels:
    """An image file, as `decode_image` gives it, resized to (height, width) if that is given."""
    try:
        with open(path, "rb") as file:
            image = decode_image(file.read(), color)
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the image `{path}`") from None
    except OSError as error:
        raise FileError(f"cannot read the image `{path}`: {error.strerror}") from None
    except BadContent as reason:
        raise DataError(f"the image `{path}` {reason}", code="bad-record") from None
    return resize(image, *size) if size else image


def decode_image(content: bytes, color: bool | None = True) -> Pixels:
    """Three channels if `color`, one if not, and those of the file (with alpha) for None."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        is_png = image.format == "PNG"
        if color is False:
            image.draft("L", None)  # a JPEG's own luminance
        image.load()
        if color is not None:
            ImageOps.exif_transpose(image, in_place=True)
        return _as_pixels(image, color, is_png)
    except UnidentifiedImageError:
        raise BadContent("is not in a known image format" if content else "is empty") from None
    except Exception as error:  # Pillow's decoders raise all kinds
        raise BadContent(f"cannot be decoded: {error}") from None


def _as_pixels(image: Image, color: bool | None, is_png: bool) -> Pixels:
    if image.mode.startswith("I"):
        grey: Pixels = (np.asarray(image) >> 8).astype(np.uint8)[None]
        return grey.repeat(3, axis=0) if color else grey
    is_grey = image.mode in ("1", "L", "F")
    if color is None and not is_grey and image.has_transparency_data:
        return np.asarray(image.convert("RGBA")).transpose(2, 0, 1)[[2, 1, 0, 3]]
    if (is_grey and not color) or (color is False and not is_png):
        return np.asarray(image.convert("L"))[None]
    rgb = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    if color is False:  # libpng, which converts for OpenCV, rounds down
        return np.asarray(rgb @ np.array([9797, 19234, 3737], np.int32) >> 15, np.uint8)[None]
    return rgb.transpose(2, 0, 1)[::-1]


def encode_image(image: Pixels, suffix: str) -> bytes:
    """The content of a file with that suffix, such as ".png", at OpenCV's default quality."""
    from PIL import Image

    picture = Image.fromarray(image[0] if len(image) == 1 else image[::-1].transpose(1, 2, 0))
    content = io.BytesIO()
    picture.save(content, Image.registered_extensions()[suffix], quality=95)
    return content.getvalue()
