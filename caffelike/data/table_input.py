"""From the rows of a table to a net's input."""

from __future__ import annotations

import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.data.steps import Step, figures
from caffelike.diagnostics import DataError, Report, Source, UsageError, counted, shown
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.numerals import is_empty, is_no_number, numbers_in
from caffelike.formats.tables import Table, read_table

_WHOLE = re.compile(r"^(-?[0-9]+)[.,]00?$")
_LARGEST = 1e30  # a float32 must hold it


def categories_of(cells: Sequence[str], missing: Collection[str] = ()) -> list[str]:
    """An empty cell is "", however it is spelt, and `1.0` is `1`."""
    names = {
        cell: "" if is_empty(cell) or cell in missing else _WHOLE.sub(r"\1", cell)
        for cell in set(cells)
    }
    return [names[cell] for cell in cells]


def places_among(words: Sequence[str], known: Sequence[str]) -> NDArray[np.intp]:
    """Which of `known` each word is, or -1."""
    places = {_folded(name): place for place, name in enumerate(known)}
    exact = {name: place for place, name in enumerate(known)}
    found = {word: exact.get(word, places.get(_folded(word), -1)) for word in set(words)}
    return np.array([found[word] for word in words], np.intp)


def commonest_spellings(words: Iterable[str]) -> Counter[str]:
    """How often each word occurs, with `yes` and `Yes` counted as one."""
    spellings: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for word, count in Counter(words).most_common():
        counts[spellings.setdefault(_folded(word), word)] += count
    return counts


def _folded(word: str) -> str:
    """Short codes, such as `a` and `A` or `Aa` and `AA`, often differ by their case alone."""
    is_word = len(word) > 2 or word.lower() == "no"
    return unicodedata.normalize("NFKC", word).casefold() if is_word else word


def numbers_of(
    table: Table, name: str, missing: Collection[str], decimal: str
) -> tuple[Array, dict[int, DataError]]:
    """A column with NaN for empty cells, and an error for each row that has no number in it."""
    cells, errors = table.cells(name), {}
    values = numbers_in(["" if x in missing else x for x in cells] if missing else cells, decimal)
    values[abs(values) > _LARGEST] = np.nan
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if not (is_no_number(cell := cells[row]) or cell in missing):
            hint = "mend it, or name it in `missing` if it stands for an empty cell"
            errors[row] = table.error(row, name, f"holds numbers, but has {shown(cell)}", hint)
    return values, errors


@dataclass(frozen=True)
class Column:
    """A number, as `(value - mean) / std`; or, with `categories`, a 1 for the one that it is."""

    name: str
    categories: tuple[str, ...] | None = None
    fill: float = 0  # for an empty cell
    mean: float = 0
    std: float = 1
    marks_empty: bool = False  # a second input is 1 where the cell is empty
    decimal: str = "."  # in the training data
    is_lenient: bool = False  # what is no number counts as empty

    @property
    def width(self) -> int:
        return 1 + self.marks_empty if self.categories is None else len(self.categories)

    def step(self) -> Step:
        if self.categories is not None:
            listed = ", ".join(shown(name) if name else "empty" for name in self.categories)
            words = f"{shown(self.name)}: a 1 or 0 for each of {listed}"
            return Step("one_hot", words, {"column": self.name, "categories": self.categories})
        words = (
            f"{shown(self.name)}: {figures([self.fill])} if it is empty, "
            f"less {figures([self.mean])}, divided by {figures([self.std])}"
        ) + "; then 1 if it was empty, else 0" * self.marks_empty
        values = {name: getattr(self, name) for name in ("fill", "mean", "std", "marks_empty")}
        return Step("number", words, {"column": self.name, **values})


@dataclass(frozen=True)
class TableInput:
    """The columns' inputs side by side. Columns are found by name, in any order."""

    columns: tuple[Column, ...]
    missing: tuple[str, ...] = ()  # further words for an empty cell

    @property
    def shape(self) -> Shape:
        return (sum(column.width for column in self.columns),)

    def __call__(self, rows: Any) -> Array:
        """(rows, inputs) from a file, a `Table`, dicts by column, or rows in `columns`' order."""
        report = Report()
        values, errors = self.encode(self.table_of(rows), report)
        for error in errors.values():
            report.add(error)
        report.settle()
        return values

    def encode(self, table: Table, report: Report | None) -> tuple[Array, dict[int, DataError]]:
        """The inputs, and an error for each row that has none. `report` hears of new categories."""
        absent = Report()
        for column in self.columns:
            try:
                table.index(column.name)
            except DataError as error:
                absent.add(error)
        absent.raise_errors()
        values = np.zeros((len(table), *self.shape), np.float32)
        errors, start = dict(table.long_rows()), 0
        for column in self.columns:
            part, start = values[:, start : start + column.width], start + column.width
            if column.categories is None:
                errors = self._put_numbers(table, column, part) | errors
            else:
                self._put_categories(table, column, part, report)
        return values, dict(sorted(errors.items()))

    def _put_numbers(self, table: Table, column: Column, out: Array) -> dict[int, DataError]:
        decimal = table.decimal_mark(column.name, usual=column.decimal)
        numbers, errors = numbers_of(table, column.name, self.missing, decimal)
        out[:, 0] = (np.nan_to_num(numbers, nan=column.fill) - column.mean) / column.std
        out[:, 1:] = np.isnan(numbers)[:, None]
        return {} if column.is_lenient else errors

    def _put_categories(
        self, table: Table, column: Column, out: Array, report: Report | None
    ) -> None:
        cells = categories_of(table.cells(column.name), self.missing)
        found = places_among(cells, column.categories or ())
        out[found >= 0, found[found >= 0]] = 1
        unseen = [row for row in np.flatnonzero(found < 0).tolist() if cells[row]]
        if unseen and report:
            report.warn(
                "unseen-category",
                f"the column {shown(column.name)} has a value that the model does not know in "
                f"{counted(len(unseen), 'row')}, such as {shown(cells[unseen[0]])}",
                at=table.where(unseen[0], column.name),
                hint="it counts as none of the known ones",
            )

    def table_of(self, rows: Any) -> Table:
        if isinstance(rows, Table):
            return rows
        if isinstance(rows, str | os.PathLike):
            return read_table(rows, name=self.columns[0].name)
        if hasattr(rows, "to_dict"):  # a data frame
            rows = rows.to_dict("records")
        rows = [rows] if isinstance(rows, Mapping) else list(rows)
        names = [column.name for column in self.columns]
        if rows and all(isinstance(row, Mapping) for row in rows):
            keys = list(dict.fromkeys(key for row in rows for key in row))
            names, rows = list(map(str, keys)), [[row.get(key) for key in keys] for row in rows]
        elif not all(_is_row(row, len(names)) for row in rows):
            raise UsageError(f"each row needs {len(names)} cells: {', '.join(map(shown, names))}")
        return Table(Source("the table", ""), names, list(map(_as_cells, rows)), decimal=".")

    def steps(self) -> list[Step]:
        layout = Step("layout", f"put these side by side, as float32 (batch, {self.shape[0]})")
        return [*(column.step() for column in self.columns), layout]


def _is_row(row: Any, width: int) -> bool:
    return isinstance(row, Sequence | np.ndarray) and not isinstance(row, str) and len(row) == width


def _as_cells(row: Iterable[Any]) -> list[str]:
    return ["" if x is None or (isinstance(x, float) and math.isnan(x)) else str(x) for x in row]
