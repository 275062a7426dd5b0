"""What both syntaxes parse into, and the positions that are kept after parsing."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Generic, Literal, TypeVar

from google.protobuf.message import Message

from caffelike.diagnostics import MissingFileError, Span, closest

M = TypeVar("M", bound=Message)


@dataclass(slots=True)
class Scalar:
    """A value as written, before the schema gives it a type.

    Prototxt has the quoted `string` and the bare `word`. YAML's values are `plain`, whether quoted
    or not, and so is one that stands in for a reported mistake. `empty` is a key with no value,
    and `curly` is what stood between typographic quotes.
    """

    kind: Literal["string", "word", "plain", "empty", "curly"]
    text: str
    span: Span


@dataclass(slots=True)
class Block:
    """The fields between braces, or of a YAML mapping."""

    fields: list[Field]
    span: Span


@dataclass(slots=True)
class Field:
    """`name: value`, `name { fields }` or `name: [values]`."""

    name: str
    span: Span
    value: Value


Value = Scalar | Block | list[Scalar | Block]


def items_of(value: Value) -> list[Scalar | Block]:
    return value if isinstance(value, list) else [value]


@dataclass
class Parsed:
    """A file's fields, and the stretches of it that an error made unreadable."""

    fields: list[Field] = field(default_factory=list)
    skipped: list[Span] = field(default_factory=list)


@dataclass(slots=True)
class Origin:
    """Where a message or value stands in its file. It has the shape of the message.

    `lost` is None unless an error kept a part of the message from being read. It then holds the
    words of that part, and later checks keep quiet about what may follow from their absence.
    `foreign` are the places of fields that the schema does not know.
    """

    span: Span | None = None
    fields: dict[str, list[Origin]] = field(default_factory=dict)
    lost: set[str] | None = None
    foreign: tuple[Span, ...] = ()

    @property
    def is_damaged(self) -> bool:
        return self.lost is not None

    def lose(self, words: Iterable[str] = ()) -> None:
        self.lost = self.lost or set()
        self.lost.update(words)

    def child(self, *path: str | int) -> Origin:
        """Follow field names and indices; what was not written takes its parent's position."""
        here, repeats = self, [self]
        for step in path:
            if isinstance(step, str):
                repeats = here.fields.get(step) or [Origin(here.span)]
                here = repeats[0]
            elif step < len(repeats):
                here = repeats[step]
        return here

    def copy(self) -> Origin:
        """A deep copy, for a message that is about to be rewritten."""
        fields = {name: [item.copy() for item in items] for name, items in self.fields.items()}
        return replace(self, fields=fields)

    def where(self, *path: str | int) -> Span | None:
        return self.child(*path).span

    @property
    def folder(self) -> Path | None:
        """The folder of the file that this was read from."""
        return next(iter(self.folders()), None)

    def folders(self, *path: str | int) -> list[Path]:
        """Of the file in which a value was written, and then of those that it passed through."""
        if (span := self.where(*path)) is None:
            return []
        places = [span, *(use.span for use in span.uses), *([self.span] if self.span else [])]
        sources = [span.home or span.source, *(place.source for place in places)]
        return list(dict.fromkeys(source.folder for source in sources))

    def find(self, name: str, *path: str | int, what: str = "file") -> Path:
        """A path from the config: tried from the working directory, then from `folders`."""
        start = self.span.source.working_directory if self.span else Path()
        folders = [start, *self.folders(*path)]
        for spelling in (name, os.path.expanduser(name.replace("\0", "")).replace("\\", "/")):
            for folder in folders:
                if name and os.path.exists(folder / spelling):
                    return folder / spelling
        tried = " and ".join(dict.fromkeys(f"`{(item / name).absolute()}`" for item in folders))
        similar = similar_file(name, folders)
        raise MissingFileError(
            f"cannot find the {what} `{name}`",
            at=self.where(*path),
            hint=f"did you mean `{similar}`? " * bool(similar) + f"looked for {tried}",
        )


def similar_file(name: str, folders: list[Path]) -> str | None:
    """A file of nearly that name, in the folder that was named or beside the config."""
    wanted = Path(name.replace("\\", "/"))
    for inner in (wanted.parent, Path()):
        for folder in folders:
            try:
                with os.scandir(folder / inner) as entries:
                    names = [entry.name for entry in itertools.islice(entries, 1000)]
            except (OSError, ValueError):
                continue
            if match := closest(wanted.name, names, likeness=0.85):
                return str(inner / match)
    return None


@dataclass
class Config(Generic[M]):
    """A message with its source positions. A solver has `handed_down` values for its nets."""

    message: M
    origin: Origin = field(default_factory=Origin)
    is_expanded: bool = False
    handed_down: dict[str, Field] = field(default_factory=dict)
