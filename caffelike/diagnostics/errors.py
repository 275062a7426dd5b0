"""The one family of exceptions."""

from __future__ import annotations

import errno
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from caffelike.diagnostics.records import Diagnostic, Span

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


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
    """A function or class was called wrongly."""

    default_code = "usage"
