"""The tokens of protobuf's text format, and of the usual attempts at it."""

from __future__ import annotations

import functools
import itertools
import re
from typing import NamedTuple

from caffelike.config.limits import MAX_TOKENS, check_nesting
from caffelike.config.text import INVISIBLE
from caffelike.diagnostics import ConfigError, Source, Span

# The last four are the same quotes as Windows-1252 stores them.
CURLY_QUOTES = "\u201c\u201d\u2018\u2019\u201e\u00ab\u00bb\udc91\udc92\udc93\udc94"
WIDE_MARKS = {"\uff1a": ":", "\uff0c": ",", "\uff1b": ";", "\uff5b": "{", "\uff5d": "}"}
_MARKS = re.escape("{}<>[]:,;=" + "".join(WIDE_MARKS))
# A tuple or a template's blank is one wrong value, though it holds marks.
_FOREIGN_VALUE = r"\([\d ,]*+\)|\$\{\w++\}|\{\{[ ]*+\w++[ ]*+\}\}"
# `$(...)` is one word. A pattern cannot count, so its parentheses are spelled out to some depth.
_PARENTHESES = functools.reduce(
    lambda inner, _: rf"""\((?:[^()"'\n]++|"[^"\n]*+"|'[^'\n]*+'|{inner})*+\)""", range(16), "(?!)"
)
_TOKEN = re.compile(
    rf"""(?:[\s{INVISIBLE}]++|\#[^\n]*+)*+
    (?: (?P<comment>//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z))
      | (?P<word>\${_PARENTHESES}|{_FOREIGN_VALUE}|[^\s{INVISIBLE}{_MARKS}{CURLY_QUOTES}\#"']++)
      | (?P<mark>[{_MARKS}])
      | (?P<string>"(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')
      | (?P<curly>[{CURLY_QUOTES}][^\n{CURLY_QUOTES}"']*+[{CURLY_QUOTES}"']
                  | ["'][^\n{CURLY_QUOTES}"']*+[{CURLY_QUOTES}])
      | (?P<unclosed>\S[^\s{{}}]*+)
      | (?P<end>\Z) )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(
    rb"\\(?:([0-3][0-7]{2}|[0-7]{1,2})|[xX]([0-9a-fA-F]{1,2})|(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8})|(.))"
)
_DEPTH_CHANGE = {"{": 1, "<": 1, "}": -1, ">": -1}
_HOPELESS_DEPTH = 1000  # below it, the parser can still tell nesting from forgotten closers
_NAMED_ESCAPES = dict(zip(b"abfnrtv\\'\"?", b"\a\b\f\n\r\t\v\\'\"?", strict=True))


class Token(NamedTuple):
    kind: str
    text: str
    offset: int


def tokenize(source: Source) -> list[Token]:
    """Every token, the last being of kind `end`."""
    tokens = []
    depth = 0
    for match in itertools.islice(_TOKEN.finditer(source.text), MAX_TOKENS):
        kind = str(match.lastgroup)
        token = Token(kind, match[kind], match.start(kind))
        tokens.append(token)
        if kind == "end":
            return tokens
        if kind == "mark":
            depth += _DEPTH_CHANGE.get(token.text, 0)
            if depth > _HOPELESS_DEPTH:
                check_nesting(depth, Span(source, token.offset))
    raise ConfigError(
        f"the file has more than {MAX_TOKENS:,} words and marks, the limit for a config",
        code="too-large",
        at=Span(source, tokens[-1].offset),
        hint="weights belong in a file of their own, not in the net's declaration",
    )


def unescape(literal: str) -> bytes:
    """The bytes that a quoted string stands for. Raises ValueError with a bad escape."""

    def replace(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, unicode, other = match.groups()
        try:
            if unicode:
                return chr(int(unicode[1:], 16)).encode()
            if other:
                return bytes([_NAMED_ESCAPES[other[0]]])
            return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
        except (KeyError, ValueError, OverflowError):
            raise ValueError(match[0].decode(errors="replace")) from None

    return _ESCAPE.sub(replace, literal[1:-1].encode(errors="surrogateescape"))
