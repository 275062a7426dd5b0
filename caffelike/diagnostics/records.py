"""Errors and warnings as records that point into the user's files."""

from __future__ import annotations

import bisect
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from caffelike.diagnostics.wording import UNPRINTABLE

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
    line = UNPRINTABLE.sub(lambda m: " " if m[0].isspace() else "?", span.source.line(span.line))
    column = span.column - 1
    start = max(0, min(column - _EXCERPT_WIDTH // 2, len(line) - _EXCERPT_WIDTH))
    text = line[start : start + _EXCERPT_WIDTH]
    before, under = text[: column - start], text[column - start :][: span.length]
    return text, " " * _width(before) + "^" * max(1, _width(under))


def _width(text: str) -> int:
    """The columns that a terminal gives the text."""
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in spacing)
