"""Loading and cropping images as (height, width, channels) arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, MissingFileError, UsageError
from caffelike.engines.tensor import Array

_LUMINANCE = (0.2125, 0.7154, 0.0721)  # scikit-image's weights


# Scripts that skip bad images catch what scikit-image raises.
class _MissingImage(MissingFileError, FileNotFoundError):
    pass


class _UnreadableImage(FileError, OSError):
    pass


def load_image(filename: StrPath | IO[bytes], color: bool = True) -> Array:
    """An image as float32 in [0, 1]: (H, W, 3) in RGB, or (H, W, 1) without `color`."""
    pixels = _read_pixels(filename)
    if pixels.ndim == 2:
        pixels = pixels[..., None].repeat(3 if color else 1, axis=2)
    elif color:
        pixels = pixels[..., :3]
    else:
        opacity = pixels[..., 3:] if pixels.shape[2] == 4 else 1
        pixels = ((pixels[..., :3] * opacity + (1 - opacity)) @ _LUMINANCE)[..., None]
    return pixels.astype(np.float32)


def _read_pixels(source: StrPath | IO[bytes]) -> Array:
    """Grey, RGB or RGBA."""
    from PIL import Image

    name = os.fspath(source) if isinstance(source, os.PathLike) else source
    try:
        with Image.open(name) as image:
            pixels: Array = np.asarray(_in_plain_mode(image))
    except FileNotFoundError:
        raise _MissingImage(f"cannot find the image `{name}`") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise _UnreadableImage(f"cannot read the image `{name}`: {error}") from None
    if pixels.dtype.kind not in "iu":
        return pixels
    # Older Pillows widen 16-bit grey to 32 bits.
    return pixels / (255.0 if pixels.itemsize == 1 else 65535.0)


def _in_plain_mode(image: Any) -> Any:
    if image.mode in ("L", "I", "F", "RGB", "RGBA") or image.mode.startswith("I;16"):
        return image
    if image.mode in ("1", "LA"):
        return image.convert("L")
    return image.convert("RGBA" if image.has_transparency_data else "RGB")


def crop_corners(shape: Sequence[int], crop_dims: Iterable[Any]) -> list[tuple[slice, slice]]:
    """The four corner crops of an image, and last the central one."""
    height, width = map(int, crop_dims)
    rows, columns = shape[0] - height, shape[1] - width
    if min(rows, columns) < 0:
        raise UsageError(f"cannot crop {(height, width)} from an image of {tuple(shape[:2])}")
    starts = [(0, 0), (0, columns), (rows, 0), (rows, columns), (rows // 2, columns // 2)]
    return [(slice(y, y + height), slice(x, x + width)) for y, x in starts]


def oversample(images: Iterable[Array], crop_dims: Iterable[Any]) -> Array:
    """Ten crops of each (H, W, K) image: the corners and the centre, then their mirror images."""
    dims, crops = tuple(crop_dims), []
    for image in images:
        if np.ndim(image) != 3:
            raise UsageError(
                f"`oversample` takes a list of (height, width, channels) images, but an item has "
                f"the shape {np.shape(image)}"
            )
        five = [image[window] for window in crop_corners(image.shape, dims)]
        crops += five + [crop[:, ::-1] for crop in five]
    return np.array(crops, np.float32)
