"""CSV and TSV files, as programs and spreadsheets save them."""

from __future__ import annotations

import csv
import functools
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from caffelike.config.text import INVISIBLE, StrPath, as_western, read_source
from caffelike.diagnostics import DataError, FileError, Source, Span, did_you_mean, shown
from caffelike.formats.numerals import decimal_marks, is_number

_DELIMITERS = "\t;|,"  # a comma is the likeliest to be part of the cells, so it loses a tie
_ROWS_TO_JUDGE = 100
_NAMES_SHOWN = 12
_UNSEEN = dict.fromkeys(map(ord, INVISIBLE))
Row = tuple[int, list[str]]  # the line that it starts on, and its cells


def tidy(cell: str) -> str:
    """Without what nobody sees: margins, kinds of space, and ways to compose a letter."""
    if not (cell.isascii() and cell.isprintable()):
        cell = unicodedata.normalize("NFC", cell.translate(_UNSEEN))
    return " ".join(cell.split())


@dataclass
class Table:
    """`header` and `rows` are as written. Each row has a cell for each of `names`, or too many."""

    source: Source
    header: list[str]
    rows: list[list[str]]
    lines: Sequence[int] = ()  # where each row starts, if it is from a file
    header_line: int = 0
    delimiter: str = ","
    decimal: str | None = None  # if the user has said it
    short_rows: list[int] = field(default_factory=list)  # which were filled up with empty cells

    def __len__(self) -> int:
        return len(self.rows)

    @functools.cached_property
    def names(self) -> list[str]:
        """A nameless column is `column 3`, and the second of one name is `name (2)`."""
        seen: Counter[str] = Counter()
        names = []
        for number, cell in enumerate(self.header, 1):
            seen[name := tidy(cell) or f"column {number}"] += 1
            names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
        return names

    def index(self, name: str) -> int:
        """A column's place. Its case counts only where that tells columns apart."""
        name = tidy(name)
        if name in self.names:
            return self.names.index(name)
        alike = [i for i, known in enumerate(self.names) if known.casefold() == name.casefold()]
        if len(alike) == 1:
            return alike[0]
        listed = ", ".join(map(shown, self.names[:_NAMES_SHOWN]))
        listed += f" and {len(self.names) - _NAMES_SHOWN} more" * (len(self.names) > _NAMES_SHOWN)
        raise DataError(
            f"`{self.source.name}` has no column {shown(name)}",
            code="missing-column",
            at=self._span(self.header_line, None),
            hint=did_you_mean(name, self.names) or f"its columns are {listed}",
        )

    def cells(self, name: str) -> list[str]:
        index = self.index(name)
        cells = [row[index] for row in self.rows]
        is_tidy = (text := "".join(cells)).isascii() and text.isprintable() and " " not in text
        return cells if is_tidy else list(map(tidy, cells))

    def row_name(self, row: int) -> str:
        return f"line {self.lines[row]}" if self.lines else f"row {row + 1}"

    def where(self, row: int, column: str | None = None) -> Span | None:
        index = None if column is None else self.index(column)
        return self._span(self.lines[row], index) if self.lines else None

    def error(
        self, row: int, column: str | None, message: str, hint: str | None = None
    ) -> DataError:
        """The message continues the name of the column, or that of the row."""
        subject = "this row" if column is None else f"the column {shown(column)}"
        text = f"{subject} {message}" + ("" if self.lines else f" in {self.row_name(row)}")
        return DataError(text, code="bad-record", at=self.where(row, column), hint=hint)

    def long_rows(self) -> Iterator[tuple[int, DataError]]:
        width = len(self.header)
        for number, row in enumerate(self.rows):
            if len(row) > width:
                message = f"has {len(row)} cells, but there are {width} columns"
                hint = f"put a cell that holds `{self.delimiter}` in double quotes"
                yield number, self.error(number, None, message, hint)

    def decimal_mark(self, column: str, usual: str | None = None) -> str:
        """As the column shows it, or else the whole table. `usual` settles what those do not."""
        if self.decimal:
            return self.decimal
        cells = self.cells(column)
        mark, doubtful = decimal_marks(cells)
        if mark or not doubtful:
            return mark or usual or "."
        if mark := self._common_mark or usual:
            return mark
        if "." in doubtful and self.delimiter != ";":
            return "."
        small, large = doubtful.replace(",", "."), re.sub("[.,]", "", doubtful)
        raise self.error(
            cells.index(doubtful),
            column,
            f"has {shown(doubtful)}, which may mean {small} or {large}",
            hint='say which the decimal mark is, with `decimal: ","` or `decimal: "."`',
        )

    @functools.cached_property
    def _common_mark(self) -> str | None:
        return decimal_marks(tidy(cell) for row in self.rows for cell in row)[0]

    def _span(self, line: int, index: int | None) -> Span | None:
        if not line:
            return None
        start, text = self.source.line_starts[line - 1], self.source.text
        if index is None:
            return Span(self.source, start, len(self.source.line(line)))
        mark = re.escape(self.delimiter)
        cell = rf'(?: *"(?:[^"]|"")*+")?[^{mark}\n]*'
        found = re.compile(rf"(?:{cell}{mark}){{{index}}}({cell})").match(text, start)
        return Span(self.source, *((found.start(1), len(found[1])) if found else (start, 1)))


def read_table(path: StrPath, delimiter: str = "", header_line: int = 0, name: str = "") -> Table:
    """What is not given is told from the file. Titles above the header and empty rows are left.

    The `name` of a column helps to find the header.
    """
    source = read_source(path)
    if source.text.startswith(("PK\x03\x04", "\udcd0\udccf")) or "\0" in source.text[:4096]:
        raise FileError(
            f"`{source.name}` is not a text file", hint="in a spreadsheet, save it as CSV"
        )
    source = Source(source.name, as_western(source.text))
    stated = re.match(r'"?sep=(.)"?[,;\t]*\n', source.text, re.IGNORECASE)
    delimiter = delimiter or (stated[1] if stated else _likeliest_delimiter(source))
    rows = [row for row in _rows(source, delimiter) if row[0] >= max(header_line, 1 + bool(stated))]
    if len(rows) < 2:
        raise FileError(f"`{source.name}` needs a row of column names, and rows below it")
    (header_line, header), *body = rows[0 if header_line else _header_index(rows, name) :]
    return _table(source, delimiter, header_line, header, body)


def read_rows(source: Source) -> Table:
    """A table whose first row may be a header or not. It is among the rows."""
    delimiter = _likeliest_delimiter(source)
    rows = [row for row in _rows(source, delimiter) if not row[1][0].lower().startswith("sep=")]
    rows = rows[_header_index(rows) if len(rows) > 1 else 0 :]
    if not rows:
        raise FileError(f"the list `{source.name}` names no pictures")
    return _table(source, delimiter, rows[0][0], list(rows[0][1]), rows)


def _table(source: Source, delimiter: str, line: int, header: list[str], body: list[Row]) -> Table:
    """Empty columns at the end are dropped."""
    table = Table(source, header, [], [number for number, _ in body], line, delimiter)
    widths = [len(header), *(_filled_width(cells) for _, cells in body)]
    del header[max(_filled_width(header), min(len(header), max(widths[1:], default=0))) :]
    for number, ((_, cells), width) in enumerate(zip(body, widths[1:], strict=True)):
        if len(cells) < len(header):
            table.short_rows.append(number)
        table.rows.append(cells[: max(width, len(header))] + [""] * (len(header) - len(cells)))
    return table


def _filled_width(cells: list[str]) -> int:
    return next((i for i in range(len(cells), 0, -1) if tidy(cells[i - 1])), 0)


def _rows(source: Source, delimiter: str) -> Iterator[Row]:
    """Those that hold anything."""
    # A last row of its own shows whether every quote was closed.
    lines = itertools.chain(io.StringIO(source.text.removesuffix("\n") + "\n"), ["\0"])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    line = 1
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\n\0"):
                break
            if _filled_width(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:  # a cell that never ends
        pass
    at = Span(source, source.line_starts[line - 1], len(source.line(line)))
    raise FileError("a double quote in this row is never closed", code="syntax", at=at)


def _likeliest_delimiter(source: Source) -> str:
    """The one that gives the most rows one width."""

    def rows_alike(delimiter: str) -> int:
        widths: Counter[int] = Counter()
        try:
            for _, cells in itertools.islice(_rows(source, delimiter), _ROWS_TO_JUDGE):
                widths[len(cells)] += len(cells) > 1
        except FileError:
            pass
        return max(widths.values(), default=0)

    counts = {delimiter: rows_alike(delimiter) for delimiter in _DELIMITERS}
    best = max(counts, key=counts.__getitem__)
    return best if 2 * counts[best] > min(_ROWS_TO_JUDGE, source.text.count("\n")) // 2 else ","


def _header_index(rows: list[Row], name: str = "") -> int:
    """A title or a note fills fewer cells than the names below it do."""
    first = [[tidy(cell) for cell in cells] for _, cells in rows[:_ROWS_TO_JUDGE]]
    filled = [sum(map(bool, cells)) for cells in first]
    usual = sorted(filled)[len(filled) * 3 // 4]
    for index, cells in enumerate(first[:-1] if name else ()):
        if tidy(name) in cells and 2 * filled[index] > usual:
            return index
    for index, cells in enumerate(first[:-1]):
        below = first[index + 1]
        has_names_below = filled[index + 1] > filled[index] and not any(map(is_number, below))
        lacks_a_corner = not cells[0] and all(cells[1:])  # as a data frame with its index is saved
        is_note = cells[0].startswith("# ") and len(cells) != len(below)
        if not is_note and (lacks_a_corner or (2 * filled[index] > usual and not has_names_below)):
            return index
    return 0
