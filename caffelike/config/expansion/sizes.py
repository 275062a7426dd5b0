"""What can be told of blocks before any is written out: their cycles, and their least size."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import replace

from caffelike.config.expansion.budget import Budget, TooLarge
from caffelike.config.expansion.definitions import Definition, Entry, Namespace, named_values
from caffelike.config.expansion.scope import Scope
from caffelike.config.expansion.values import as_truth, as_whole, is_null, number_in, scalar_of
from caffelike.config.limits import MAX_USE_DEPTH
from caffelike.config.tree import Block, Field, Scalar, Value
from caffelike.diagnostics import ConfigError, Span, Use

_FORECAST_STEPS = 20_000


def cycle_error(names: list[str], at: Span) -> ConfigError:
    message = f"the block `{names[-1]}` uses itself: {' -> '.join(names)}"
    return ConfigError(message, code="cycle", at=at, hint="`repeat` writes a block several times")


def too_deep(at: Span) -> TooLarge:
    return TooLarge(f"blocks and groups are nested more than {MAX_USE_DEPTH} deep", at=at)


class LeastSizes:
    """Lower bounds on the entries that blocks expand to, whatever their arguments are."""

    def __init__(self) -> None:
        self._sizes: dict[Definition, int] = {}
        self._open: list[Definition] = []

    def of_block(self, block: Definition, use: Use | None = None, depth: int = 0) -> int:
        if block not in self._sizes:
            self._open.append(block)
            try:
                self._sizes[block] = self.of_entries(block.body, block.namespace, use, depth)
            finally:
                self._open.pop()
        return self._sizes[block]

    def of_entries(
        self, entries: list[Entry], namespace: Namespace, use: Use | None = None, depth: int = 0
    ) -> int:
        return sum(_rounds(it) * self._of_round(it, namespace, use, depth) for it in entries)

    def _of_round(self, entry: Entry, namespace: Namespace, use: Use | None, depth: int) -> int:
        written = entry.keys["use"].value if "use" in entry.keys else None
        at = replace(entry.site, use=use)
        if depth > MAX_USE_DEPTH:
            raise too_deep(at)
        inner = self.of_entries(entry.body or [], namespace, use, depth + 1)
        if (
            isinstance(written, Scalar)
            and len(found := namespace.blocks.get(written.text, [])) == 1
        ):
            block = found[0]
            if block in self._open:
                around = self._open[self._open.index(block) :]
                raise cycle_error([item.name for item in (*around, block)], at)
            inner = self.of_block(block, Use(at, block=block.name), depth + 1)
        return 1 if "if" in entry.keys else 1 + inner


class Forecast:
    """A closer lower bound, which works out `if`, `repeat` and the arguments but no layer.

    A block is counted once for each set of arguments, so blocks that double each other cost
    little. What cannot be told in a few steps, or reads a blob's name, has its least size.
    """

    def __init__(self, least: LeastSizes, variables: Scope) -> None:
        self._least, self._variables, self._budget = least, variables, Budget()
        self._sizes: dict[tuple[Definition, Hashable], int] = {}

    def of_entry(self, entry: Entry, namespace: Namespace, scope: Scope, depth: int = 0) -> int:
        least = self._least.of_entries([entry], namespace)
        if entry.is_layer or depth > MAX_USE_DEPTH or self._is_spent():
            return least
        size = 0
        with contextlib.suppress(ConfigError):  # the expansion reports it, if it is one
            for inner in self._rounds(entry, Scope(self._budget, scope)):
                size += 1 + self._inside(entry, namespace, inner, depth + 1)
                if self._is_spent():
                    break
        return max(size, least)

    def _is_spent(self) -> bool:
        return self._budget.steps > _FORECAST_STEPS

    def _rounds(self, entry: Entry, scope: Scope) -> Iterator[Scope]:
        if entry.repeat is None or is_null(over := scope.value(entry.repeat.over.value)):
            yield scope
            return
        count = len(over) if isinstance(over, list) else as_whole(over, "`repeat`", entry.span)
        for index in range(count):
            self._budget.spend(1, entry.span)
            scope.values[entry.repeat.index_name] = scalar_of(index, entry.span)
            if isinstance(over, list):
                scope.values[entry.repeat.item_name] = over[index]
            yield scope

    def _inside(self, entry: Entry, namespace: Namespace, scope: Scope, depth: int) -> int:
        keys, at = entry.keys, entry.span
        if "if" in keys and not as_truth(scope.value(keys["if"].value), "`if`", at):
            return 0
        if "use" not in keys:
            return sum(self.of_entry(it, namespace, scope, depth) for it in entry.body or ())
        name = scope.value(keys["use"].value)
        if not isinstance(name, Scalar) or name.span.home not in (None, namespace.source):
            return 0
        if len(found := namespace.blocks.get(name.text, [])) != 1:
            return 0
        block, given = found[0], arguments_given(entry, scope)
        if (key := (block, _frozen(Block(list(given.values()), at)))) not in self._sizes:
            self._sizes[key] = 0  # if it is met inside itself, that is a cycle
            inner = Scope(self._budget, self._variables)
            inner.values = {name: argument.value for name, argument in given.items()}
            inner.declare(block.variables)
            sizes = (self.of_entry(it, block.namespace, inner, depth) for it in block.body)
            self._sizes[key] = sum(sizes)
        return self._sizes[key]


def arguments_given(entry: Entry, scope: Scope) -> dict[str, Field]:
    written = entry.keys.get("with")
    return named_values(
        [Field("with", written.span, scope.value(written.value))] if written else []
    )


def _frozen(value: Value) -> Hashable:
    if isinstance(value, Block):
        return frozenset((field.name, _frozen(field.value)) for field in value.fields)
    return tuple(map(_frozen, value)) if isinstance(value, list) else value.text


def _rounds(entry: Entry) -> int:
    if entry.repeat is None:
        return 1
    count = number_in(entry.repeat.over.value)
    return max(count, 0) if isinstance(count, int) else 0
