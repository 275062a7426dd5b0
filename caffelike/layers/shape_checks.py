"""Checks of a bottom's shape that several families share."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.engines.sizes import choose
from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Builtin


def image_shape(layer: Builtin, bottom: Blobs, index: int = 0) -> tuple[int, int, int, int]:
    """The four sizes of a bottom that must be a batch of images."""
    blob = bottom[index]
    if blob.ndim != 4:
        raise layer.shape_error(
            f"needs a bottom (N, C, H, W), but `{blob.name}` is {blob.shape}", "bottom", index
        )
    batch, channels, height, width = blob.shape
    return batch, channels, height, width


def check_alike(layer: Builtin, bottom: Blobs, hint: str | None = None) -> None:
    """The bottoms must pair up value by value, in flat order."""
    first = bottom[0]
    for index, blob in enumerate(bottom):
        if blob.batch != first.batch or blob.count != first.count:
            raise layer.shape_error(
                f"needs bottoms of equal batch and item size, but `{blob.name}` is {blob.shape} "
                f"and `{first.name}` is {first.shape}",
                *("bottom", index),
                hint=hint,
            )


def check_mask(layer: Builtin, bottom: Blobs, index: int) -> None:
    """That bottom must be like the images in the first, or have one channel for all of theirs."""
    images, mask = bottom[0], bottom[index]
    if mask.shape not in (images.shape, (images.batch, 1, *images.shape[2:])):
        raise layer.shape_error(
            f"needs a mask like `{images.name}` {images.shape}, or with one channel, but "
            f"`{mask.name}` is {mask.shape}",
            *("bottom", index),
        )


def channels_of(layer: Builtin, bottom: Blobs, expected: int | None = None) -> int:
    """The size of the first bottom's axis 1, which parameters may have fixed."""
    blob = bottom[0]
    if blob.ndim < 2:
        raise layer.shape_error(
            f"needs a batch and channels, but `{blob.name}` is {blob.shape}", "bottom"
        )
    if expected not in (None, blob.shape[1]):
        raise layer.shape_error(
            f"has parameters for {expected} channels, but `{blob.name}` is {blob.shape}", "bottom"
        )
    return blob.shape[1]


def by(sizes: Shape) -> str:
    """A size as messages give it, such as 3x5."""
    return "x".join(map(str, sizes))


def tap_table(space: Sequence[int], kernel: Sequence[int]) -> tuple[int, ...]:
    """What an engine needs to list each window's taps along the worst axis, counted in floats."""
    worst = 0, 0
    for size, taps in zip(space, kernel, strict=True):
        is_worse = size * taps > math.prod(worst)
        worst = choose(is_worse, size, worst[0]), choose(is_worse, taps, worst[1])
    return *worst, 8
