"""A parser for protobuf's text format that keeps positions and goes on after an error."""

from __future__ import annotations

import re
from typing import Any

from caffelike.config.binding import is_repeated
from caffelike.config.braces import CLOSERS, Braces, OpenBlock
from caffelike.config.limits import check_nesting
from caffelike.config.scalars import backslash_error
from caffelike.config.tokens import WIDE_MARKS, Token, tokenize, unescape
from caffelike.config.tree import Block, Field, Parsed, Scalar
from caffelike.diagnostics import ConfigError, Report, Source, Span, shown

_NAME = re.compile(r"[^\W\d][\w.-]*\Z")
_ENDS = ("}", ">", "")
_FILLING_HINT = "an expression is written `$(width * 2)`"


def parse_prototxt(source: Source, schema: Any, report: Report) -> Parsed:
    """The fields of a file. The message's descriptor serves only to recover from errors."""
    parser = _Parser(source, schema, report)
    return Parsed(parser.fields(), parser.skipped)


class _Parser:
    def __init__(self, source: Source, schema: Any, report: Report) -> None:
        self.source, self.report = source, report
        self.skipped: list[Span] = []
        self.reported: set[int | str] = set()  # lines, and habits, that have had their report
        self.tokens = self.without_foreign_marks(tokenize(source))
        self.position = 0
        self.token = self.tokens[0]
        self.braces = Braces(source, self.tokens, schema)

    def without_foreign_marks(self, tokens: list[Token]) -> list[Token]:
        """Report the habits of other languages, once each, and read them as they were meant."""
        kept = []
        for token in tokens:
            if token.kind == "comment":
                self.habit(token, f"`{token.text[:2]}` does not start a comment", "use `#`")
            elif token.text == "=":
                self.habit(token, "a field is set with `:`, not `=`", "write `name: value`")
                kept.append(token._replace(text=":"))
            elif token.text in WIDE_MARKS:
                plain = WIDE_MARKS[token.text]
                self.habit(token, f"`{token.text}` is a full-width character", f"type `{plain}`")
                kept.append(token._replace(text=plain))
            else:
                kept.append(token)
        return kept

    def span(self, token: Token) -> Span:
        return Span(self.source, token.offset, len(token.text))

    def advance(self) -> Token:
        token = self.token
        if token.kind != "end":
            self.position += 1
            self.token = self.tokens[self.position]
        return token

    def accept(self, mark: str) -> bool:
        found = self.token.text == mark
        if found:
            self.advance()
        return found

    def peek(self, ahead: int = 1) -> Token:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def habit(self, token: Token, message: str, hint: str) -> None:
        if message not in self.reported:
            self.reported.add(message)
            hint += ", here and in the rest of the file"
            self.report.add(ConfigError(message, code="syntax", at=self.span(token), hint=hint))

    def complain(self, token: Token, message: str, hint: str | None = None) -> None:
        """Report a line's first error. Any others on it are likely to be its echo."""
        at = self.span(token)
        if at.line not in self.reported:
            self.reported.add(at.line)
            self.report.add(ConfigError(message, code="syntax", at=at, hint=hint))

    def give_up_line(self, token: Token) -> None:
        """Note that the token's line was not understood."""
        line = self.span(token).line
        start = self.source.line_starts[line - 1]
        if not self.skipped or self.skipped[-1].offset != start:
            self.skipped.append(Span(self.source, start, len(self.source.line(line))))

    def at_field(self) -> bool:
        return self.token.kind == "word" and self.peek().text in (":", "{", "<")

    def fields(self) -> list[Field]:
        """The fields of the innermost block, up to and with its closer."""
        fields: list[Field] = []
        is_root = len(self.braces.stack) == 1
        while True:
            token = self.token
            if token.kind == "word" and _NAME.match(token.text):
                if self.braces.is_left_open(self.position):
                    break
                is_headless = self.braces.lacks_layer_line(self.position)
                fields += self.headless_layer() if is_headless else self.field()
                if self.token.text in (",", ";"):
                    self.advance()
            elif token.kind == "end":
                break
            elif token.text not in _ENDS:
                self.skip_stray(fields)
            elif is_root or self.braces.closes_too_early(self.position, fields):
                self.report.add(self.braces.extra_closer(self.advance()))
            else:
                self.close()
                return fields
            if self.report.is_full:
                self.position, self.token = len(self.tokens) - 1, self.tokens[-1]
        if not is_root:
            self.close_unclosed()
        return fields

    def close(self) -> None:
        block, closer = self.braces.stack[-1], self.advance()
        if closer.text != (wanted := CLOSERS[block.opener.text]):
            message = f"`{block.name.text}` was opened with `{block.opener.text}`"
            self.complain(
                closer, f"{message}, but is closed with `{closer.text}`", f"use `{wanted}`"
            )
        self.braces.close(closer)

    def close_unclosed(self) -> None:
        place = f"unclosed before {self.token.offset}"
        if place not in self.reported:
            self.reported.add(place)
            self.report.add(self.braces.missing_closer(self.token))
        if self.token.kind == "end" and self.peek(-1).text not in _ENDS:
            self.give_up_line(self.peek(-1))  # the file was cut off
        self.braces.close(None)

    def skip_stray(self, fields: list[Field]) -> None:
        token = self.token
        if token.text in CLOSERS:
            hint = _FILLING_HINT if self.peek(-1).text == "$" else None
            self.complain(token, f"this `{token.text}` has no field name before it", hint)
            self.give_up_line(token)
            if not (self.peek(-1).text in CLOSERS and self.advance()):
                self.skipped.append(self.extent_of_block())
            return
        hint = self.stray_hint(fields[-1] if fields else None)
        self.complain(token, f"expected a field name, found {shown(token.text)}", hint)
        self.give_up_line(token)
        line = self.span(self.advance()).line
        while self.token.text not in (*_ENDS, *CLOSERS) and not self.at_field():
            if self.span(self.token).line > line:
                break
            self.advance()

    def extent_of_block(self) -> Span:
        start = self.token
        self.block(start, None)
        return Span(self.source, start.offset, self.peek(-1).offset - start.offset)

    def stray_hint(self, last: Field | None) -> str | None:
        token = self.token
        if token.kind == "string" and self.peek().text == ":":
            return "field names are not quoted; JSON is read from a file named `.json` or `.yaml`"
        if last is None or not isinstance(last.value, Scalar) or token.kind == "mark":
            return None
        if last.value.text.startswith("$") and token.text[0] in "+-*/%":
            return _FILLING_HINT
        before = self.source.text[last.value.span.offset : token.offset]
        block = self.braces.stack[-1]
        if block.knows(last.name) and is_repeated(block.schema.fields_by_name[last.name]):
            listed = f"several values are written `{last.name}: [a, b]`"
            return None if "\n" in before else listed
        if re.fullmatch(r"-?\d+,", before) and token.text[0].isdigit():
            return "a number takes a decimal point, and no commas"
        return None

    def headless_layer(self) -> list[Field]:
        self.complain(self.token, "a layer starts here, but its line `layer {` is missing")
        name = self.token._replace(text="layer")
        schema = self.braces.stack[-1].schema.fields_by_name["layer"].message_type
        return [Field("layer", self.span(name), self.block(name, schema, name._replace(text="{")))]

    def field(self) -> list[Field]:
        name, parent = self.advance(), self.braces.stack[-1]
        known = parent.schema.fields_by_name[name.text] if parent.knows(name.text) else None
        schema = known.message_type if known else None
        has_colon, token = self.accept(":"), self.token
        value: Scalar | Block | list[Scalar | Block]
        if token.text in CLOSERS:
            value = self.block(name, schema)
        elif token.text == "[":
            value = self.items(name, schema)
        elif schema is not None and self.at_field():
            self.complain(name, f"the `{{` after `{name.text}` is missing")
            value = self.block(name, schema, Token("mark", "{", name.offset))
        elif token.kind in ("mark", "end") or self.starts_another_field(name):
            self.no_value(name, is_known=known is not None or has_colon)
            return []
        elif not (has_colon or known):
            self.no_value(name, is_known=False)
            return []
        else:
            if not has_colon:
                self.complain(name, f"the `:` after `{name.text}` is missing")
            value = self.scalar()
        return [Field(name.text, self.span(name), value)]

    def starts_another_field(self, name: Token) -> bool:
        """Whether the word after a name is the next field. `C:` is the start of a bare path."""
        is_drive = len(self.token.text) == 1 and self.span(self.token).line == self.span(name).line
        return self.at_field() and not is_drive

    def no_value(self, name: Token, is_known: bool) -> None:
        self.give_up_line(name)
        if is_known:
            self.complain(name, f"`{name.text}` has no value", "give it one, or delete the field")
            return
        hint = "a comment starts with `#`, and a value with spaces needs quotes"
        self.complain(name, f"expected `:` or `{{` after {shown(name.text)}", hint)

    def block(self, name: Token, schema: Any, opener: Token | None = None) -> Block:
        span = self.span(name)
        check_nesting(len(self.braces.stack), span)
        self.braces.stack.append(OpenBlock(name, opener or self.advance(), schema))
        return Block(self.fields(), span)

    def items(self, name: Token, schema: Any) -> list[Scalar | Block]:
        opener = self.advance()
        items: list[Scalar | Block] = []
        while not self.accept("]"):
            token = self.token
            if token.text in _ENDS or self.at_field():
                self.complain(opener, "this `[` is never closed", "add `]` after the last value")
                break
            if token.text in CLOSERS:
                items.append(self.block(name._replace(offset=token.offset), schema))
            elif token.kind == "mark":
                self.complain(token, f"expected a value, found `{token.text}`")
                self.give_up_line(self.advance())
                continue
            else:
                items.append(self.scalar())
            if self.accept(","):
                if self.token.text == "]":
                    self.complain(self.peek(-1), "a list cannot end with a comma", "delete it")
            elif self.token.text not in ("]", *_ENDS) and not self.at_field():
                self.complain(self.token, "the values of a list need commas between them")
        return items

    def scalar(self) -> Scalar:
        token = self.advance()
        span, following = self.span(token), self.token
        if token.kind == "string":
            return self.string(token)
        if token.kind == "curly":
            return Scalar("curly", token.text[1:-1], span)
        if token.kind == "unclosed":
            return self.unclosed(token)
        if token.text == "-" and following.kind == "word":
            return Scalar("word", f"-{self.advance().text}", span)
        if following.offset == token.offset + len(token.text) and (
            following.kind in ("unclosed", "string") or following.text == ":"
        ):
            hint = "write a path with `/`, not `\\`" if following.text == ":" else None
            self.complain(token, "this value needs a quote on each side", hint)
            self.give_up_line(token)
            return Scalar("plain", token.text, span)
        return Scalar("word", token.text, span)

    def unclosed(self, token: Token) -> Scalar:
        hint = "add the closing quote on this line"
        if token.text.endswith(("\\'", '\\"')):
            hint = "a `\\` before a quote hides it; write the path with `/`"
        self.complain(token, "this string is never closed", hint)
        self.give_up_line(token)
        return Scalar("plain", token.text[1:].rstrip("\"'"), self.span(token))

    def string(self, first: Token) -> Scalar:
        """A run of quoted strings, which is one value."""
        parts = [first]
        while self.token.kind == "string":
            parts.append(self.advance())
        end = parts[-1].offset + len(parts[-1].text)
        span = Span(self.source, first.offset, end - first.offset)
        if self.token.offset == end and self.token.kind == "word" and not self.at_field():
            hint = "a quote is missing on this line, or one inside a string lacks its `\\`"
            self.complain(first, f"{shown(self.token.text)} follows this string directly", hint)
            self.give_up_line(first)
        try:
            raw = b"".join(unescape(part.text) for part in parts)
        except ValueError as error:
            self.report.add(backslash_error(f"{shown(str(error))} is not an escape", span))
            self.give_up_line(first)
            return Scalar("plain", first.text[1:-1].replace("\\", "/"), span)
        return Scalar("string", raw.decode(errors="surrogateescape"), span)
