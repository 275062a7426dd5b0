"""Random changes of geometry and colour, on batches of shape (N, C, H, W)."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.tensor import Array

_LUMINANCE_OF_BGR = np.array([0.114, 0.587, 0.299], np.float32)


def warp(images: Array, zooms: Array, degrees: Array) -> Array:
    """Zoom and turn each image about its centre. The size stays, and what is uncovered is 0."""
    from PIL import Image

    height, width = images.shape[2:]
    x, y = width / 2, height / 2
    warped = images.astype(np.float32, order="C")
    for image, zoom, angle in zip(warped, zooms.tolist(), np.radians(degrees), strict=True):
        cos, sin = math.cos(angle) / zoom, math.sin(angle) / zoom
        to_source = (cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y)
        for plane in image:
            plane[...] = Image.fromarray(plane).transform(
                (width, height), Image.Transform.AFFINE, to_source, Image.Resampling.BILINEAR
            )
    return warped


def jitter(images: Array, factors: Array) -> Array:
    """Multiply brightness, contrast and saturation by the three factors in each image's row."""
    brightness, contrast, saturation = factors.astype(np.float32).T[..., None, None, None]
    changed: Array = images.astype(np.float32) * brightness
    is_color = images.shape[1] == 3
    grey = np.einsum("nchw,c->nhw", changed, _LUMINANCE_OF_BGR)[:, None] if is_color else changed
    level = grey.mean(axis=(1, 2, 3), keepdims=True)
    if is_color:
        changed = grey + saturation * (changed - grey)
    result: Array = level + contrast * (changed - level)
    if images.dtype == np.uint8:
        result.clip(0, 255, out=result)
    return result
