"""The files that `predict` leaves: pictures with their boxes, and arrays."""

from __future__ import annotations

import colorsys
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from caffelike.deploy.predictor import Finding, Prediction
from caffelike.formats.atomic import atomic_write, write_error
from caffelike.formats.images import read_image

_GOLDEN_STEP = 0.618  # hues this far apart stay distinct for many classes


class Saver:
    """Writes into a folder. No two results share a name, and none replaces an input."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(folder, error) from None
        self._folder = folder
        self._taken = {path.resolve() for path in inputs}

    def _free_name(self, image: Path, ending: str) -> Path:
        path, number = self._folder / f"{image.stem}{ending}", 1
        while path.resolve() in self._taken:
            number += 1
            path = self._folder / f"{image.stem}-{number}{ending}"
        self._taken.add(path.resolve())
        return path

    def save(self, prediction: Prediction) -> list[Path]:
        written = []
        if prediction.boxes:
            written.append(self._free_name(prediction.image, ".boxes.png"))
            boxes = [found for listed in prediction.boxes.values() for found in listed]
            _draw(prediction.image, boxes, written[-1])
        if prediction.arrays:
            written.append(self._free_name(prediction.image, ".npz"))
            # Not np.savez, whose own parameters would clash with blobs such as `file`.
            with atomic_write(written[-1]) as temporary, zipfile.ZipFile(temporary, "w") as archive:
                for name, values in prediction.arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, values)
        return written


def _draw(image: Path, boxes: Sequence[Finding], target: Path) -> None:
    from PIL import Image, ImageDraw, ImageFont

    picture = Image.fromarray(read_image(image)[::-1].transpose(1, 2, 0))
    pen, unit = ImageDraw.Draw(picture), max(1, round(min(picture.size) / 250))
    font = ImageFont.load_default(6 + 5 * unit)
    for found in reversed(boxes):  # the best comes out on top
        assert found.box is not None
        left, right = sorted(found.box[::2])
        top, bottom = sorted(found.box[1::2])
        hue = colorsys.hsv_to_rgb(found.index * _GOLDEN_STEP % 1, 0.6, 1)
        color = tuple(round(255 * part) for part in hue)
        pen.rectangle((left, top, right, bottom), outline=color, width=unit)
        text = f"{found.label or found.index}: {found.score:.2f}"
        _, _, width, height = pen.textbbox((0, 0), text, font)
        x, y = max(0, min(left, picture.width - width - 2 * unit)), max(0, top - height - unit)
        pen.rectangle((x, y, x + width + 2 * unit, y + height + unit), fill=color)
        pen.text((x + unit, y), text, "black", font)
    with atomic_write(target) as temporary:
        picture.save(temporary, "PNG")
