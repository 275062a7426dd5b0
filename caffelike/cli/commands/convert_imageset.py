"""`caffelike convert_imageset`."""

from __future__ import annotations

import os
import random
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np

from caffelike.cli.data_tools import BACKEND, with_progress
from caffelike.cli.output import echo
from caffelike.diagnostics import DataError, FileError, MissingFileError, reporting
from caffelike.formats import images
from caffelike.formats.database_writer import LONGEST_KEY, create_database
from caffelike.formats.databases import Backend
from caffelike.formats.datums import datum_bytes
from caffelike.formats.lists import ImageList, Locator, read_image_list
from caffelike.proto import pb


@dataclass
class _Converter:
    """Makes the datum of each listed image."""

    listed: ImageList
    color: bool
    size: tuple[int, int] | None
    encoding: str | None  # a suffix, or "" for that of each file
    check_size: bool
    first_shape: tuple[int, ...] | None = None

    def datum(self, number: int) -> bytes:
        image = self.listed.read(number, self.color, self.size)
        self.first_shape = self.first_shape or image.shape
        if self.check_size and image.shape != self.first_shape:
            raise self.listed.bad_record(
                number, f"has the shape {image.shape}, but the first one has {self.first_shape}"
            )
        label = int(self.listed.labels[number, 0])
        if self.encoding is None:
            return datum_bytes(image, label)
        datum = pb.Datum(data=self._encoded(number, image), label=label, encoded=True)
        return datum.SerializeToString()

    def _encoded(self, number: int, image: images.Pixels) -> bytes:
        own = _suffix(os.path.splitext(self.listed.names[number])[1])
        suffix = self.encoding or (own if own in images.WRITABLE else ".png")
        # The file itself is stored whenever a data layer would decode it to these very pixels.
        if (self.encoding or own) == own and np.array_equal(
            image, self.listed.read(number, None, None)
        ):
            return self.listed.content(number)
        return images.encode_image(image, suffix)


def _suffix(kind: str) -> str:
    name = kind.lower().removeprefix(".")
    return "." + {"jpeg": "jpg", "jpe": "jpg", "tif": "tiff"}.get(name, name)


def _encoding(encoded: bool, encode_type: str) -> str | None:
    if not encode_type:
        return "" if encoded else None
    if _suffix(encode_type) not in images.WRITABLE:
        choices = ", ".join(suffix[1:] for suffix in images.WRITABLE)
        raise click.BadParameter(f"choose from {choices}", param_hint="--encode_type")
    return _suffix(encode_type)


@click.command()
@click.argument("root_folder")
@click.argument("list_file", type=click.Path(path_type=Path))
@click.argument("database", type=click.Path(path_type=Path))
@click.option("--backend", type=BACKEND, default="lmdb", show_default=True, help="The format.")
@click.option("--gray", is_flag=True, help="Store one channel instead of three.")
@click.option("--shuffle", is_flag=True, help="Store the images in a random order.")
@click.option("--seed", type=int, help="Make that order repeatable.")
@click.option(
    "--resize_height", type=click.IntRange(0, 2**15), default=0, help="The height to store."
)
@click.option(
    "--resize_width", type=click.IntRange(0, 2**15), default=0, help="The width to store."
)
@click.option("--check_size", is_flag=True, help="Refuse images of different sizes.")
@click.option("--encoded", is_flag=True, help="Store image files instead of pixels.")
@click.option("--encode_type", default="", help="Store files of this type, such as png or jpg.")
@click.option("--skip_bad", is_flag=True, help="Leave out images that cannot be used, and go on.")
def command(
    root_folder: str,
    list_file: Path,
    database: Path,
    backend: Backend,
    gray: bool,
    shuffle: bool,
    seed: int | None,
    resize_height: int,
    resize_width: int,
    check_size: bool,
    encoded: bool,
    encode_type: str,
    skip_bad: bool,
) -> None:
    """Make a database of images for a layer's `data_param`.

    Each line of LIST_FILE has a file name under ROOT_FOLDER and a class number.
    DATABASE must not exist yet.
    """
    if bool(resize_height) != bool(resize_width):
        raise click.UsageError("give both --resize_height and --resize_width, or neither")
    size = (resize_height, resize_width) if resize_height else None
    encoding = _encoding(encoded, encode_type)
    listed = read_image_list(list_file, Locator([list_file.parent], root_folder))
    with reporting(None) as report:
        listed.warn_of_cut_values(report)
    converter = _Converter(listed, not gray, size, encoding, check_size)
    order = list(range(len(listed)))
    if shuffle:
        random.Random(seed).shuffle(order)
    stored = 0
    with create_database(database, backend) as put:
        for place, number in enumerate(with_progress(order, len(order), "images")):
            try:
                datum = converter.datum(number)
            except (DataError, MissingFileError) as error:
                echo(str(error), err=True)
                if skip_bad:
                    continue
                raise FileError(
                    f"`{database}` was not made", hint="`--skip_bad` leaves such images out"
                ) from None
            key = f"{place:08d}_{listed.names[number]}".encode(errors="surrogateescape")
            put(key[:LONGEST_KEY], datum)
            stored += 1
        if not stored:
            raise FileError(f"none of the images in `{list_file}` can be used")
    skipped = f", and skipped {len(order) - stored}" if stored < len(order) else ""
    echo(f"Processed {stored} files into {database}{skipped}.")
