"""What a file says in the words of the language: its blocks, and the entries under `layer`."""

from __future__ import annotations

import keyword
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from caffelike.config.expansion.expressions import CONSTANTS
from caffelike.config.expansion.templates import NAME, names_in
from caffelike.config.expansion.values import described, is_null
from caffelike.config.language import BLOCK_KEYS, ENTRY_KEYS
from caffelike.config.tree import Block, Field, Scalar, Value, items_of
from caffelike.diagnostics import ConfigError, Source, Span, closest, did_you_mean, shown

RULES = ("include", "exclude")
_LISTS = ("layer", "bottom", "top", "input", "output", *RULES)  # which prototxt may repeat
_USE_KEYS = ("name", "bottom", "top", "frozen", *RULES, *ENTRY_KEYS)


class Repeat(NamedTuple):
    """`varying` are those of name, bottom and top that are worked out anew in each round.

    It is no chain if each round has a rule of its own, such as one for each phase.
    """

    over: Field
    index_name: str
    item_name: str
    varying: frozenset[str]
    is_chain: bool


@dataclass(eq=False)
class Entry:
    """An item under `layer`: a layer, the use of a block, or a group with layers of its own."""

    span: Span
    keys: dict[str, Field]
    others: list[Field]
    body: list[Entry] | None
    repeat: Repeat | None

    @property
    def is_layer(self) -> bool:
        return self.body is None and "use" not in self.keys

    @property
    def site(self) -> Span:
        """Where an error from inside it says that it was used."""
        block = self.keys["use"].value if "use" in self.keys else None
        if isinstance(block, Scalar):
            return block.span
        return self.repeat.over.span if self.repeat else self.span


@dataclass(eq=False)
class Definition:
    """A named block. `variables` holds its arguments' defaults too."""

    name: str
    span: Span
    namespace: Namespace
    arguments: dict[str, Field]
    variables: dict[str, Field]
    keys: dict[str, Field]
    body: list[Entry]


@dataclass(eq=False)
class Namespace:
    """The blocks that a file can name. More than one under a name is an error once it is used."""

    source: Source
    blocks: dict[str, list[Definition]]


def is_required(value: Value) -> bool:
    return isinstance(value, Scalar) and value.text == "required"


def mappings_of(field: Field) -> list[Block]:
    items = [item for item in items_of(field.value) if not is_null(item)]
    if wrong := next((item for item in items if isinstance(item, Scalar)), None):
        message = f"`{field.name}` takes a block of fields, not {described(wrong)}"
        raise ConfigError(message, at=wrong.span)
    return [item for item in items if isinstance(item, Block)]


def named_values(fields: list[Field]) -> dict[str, Field]:
    """The names and values under `variables`, `arguments` or `with`."""
    values: dict[str, Field] = {}
    for inner in (one for field in fields for block in mappings_of(field) for one in block.fields):
        _check_name(inner.name, inner.span)
        if inner.name in values:
            raise _set_twice(inner, values[inner.name])
        values[inner.name] = inner
    return values


def _check_name(name: str, at: Span) -> None:
    hint = "a name is made of letters, digits and `_`, and starts with no digit"
    if keyword.iskeyword(name) or name in CONSTANTS:
        hint = "expressions reserve this word; choose another"
    elif NAME.fullmatch(name):
        return
    elif ")" in name:
        hint = "between YAML's `{ }` or `[ ]`, a value with a comma needs quotes"
    raise ConfigError(f"{shown(name)} cannot be the name of a variable", at=at, hint=hint)


def _set_twice(second: Field, first: Field) -> ConfigError:
    hint = f"it is first set on line {first.span.line}; several values are written `[a, b]`"
    message = f"{shown(second.name)} is set twice"
    return ConfigError(message, code="duplicate-field", at=second.span, hint=hint)


def _by_key(fields: list[Field], keys: Collection[str]) -> tuple[dict[str, Field], list[Field]]:
    found: dict[str, list[Field]] = {}
    for one in fields:
        if one.name in keys:
            found.setdefault(one.name, []).append(one)
    merged = {}
    for name, (first, *more) in found.items():
        if more and name not in _LISTS:
            raise _set_twice(more[0], first)
        items = [item for one in (first, *more) for item in items_of(one.value)]
        merged[name] = Field(name, first.span, items) if more else first
    return merged, [one for one in fields if one.name not in keys]


def _word(field: Field) -> str:
    if not isinstance(field.value, Scalar) or is_null(field.value) or not field.value.text:
        message = f"`{field.name}` takes a name, not {described(field.value)}"
        raise ConfigError(message, at=field.span)
    return field.value.text


def entries_of(layer: Field) -> list[Entry]:
    return [_entry(block) for block in mappings_of(layer)]


def _entry(block: Block) -> Entry:
    keys, others = _by_key(block.fields, _USE_KEYS)
    if "use" in keys and "layer" in keys:
        message = "an entry has a `use` or layers of its own, not both"
        raise ConfigError(message, at=keys["layer"].span, hint="is a brace or a dash missing?")
    for key, needed in (("with", "use"), ("index", "repeat"), ("item", "repeat")):
        if key in keys and needed not in keys:
            raise ConfigError(f"`{key}` needs a `{needed}` beside it", at=keys[key].span)
    if others and ("use" in keys or "layer" in keys):
        raise _misplaced(others[0], is_use="use" in keys)
    body = entries_of(keys["layer"]) if "layer" in keys else None
    return Entry(block.span, keys, others, body, _repeat(keys) if "repeat" in keys else None)


def _misplaced(stray: Field, is_use: bool) -> ConfigError:
    meant = closest(stray.name, _USE_KEYS, likeness=0.8)
    is_argument = meant == "with" and not isinstance(stray.value, Block)  # such as `width`
    hint = f"did you mean `{meant}`?" if meant and not is_argument else None
    if stray.name == "type":
        hint = "an entry has a `type`, a `use` or layers of its own; is a brace or a dash missing?"
    elif is_use and not hint:
        hint = f"an argument stands under `with`, as in `with: {{{stray.name}: ...}}`"
    message = f"{'the use of a block' if is_use else 'a group'} has no field {shown(stray.name)}"
    return ConfigError(message, code="unknown-field", at=stray.span, hint=hint)


def _repeat(keys: dict[str, Field]) -> Repeat:
    names = {"index": "i", "item": "item"}
    for key in names.keys() & keys.keys():
        names[key] = _word(keys[key])
        _check_name(names[key], keys[key].span)
    if names["index"] == names["item"]:
        raise ConfigError("`index` and `item` need different names", at=keys["repeat"].span)
    written = {key: items_of(keys[key].value) for key in ("name", "bottom", "top") if key in keys}
    written["bottom"] = written.get("bottom", [])[:1]
    changing = set(names.values())
    varying = {key for key, value in written.items() if names_in(value) & {*changing, "previous"}}
    is_chain = not any(names_in(keys[key].value) & changing for key in RULES if key in keys)
    varying |= set() if is_chain else {"bottom", "top"}
    return Repeat(keys["repeat"], names["index"], names["item"], frozenset(varying), is_chain)


def definition_of(block: Block, namespace: Namespace) -> Definition:
    keys, others = _by_key(block.fields, BLOCK_KEYS)
    if others:
        name = others[0].name
        hint = did_you_mean(name, BLOCK_KEYS) or f"its fields are {', '.join(BLOCK_KEYS)}"
        message = f"`block` has no field {shown(name)}"
        raise ConfigError(message, code="unknown-field", at=others[0].span, hint=hint)
    for key in ("name", "layer"):
        if key not in keys:
            raise ConfigError(f"a block needs a `{key}`", code="missing-field", at=block.span)
    arguments = named_values([keys[key] for key in ("arguments",) if key in keys])
    variables = named_values([keys[key] for key in ("arguments", "variables") if key in keys])
    name, body = _word(keys["name"]), entries_of(keys["layer"])
    return Definition(name, keys["name"].span, namespace, arguments, variables, keys, body)
