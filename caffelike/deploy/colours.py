"""Classes and depths as colours, for people to look at."""

from __future__ import annotations

import colorsys

import numpy as np

from caffelike.engines.tensor import Array

_GOLDEN_STEP = 0.618  # hues this far apart stay distinct for many classes
_NEAR_TO_FAR = np.array(
    [(255, 245, 170), (250, 160, 50), (205, 60, 90), (105, 35, 135), (20, 20, 80)], float
)


def class_colour(number: int) -> tuple[int, int, int]:
    shade = colorsys.hsv_to_rgb(number * _GOLDEN_STEP % 1, 0.6, 1 - 0.25 * (number // 5 % 3))
    red, green, blue = (round(255 * part) for part in shade)
    return red, green, blue


def coloured_classes(classes: Array, ignore_label: int | None = None) -> Array:
    """(H, W, 3) bytes. Pixels that have no class are black."""
    present, places = np.unique(classes, return_inverse=True)
    table = [(0, 0, 0) if k < 0 or k == ignore_label else class_colour(int(k)) for k in present]
    return np.array(table, np.uint8)[places.reshape(classes.shape)]


def coloured_depth(depth: Array, like: Array | None = None) -> Array:
    """(H, W, 3) bytes: near is bright, over the range of `like`. Holes are black."""
    logs, reference = _logarithms(depth), _logarithms(depth if like is None else like)
    known = reference[np.isfinite(reference)]
    near, far = np.percentile(known, [1, 99]) if known.size else (0, 1)
    stops = np.linspace(near, max(far, near + 1e-3), len(_NEAR_TO_FAR))
    colours = np.dstack([np.interp(logs, stops, channel) for channel in _NEAR_TO_FAR.T])
    return np.where(np.isfinite(logs)[..., None], colours, 0).astype(np.uint8)


def _logarithms(depth: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(depth, dtype=np.float64))
