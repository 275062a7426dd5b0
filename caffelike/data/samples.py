"""`Sample`: a picture with its map or its boxes, as they are read from their files."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from caffelike.data import placing
from caffelike.data.boxes import Boxes
from caffelike.data.sources import Entry
from caffelike.diagnostics import DataError
from caffelike.engines.tensor import Array
from caffelike.formats.annotations import Objects
from caffelike.formats.images import BadContent, Photo, decode_map, decode_photo
from caffelike.formats.pictures.tags import upright
from caffelike.proto import pb

_HINTS = {
    "segment": "save label maps as grey or palette PNGs, whose numbers are the classes",
    "depth": "save depth as 16-bit PNG, float TIFF, PFM or .npy, not as a coloured view",
}


@dataclass(frozen=True)
class Sample:
    """`values` are the map's stored numbers, upright like the picture and of its own size.

    They count where `valid` is true, or everywhere if that is None. `boxes` are not clipped.
    """

    photo: Photo
    values: Array | None = None
    valid: Array | None = None
    is_turn_guessed: bool = False
    boxes: Boxes | None = None


class SampleReader:
    """`classes` give the boxes their numbers. The first is the background."""

    def __init__(self, settings: pb.PictureDataParameter, classes: Sequence[str] = ()) -> None:
        self._numbers = {name: number for number, name in enumerate(classes)}
        self.task = pb.PictureDataParameter.Task.Name(settings.task).lower()
        is_stored = settings.map_orientation == settings.AS_STORED
        self._turns_maps = is_stored if settings.HasField("map_orientation") else None

    def read(self, entry: Entry, reduction: int = 1) -> Sample:
        with _content(entry, "picture", entry.picture) as content:
            photo = decode_photo(content, reduction)
        if self.task == "classify":
            return Sample(photo)
        if entry.objects:
            return self._with_boxes(photo, entry.objects)
        what = "depth map" if self.task == "depth" else "label map"
        values, is_guessed = self._map(entry, what, entry.target, photo)
        valid = self._map(entry, "mask", entry.mask, photo)[0] > 0 if entry.mask else None
        if self.task == "depth":
            is_measured = np.isfinite(values) & (values > 0)
            valid = is_measured if valid is None else valid & is_measured
        elif values.dtype.kind not in "ui":
            if not (np.isfinite(values).all() and (values == np.rint(values)).all()):
                raise _error(entry, what, entry.target, "has numbers that are not whole")
            values = values.astype(np.int64)
        return Sample(photo, values, valid, is_guessed)

    def _with_boxes(self, photo: Photo, objects: Objects) -> Sample:
        facts = objects, photo.size, photo.orientation
        is_guessed = self._turns_maps is None and placing.is_turn_open(*facts)
        numbers = [self._numbers.get(name, 0) for name in objects.names]
        boxes = Boxes.of(placing.shares(*facts, self._turns_maps), numbers, objects.difficult)
        return Sample(photo, is_turn_guessed=is_guessed, boxes=boxes)

    def _map(self, entry: Entry, what: str, path: str, photo: Photo) -> tuple[Array, bool]:
        """A map without an EXIF tag may lie as its picture is stored, or as that is shown."""
        with _content(entry, what, path, _HINTS[self.task]) as content:
            values, orientation = decode_map(content)
        is_guessed = False
        if orientation == 1 and 2 <= photo.orientation <= 8:
            turned = upright(values, photo.orientation)
            is_guessed = self._turns_maps is None and turned.shape == values.shape
            if self._turns_maps or (self._turns_maps is None and values.shape != photo.size):
                values = turned if turned.shape == photo.size else values
        if values.shape != photo.size:
            sizes = [f"{height}x{width}" for height, width in (values.shape, photo.size)]
            reason = f"is {sizes[0]}, but its picture `{entry.picture}` is {sizes[1]}"
            raise _error(entry, what, path, reason)
        return values, is_guessed


@contextlib.contextmanager
def _content(entry: Entry, what: str, path: str, hint: str | None = None) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            yield file.read()
    except OSError as error:
        raise _error(entry, what, path, f"cannot be read: {error.strerror}") from None
    except BadContent as reason:
        raise _error(
            entry, what, path, str(reason), hint if "colours" in str(reason) else None
        ) from None


def _error(entry: Entry, what: str, path: str, reason: str, hint: str | None = None) -> DataError:
    return DataError(f"the {what} `{path}` {reason}", code="bad-record", at=entry.at, hint=hint)
