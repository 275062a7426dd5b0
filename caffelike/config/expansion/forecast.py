"""Counting what a net's entries expand to, without writing any of them out."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable, Iterator

from caffelike.config.expansion.budget import Budget
from caffelike.config.expansion.definitions import Definition, Entry, Namespace, named_values
from caffelike.config.expansion.scope import Scope
from caffelike.config.expansion.sizes import LeastSizes
from caffelike.config.expansion.values import as_truth, as_whole, is_null, scalar_of
from caffelike.config.limits import MAX_USE_DEPTH
from caffelike.config.tree import Block, Field, Scalar, Value
from caffelike.diagnostics import ConfigError

_FORECAST_STEPS = 20_000


class Forecast:
    """A closer bound than `LeastSizes`: it works out `if`, `repeat` and `use`, but no layer.

    A block is counted once for each set of the arguments that decide its size, so blocks that
    double each other cost little. What cannot be told in a few steps has its least size.
    """

    def __init__(self, least: LeastSizes, variables: Scope) -> None:
        self._least, self._variables, self._budget = least, variables, Budget()
        self._sizes: dict[Hashable, int] = {}
        self._decisive: dict[Hashable, set[str]] = {}  # the arguments that a block's size reads
        self._open: set[Definition] = set()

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
        return self._of_block(found[0], _Arguments(keys.get("with"), scope), depth)

    def _of_block(self, block: Definition, given: _Arguments, depth: int) -> int:
        decisive = self._decisive.setdefault((block, *given.written), set())

        def case() -> Hashable:
            return block, *given.written, *((it, _frozen(given[it])) for it in sorted(decisive))

        if (size := self._sizes.get(case())) is not None or block in self._open:
            return size or 0
        inner = Scope(self._budget, self._variables)
        inner.values = given
        inner.declare(block.variables, is_lazy=True)
        self._open.add(block)
        try:
            size = sum(self.of_entry(it, block.namespace, inner, depth) for it in block.body)
        finally:
            self._open.remove(block)
        decisive |= given.keys() & given.written.keys()
        self._sizes[case()] = size
        return size


class _Arguments(dict[str, Value]):
    """Each is worked out when it is first read, so that the keys tell which ones mattered."""

    def __init__(self, stated: Field | None, scope: Scope) -> None:
        self._scope = scope
        if stated is None or isinstance(stated.value, Block):
            self.written = named_values([stated] if stated else [])
        else:
            self.written = named_values([Field("with", stated.span, scope.value(stated.value))])
            self.update({name: field.value for name, field in self.written.items()})

    def __contains__(self, name: object) -> bool:
        return name in self.written or super().__contains__(name)

    def __missing__(self, name: str) -> Value:
        return self.setdefault(name, self._scope.value(self.written[name].value))


def _frozen(value: Value) -> Hashable:
    if isinstance(value, Block):
        return frozenset((field.name, _frozen(field.value)) for field in value.fields)
    return tuple(map(_frozen, value)) if isinstance(value, list) else value.text
