"""Collecting findings, so that one run reports them all."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Collection, Hashable, Iterator

from caffelike.diagnostics.errors import CaffelikeError
from caffelike.diagnostics.records import Diagnostic, Span, Use
from caffelike.diagnostics.wording import printable

MAX_ERRORS = 100  # beyond these a file is not worth reading on


def _spell_out_control_codes(record: logging.LogRecord) -> bool:
    """On the logger itself, this serves every handler, the user's own too."""
    message = record.getMessage()
    if (harmless := printable(message, keep="\n\t")) != message:
        record.msg, record.args = harmless, ()
    return True


logging.getLogger("caffelike").addFilter(_spell_out_control_codes)


class Report:
    """Collects diagnostics, so that one run finds every mistake. Each is kept once."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, CaffelikeError | None] = {}
        self._error_count = 0
        self._first_uses: dict[Hashable, Use] = {}

    def add(self, error: CaffelikeError) -> None:
        for diagnostic in error.diagnostics:
            self._keep(diagnostic, error)

    def extend(self, other: Report) -> None:
        for diagnostic, error in other._found.items():
            self._keep(diagnostic, error)

    def _keep(self, diagnostic: Diagnostic, error: CaffelikeError | None) -> None:
        if diagnostic not in self._found and not self._is_repeated(diagnostic):
            self._error_count += error is not None
            self._found[diagnostic] = error

    def _is_repeated(self, found: Diagnostic) -> bool:
        """Whether another round of a repeat had it, or another use of its block in these words."""
        if found.span is None or (use := found.span.use) is None:
            return False
        here = (found.severity, found.code, found.span.source.name, found.span.offset)
        way = tuple((step.span.source.name, step.span.offset) for step in found.span.uses)
        keys = ((here, way), (here, found.message.replace(use.name, "")))
        return {self._first_uses.setdefault(key, use) for key in keys} != {use}

    def warn(
        self,
        code: str,
        message: str,
        *,
        at: Span | None = None,
        label: str | None = None,
        hint: str | None = None,
    ) -> None:
        self._keep(Diagnostic("warning", code, message, at, label, hint), None)

    def withdraw(self, spans: Collection[Span]) -> None:
        """Forget what was found at these places, because its cause has come to light."""
        if spans:
            self._found = {item: by for item, by in self._found.items() if item.span not in spans}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self._found)

    @property
    def errors(self) -> list[Diagnostic]:
        return [item for item in self._found if item.severity == "error"]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [item for item in self._found if item.severity == "warning"]

    @property
    def is_full(self) -> bool:
        """Whether so much is wrong that the search for more errors, and for hints, may stop."""
        return self._error_count > MAX_ERRORS

    def raise_errors(self) -> None:
        """Raise all errors as one exception, of the first one's class."""
        if (first := next(filter(None, self._found.values()), None)) is not None:
            raise first.of(self.errors[:MAX_ERRORS]) from first.__cause__

    def settle(self) -> None:
        """Raise the errors, or else log the warnings."""
        self.raise_errors()
        for warning in self.warnings:
            logging.getLogger("caffelike").warning("%s", warning)


@contextlib.contextmanager
def reporting(report: Report | None) -> Iterator[Report]:
    """The caller's report, or else one whose errors are raised and whose warnings are logged."""
    found = report or Report()
    yield found
    if report is None:
        found.settle()
