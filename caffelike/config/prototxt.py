"""A parser for protobuf's text format that keeps positions."""

from __future__ import annotations

import codecs
import re

from caffelike.config.tree import Field, Scalar
from caffelike.diagnostics import ConfigError, Report, Source, Span

_TOKEN = re.compile(
    r"""(?:\s+|\#[^\n]*)*
    (?: (?P<word>[-+]?[\w.](?:[eE][-+]|[\w.])*)
      | (?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
      | (?P<mark>\S) | (?P<end>\Z) )""",
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "<": ">"}


class _Parser:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.matches = _TOKEN.finditer(source.text)
        self.advance()

    def advance(self) -> None:
        match = next(self.matches)
        self.kind = str(match.lastgroup)
        self.text = match[self.kind]
        self.span = Span(self.source, match.start(self.kind), len(self.text))

    def accept(self, mark: str) -> bool:
        found = self.text == mark
        if found:
            self.advance()
        return found

    def unexpected(self, wanted: str) -> ConfigError:
        found = f"`{self.text}`" if self.text else "the end of the file"
        return ConfigError(f"expected {wanted}, found {found}", code="syntax", at=self.span)

    def fields(self, closer: str) -> list[Field]:
        fields = []
        while self.text != closer:
            if self.kind != "word":
                raise self.unexpected(f"a field name or `{closer}`" if closer else "a field name")
            name, span = self.text, self.span
            self.advance()
            self.accept(":")
            fields += [Field(name, span, value) for value in self.values()]
            _ = self.accept(",") or self.accept(";")
        return fields

    def values(self) -> list[Scalar | list[Field]]:
        if not self.accept("["):
            return [self.value()]
        values: list[Scalar | list[Field]] = []
        while not self.accept("]"):
            if values and not self.accept(","):
                raise self.unexpected("`,` or `]`")
            values.append(self.value())
        return values

    def value(self) -> Scalar | list[Field]:
        kind, text, span = self.kind, self.text, self.span
        if text in _CLOSERS:
            self.advance()
            fields = self.fields(_CLOSERS[text])
            self.advance()
            return fields
        if kind == "word":
            self.advance()
            return Scalar("word", text, span)
        if kind != "string":
            raise self.unexpected("a value")
        raw = b""
        while self.kind == "string":
            raw += codecs.escape_decode(self.text[1:-1].encode())[0]
            self.advance()
        return Scalar("string", raw.decode(errors="surrogateescape"), span)


def parse_prototxt(source: Source, report: Report) -> list[Field]:
    try:
        return _Parser(source).fields("")
    except ConfigError as error:
        report.add(error)
        return []
