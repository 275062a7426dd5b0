"""Fills a message from parsed fields, checking each against the schema.

Where it is plain what a wrong name or value stands for, the error is reported and binding goes on
with what was meant. The later checks then see the net that the user had in mind.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from caffelike.config.forks import FORK_OF_LAYER, fork_layer_error
from caffelike.config.free_fields import FREE_FIELD, as_json, origin_of
from caffelike.config.scalars import BadValue, convert
from caffelike.config.suggestions import unknown_field
from caffelike.config.tree import Block, Field, Origin, Scalar, Value
from caffelike.diagnostics import ConfigError, Report, Span, shown
from caffelike.proto import pb


def is_repeated(field: Any) -> bool:
    if hasattr(field, "is_repeated"):  # protobuf 7 dropped `label`; 5 has nothing else
        return bool(field.is_repeated)
    return bool(field.label == FieldDescriptor.LABEL_REPEATED)


@functools.cache
def required_fields(schema: Any) -> list[str]:
    def is_required(field: Any) -> bool:
        if hasattr(field, "is_required"):
            return bool(field.is_required)
        return bool(field.label == FieldDescriptor.LABEL_REQUIRED)

    return [field.name for field in schema.fields if is_required(field)]


def bind(fields: list[Field], message: Message, origin: Origin, report: Report) -> None:
    _Binder(report).fill(fields, message, origin, "")


def _words(value: Value) -> Iterator[str]:
    if isinstance(value, Scalar):
        yield value.text
    else:
        for item in value if isinstance(value, list) else [field.value for field in value.fields]:
            yield from _words(item)


def _stated(fields: list[Field], name: str) -> Scalar | None:
    values = (field.value for field in fields if field.name == name)
    return next((value for value in values if isinstance(value, Scalar)), None)


class _Binder:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.schemas: list[Any] = []
        self.fork_layer: ConfigError | None = None  # the cause of this layer's unknown fields
        self.layer_type = ""
        self.has_met_curly_quotes = False

    def fill(self, fields: list[Field], message: Message, origin: Origin, block: str) -> None:
        schema = message.DESCRIPTOR
        self.schemas.append(schema)
        if schema.name == "LayerParameter":
            self.fork_layer = self.as_fork_layer(fields)
            self.layer_type = kind.text if (kind := _stated(fields, "type")) else ""
        elif schema.name == "NetParameter":
            self.rename_current_layers(fields)
        for field in fields:
            if self.report.is_full:
                origin.lose()
                break
            known = schema.fields_by_name.get(field.name) if field.name.isascii() else None
            known = known or self.guess(field, fields, origin, block)
            if known is not None:
                self.set(field, known, message, origin)
        for name in required_fields(schema):
            if name not in origin.fields and not origin.is_damaged:
                self.refuse(f"`{block}` needs a `{name}`", "missing-field", origin.span)
                origin.lose()
        if schema.name == "LayerParameter":
            self.fork_layer = None
        self.schemas.pop()

    def refuse(self, message: str, code: str, at: Span | None, hint: str | None = None) -> None:
        self.report.add(ConfigError(message, code=code, at=at, hint=hint))

    def rename_current_layers(self, fields: list[Field]) -> None:
        """`layers` that hold today's types are a slip of the pen, not the old format."""
        plural = [field for field in fields if field.name == "layers"]
        values = (f.value if isinstance(f.value, list) else [f.value] for f in plural)
        blocks = [item for items in values for item in items if isinstance(item, Block)]
        kinds = [kind for block in blocks if (kind := _stated(block.fields, "type"))]
        if kinds and all(kind.kind != "word" for kind in kinds):
            current = [kind for kind in kinds if kind.kind == "string" or _is_camel(kind.text)]
            if current:
                message = f"`layers` is the old format, which has no type {shown(current[0].text)}"
                hint = "write `layer`, here and in the rest of the file"
                self.refuse(message, "mixed-syntax", plural[0].span, hint)
                for field in plural:
                    field.name = "layer"

    def as_fork_layer(self, fields: list[Field]) -> ConfigError | None:
        kind, name = _stated(fields, "type"), _stated(fields, "name")
        if kind is None or kind.text not in FORK_OF_LAYER:
            return None
        return fork_layer_error(name.text if name else "", kind.text, kind.span)

    def guess(self, field: Field, beside: list[Field], origin: Origin, block: str) -> Any:
        """Report an unknown field, and return the one that it surely stands for, if any."""
        if self.fork_layer is not None:
            self.report.add(self.fork_layer)
            origin.lose()
            return None
        error, meant = unknown_field(field, self.schemas, block, self.layer_type)
        self.report.add(error)
        known = self.schemas[-1].fields_by_name[meant] if meant else None
        if known is not None and _suits(field.value, known):
            is_taken = meant in origin.fields or any(other.name == meant for other in beside)
            if is_repeated(known) or not is_taken:
                return known
        origin.lose(_words(field.value))
        origin.foreign += (field.span,)
        return None

    def set(self, field: Field, known: Any, message: Message, origin: Origin) -> None:
        name, value = known.name, field.value
        hint: str | None
        if is_repeated(known):
            values = value if isinstance(value, list) else [] if _is_empty(value) else [value]
        elif isinstance(value, list):
            hint = "only repeated fields take a list"
            if f"{name.removesuffix('_size')}_h" in message.DESCRIPTOR.fields_by_name:
                stem = name.removesuffix("_size")
                hint = f"give unequal sides as `{stem}_h` and `{stem}_w`"
            elif known.message_type is not None:
                hint = _block_hint(known)
            self.refuse(f"`{name}` takes one value, not a list", "bad-value", field.span, hint)
            origin.lose(_words(value))
            return
        elif name in origin.fields:
            first = origin.where(name)
            hint = f"it is first set on line {first.line}; keep one" if first else None
            self.refuse(f"`{name}` is set twice", "duplicate-field", field.span, hint)
            origin.lose(_words(value))
            return
        elif known is FREE_FIELD and isinstance(value, Block):
            setattr(message, name, as_json(value))
            origin.fields[name] = [origin_of(value)]
            return
        else:
            values = [value]
        for item in values:
            if not _suits(item, known):
                self.refuse_form(field, item, known)
                origin.lose(_words(value))
                return
            if known.message_type is None:
                assert isinstance(item, Scalar)
                self.set_scalar(item, known, message, origin)
            else:
                self.set_block(item, known, message, origin)

    def refuse_form(self, field: Field, item: Scalar | Block, known: Any) -> None:
        if isinstance(item, Scalar):
            message = f"`{known.name}` takes a block of fields, not {shown(item.text)}"
            self.refuse(message, "bad-value", item.span, _block_hint(known))
            return
        hint = (
            "put it in quotes if it is meant as text" if known.type == known.TYPE_STRING else None
        )
        if known.containing_type.name == "V1LayerParameter":
            hint = "`layers` is the old format; write `layer`"
        self.refuse(f"`{known.name}` takes a value, not a block", "bad-value", field.span, hint)

    def set_block(self, item: Scalar | Block, known: Any, message: Message, origin: Origin) -> None:
        target = getattr(message, known.name)
        target = target.add() if is_repeated(known) else target
        target.SetInParent()
        child = Origin(item.span)
        origin.fields.setdefault(known.name, []).append(child)
        self.fill(item.fields if isinstance(item, Block) else [], target, child, known.name)
        if child.lost is not None:
            origin.lose(child.lost)

    def set_scalar(self, item: Scalar, known: Any, message: Message, origin: Origin) -> None:
        try:
            value = convert(item, known, self.report)
        except BadValue as bad:
            is_curly = bad.error.diagnostics[0].code == "curly-quotes"
            if not (is_curly and self.has_met_curly_quotes):
                self.report.add(bad.error)
            self.has_met_curly_quotes |= is_curly
            if (value := bad.meant) is None:
                origin.lose([item.text])
                return
        if is_repeated(known):
            getattr(message, known.name).append(value)
        else:
            setattr(message, known.name, value)
        origin.fields.setdefault(known.name, []).append(Origin(item.span))


def _is_camel(text: str) -> bool:
    old_types = pb.V1LayerParameter.LayerType.keys()
    return not text.isupper() and not text.islower() and text.upper() not in old_types


def _is_empty(value: Value) -> bool:
    return isinstance(value, Scalar) and value.kind == "empty"


def _suits(value: Value, known: Any) -> bool:
    """Whether a block stands where the field takes a block, and a scalar where it takes one."""
    if isinstance(value, list):
        return all(_suits(item, known) for item in value)
    if known.message_type is None:
        return isinstance(value, Scalar)
    return isinstance(value, Block) or _is_empty(value) or _is_null(value)


def _is_null(value: Scalar) -> bool:
    return value.kind == "plain" and value.text in ("~", "null")


def _block_hint(known: Any) -> str:
    inner = known.message_type.fields[0]
    value = "[...]" if is_repeated(inner) else "..."
    return f"for example `{known.name}: {{ {inner.name}: {value} }}`"
