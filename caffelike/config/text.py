"""Reading text files as people save them."""

from __future__ import annotations

import codecs
import os
import re

from caffelike.config.limits import MAX_FILE_BYTES
from caffelike.diagnostics import FileError, MissingFileError, Source, Span
from caffelike.diagnostics.file_kinds import Kind, expecting

StrPath = str | os.PathLike[str]

# Marks and spaces that editors and web pages leave behind, and that nobody can see.
INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060\x1a"
UNDECODED = re.compile("[\udc80-\udcff]")
_WIDE_ENCODINGS = {
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
}
_MISTAKEN_FOR_CONFIGS = {
    r"\s*<(?i:!doctype|html|\?xml)": ("a web page", Kind.WEB_PAGE.next_step),
    r"version https://git-lfs": ("a Git LFS pointer", Kind.LFS_POINTER.next_step),
    r"\s*```": ("Markdown", "delete the lines of backticks around the config"),
    r"\{\\rtf": ("a rich-text document", "save it as plain text"),
    r"(?s:.{0,4096}?)[\x00-\x08]": ("a binary file", "a net's declaration is text"),
}


def read_source(path: StrPath, at: Span | None = None, limit: int | None = None) -> Source:
    """A file's text with `\\n` line ends. Bytes that are not UTF-8 become lone surrogates."""
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            raw = file.read(-1 if limit is None else limit + 1)
    except (FileNotFoundError, ValueError):
        raise MissingFileError(f"cannot find the file `{name}`", at=at) from None
    except OSError as error:
        raise FileError(f"cannot read `{name}`: {error.strerror}", at=at) from None
    if limit is not None and len(raw) > limit:
        raise FileError(
            f"`{name}` is larger than {limit >> 20} MiB, the limit for a config",
            code="too-large",
            at=at,
            hint="weights belong in a file of their own, not in the net's declaration",
        )
    return Source(name, _decode(raw).replace("\r\n", "\n").replace("\r", "\n"))


def read_config_source(path: StrPath) -> Source:
    """The text of a net or solver. A file of some other kind is refused as a whole."""
    with expecting(path, "a net or solver", Kind.NET, Kind.SOLVER, Kind.TEXT):
        source = read_source(path, limit=MAX_FILE_BYTES)
        for start, (kind, hint) in _MISTAKEN_FOR_CONFIGS.items():
            if re.match(start, source.text):
                raise FileError(f"`{source.name}` is {kind}, not a net or solver", hint=hint)
    if conflict := re.search(r"^<{7} ", source.text, re.MULTILINE):
        raise FileError(
            "the file holds an unresolved merge conflict",
            code="syntax",
            at=Span(source, conflict.start(), 7),
            hint="keep one side, and delete the lines of <<<<<<<, ======= and >>>>>>>",
        )
    return source


def _decode(raw: bytes) -> str:
    for encoding, mark in _WIDE_ENCODINGS.items():
        if raw.startswith(mark):
            return raw[len(mark) :].decode(encoding, errors="replace")
    # UTF-16 without a mark gives itself away by a zero beside most of its characters.
    even, odd = raw[:512:2], raw[1:512:2]
    for encoding, high, low in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if 2 * high.count(0) > len(high) and 8 * low.count(0) < len(low):
            return raw.decode(encoding, errors="replace")
    return raw.decode("utf-8-sig", errors="surrogateescape")


def as_western(text: str) -> str:
    """Read the bytes that were not UTF-8 as Windows-1252, one character for each."""
    return UNDECODED.sub(lambda m: bytes([ord(m[0]) - 0xDC00]).decode("cp1252", "replace"), text)
