"""From the fields of a file that opts in to those of a flat net or solver."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from caffelike.config.expansion.budget import Budget
from caffelike.config.expansion.definitions import entries_of, is_required, mappings_of
from caffelike.config.expansion.imports import File, Importer
from caffelike.config.expansion.layers import LayerWriter
from caffelike.config.expansion.scope import Scope
from caffelike.config.expansion.sizes import LeastSizes
from caffelike.config.language import INLINE_NETS, blocks_named
from caffelike.config.reading import read_fields
from caffelike.config.settings import Settings, fitted
from caffelike.config.tree import Block, Field, Scalar, items_of
from caffelike.diagnostics import CaffelikeError, ConfigError, Report, Source
from caffelike.proto import pb

_NET = pb.NetParameter.DESCRIPTOR


class Expansion(NamedTuple):
    """`values` are those of the file's variables. `declared` has its inline nets' names too.

    `unread` are the variables of the file itself that nothing in it or in its imports mentions.
    """

    fields: list[Field]
    values: Settings
    declared: list[str]
    unread: Sequence[Field] = ()


def expand(
    source: Source,
    fields: list[Field],
    schema: Any,
    settings: Settings,
    report: Report,
    only_own: Settings,
) -> Expansion | None:
    """None if there were errors, which go to the report.

    Settings that fit nothing are let be. Those in `only_own` do not reach a solver's nets.
    """
    found, expansion = Report(), None
    try:
        expansion = _Expander(found, settings).file(source, fields, schema, only_own | settings)
    except CaffelikeError as error:
        found.add(error)
    report.extend(found)
    return None if found.errors else expansion


class Outline(NamedTuple):
    """The names of a file's top-level fields and of its variables, with those that it imports."""

    keys: list[str]
    variables: list[str]


def outline_of(source: Source) -> Outline | None:
    """None if an error keeps it from being known."""
    try:
        fields = read_fields(source, _NET, report := Report()).fields
        report.raise_errors()
        file = Importer(_NET).file(source, fields)
    except CaffelikeError:
        return None
    return Outline([field.name for field, _ in file.fields], list(file.variables))


class _Expander:
    def __init__(self, report: Report, settings: Settings) -> None:
        self.report, self.settings, self.budget = report, settings, Budget()
        self.builtins = Scope(self.budget)
        self.sizes = LeastSizes()
        self.read: set[str] = set()

    def file(
        self,
        source: Source,
        fields: list[Field],
        schema: Any,
        settings: Settings,
        solver: tuple[File, Scope] | None = None,
    ) -> Expansion:
        importer = Importer(schema)
        file = importer.file(source, fields, solver[0] if solver else None)
        for block in importer.definitions:
            self.sizes.of_block(block)  # which finds cycles, even among blocks that go unused
        scope = self.variables(file, settings, solver[1] if solver else self.builtins)
        values = {k: Field(k, v[0].span, scope.values[k]) for k, v in file.variables.items()}
        self.read |= importer.names_read
        if schema is _NET:
            expansion = Expansion(self.net(file, scope), values, list(values))
        else:
            expansion = self.solver(file, scope, values)
        own = (
            it for it in values.values() if it.span.source is source and it.name not in self.read
        )
        return expansion._replace(unread=list(own))

    def solver(self, file: File, scope: Scope, values: Settings) -> Expansion:
        fields, declared = [], list(values)
        for field, namespace in file.fields:
            if namespace is None or field.name not in INLINE_NETS:
                fields += scope.fields([field]) if namespace else [field]
                continue
            for net in mappings_of(field):
                handed_down = self.settings | values
                inner = self.file(net.span.source, net.fields, _NET, handed_down, (file, scope))
                fields.append(Field(field.name, field.span, Block(inner.fields, net.span)))
                declared += inner.declared
        return Expansion(fields, values, declared)

    def variables(self, file: File, settings: Settings, outer: Scope) -> Scope:
        scope = Scope(self.budget, outer)
        for name, (first, *others) in file.variables.items():
            if name in settings:
                scope.values[name] = fitted(settings[name].value, first.value)
            elif others:
                raise ConfigError(
                    f"the variable `{name}` is also declared in `{first.span.source.name}`",
                    code="duplicate-name",
                    at=others[0].span,
                    hint="declare it in the file that imports both, or rename one",
                )
            elif is_required(first.value):
                message, hint = f"the variable `{name}` needs a value", f"add `--set {name}=...`"
                raise ConfigError(message, code="missing-field", at=first.span, hint=hint)
        scope.declare({name: found[0] for name, found in file.variables.items()})
        return scope

    def net(self, file: File, scope: Scope) -> list[Field]:
        others = [
            filled
            for field, namespace in file.fields
            if field.name != "layer"
            for filled in (scope.fields([field]) if namespace else [field])
        ]
        writer = LayerWriter(scope, self.builtins, self.sizes, self.report)
        writer.note_blobs(_values_named(others, "input"))
        stated = [item for item in file.fields if item.field.name == "layer"]
        for field, namespace in stated:
            if namespace is not None:
                writer.write(entries_of(field), namespace)
                continue
            writer.layers += items_of(field.value)
            for layer in blocks_named([field], "layer"):
                writer.note_blobs(_values_named(layer.fields, "top"))
        writer.blobs.settle_names()
        self.builtins.values = {}
        return others + [Field("layer", item.field.span, writer.layers) for item in stated[:1]]


def _values_named(fields: list[Field], name: str) -> list[Scalar | Block]:
    return [item for field in fields if field.name == name for item in items_of(field.value)]
