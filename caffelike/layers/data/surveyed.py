"""What the layers have in common that look through their whole source, and can split it."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from caffelike.data.preparation import Preparation
from caffelike.data.survey import Numbers, Survey
from caffelike.diagnostics import DataError, Diagnostic, counted
from caffelike.layers.data.base import DataLayer
from caffelike.layers.site import Site
from caffelike.proto import pb

_PROBLEMS_SHOWN = 10
logger = logging.getLogger("caffelike")


class SurveyedLayer(DataLayer):
    """One declaration serves both phases: TEST reads `test_source`, or the validation part."""

    _preparation: Preparation | None = None

    @property
    def settings(self) -> Any:
        return getattr(self.layer_param, self.blocks[0])

    def configure(self) -> None:
        super().configure()
        settings, block = self.settings, self.blocks[0]
        self.is_training = self.phase == pb.TRAIN
        if not settings.HasField("shuffle"):
            self.shuffles = self.is_training
        if not 0 <= settings.validation_fraction < 1:
            message = f"needs a `validation_fraction` below 1, not {settings.validation_fraction:g}"
            raise self.error(message, block, "validation_fraction", hint="a fifth is 0.2")
        if settings.validation_fraction and settings.test_source:
            message = "has both `validation_fraction` and `test_source`"
            raise self.error(message, block, "test_source", hint="TEST reads one or the other")
        if len(set(settings.class_name)) < len(settings.class_name):
            raise self.error("has the same `class_name` twice", block, "class_name")

    def preparation(self) -> Preparation | None:
        return self._preparation

    def source_field(self) -> str:
        return "test_source" if self.settings.test_source and not self.is_training else "source"

    def find_source(self, what: str) -> Path:
        field = self.source_field()
        return self.origin.find(getattr(self.settings, field), self.blocks[0], field, what=what)

    def own_part(self, training: Numbers, validation: Numbers) -> Numbers:
        is_held_out = self.settings.validation_fraction and not self.is_training
        part = validation if is_held_out else training
        if not part.size:
            raise DataError(f"there are too few samples to have any in {pb.Phase.Name(self.phase)}")
        return part

    def heed(self, survey: Survey, problems: Sequence[Diagnostic]) -> None:
        """Pass on the warnings. Samples that cannot be used are an error, unless `skip_bad`."""
        at = self.where(self.blocks[0], self.source_field())
        is_repeated = self.settings.validation_fraction and not self.is_training
        for item in survey.warnings if self.context.probing or not is_repeated else ():
            self.context.report.warn(item.code, item.message, at=item.span or at, hint=item.hint)
        if problems and not self.settings.skip_bad:
            total = DataError(
                f"{counted(len(problems), 'sample')} cannot be used",
                code="bad-record",
                hint="mend or remove what is named, or leave it out with `skip_bad: true`",
            )
            raise DataError.of([*problems[:_PROBLEMS_SHOWN], *total.diagnostics])
        if self.context.probing or self.context.rank or is_repeated:
            return
        for note in survey.notes:
            logger.info("%s", note)
        if problems:
            count, first = counted(len(problems), "sample"), problems[0]
            place = f"{first.file}:{first.line}: " if first.span else ""
            logger.warning("`%s` leaves out %s. %s%s", self.name, count, place, first.message)

    def lint(self, site: Site) -> None:
        twin = None if self.is_training or self.context.preparation else self.training_twin()
        if twin is None:
            return
        ours, theirs = self.settings, getattr(twin[0], self.blocks[0])
        splits = {(x.validation_fraction, x.split_seed) for x in (ours, theirs)}
        is_same_source = Path(getattr(ours, self.source_field())) == Path(theirs.source)
        if is_same_source and (len(splits) > 1 or not ours.validation_fraction):
            site.warn(
                "tests-on-training-data",
                "is tested on samples that it trains on, so its scores will flatter",
                *(self.blocks[0], "source"),
                hint="give a `test_source`, or one `validation_fraction` for both phases",
            )
