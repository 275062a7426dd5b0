"""Between images (H, W, C) and blobs (N, C, H, W), with OpenCV's rounding."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.formats.resizing import resize
from caffelike.interop.opencv.constants import (
    CV_8U,
    CV_32F,
    DNN_LAYOUT_NCHW,
    DNN_LAYOUT_NHWC,
    DNN_PMODE_CROP_CENTER,
    DNN_PMODE_LETTERBOX,
    DNN_PMODE_NULL,
)

Rectangle = tuple[int, int, int, int]  # x, y, width, height
_SCALAR_SIZE = 4


def as_scalar(value: ArrayLike | None, what: str) -> tuple[float, ...]:
    """OpenCV's Scalar: up to four numbers, then zeros. So one number is for the first channel."""
    given = np.ravel(np.asarray(() if value is None else value, np.float64)).tolist()
    if len(given) > _SCALAR_SIZE:
        raise UsageError(f"`{what}` takes at most {_SCALAR_SIZE} numbers, not {len(given)}")
    return (*given, *[0.0] * _SCALAR_SIZE)[:_SCALAR_SIZE]


def per_channel(value: ArrayLike | None, channels: int, what: str) -> Array:
    return np.array([*as_scalar(value, what), *[0] * channels][:channels], np.float32)


@dataclass
class Image2BlobParams:
    """The settings of `blobFromImageWithParams`.

    `size`, `mean`, `swapRB` and `ddepth` are those of `blobFromImages`, but a lone `scalefactor` is
    for channel 0. `datalayout` is a `DNN_LAYOUT_` constant, and `mode` a `DNN_PMODE_` one.
    `borderValue` fills a letterbox.
    """

    scalefactor: ArrayLike = (1.0, 1.0, 1.0, 1.0)
    size: Sequence[int] = (0, 0)
    mean: ArrayLike | None = None
    swapRB: bool = False
    ddepth: int = CV_32F
    datalayout: int = DNN_LAYOUT_NCHW
    mode: int = DNN_PMODE_NULL
    borderValue: ArrayLike | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        is_scalar = name in ("scalefactor", "mean", "borderValue")
        super().__setattr__(name, as_scalar(value, name) if is_scalar else value)

    @property
    def paddingmode(self) -> int:
        """Another name for `mode`."""
        return self.mode

    @paddingmode.setter
    def paddingmode(self, mode: int) -> None:
        self.mode = mode

    def blobRectToImageRect(self, rBlob: Sequence[int], size: Sequence[int]) -> Rectangle:
        """Where a rectangle of the blob lies in an image of that (width, height)."""
        new, old = np.array(self.size, np.float32), np.array(size, np.float32)
        start, extent = np.array(rBlob, np.float32).reshape(2, 2)
        if self.mode == DNN_PMODE_CROP_CENTER:
            zoom = (new / old).max()
            start, extent = (start + (old * zoom - new).astype(float) / 2) / zoom, extent / zoom
        elif self.mode == DNN_PMODE_LETTERBOX:
            zoom = (new / old).min()
            start, extent = (start - (new - np.trunc(old * zoom)) // 2) / zoom, extent / zoom
        else:
            start, extent = start * old / new, extent * old / new
        return int(start[0]), int(start[1]), int(extent[0]), int(extent[1])

    def blobRectsToImageRects(
        self, rBlob: Iterable[Sequence[int]], size: Sequence[int]
    ) -> Array | tuple[()]:
        """`blobRectToImageRect` for each of them."""
        found = [self.blobRectToImageRect(rectangle, size) for rectangle in rBlob]
        return np.array(found, np.int32) if found else ()


def _fit(image: Array, height: int, width: int, params: Image2BlobParams) -> Array:
    """From (H, W, C) to (C, height, width)."""
    planes, (old_height, old_width, channels) = image.transpose(2, 0, 1), image.shape
    zooms = np.array([height / old_height, width / old_width], np.float32)
    if params.mode == DNN_PMODE_CROP_CENTER:
        zoom = float(zooms.max())
        covering = resize(planes, round(old_height * zoom), round(old_width * zoom), zoom)
        top, left = (covering.shape[1] - height) // 2, (covering.shape[2] - width) // 2
        return covering[:, top : top + height, left : left + width]
    if params.mode != DNN_PMODE_LETTERBOX:
        return resize(planes, height, width)
    rows, columns = (max(1, int(np.float32(old) * zooms.min())) for old in image.shape[:2])
    border = per_channel(params.borderValue, channels, "borderValue")
    if image.dtype.kind != "f":
        border = np.rint(border).clip(np.iinfo(image.dtype).min, np.iinfo(image.dtype).max)
    boxed = np.full((channels, height, width), border[:, None, None], image.dtype)
    top, left = (height - rows) // 2, (width - columns) // 2
    boxed[:, top : top + rows, left : left + columns] = resize(planes, rows, columns)
    return boxed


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
    """Stretch to `size` (width, height), swap red and blue, subtract `mean`, then scale.

    With `crop`, an image keeps its proportions and loses what sticks out. Without a `size`, all
    images get that of the first.
    """
    if np.size(scalefactor) != 1:
        raise UsageError("`scalefactor` is one number", hint="`Image2BlobParams` takes several")
    params = Image2BlobParams([scalefactor] * _SCALAR_SIZE, mean=mean, swapRB=swapRB, ddepth=ddepth)
    params.size = (0, 0) if size is None else size
    params.mode = DNN_PMODE_CROP_CENTER if crop else DNN_PMODE_NULL
    return blobFromImagesWithParams(images, params)


def blobFromImagesWithParams(
    images: Iterable[ArrayLike], param: Image2BlobParams | None = None
) -> Array:
    """`blobFromImages`, with a factor for each channel, a letterbox, or channels last."""
    pixels, params = [_as_image(image) for image in images], param or Image2BlobParams()
    if len({image.shape[2] for image in pixels}) != 1:
        raise UsageError("a blob needs at least one image, and all with equally many channels")
    if params.ddepth not in (CV_8U, CV_32F):
        raise UsageError(f"`ddepth` is CV_32F or CV_8U, not {params.ddepth}")
    if params.datalayout not in (DNN_LAYOUT_NCHW, DNN_LAYOUT_NHWC):
        raise UsageError("`datalayout` is DNN_LAYOUT_NCHW or DNN_LAYOUT_NHWC")
    stated = tuple(map(int, params.size)) if any(params.size) else ()
    if stated and (len(stated) != 2 or min(stated) < 1):
        raise UsageError(f"`size` is a width and a height above 0, not {params.size}")
    height, width = stated[::-1] or pixels[0].shape[:2]
    blob = np.stack([_fit(image, height, width, params) for image in pixels])
    channels = blob.shape[1]
    if params.swapRB and channels > 2:
        blob = blob[:, [2, 1, 0, *range(3, channels)]]
    offsets = per_channel(params.mean, channels, "mean")[:, None, None]
    # OpenCV stops at four channels. Beyond them the factors repeat, so that one holds for all.
    factors = np.resize(np.array(params.scalefactor, np.float32), (channels, 1, 1))
    if params.ddepth == CV_32F:
        blob = (blob.astype(np.float32, order="C") - offsets) * factors
    elif blob.dtype != np.uint8 or (factors != 1).any() or offsets.any():
        raise UsageError("a CV_8U blob takes images of bytes, and no `scalefactor` or `mean`")
    is_last = params.datalayout == DNN_LAYOUT_NHWC
    return np.ascontiguousarray(blob.transpose(0, 2, 3, 1) if is_last else blob)


def blobFromImageWithParams(image: ArrayLike, param: Image2BlobParams | None = None) -> Array:
    """`blobFromImagesWithParams` for one image."""
    return blobFromImagesWithParams([image], param)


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


def imagesFromBlob(blob_: ArrayLike, images_: object = None) -> tuple[Array, ...]:
    """The items of a blob as images (H, W, C), or (H, W) if there is one channel."""
    blob = np.asarray(blob_)
    if blob.ndim != 4:
        raise UsageError(f"a blob of images has four axes, not the shape {blob.shape}")
    return tuple(np.array(x[0] if len(x) == 1 else x.transpose(1, 2, 0), order="C") for x in blob)
