"""Pointing an error at a line of the user's Python."""

from __future__ import annotations

import inspect
import linecache
import re
import sysconfig
import traceback
from pathlib import Path
from typing import Any

from caffelike.diagnostics import Source, Span

_PACKAGE = str(Path(__file__).parents[2] / "_")[:-1]  # with the last separator


def span_at(file: str, line: int, start: int | None = None, end: int | None = None) -> Span:
    """`start` and `end` count bytes in the line, as Python does. Without them, all of its code."""
    linecache.checkcache(file)
    lines = linecache.getlines(file)
    if len(lines) < line:  # typed at a prompt
        return Span(Source(file, "\n" * line), line - 1)
    text = lines[line - 1].rstrip()

    def column(offset: int) -> int:
        return len(text.encode()[:offset].decode(errors="ignore"))

    first = len(text) - len(text.lstrip()) if start is None else column(start)
    last = len(text) if end is None else column(end)
    return Span(
        Source(file, "".join(lines)), sum(map(len, lines[: line - 1])) + first, last - first
    )


def span_of_failure(error: BaseException, cls: type) -> Span | None:
    """The user's last line on the way to an exception: in the class's file, or in no library."""
    libraries = (_PACKAGE, *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    own_file = getattr(inspect.getmodule(cls), "__file__", None)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        is_library = frame.filename.startswith((*libraries, "<frozen"))
        if frame.lineno and (frame.filename == own_file or not is_library):
            end = frame.end_colno if frame.end_lineno == frame.lineno else None
            return span_at(frame.filename, frame.lineno, frame.colno, end)
    return None


def span_of_member(cls: type, name: str | None = None) -> Span | None:
    """Where a class, or else one of its bases, defines a name; without that, the class's line."""
    owners = (c for c in cls.__mro__ if name in (*vars(c), *inspect.get_annotations(c)))
    owner = next(owners, cls)
    member: Any = vars(owner).get(name or "")
    if inspect.isfunction(member):
        code = inspect.unwrap(member).__code__
        return span_at(code.co_filename, code.co_firstlineno)
    try:
        lines, first = inspect.getsourcelines(owner)
    except (OSError, TypeError):
        return None
    found = (index for index, line in enumerate(lines) if re.match(rf"\s*{name}\s*[:=]", line))
    return span_at(inspect.getfile(owner), first + next(found, 0))
