"""A look through a table: what its columns are, and how they become a net's input."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from caffelike.config import StrPath
from caffelike.data.preparation import Preparation
from caffelike.data.survey import Numbers, Survey, in_class_order, split
from caffelike.data.table_input import (
    Column,
    TableInput,
    categories_of,
    commonest_spellings,
    numbers_of,
    places_among,
)
from caffelike.data.targets import Target
from caffelike.diagnostics import DataError, Diagnostic, Report, counted, shown
from caffelike.engines.tensor import Array
from caffelike.formats.numerals import is_no_number, is_number, numbers_in
from caffelike.formats.tables import Table, read_table, tidy
from caffelike.proto import pb

_FEW_VALUES = 20  # so many may be categories, even if they are numbers
_MOST_CATEGORIES = 100
_MOSTLY = 0.8
_OFTEN_EMPTY = 0.05
_IDENTIFIER = re.compile(
    r"(?i:(.*[\W_])?(id|index|key|no\.?|nr\.?|row|#)|id[\W_].*|unnamed.*|column \d+)|.*[a-z]I[Dd]"
)
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|average|mean):?")


@dataclass(kw_only=True)
class TableSurvey(Survey):
    """Sample `i` is the row `rows[i]` of the table, with `inputs[i]` and `targets[i]`.

    A target is a class's number, or a number in the column's own unit.
    """

    table: Table
    preparation: Preparation
    rows: Numbers
    inputs: Array
    targets: Array
    training: Numbers  # the samples on each side of the split
    validation: Numbers
    left_out: dict[str, str] = field(default_factory=dict)  # columns, and why
    empty_cells: int = 0


def survey_table(
    path: StrPath, settings: pb.TableDataParameter, trained: Preparation | None = None
) -> TableSurvey:
    """Columns and classes are `trained`'s, or else are worked out from the training part.

    It raises if the table as a whole cannot be used.
    """
    table = read_table(path, settings.delimiter, settings.header_line, settings.target)
    table.decimal = settings.decimal or None
    return _Surveyor(table, settings, trained).survey()


class _Surveyor:
    def __init__(
        self, table: Table, settings: pb.TableDataParameter, trained: Preparation | None
    ) -> None:
        self.table, self.settings = table, settings
        known = trained.inputs if trained else None
        self.known = known if isinstance(known, TableInput) else None
        self.known_target = trained.target if trained and self.known else None
        self.missing = self.known.missing if self.known else tuple(map(tidy, settings.missing))
        name = (self.known_target and self.known_target.column) or settings.target
        self.target_name = table.names[table.index(name)]
        self.errors = dict(table.long_rows())
        self.rows = np.arange(len(table))  # those that count
        self.report = Report()
        self.notes: list[str] = []
        self.left_out: dict[str, str] = {}
        self.empty_cells = 0

    def survey(self) -> TableSurvey:
        table, settings = self.table, self.settings
        self._check_outline()
        task = self.known_target.task if self.known_target else self._task()
        words = categories_of(table.cells(self.target_name), self.missing)
        values = self._target_numbers() if task == "regress" else np.where(words, 0.0, np.nan)
        self.rows = rows = self._rows_with_target(values)
        self._check_short_rows()
        # Before the other columns are read, so that TRAIN and TEST surely split the same rows.
        strata = [words[row].casefold() for row in rows] if task == "classify" else None
        parts = split(map(str, rows), strata, settings.validation_fraction, settings.split_seed)
        training = rows[parts[0]]
        target = self.known_target or self._target(task, words, values, training)
        if task == "classify":
            self._number_classes(target, words, rows, values)
        inputs = self.known or TableInput(self._columns(training), self.missing)
        is_other_file = self.known and not settings.validation_fraction
        encoded, errors = inputs.encode(table, self.report if is_other_file else None)
        self.errors |= {row: errors[row] for row in rows.tolist() if row in errors}
        rows = np.setdiff1d(rows, list(self.errors)).astype(np.intp)
        counts = (
            np.bincount(values[rows].astype(int), minlength=len(target.classes)) if strata else ()
        )
        return TableSurvey(
            count=len(rows),
            target=target,
            class_counts=dict(zip(target.classes, map(int, counts), strict=True)),
            problems=self._problems(),
            warnings=self.report.warnings,
            notes=self.notes,
            table=table,
            preparation=Preparation(inputs, target),
            rows=rows,
            inputs=encoded[rows],
            targets=values[rows],
            training=np.flatnonzero(np.isin(rows, training)),
            validation=np.flatnonzero(~np.isin(rows, training)),
            left_out=self.left_out,
            empty_cells=self.empty_cells,
        )

    def _problems(self) -> list[Diagnostic]:
        return [self.errors[row].diagnostics[0] for row in sorted(self.errors)]

    def _check_outline(self) -> None:
        table, last = self.table, len(self.table) - 1
        if f"{self.target_name} (2)" in table.names:
            raise DataError(
                f"`{table.source.name}` has two columns named {shown(self.target_name)}",
                hint="rename the one that is not the target",
            )
        firsts = [tidy(row[0]) for row in table.rows]
        if _TOTAL.fullmatch(firsts[last]) and firsts.count(firsts[last]) == 1:
            self.errors[last] = table.error(last, None, "seems to sum up the others", "delete it")

    def _check_short_rows(self) -> None:
        if (short := np.intersect1d(self.table.short_rows, self.rows)).size:
            self.report.warn(
                "short-row",
                f"some cells are lacking in {counted(short.size, 'row')}",
                at=self.table.where(int(short[0])),
                hint="the last columns count as empty there",
            )

    def _kind(self, name: str) -> tuple[list[str], float]:
        """A column's cells that are not empty, and the share of numbers among them."""
        column = self.table.cells(name)
        counts = Counter(column[row] for row in self.rows.tolist())
        distinct = list(counts)
        likely = numbers_in(distinct, "," if self.table.delimiter == ";" else ".")
        odd = [distinct[i] for i in np.flatnonzero(np.isnan(likely))]
        empty = {cell for cell in odd if is_no_number(cell)} | set(self.missing)
        words = sum(counts[cell] for cell in odd if not (cell in empty or is_number(cell)))
        cells = [cell for cell in counts.elements() if cell not in empty]
        return cells, 1 - words / len(cells) if cells else 0

    def _task(self) -> str:
        settings, name = self.settings, shown(self.target_name)
        if settings.HasField("task") or settings.class_name:
            return pb.TableDataParameter.Task.Name(settings.task).lower()
        cells, numbers = self._kind(self.target_name)
        distinct = set(categories_of(cells))
        if numbers < _MOSTLY:
            if len(distinct) > max(_FEW_VALUES, len(cells) / 2):
                raise DataError(
                    f"the target {name} has {len(distinct)} different words in {len(cells)} rows, "
                    f"such as {shown(cells[0])}, so it holds neither classes nor numbers",
                    hint="choose another column, or insist with `task: CLASSIFY`",
                )
            return "classify"
        has_fractions = any(is_number(x) and not x.lstrip("-").isdigit() for x in distinct)
        if len(distinct) > 2 and (
            has_fractions or len(distinct) > min(_FEW_VALUES, len(cells) / 2)
        ):
            return "regress"
        if len(distinct) > 2:
            self.notes.append(
                f"The target {name} has {len(distinct)} whole numbers, taken for classes. "
                "If they are amounts, set `task: REGRESS`."
            )
        return "classify"

    def _target_numbers(self) -> Array:
        usual = (
            {c.decimal for c in self.known.columns if c.categories is None} if self.known else ()
        )
        mark = self.table.decimal_mark(self.target_name, max(usual, default=None))
        values, errors = numbers_of(self.table, self.target_name, self.missing, mark)
        self.errors = errors | self.errors
        return values

    def _rows_with_target(self, values: Array) -> Numbers:
        is_sound = ~np.isin(np.arange(len(values)), list(self.errors))
        if (empty := np.flatnonzero(np.isnan(values) & is_sound)).size:
            self.notes.append(
                f"Left out {counted(empty.size, 'row')} without a {shown(self.target_name)}, "
                f"the first on {self.table.row_name(empty[0])}."
            )
        rows = np.flatnonzero(~np.isnan(values) & is_sound)
        if not rows.size:
            message = f"no row of `{self.table.source.name}` has a {shown(self.target_name)}"
            raise DataError.of(self._problems()[:10]) if self.errors else DataError(message)
        return rows

    def _target(self, task: str | None, words: list[str], values: Array, rows: Numbers) -> Target:
        if task == "regress":
            mean, std = float(values[rows].mean()), float(values[rows].std())
            return Target(task, column=self.target_name, mean=mean, std=std or 1)
        stated = tuple(categories_of(list(map(tidy, self.settings.class_name))))
        classes = stated or in_class_order(commonest_spellings(words[row] for row in rows))
        if len(classes) < 2:
            raise DataError(
                f"the target {shown(self.target_name)} is {shown(classes[0])} in every row, so "
                "there is nothing to learn"
            )
        return Target(task, classes, column=self.target_name)

    def _number_classes(self, target: Target, words: list[str], rows: Numbers, out: Array) -> None:
        out[:] = places_among(words, target.classes)
        for row in rows[out[rows] < 0].tolist():
            message = f"has the class {shown(words[row])}, which training does not know"
            hint = target.hint_for(words[row])
            self.errors[row] = self.table.error(row, self.target_name, message, hint)

    def _columns(self, training: Numbers) -> tuple[Column, ...]:
        table, settings = self.table, self.settings
        stated = {
            table.names[table.index(name)]: kind
            for kind in ("numeric", "categorical", "ignore")
            for name in getattr(settings, kind)
        }
        columns = []
        for name in table.names:
            if name != self.target_name and stated.get(name) != "ignore":
                column = self._column(name, stated.get(name), training)
                if isinstance(column, Column):
                    columns.append(column)
                else:
                    self.left_out[name] = column
                    self.notes.append(f"Left out the column {shown(name)}: {column}.")
        if not columns:
            raise DataError(
                f"`{table.source.name}` has no column to learn from",
                hint=" ".join(self.notes) or None,
            )
        return tuple(columns)

    def _column(self, name: str, stated: str | None, training: Numbers) -> Column | str:
        """Or else why it is left out."""
        cells, numbers = self._kind(name)
        has_few = len(set(cells)) <= min(_FEW_VALUES, len(cells) / 2)
        is_numeric = numbers == 1 or (numbers >= _MOSTLY and not has_few)
        if stated == "numeric" or (is_numeric and not stated):
            return self._number_column(name, bool(stated), training)
        words = categories_of(self.table.cells(name), self.missing)
        counts = commonest_spellings(words[row] for row in training)
        if len(counts) < 2:
            return "it is the same in every row" if any(counts) else "it is empty"
        if not stated and 2 * len(counts) > len(training) - counts[""] > 10:
            return "most of its cells differ, as names do; `categorical` keeps it"
        self.empty_cells += words.count("")
        common = sorted(counts, key=lambda word: (-counts[word], word))[:_MOST_CATEGORIES]
        if len(counts) > len(common):
            self.notes.append(
                f"Of {shown(name)}, the {len(common)} commonest values are told apart."
            )
        return Column(name, in_class_order(common))

    def _number_column(self, name: str, is_stated: bool, training: Numbers) -> Column | str:
        mark = self.table.decimal_mark(name)
        numbers, _ = numbers_of(self.table, name, self.missing, mark)  # `encode` tells the errors
        if not is_stated and self._numbers_rows(name, numbers[self.rows]):
            return "it seems to number the rows; `numeric` keeps it"
        is_empty = np.isnan(numbers[training])
        if is_empty.all():
            return "it is empty"
        marks_empty = bool(is_empty.mean() >= _OFTEN_EMPTY)
        fill = float(np.median(numbers[training][~is_empty]))
        filled = np.nan_to_num(numbers[training], nan=fill)
        column = Column(name, None, fill, float(filled.mean()), 1, marks_empty, mark, is_stated)
        if filled.min() == filled.max() and not marks_empty:
            return "it is the same in every row"
        self.empty_cells += int(np.isnan(numbers[self.rows]).sum())
        return column if filled.min() == filled.max() else replace(column, std=float(filled.std()))

    def _numbers_rows(self, name: str, numbers: Array) -> bool:
        distinct = np.unique(numbers[~np.isnan(numbers)])
        if (distinct % 1).any() or len(distinct) < 0.9 * len(numbers) or len(self.table.names) < 3:
            return False
        counts_up = distinct[0] in (0, 1) and distinct[-1] <= len(self.table)
        return bool(counts_up or _IDENTIFIER.fullmatch(name))
