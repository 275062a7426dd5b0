"""Finding where a brace is missing or one too many, from the schema and the indentation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from caffelike.config.tokens import Token
from caffelike.config.tree import Field
from caffelike.diagnostics import ConfigError, Source, Span

CLOSERS = {"{": "}", "<": ">"}
_LOOKAHEAD = 2000  # tokens; far more than a layer has
_LOOKAHEAD_IN_ALL = 1_000_000  # keeps the time linear for a file that is wrong throughout


@dataclass(slots=True)
class OpenBlock:
    """A block that the parser is inside. `schema` is None if its name is unknown."""

    name: Token
    opener: Token
    schema: Any

    def knows(self, field: str) -> bool:
        return self.schema is not None and field in self.schema.fields_by_name

    def is_a(self, message: str) -> bool:
        return self.schema is not None and self.schema.name == message


class Braces:
    """The open blocks, the file itself being the first.

    Indentation never decides that a brace is wrong, since many valid files are indented at random.
    Once the count is known to be off, it decides which brace is blamed.
    """

    def __init__(self, source: Source, tokens: list[Token], schema: Any) -> None:
        self.source, self.tokens = source, tokens
        start = Token("mark", "", -1)
        self.stack = [OpenBlock(start, start, schema)]
        self._closed: list[tuple[OpenBlock, Token]] = []
        self._looked_at = 0

    def close(self, closer: Token | None) -> None:
        block = self.stack.pop()
        if closer is not None:
            self._closed.append((block, closer))

    def is_left_open(self, position: int) -> bool:
        """Whether the name there belongs to an outer block, and a closer is lacking for it."""
        name = self.tokens[position].text
        if self.stack[-1].knows(name) or not any(block.knows(name) for block in self.stack):
            return False
        return self._surplus(position) > 0

    def closes_too_early(self, position: int, fields: list[Field]) -> bool:
        """Whether the innermost block goes on after the closer there, which is one too many."""
        name, (*outer, inner) = self.tokens[position + 1].text, self.stack
        if outer[-1].schema is None or outer[-1].knows(name) or not inner.knows(name):
            return False
        has_type = any(field.name == "type" for field in fields)
        return self._surplus(position) < 0 and not (has_type and self.has_type_ahead(position + 1))

    def lacks_layer_line(self, position: int) -> bool:
        """Whether a layer's fields, with its `type` and its closer, start there inside a net."""
        name, net = self.tokens[position].text, self.stack[-1]
        if not net.is_a("NetParameter") or (net.knows(name) and name != "name"):
            return False
        return self.has_type_ahead(position) and self._surplus(position) < 0

    def has_type_ahead(self, position: int) -> bool:
        """Whether the block goes on to a `type` before any new layer starts."""
        depth = 0
        for index in self._ahead(position):
            text = self.tokens[index].text
            depth += (text in CLOSERS) - (text in ("}", ">"))
            if depth < 0 or text in ("layer", "layers") or (text == "type" and not depth):
                return text == "type"
        return False

    def _surplus(self, position: int) -> int:
        """The blocks too many that will be open where the next layer starts, or the file ends."""
        depth = len(self.stack) - 1
        nets = [index for index, block in enumerate(self.stack) if block.is_a("NetParameter")]
        # The oldest format has a `layer` inside each of its `layers`.
        is_old = any(block.is_a("V1LayerParameter") for block in self.stack)
        starts = ("layers",) if is_old else ("layer", "layers")
        for index in self._ahead(position):
            token = self.tokens[index]
            if token.kind == "end":
                return depth
            if nets and token.text in starts and self._opens_block(index + 1):
                return depth - nets[-1]
            depth += (token.text in CLOSERS) - (token.text in ("}", ">"))
        return 0

    def _ahead(self, position: int) -> Iterator[int]:
        for index in range(position, min(position + _LOOKAHEAD, len(self.tokens))):
            if self._looked_at == _LOOKAHEAD_IN_ALL:
                return
            self._looked_at += 1
            yield index

    def _opens_block(self, position: int) -> bool:
        return self.tokens[position + (self.tokens[position].text == ":")].text in CLOSERS

    def missing_closer(self, before: Token) -> ConfigError:
        block = self.stack[-1]
        block, before = self._misaligned(block.opener.offset, outdented=True) or (block, before)
        line, closer = self._span(before).line, CLOSERS[block.opener.text]
        place = "at the end of the file" if before.kind == "end" else f"before line {line}"
        if line == self._span(block.name).line:
            place = "on this line"
        return ConfigError(
            f"this `{block.name.text}` block is never closed: a `{closer}` is missing",
            code="unbalanced-brace",
            at=self._span(block.name),
            hint=f"add `{closer}` {place}",
        )

    def extra_closer(self, closer: Token) -> ConfigError:
        since = self._closed[-1][0].opener.offset if self._closed else 0
        if len(self.stack) > 1:
            since = self.stack[-1].opener.offset
        if suspect := self._misaligned(since, outdented=False):
            closer = suspect[1]
        return ConfigError(
            f"this `{closer.text}` is one too many",
            code="unbalanced-brace",
            at=self._span(closer),
            hint="delete it, or add the line that should open its block",
        )

    def _misaligned(self, since: int, outdented: bool) -> tuple[OpenBlock, Token] | None:
        """The first block since an offset whose closer stands left, or right, of its name."""
        found = None
        while self._closed and self._closed[-1][1].offset > since:
            block, closer = self._closed.pop()
            margin, column = self._margin(block.name), self._margin(closer)
            before = self.source.line(self._span(closer).line)[: self._span(closer).column - 1]
            if not before.strip() and (column < margin if outdented else column > margin):
                found = block, closer
        return found

    def _margin(self, token: Token) -> int:
        indented = re.split(r"\S", self.source.line(self._span(token).line), maxsplit=1)[0]
        return len(indented.expandtabs(4))

    def _span(self, token: Token) -> Span:
        return Span(self.source, token.offset, len(token.text))
