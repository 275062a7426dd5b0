"""Fields that the schema leaves open: a Python layer's `settings`.

The message holds them as JSON text, and the layer's class gives them their types.
"""

from __future__ import annotations

import enum
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from caffelike.config.scalars import BadValue, convert
from caffelike.config.tree import Block, Field, Origin, Scalar, Value, items_of
from caffelike.diagnostics import ConfigError, Report, Source
from caffelike.proto import pb

FREE_FIELD = pb.PythonParameter.DESCRIPTOR.fields_by_name["settings"]
_BARE_IN_JSON = re.compile(r"true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def as_json(value: Value) -> str:
    """A name that comes several times, as prototxt writes a list, gets all its values."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_json, value))}]"
    if isinstance(value, Block):
        pairs = (f"{_quoted(f.name)}: {as_json(f.value)}" for f in _joined(value.fields))
        return f"{{{', '.join(pairs)}}}"
    is_bare = value.kind != "string" and _BARE_IN_JSON.fullmatch(value.text)
    return value.text if is_bare else "null" if value.kind == "empty" else _quoted(value.text)


def python_as_json(settings: Mapping[str, object]) -> str:
    """The same text, for settings that are given in Python."""

    def plain(value: Any) -> object:
        if isinstance(value, enum.Enum):
            return value.name
        return value.tolist() if hasattr(value, "tolist") else str(value)

    return json.dumps(dict(settings), ensure_ascii=False, default=plain)


def _quoted(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)


def origin_of(block: Block) -> Origin:
    return Origin(block.span, {field.name: [Origin(field.span)] for field in block.fields})


def _joined(fields: list[Field]) -> list[Field]:
    by_name: dict[str, Field] = {}
    for field in fields:
        if (first := by_name.setdefault(field.name, field)) is not field:
            values = items_of(first.value) + items_of(field.value)
            by_name[field.name] = replace(first, value=values)
    return list(by_name.values())


def fields_of_text(text: str, origin: Origin) -> list[Field]:
    """`name: value` pairs as prototxt, YAML, JSON or a Python dict, placed at their `origin`."""
    from caffelike.config.prototxt import parse_prototxt
    from caffelike.config.yaml_syntax import parse_yaml

    for parse in (parse_prototxt, parse_yaml):
        report = Report()
        try:
            parsed = parse(Source("", text), FREE_FIELD.containing_type, report)
        except ConfigError:
            continue
        if not report.errors:
            return [_placed(field, origin) for field in _joined(parsed.fields)]
    raise ConfigError(
        "a fast layer's settings are `name: value` pairs, and this text is not",
        code="syntax",
        at=origin.span,
        hint="for example `settings: { alpha: 0.5, sizes: [1, 2] }`",
    )


def _placed(field: Field, origin: Origin) -> Field:
    at = origin.where(field.name) or field.span
    if field.name not in origin.fields:  # they were written as one string
        name = re.compile(rf"\b{re.escape(field.name)}(?=\W*:)")
        if found := name.search(at.source.text, at.offset, at.offset + at.length):
            at = replace(at, offset=found.start(), length=len(found[0]))

    def moved(item: Scalar | Block) -> Scalar | Block:
        if isinstance(item, Block) or item.kind == "empty":
            return replace(item, span=at)
        return Scalar("plain", item.text, at)

    value = field.value
    return Field(field.name, at, [*map(moved, value)] if isinstance(value, list) else moved(value))


@dataclass(frozen=True)
class _Descriptor:
    """As much of a field of the schema as `convert` asks for."""

    name: str
    type: int
    enum_type = None
    TYPE_BOOL, TYPE_FLOAT = FieldDescriptor.TYPE_BOOL, FieldDescriptor.TYPE_FLOAT
    TYPE_STRING = FieldDescriptor.TYPE_STRING


_TYPES = {
    bool: FieldDescriptor.TYPE_BOOL,
    int: FieldDescriptor.TYPE_INT64,
    float: FieldDescriptor.TYPE_DOUBLE,
    str: FieldDescriptor.TYPE_STRING,
}


def typed_value(name: str, scalar: Scalar, kind: type, report: Report) -> Any:
    """A value as a bool, int, float or str, by the rules for the schema's own fields."""
    try:
        return convert(scalar, _Descriptor(name, _TYPES[kind]), report)
    except BadValue as bad:
        raise bad.error from None
