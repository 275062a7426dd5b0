"""`caffelike compute_image_mean`."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from caffelike.cli.data_tools import BACKEND, with_progress
from caffelike.cli.output import echo
from caffelike.diagnostics import DataError, FileError
from caffelike.formats.atomic import atomic_write
from caffelike.formats.databases import BACKEND_NAMES, Backend, Database
from caffelike.formats.datums import read_datums
from caffelike.formats.mean import mean_bytes


def _mean_of(database: Database) -> tuple[NDArray[np.float64], int]:
    """The mean image, and the number of records."""
    total, count = np.zeros(0), 0

    def blame(_: int, reason: str) -> DataError:
        return database.bad_record(count, reason)

    for record in with_progress(iter(database), database.known_size, "records"):
        (image,), _ = read_datums([record], None, blame)
        if not count:
            total = np.zeros(image.shape)
        elif image.shape != total.shape:
            raise database.bad_record(
                count, f"has the shape {image.shape}, but the first one has {total.shape}"
            )
        total += image
        count += 1
    return total / count, count


@click.command()
@click.argument("input_db", type=click.Path(path_type=Path))
@click.argument("output_file", type=click.Path(path_type=Path, dir_okay=False), required=False)
@click.option("--backend", type=BACKEND, help="The format; by default it is told from the files.")
@click.option("--force", is_flag=True, help="Replace OUTPUT_FILE if it exists.")
def command(input_db: Path, output_file: Path | None, backend: Backend | None, force: bool) -> None:
    """Average the images of a database, for `mean_file` or `mean_value`.

    Prints the mean of each channel, and saves the mean image if OUTPUT_FILE is given.
    """
    if output_file and not force and os.path.isfile(output_file) and os.path.getsize(output_file):
        raise FileError(f"`{output_file}` already exists", hint="`--force` replaces it")
    database = Database(input_db)
    if backend not in (None, database.backend):
        raise FileError(
            f"the format of `{input_db}` is {BACKEND_NAMES[database.backend]}",
            hint="leave out `--backend`",
        )
    # Entered first, so that a folder that cannot be written is met before the long part.
    with atomic_write(output_file) if output_file else contextlib.nullcontext() as temporary:
        mean, count = _mean_of(database)
        if temporary:
            temporary.write_bytes(mean_bytes(mean))
    echo(f"Processed {count} files.")
    echo(f"Number of channels: {len(mean)}")
    for channel, plane in enumerate(mean):
        echo(f"mean_value channel [{channel}]: {plane.mean():g}")
