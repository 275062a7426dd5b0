"""Reading text files as people save them."""

from __future__ import annotations

import codecs
import os
from pathlib import Path

from caffelike.diagnostics import FileError, MissingFileError, Source, Span

StrPath = str | os.PathLike[str]


def read_source(path: StrPath, at: Span | None = None) -> Source:
    """A file's text with `\\n` line ends. Bytes that are not UTF-8 become lone surrogates."""
    name = os.fspath(path)
    try:
        raw = Path(name).read_bytes()
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the file `{name}`", at=at) from None
    except OSError as error:
        raise FileError(f"cannot read `{name}`: {error.strerror}", at=at) from None
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = raw.decode("utf-16", errors="replace")
    else:
        text = raw.decode("utf-8-sig", errors="surrogateescape")
    return Source(name, text.replace("\r\n", "\n").replace("\r", "\n"))
