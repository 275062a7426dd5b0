"""Between images (H, W, C) and blobs (N, C, H, W), with OpenCV's rounding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.formats.resizing import resize

CV_8U, CV_32F = 0, 5
_SCALAR_SIZE = 4


def per_channel(value: ArrayLike | None, channels: int, what: str) -> Array:
    """OpenCV's Scalar: up to four numbers, then zeros. So one number is for the first channel."""
    given = np.ravel(np.asarray(() if value is None else value, np.float32))
    if given.size > _SCALAR_SIZE:
        raise UsageError(f"`{what}` takes at most {_SCALAR_SIZE} numbers, not {given.size}")
    return np.pad(given, (0, channels))[:channels]


def _fit(image: Array, height: int, width: int, crop: bool) -> Array:
    """From (H, W, C) to (C, height, width)."""
    planes, (old_height, old_width, _) = image.transpose(2, 0, 1), image.shape
    if not crop:
        return resize(planes, height, width)
    zoom = float(np.float32(max(height / old_height, width / old_width)))
    covering = resize(planes, round(old_height * zoom), round(old_width * zoom), zoom)
    top, left = (covering.shape[1] - height) // 2, (covering.shape[2] - width) // 2
    return covering[:, top : top + height, left : left + width]


def _as_image(image: ArrayLike | None) -> Array:
    if image is None:
        raise UsageError(
            "the image is None", hint="`cv2.imread` gives that for a file it cannot read"
        )
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or not pixels.size or pixels.dtype.kind not in "fiu":
        raise UsageError(
            f"an image holds numbers (H, W) or (H, W, C), not {pixels.dtype} {pixels.shape}"
        )
    return np.atleast_3d(pixels)


def blobFromImages(
    images: Iterable[ArrayLike],
    scalefactor: float = 1.0,
    size: Sequence[int] | None = None,
    mean: ArrayLike | None = None,
    swapRB: bool = False,
    crop: bool = False,
    ddepth: int = CV_32F,
) -> Array:
    """Resize to `size` (width, height), swap red and blue, subtract `mean`, then scale.

    With `crop`, an image keeps its proportions and loses what sticks out. Without a `size`, all
    images get that of the first.
    """
    pixels = [_as_image(image) for image in images]
    if len({image.shape[2] for image in pixels}) != 1:
        raise UsageError("a blob needs at least one image, and all with equally many channels")
    if ddepth not in (CV_8U, CV_32F):
        raise UsageError(f"`ddepth` is CV_32F or CV_8U, not {ddepth}")
    stated = () if size is None or not any(size) else tuple(map(int, size))
    if stated and (len(stated) != 2 or min(stated) < 1):
        raise UsageError(f"`size` is a width and a height above 0, not {size}")
    height, width = stated[::-1] or pixels[0].shape[:2]
    blob = np.stack([_fit(image, height, width, crop) for image in pixels])
    channels = blob.shape[1]
    if swapRB and channels > 2:
        blob = blob[:, [2, 1, 0, *range(3, channels)]]
    offsets = per_channel(mean, channels, "mean")
    if ddepth == CV_8U:
        if blob.dtype != np.uint8 or scalefactor != 1 or offsets.any():
            raise UsageError("a CV_8U blob takes images of bytes, and no `scalefactor` or `mean`")
        return np.ascontiguousarray(blob)
    return (blob.astype(np.float32, order="C") - offsets[:, None, None]) * np.float32(scalefactor)


def blobFromImage(
    image: ArrayLike,
    scalefactor: float = 1.0,
    size: Sequence[int] | None = None,
    mean: ArrayLike | None = None,
    swapRB: bool = False,
    crop: bool = False,
    ddepth: int = CV_32F,
) -> Array:
    """`blobFromImages` for one image."""
    return blobFromImages([image], scalefactor, size, mean, swapRB, crop, ddepth)


def imagesFromBlob(blob_: ArrayLike) -> tuple[Array, ...]:
    """The items of a blob as images (H, W, C), or (H, W) if there is one channel."""
    blob = np.asarray(blob_)
    if blob.ndim != 4:
        raise UsageError(f"a blob of images has four axes, not the shape {blob.shape}")
    return tuple(np.array(x[0] if len(x) == 1 else x.transpose(1, 2, 0), order="C") for x in blob)
