"""Errors and warnings as records that point into the user's files."""

from __future__ import annotations

import bisect
import os
import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from caffelike.diagnostics.wording import UNPRINTABLE, printable, shown

Severity = Literal["error", "warning"]
_EXCERPT_WIDTH = 120


def _working_directory() -> str:
    try:
        return os.getcwd()
    except OSError:  # it was deleted
        return ""


class Source:
    """A text file's name and content."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text
        self._read_from = _working_directory()

    @property
    def working_directory(self) -> Path:
        """That of the time of reading. A copy of a net may be built elsewhere, from these files."""
        return Path() if self._read_from == _working_directory() else Path(self._read_from)

    @property
    def folder(self) -> Path:
        return self.working_directory / Path(self.name).parent

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def line(self, number: int) -> str:
        start = self.line_starts[number - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].rstrip("\r")


@dataclass(eq=False, slots=True)
class Use:
    """A step on the way to a place: the use of a block, a group, a round of a repeat, an import.

    `name` is the dotted name that it gives its layers, and `series` the part of that which all
    rounds of its repeat have in common.
    """

    span: Span
    name: str = ""
    block: str | None = None
    round: int | None = None
    rounds: int | None = None
    series: str = ""
    is_import: bool = False

    def __str__(self) -> str:
        what = f"the block {shown(self.block)}" if self.block else "the group"
        if self.round is not None:
            what = (
                f"round {self.round + 1} of {self.rounds} of {what if self.block else 'the repeat'}"
            )
        what = "the file imported" if self.is_import else what + ", used" * bool(self.block)
        place = f"{self.span.source.name}:{self.span.line}:{self.span.column}"
        return f"in {f'{shown(self.name)}, ' * bool(self.name)}{what} at {place}"

    def as_dict(self) -> dict[str, str | int | None]:
        at = self.span
        what: dict[str, Any] = {"name": self.name or None, "block": self.block, "index": self.round}
        return what | {"file": at.source.name, "line": at.line, "column": at.column}


@dataclass(frozen=True, slots=True)
class Span:
    """A run of characters in a source, and the innermost `use` through which it was reached.

    `home` is the source of a value that a variable brought here.
    """

    source: Source
    offset: int = 0
    length: int = 1
    use: Use | None = None
    home: Source | None = field(default=None, compare=False)

    @property
    def uses(self) -> list[Use]:
        """From the innermost to the one in the net itself."""
        return [self.use, *self.use.span.uses] if self.use else []

    def imported_at(self, statement: Span) -> Span:
        if self.use is None:
            return replace(self, use=Use(statement, is_import=True))
        return replace(self, use=replace(self.use, span=self.use.span.imported_at(statement)))

    @property
    def line(self) -> int:
        return bisect.bisect_right(self.source.line_starts, self.offset)

    @property
    def column(self) -> int:
        return self.offset - self.source.line_starts[self.line - 1] + 1


@dataclass(frozen=True, repr=False)
class Diagnostic:
    """One finding, whose `severity` is "error" or "warning" and whose `code` is stable.

    `message` says what is wrong, `span` is the text that it points at, `label` stands under the
    caret and `hint` offers a fix.
    """

    severity: Severity
    code: str
    message: str
    span: Span | None = None
    label: str | None = None
    hint: str | None = None

    @property
    def file(self) -> str | None:
        """The name of the file that it is about, or None."""
        return self.span.source.name if self.span else None

    @property
    def line(self) -> int | None:
        """Its line there, from 1, or None."""
        return self.span.line if self.span else None

    @property
    def column(self) -> int | None:
        """Its column there, from 1, or None."""
        return self.span.column if self.span else None

    @property
    def uses(self) -> list[dict[str, str | int | None]]:
        """For a finding inside a block, each use that led there, from the innermost on."""
        return [use.as_dict() for use in self.span.uses] if self.span else []

    def as_dict(self) -> dict[str, Any]:
        """The finding as `validate --format json` prints it."""
        names = ["severity", "code", "file", "line", "column", "message", "label", "hint"]
        return {name: getattr(self, name) for name in names + ["uses"] * bool(self.uses)}

    def __repr__(self) -> str:
        place = f" at {self.file}:{self.line}:{self.column}" if self.span else ""
        return printable(f"<Diagnostic {self.severity}[{self.code}]{place}: {self.message}>")

    def __str__(self) -> str:
        lines = [f"{self.severity}[{self.code}]: {self.message}"]
        uses = self.span.uses if self.span else []
        width = max(len(str(line or "")) for line in (self.line, *(use.span.line for use in uses)))
        gutter = " " * width
        if self.span:
            lines[0] = f"{self.file}:{self.line}:{self.column}: {lines[0]}"
        if self.span and self.span.source.text:
            text, carets = _excerpt(self.span)
            lines.append(f"{self.line:>{width}} | {text}")
            lines.append(f"{gutter} | {carets} {self.label or ''}".rstrip())
        elif self.label:
            lines.append(f"{gutter} = {self.label}")
        for use in uses:
            lines += [f"{gutter} = {use}", f"{use.span.line:>{width}} | {_excerpt(use.span)[0]}"]
        if self.hint:
            lines.append(f"{gutter} = hint: {self.hint}")
        return printable("\n".join(lines), keep="\n\t")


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
