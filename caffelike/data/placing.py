"""Where the objects of an annotation lie in their picture, once that is upright."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from caffelike.data.geometry import Size
from caffelike.diagnostics import DataError, Diagnostic
from caffelike.engines.tensor import Array
from caffelike.formats.annotations import Objects

_SLACK = 1.5  # pixels; tools disagree on whether the first is 0 or 1


class Misfit(NamedTuple):
    code: str
    words: str
    effect: str


_EMPTY = Misfit("empty-box", "has no area", "it will not count")
_OUTSIDE = Misfit("box-outside", "lies outside its picture", "it will not count")
_PARTLY_OUTSIDE = Misfit(
    "box-outside", "reaches outside its picture", "only the part inside counts"
)


def shares(objects: Objects, size: Size, orientation: int, is_as_stored: bool | None) -> Array:
    """The corners over the size that is stated, or else over the picture's. They are not clipped.

    Whether they ignore an EXIF tag is told by the stated size, or failing that by `is_as_stored`.
    """
    stored = size[::-1] if orientation >= 5 else size
    if _size_tells(objects, size, orientation):
        is_as_stored = objects.size == stored
    height, width = objects.size or (stored if is_as_stored else size)
    shift = (objects.first_pixel, objects.first_pixel, 0, 0)
    corners = (objects.corners - shift) / (width, height, width, height)
    return _upright(corners, orientation) if is_as_stored else corners


def _size_tells(objects: Objects, size: Size, orientation: int) -> bool:
    return orientation >= 5 and size[0] != size[1] and objects.size in (size, size[::-1])


def is_turn_open(objects: Objects, size: Size, orientation: int) -> bool:
    """Whether an EXIF tag turns the picture, and nothing tells if the boxes were drawn before."""
    is_turned = 2 <= orientation <= 8 and bool(objects.names)
    return is_turned and not _size_tells(objects, size, orientation)


def _upright(corners: Array, orientation: int) -> Array:
    if orientation >= 5:
        corners = corners[:, [1, 0, 3, 2]]
    for axis, flipping in enumerate([(2, 3, 6, 7), (3, 4, 7, 8)]):
        if orientation in flipping:
            corners[:, [axis, axis + 2]] = 1 - corners[:, [axis + 2, axis]]
    return corners


def doubts(
    objects: Objects, size: Size, orientation: int, corners: Array, may_stretch: bool = False
) -> Iterator[Diagnostic]:
    """Warnings of what does not fit the picture. A box that is wholly outside it is an error.

    So is a stated size of another aspect, unless the picture `may_stretch`.
    """
    height, width = size
    sides = f"{width} wide and {height} high"
    if objects.size not in (None, size, size[::-1] if orientation >= 5 else size):
        assert objects.size
        message = (
            f"`{objects.file}` gives its picture as {objects.size[1]} wide and {objects.size[0]} "
            f"high, but it is {sides}"
        )
        if not may_stretch and abs(objects.size[1] * height / objects.size[0] - width) > _SLACK:
            raise DataError(message, code="bad-annotation", hint="mend the size, or delete it")
        hint = "the boxes are scaled by the ratio, which is right if the picture was resized"
        yield Diagnostic("warning", "other-size", message, hint=hint)
    for index, misfit in misfits(corners, size):
        box = f"{objects.describe(index)}, from {objects.spelled(index)}, {misfit.words}"
        message = box if misfit is _EMPTY else f"{box}, which is {sides}"
        if misfit is _OUTSIDE:
            raise DataError(message, code="bad-annotation")
        yield Diagnostic("warning", misfit.code, message, hint=misfit.effect)


def misfits(corners: Array, size: Size) -> Iterator[tuple[int, Misfit]]:
    """The boxes, given in shares, that are not a proper part of a picture of that size."""
    is_outside = np.asarray(((corners[:, :2] >= 1) | (corners[:, 2:] <= 0)).any(axis=1))
    is_empty = np.asarray((corners[:, 2:] <= corners[:, :2]).any(axis=1))
    beyond = np.maximum(-corners, corners - 1).reshape(-1, 2, 2) * size[::-1]
    reaches_out = beyond.max(axis=(1, 2), initial=0) > _SLACK
    for index in np.flatnonzero(is_empty | is_outside | reaches_out).tolist():
        if is_empty[index] and not reaches_out[index]:
            yield index, _EMPTY
        else:
            yield index, _OUTSIDE if is_outside[index] else _PARTLY_OUTSIDE
