"""What both syntaxes parse into, and the positions that are kept after parsing."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, Literal, TypeVar

from google.protobuf.message import Message

from caffelike.diagnostics import MissingFileError, Span

M = TypeVar("M", bound=Message)


@dataclass(slots=True)
class Scalar:
    """A value as written. A `word` is unquoted prototxt; YAML's `plain` may also be a string."""

    kind: Literal["string", "word", "plain"]
    text: str
    span: Span


@dataclass(slots=True)
class Field:
    """One `name: value` or `name { fields }`. A list is a run of fields of one name."""

    name: str
    span: Span
    value: Scalar | list[Field]


@dataclass(slots=True)
class Origin:
    """Where a message or value stands in its file. It has the shape of the message."""

    span: Span | None = None
    fields: dict[str, list[Origin]] = field(default_factory=dict)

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
        return Origin(self.span, fields)

    def where(self, *path: str | int) -> Span | None:
        return self.child(*path).span

    @property
    def folder(self) -> Path | None:
        """The folder of the file that this was read from."""
        return Path(self.span.source.name).parent if self.span else None

    def find(self, name: str, *path: str | int, what: str = "file") -> Path:
        """A path from the config: tried from the working directory, then from the file's folder."""
        candidates = [Path(name), *([self.folder / name] if self.folder else [])]
        for candidate in candidates:
            try:
                if name and candidate.exists():
                    return candidate
            except OSError:
                continue
        tried = " and ".join(dict.fromkeys(f"`{item.absolute()}`" for item in candidates))
        raise MissingFileError(
            f"cannot find the {what} `{name}`", at=self.where(*path), hint=f"looked for {tried}"
        )


@dataclass
class Config(Generic[M]):
    """A message with its source positions."""

    message: M
    origin: Origin = field(default_factory=Origin)
