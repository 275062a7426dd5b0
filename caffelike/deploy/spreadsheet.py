"""A table with a column of predictions, written so that a spreadsheet runs none of its cells."""

from __future__ import annotations

import csv
import itertools
import logging
import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from caffelike.diagnostics import CaffelikeError, FileError
from caffelike.formats.atomic import atomic_write
from caffelike.formats.numerals import decimal_marks, is_number
from caffelike.formats.tables import Table, read_table, tidy

COLUMN = "prediction"


def refuse_replacing(path: Path, inputs: Sequence[Path]) -> None:
    """Only an earlier table of predictions may be replaced."""
    if path.is_dir():
        raise FileError(f"`{path}` is a folder", hint="a table's predictions go into a .csv file")
    if not os.path.isfile(path) or not path.stat().st_size:
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise FileError(f"`{path}` is an input, which is never replaced", hint="name a new file")
    try:
        is_earlier = read_table(path).names[-1].startswith(COLUMN)
    except CaffelikeError:
        is_earlier = False
    if not is_earlier:
        raise FileError(f"`{path}` exists, and holds no predictions", hint="name a new file")


def write_predictions(table: Table, values: Mapping[int, str | float | None], path: Path) -> None:
    """With the table's own delimiter and decimal mark. `values` are by row, and may lack some."""
    names = itertools.chain([COLUMN], (f"{COLUMN}_{number}" for number in itertools.count(2)))
    name = next(name for name in names if name not in map(str.casefold, table.names))
    if name != COLUMN:
        message = "warning: the table has a `%s` already, so the new column is `%s`"
        logging.getLogger("caffelike").warning(message, COLUMN, name)
    plain = "," if table.delimiter == "\t" and path.suffix.lower() == ".csv" else table.delimiter
    delimiter = "\t" if path.suffix.lower() == ".tsv" else plain
    mark = decimal_marks(tidy(cell) for row in table.rows for cell in row)[0] or "."
    width = len(table.header)
    rows = [[*table.header, name]]
    for number, row in enumerate(table.rows):
        value = values.get(number)
        cell = f"{value:.9g}".replace(".", mark) if isinstance(value, float) else value or ""
        rows.append([*row[:width], cell, *row[width:]])
    # Without the mark of UTF-8, Excel takes other letters for those of its own code page.
    is_ascii = all(cell.isascii() for row in rows for cell in row)
    encoding = "utf-8" if is_ascii else "utf-8-sig"
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file, delimiter=delimiter).writerows(map(_as_text, row) for row in rows)


def _as_text(cell: str) -> str:
    """A leading apostrophe keeps a cell from being taken for a formula."""
    seen = unicodedata.normalize("NFKC", tidy(cell))
    is_formula = seen.startswith(("=", "+", "-", "@")) and len(seen) > 1 and not is_number(seen)
    return f"'{cell}" if is_formula else cell
