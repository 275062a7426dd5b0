"""The variables that a place in a config can see, and filling them into its values."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping

from caffelike.config.expansion.budget import Budget
from caffelike.config.expansion.expressions import Evaluator
from caffelike.config.expansion.templates import parts_of
from caffelike.config.expansion.values import as_text, is_null
from caffelike.config.limits import MAX_TEXT, check_nesting
from caffelike.config.scalars import curly_quotes_error
from caffelike.config.tree import Block, Field, Scalar, Value, items_of
from caffelike.diagnostics import ConfigError, Source, Span, Use, did_you_mean, shown

_OUT_OF_PLACE = {
    "previous": "no layer before this one writes a blob",
    "input": "`$input` is the blob that a block or group starts from, and there is none here",
    "i": "`$i` counts the rounds of a `repeat`, and there is none here",
    "item": "`$item` needs a `repeat` over a list",
}


class Scope:
    """The variables of a net, of one use of a block, or of one round of a repeat.

    All that it fills in is marked with `use`, so that errors can tell how they were reached.
    """

    def __init__(self, budget: Budget, outer: Scope | None = None, use: Use | None = None) -> None:
        self.budget, self.outer, self.use = budget, outer, use
        self.values: dict[str, Value] = {}
        self._declared: Mapping[str, Field] = {}
        self._open: list[str] = []  # the variables being worked out, each for the one before

    def declare(self, declared: Mapping[str, Field], is_lazy: bool = False) -> None:
        """Work out those that have no value yet. They may read each other, in any order."""
        self._declared = declared
        for name, field in () if is_lazy else declared.items():
            self.look_up(name, field.span)

    def look_up(self, name: str, at: Span) -> Value:
        for scope in self._outwards():
            if name in scope.values:
                return scope.values[name]
            # In `eps: $eps`, the second is the one from further out.
            if name in scope._declared and scope._open[-1:] != [name]:
                return scope._work_out(name, at)
        if name in self._open:
            raise self._cycle(name, at)
        known = [name for scope in self._outwards() for name in (*scope.values, *scope._declared)]
        hint = _OUT_OF_PLACE.get(name) or did_you_mean(name, known)
        if not hint and (start := next((k for k in known if name.startswith(k)), None)):
            hint = f"to end the name early, write `$({start}){name[len(start) :]}`"
        raise ConfigError(
            f"there is no variable {shown(name)} here",
            code="unknown-variable",
            at=at,
            hint=hint or "declare it under `variables`, or write `$$` for a plain `$`",
        )

    def _outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer

    def _work_out(self, name: str, at: Span) -> Value:
        if name in self._open:
            raise self._cycle(name, at)
        self._open.append(name)
        try:
            self.values[name] = self.value(self._declared[name].value)
        finally:
            self._open.pop()
        return self.values[name]

    def _cycle(self, name: str, at: Span) -> ConfigError:
        path = " -> ".join([*self._open[self._open.index(name) :], name])
        return ConfigError(f"the variable `{name}` depends on itself: {path}", code="cycle", at=at)

    def place(self, span: Span, home: Source | None = None) -> Span:
        if self.use is None and home is None:
            return span
        return Span(span.source, span.offset, span.length, self.use, home)

    def value(self, written: Value) -> Value:
        """What a variable, an argument or a word of the language is set to."""
        value = self._filled(written, is_field=False, depth=self.budget.depth)
        assert value is not None
        return value

    def fields(self, written: list[Field]) -> list[Field]:
        """Fields of Caffe's schema. One that is filled in with null is left out."""
        return self._fields(written, is_field=True, depth=0)

    def _fields(self, written: list[Field], is_field: bool, depth: int) -> list[Field]:
        filled = ((field, self._filled(field.value, is_field, depth + 1)) for field in written)
        return [
            Field(f.name, self.place(f.span), value) for f, value in filled if value is not None
        ]

    def _filled(self, written: Value, is_field: bool, depth: int) -> Value | None:
        if isinstance(written, list):
            filled = [self._filled(item, is_field, depth) for item in written]
            return [inner for item in filled if item is not None for inner in items_of(item)]
        at = self.place(written.span)
        if isinstance(written, Block):
            self.budget.spend(1, at)
            check_nesting(depth, at)
            self.budget.depth += 1
            try:
                return Block(self._fields(written.fields, is_field, depth), at)
            finally:
                self.budget.depth -= 1
        self.budget.spend(1 + len(written.text) // 64, at)
        if "$" not in written.text and is_field:
            return Scalar(written.kind, written.text, at)
        if written.kind == "curly":
            raise curly_quotes_error(at)
        if "$" not in written.text:
            return Scalar("plain", "null" if written.kind == "empty" else written.text, at)
        steps, value = self.budget.steps, self._substituted(written.text, at)
        if isinstance(value, Scalar):
            home = value.span.home or value.span.source
            value = type(value)("plain", value.text, self.place(at, home))
        copy = self._copied(value, is_field, depth, at)
        self.budget.check_value(steps, at)
        return copy

    def _substituted(self, text: str, at: Span) -> Value:
        parts, evaluator = parts_of(text, at), Evaluator(self.look_up, self.budget, at)
        if len(parts) == 1 and not isinstance(parts[0], str):
            return evaluator.value(parts[0])
        texts, length, start = [], 0, at
        for index, part in enumerate(parts):
            if not isinstance(part, str):
                value = evaluator.value(part)
                what = f"`{part.id}`" if isinstance(part, ast.Name) else "a part of a text"
                part = as_text(value, what, at)
                if index == 0 and isinstance(value, Scalar):
                    start = value.span  # a path is relative to where its beginning was written
            texts.append(part)
            if (length := length + len(part)) > MAX_TEXT:
                message = f"this text grows beyond {MAX_TEXT:,} characters"
                raise ConfigError(message, code="too-large", at=at)
        return Scalar("plain", "".join(texts), start)

    def _copied(self, value: Value, is_field: bool, depth: int, at: Span) -> Value | None:
        """Each copy is paid for, or a few variables could double each other beyond all bounds."""
        if isinstance(value, Scalar):
            self.budget.spend(1 + len(value.text) // 64, at)
            return None if is_field and is_null(value) else value
        self.budget.spend(1, at)
        if isinstance(value, list):
            copies = (self._copied(item, is_field, depth, at) for item in value)
            return [item for item in copies if isinstance(item, Scalar | Block)]
        check_nesting(depth, at)
        inner = ((f, self._copied(f.value, is_field, depth + 1, at)) for f in value.fields)
        return Block([Field(f.name, f.span, v) for f, v in inner if v is not None], value.span)
