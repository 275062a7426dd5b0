"""OpenCV's bilinear resize, with its rounding. Unlike Pillow's, it does not blur to shrink."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
_ONE = 2048  # the unit of the weights that bytes are blended with


def resize(image: Array, height: int, width: int, zoom: float | None = None) -> Array:
    """An image is (channels, height, width). A `zoom` replaces the exact ratios of the sizes."""
    _, old_height, old_width = image.shape
    if (old_height, old_width) == (height, width):
        return image
    zooms = (zoom, zoom) if zoom else (height / old_height, width / old_width)
    is_bytes = image.dtype == np.uint8
    # For bytes in whole squares, blending gives the same and is quicker.
    if zooms == (0.5, 0.5) and (zoom or not is_bytes):
        return _halve(image, height, width)
    rows, down = _neighbours(height, zooms[0])
    columns, across = _neighbours(width, zooms[1])
    across[(columns < 0) | (columns >= old_width - 1)] = 0
    weights = [1 - across, across, 1 - down[:, None], down[:, None]]
    if is_bytes:
        weights = [np.rint(weight * _ONE).astype(np.int32) for weight in weights]
    left, right, upper, lower = weights

    def blend_columns(chosen_rows: Array) -> Array:
        part = image[:, chosen_rows.clip(0, old_height - 1)]
        blend: Array = part.take(columns, 2, mode="clip") * left
        blend += part.take(columns + 1, 2, mode="clip") * right
        return blend

    if not is_bytes:
        return _in_type_of(image, blend_columns(rows) * upper + blend_columns(rows + 1) * lower)
    total = (blend_columns(rows) >> 4) * upper >> 16
    total += (blend_columns(rows + 1) >> 4) * lower >> 16
    return np.asarray((total + 2) >> 2, np.uint8)


def _neighbours(size: int, zoom: float) -> tuple[Array, Array]:
    """For each new pixel, the old one before its centre, and the share of the one after."""
    centres = ((np.arange(size) + 0.5) * (1 / zoom) - 0.5).astype(np.float32)
    before = np.floor(centres)
    return before.astype(np.intp), centres - before


def _halve(image: Array, height: int, width: int) -> Array:
    """For a zoom of exactly one half, OpenCV averages squares of four."""
    rows, columns = np.arange(2 * height), np.arange(2 * width)
    cells = image.take(rows, 1, mode="clip").take(columns, 2, mode="clip")
    means = cells.reshape(-1, height, 2, width, 2).mean(axis=(2, 4))
    if image.dtype.kind != "f":  # whole squares round halves up, those cut by an edge to even
        whole = means[:, : image.shape[1] // 2, : image.shape[2] // 2]
        whole[...] = np.floor(whole + 0.5)
    return _in_type_of(image, means)


def _in_type_of(image: Array, values: Array) -> Array:
    return np.asarray(values if image.dtype.kind == "f" else np.rint(values), image.dtype)
