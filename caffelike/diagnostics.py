"""Errors and warnings as records that point into the user's files."""

from __future__ import annotations

import bisect
import contextlib
import errno
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

Severity = Literal["error", "warning"]
MAX_ERRORS = 100  # beyond these a file is not worth reading on
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_EXCERPT_WIDTH = 120
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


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


@dataclass(frozen=True, repr=False)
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

    def as_dict(self) -> dict[str, str | int | None]:
        """The finding as `validate --format json` prints it."""
        names = ("severity", "code", "file", "line", "column", "message", "label", "hint")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        place = f" at {self.file}:{self.line}:{self.column}" if self.span else ""
        return f"<Diagnostic {self.severity}[{self.code}]{place}: {self.message}>"

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        gutter = " " * len(str(self.line or ""))
        if self.span:
            lines[0] = f"{self.file}:{self.line}:{self.column}: {lines[0]}"
        if self.span and self.span.source.text:
            text, carets = _excerpt(self.span)
            lines += [f"{self.line} | {text}", f"{gutter} | {carets} {self.label or ''}".rstrip()]
        elif self.label:
            lines.append(f"{gutter} = {self.label}")
        if self.hint:
            lines.append(f"{gutter} = hint: {self.hint}")
        return "\n".join(lines)


def _excerpt(span: Span) -> tuple[str, str]:
    """The part of the span's line that fits a terminal, and the carets to stand under it."""
    line = _UNPRINTABLE.sub(lambda m: " " if m[0].isspace() else "?", span.source.line(span.line))
    column = span.column - 1
    start = max(0, min(column - _EXCERPT_WIDTH // 2, len(line) - _EXCERPT_WIDTH))
    text = line[start : start + _EXCERPT_WIDTH]
    before, under = text[: column - start], text[column - start :][: span.length]
    return text, " " * _width(before) + "^" * max(1, _width(under))


def _width(text: str) -> int:
    """The columns that a terminal gives the text."""
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)


def shown(text: str) -> str:
    """The user's words in backticks, made short and printable."""
    text = text if len(text) <= 60 else f"{text[:57]}..."
    return f"`{_UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)}`"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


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

    def located(self, at: Span | None) -> Self:
        """This error, with a position for those of its findings that have none."""
        self.diagnostics = tuple(replace(item, span=item.span or at) for item in self.diagnostics)
        return self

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
    """Collects diagnostics, so that one run finds every mistake. Each is kept once."""

    def __init__(self) -> None:
        self._found: dict[Diagnostic, CaffelikeError | None] = {}
        self._error_count = 0

    def add(self, error: CaffelikeError) -> None:
        for diagnostic in error.diagnostics:
            self._error_count += diagnostic not in self._found
            self._found.setdefault(diagnostic, error)

    def warn(
        self,
        code: str,
        message: str,
        *,
        at: Span | None = None,
        label: str | None = None,
        hint: str | None = None,
    ) -> None:
        self._found[Diagnostic("warning", code, message, at, label, hint)] = None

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


def closest(word: str, choices: Iterable[str], likeness: float = 0.6) -> str | None:
    """The choice that is most like the word, whatever the case, if one is like it enough."""
    import difflib

    by_folded = {choice.casefold(): choice for choice in choices}
    close = difflib.get_close_matches(word.casefold()[:200], by_folded, n=1, cutoff=likeness)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the closest choice, if one is close."""
    choice = closest(word, choices)
    return f"did you mean `{choice}`?" if choice else None
