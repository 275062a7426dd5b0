"""What `convert_imageset` and `convert_annoset` share: their options, datums and keys."""

from __future__ import annotations

import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import numpy as np

from caffelike.cli.data_tools import BACKEND, with_progress
from caffelike.cli.options import Whole
from caffelike.cli.output import echo
from caffelike.diagnostics import DataError, FileError, MissingFileError, reporting
from caffelike.formats import images
from caffelike.formats.database_writer import LONGEST_KEY, create_database
from caffelike.formats.lists import ImageList
from caffelike.formats.resizing import resize
from caffelike.proto import pb

Command = TypeVar("Command", bound=Callable[..., None])
_PARAMETERS = (
    click.argument("root_folder"),
    click.argument("list_file", type=click.Path(path_type=Path)),
    click.argument("database", type=click.Path(path_type=Path)),
    click.option("--backend", type=BACKEND, default="lmdb", show_default=True, help="The format."),
    click.option("--gray", is_flag=True, help="Store one channel instead of three."),
    click.option("--shuffle", is_flag=True, help="Store the images in a random order."),
    click.option("--seed", type=int, help="Make that order repeatable."),
    click.option("--resize_height", type=Whole(0, 2**15), default=0, help="The height to store."),
    click.option("--resize_width", type=Whole(0, 2**15), default=0, help="The width to store."),
    click.option("--check_size", is_flag=True, help="Refuse images of different sizes."),
    click.option("--encoded", is_flag=True, help="Store image files instead of pixels."),
    click.option("--encode_type", default="", help="Store files of this type, such as png or jpg."),
    click.option(
        "--skip_bad", is_flag=True, help="Leave out images that cannot be used, and go on."
    ),
)


def image_set_parameters(command: Command) -> Command:
    for parameter in reversed(_PARAMETERS):
        command = parameter(command)
    return command


class Converter:
    """Makes the datum of each listed image. `options` are those of `image_set_parameters`."""

    packs_anew: tuple[str, ...] = ()  # the suffixes that `--encoded` alone never copies

    def __init__(self, listed: ImageList, options: dict[str, Any]) -> None:
        height, width = options["resize_height"], options["resize_width"]
        if bool(height) != bool(width):
            raise click.UsageError("give both --resize_height and --resize_width, or neither")
        self._options, self._size = options, (height, width) if height else None
        # A suffix, or "" for that of each file.
        self.encoding = _encoding(options["encoded"], options["encode_type"])
        self._first_shape: tuple[int, ...] | None = None
        self.listed = listed
        with reporting(None) as report:
            self.listed.warn_of_cut_values(report)

    def read(self, number: int) -> images.Pixels:
        return self.listed.read(number, not self._options["gray"], None)

    def datum(self, number: int, image: images.Pixels) -> pb.Datum:
        image = resize(image, *self._size) if self._size else image
        self._first_shape = self._first_shape or image.shape
        if self._options["check_size"] and image.shape != self._first_shape:
            raise self.listed.bad_record(
                number, f"has the shape {image.shape}, but the first one has {self._first_shape}"
            )
        channels, height, width = image.shape
        return pb.Datum(
            channels=channels,
            height=height,
            width=width,
            data=image.tobytes() if self.encoding is None else self._encoded(number, image),
            label=int(self.listed.labels[number, 0]),
            encoded=self.encoding is not None,
        )

    def _encoded(self, number: int, image: images.Pixels) -> bytes:
        own = _suffix(os.path.splitext(self.listed.names[number])[1])
        suffix = self.encoding or (own if own in images.WRITABLE else ".png")
        # The file itself is stored whenever a data layer would decode it to these very pixels.
        may_stay = (self.encoding or own) == own and (self.encoding or own not in self.packs_anew)
        if may_stay and np.array_equal(image, self.listed.read(number, None, None)):
            return self.listed.content(number)
        return images.encode_image(image, suffix)

    def store(self, record_of: Callable[[int], bytes]) -> None:
        """Make the database from the record of each line."""
        options, names = self._options, self.listed.names
        database, order, stored = options["database"], list(range(len(names))), 0
        if options["shuffle"]:
            random.Random(options["seed"]).shuffle(order)
        with create_database(database, options["backend"]) as put:
            for place, number in enumerate(with_progress(order, len(order), "images")):
                try:
                    record = record_of(number)
                except (DataError, MissingFileError) as error:
                    echo(str(error), err=True)
                    if options["skip_bad"]:
                        continue
                    raise FileError(
                        f"`{database}` was not made", hint="`--skip_bad` leaves such images out"
                    ) from None
                key = f"{place:08d}_{names[number]}".encode(errors="surrogateescape")
                put(key[:LONGEST_KEY], record)
                stored += 1
            if not stored:
                raise FileError(f"none of the images in `{options['list_file']}` can be used")
        skipped = f", and skipped {len(order) - stored}" if stored < len(order) else ""
        echo(f"Processed {stored} files into {database}{skipped}.")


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
