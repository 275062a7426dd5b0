"""Errors and warnings that point into the user's files."""

from caffelike.diagnostics.errors import (
    DISK_FULL,
    CaffelikeError,
    ConfigError,
    DataError,
    EngineError,
    FileError,
    MissingFileError,
    ShapeError,
    UsageError,
)
from caffelike.diagnostics.records import Diagnostic, Severity, Source, Span, Use
from caffelike.diagnostics.report import MAX_ERRORS, Report, reporting
from caffelike.diagnostics.wording import closest, counted, did_you_mean, printable, shown

__all__ = [
    "DISK_FULL",
    "MAX_ERRORS",
    "CaffelikeError",
    "ConfigError",
    "DataError",
    "Diagnostic",
    "EngineError",
    "FileError",
    "MissingFileError",
    "Report",
    "Severity",
    "ShapeError",
    "Source",
    "Span",
    "UsageError",
    "Use",
    "closest",
    "counted",
    "did_you_mean",
    "printable",
    "reporting",
    "shown",
]
