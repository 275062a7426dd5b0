"""Errors and warnings as records that point into the user's files."""

from __future__ import annotations

import bisect
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

Severity = Literal["error", "warning"]
_EXCERPT_WIDTH = 120


class Source:
    """A text file's name and content."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line(self, number: int) -> str:
        start = self.line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].rstrip("\r")


@dataclass(frozen=True, slots=True)
class Span:
    """A run of characters in a source."""

    source: Source
    offset: int = 0
    length: int = 1

    @property
    def line(self) -> int:
        return bisect.bisect_right(self.source.line_starts, self.offset)

    @property
    def column(self) -> int:
        return self.offset - self.source.line_starts[self.line - 1] + 1


@dataclass(frozen=True)
class Diagnostic:
    """One finding. `code` is stable, `label` stands under the caret and `hint` offers a fix."""

    severity: Severity
    code: str
    message: str
    span: Span | None = None
    label: str | None = None
    hint: str | None = None

    @property
    def file(self) -> str | None:
        return self.span.source.name if self.span else None

    @property
    def line(self) -> int | None:
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        return self.span.column if self.span else None

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        gutter = " " * len(str(self.line or ""))
        if self.span:
            lines[0] = f"{self.file}:{self.line}:{self.column}: {lines[0]}"
            text, carets = _excerpt(self.span)
            lines += [f"{self.line} | {text}", f"{gutter} | {carets} {self.label or ''}".rstrip()]
        elif self.label:
            lines.append(f"{gutter} = {self.label}")
        if self.hint:
            lines.append(f"{gutter} = hint: {self.hint}")
        return "\n".join(lines)


def _excerpt(span: Span) -> tuple[str, str]:
    """The part of the span's line that fits a terminal, and the carets to stand under it."""
    line = re.sub(r"[\x00-\x1f\x7f]", " ", span.source.line(span.line))
    column = span.column - 1
    start = max(0, min(column - _EXCERPT_WIDTH // 2, len(line) - _EXCERPT_WIDTH))
    text = line[start : start + _EXCERPT_WIDTH]
    width = max(1, min(span.length, len(text) - (column - start)))
    return text, " " * (column - start) + "^" * width


class CaffelikeError(RuntimeError):
    """The base of every error about a user's input. `diagnostics` holds what was found."""

    default_code: ClassVar[str] = "error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        at: Span | None = None,
        label: str | None = None,
        hint: str | None = None,
    ) -> None:
        super().__init__(message)
        self.diagnostics: tuple[Diagnostic, ...] = (
            Diagnostic("error", code or self.default_code, message, at, label, hint),
        )

    @classmethod
    def of(cls, diagnostics: Sequence[Diagnostic]) -> Self:
        error = cls(diagnostics[0].message)
        error.diagnostics = tuple(diagnostics)
        return error

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))

    def __reduce__(self) -> tuple[Any, ...]:
        return self.of, (self.diagnostics,)


class ConfigError(CaffelikeError):
    """A net or solver is declared wrongly."""

    default_code = "bad-value"


class ShapeError(ConfigError, ValueError):
    """Shapes do not fit together."""

    default_code = "shape-mismatch"


class FileError(CaffelikeError):
    """A file cannot be read or written, or does not hold what it should."""

    default_code = "bad-file"


class MissingFileError(FileError):
    """A file or database is not there."""

    default_code = "missing-file"


class DataError(CaffelikeError):
    """A record, label or index cannot be used."""

    default_code = "bad-data"


class EngineError(CaffelikeError):
    """An engine or an optional package cannot be used."""

    default_code = "engine"


class UsageError(CaffelikeError, ValueError):
    """The Python API was called wrongly."""

    default_code = "usage"


class Report:
    """Collects diagnostics, so that one run finds every mistake."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self._first_error: CaffelikeError | None = None

    def add(self, error: CaffelikeError) -> None:
        self._first_error = self._first_error or error
        self.diagnostics += error.diagnostics

    def warn(
        self,
        code: str,
        message: str,
        *,
        at: Span | None = None,
        label: str | None = None,
        hint: str | None = None,
    ) -> None:
        self.diagnostics.append(Diagnostic("warning", code, message, at, label, hint))

    @property
    def errors(self) -> list[Diagnostic]:
        return [item for item in self.diagnostics if item.severity == "error"]

    def raise_errors(self) -> None:
        """Raise all errors as one exception, of the first one's class."""
        if self._first_error is not None:
            raise self._first_error.of(self.errors) from self._first_error.__cause__


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the closest choice, if one is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=0.6)
    return f"did you mean `{by_folded[close[0]]}`?" if close else None
