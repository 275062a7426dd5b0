"""The layer that reads a CSV or TSV file."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from caffelike.data.read_ahead import Batch
from caffelike.data.survey import Numbers
from caffelike.data.table_survey import survey_table
from caffelike.diagnostics import shown
from caffelike.engines.tensor import Array, Shape
from caffelike.layers.data.base import Record
from caffelike.layers.data.surveyed import SurveyedLayer
from caffelike.layers.registry import register

_BLOCK = "table_data_param"


@register("TableData", bottoms=0, tops=(1, 2))
class TableData(SurveyedLayer):
    """The rows of a table as (N, inputs), and its `target` column.

    That is a class number (N), or a number (N, 1) that is scaled to mean 0 and deviation 1.
    """

    blocks = (_BLOCK,)

    def configure(self) -> None:
        super().configure()
        settings = self.settings
        if not settings.target:
            raise self.error(f"needs `target` in its `{_BLOCK}`", _BLOCK, code="missing-field")
        if settings.decimal not in ("", ".", ","):
            raise self.error('needs "." or "," as its `decimal`', _BLOCK, "decimal")
        if len(settings.delimiter) > 1 or settings.delimiter in ('"', "\n", "\r", "\0"):
            raise self.error("needs one character as its `delimiter`", _BLOCK, "delimiter")

    def open(self) -> list[Shape]:
        path = self.find_source("table")
        survey = survey_table(path, self.settings, self.trained_preparation())
        self.heed(survey, survey.problems)
        part = self.own_part(survey.training, survey.validation)
        self._preparation, self.record_count = survey.preparation, len(part)
        self._inputs, self._truths = survey.inputs[part], survey.targets[part]
        self._lines, self._file = np.array(survey.table.lines)[survey.rows[part]], path.name
        target = self._target = survey.target
        labels = ((self._truths - target.mean) / target.std).astype(np.float32)
        self._labels = labels[:, None] if target.task == "regress" else labels
        return [self._inputs.shape[1:], self._labels.shape[1:]]

    def gather(self, numbers: Numbers, start: int | None) -> Batch:
        return [self._inputs[numbers], self._labels[numbers]]

    def record(self, number: int) -> Record:
        return Record(f"{self._file}:{self._lines[number]}")

    def truth(self, number: int) -> Array | None:
        return self._truths[number : number + 1] if self._target.task == "regress" else None

    def class_labels(self, top: int) -> Mapping[float, str]:
        classes = self._target.classes if top == 1 else ()
        return {number: f"the class {shown(name)}" for number, name in enumerate(classes)}
