"""Fills a message from parsed fields, checking each against the schema."""

from __future__ import annotations

import re
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from caffelike.config.tree import Field, Origin, Scalar
from caffelike.diagnostics import ConfigError, Report, did_you_mean

_BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def is_repeated(field: Any) -> bool:
    if hasattr(field, "is_repeated"):  # protobuf 7 dropped `label`; 5 has nothing else
        return bool(field.is_repeated)
    return bool(field.label == FieldDescriptor.LABEL_REPEATED)


def bind(fields: list[Field], message: Message, origin: Origin, report: Report) -> None:
    for field in fields:
        try:
            _bind_field(field, message, origin, report)
        except ConfigError as error:
            report.add(error)


def _bind_field(field: Field, message: Message, origin: Origin, report: Report) -> None:
    known = message.DESCRIPTOR.fields_by_name
    if field.name not in known:
        raise ConfigError(
            f"{message.DESCRIPTOR.name} has no field `{field.name}`",
            code="unknown-field",
            at=field.span,
            hint=did_you_mean(field.name, known),
        )
    schema, target = known[field.name], getattr(message, field.name)
    repeated = is_repeated(schema)
    if field.name in origin.fields and not repeated:
        raise ConfigError(f"`{field.name}` is set twice", code="duplicate-field", at=field.span)
    if isinstance(field.value, list) != (schema.message_type is not None):
        wanted = "a block of fields" if schema.message_type else "a single value"
        raise ConfigError(f"`{field.name}` takes {wanted}", at=field.span)
    if isinstance(field.value, list):
        child = Origin(field.span)
        target = target.add() if repeated else target
        target.SetInParent()
        bind(field.value, target, child, report)
    else:
        child = Origin(field.value.span)
        try:
            value = _convert(field.value, schema)
            if repeated:
                target.append(value)
            else:
                setattr(message, field.name, value)
        except (ValueError, KeyError):
            raise ConfigError(
                f"`{field.value.text}` is not a value for `{field.name}`", at=field.value.span
            ) from None
    origin.fields.setdefault(field.name, []).append(child)


def _convert(scalar: Scalar, schema: Any) -> Any:
    text = scalar.text
    if schema.type == schema.TYPE_STRING:
        return text
    if schema.type == schema.TYPE_BYTES:
        return text.encode(errors="surrogateescape")
    if schema.type == schema.TYPE_BOOL:
        return _BOOLEANS[text.lower()]
    if schema.type in (schema.TYPE_FLOAT, schema.TYPE_DOUBLE):
        return float(re.sub(r"(?<=[\d.])[fF]$", "", text))
    if schema.enum_type and not text.isdigit():
        return schema.enum_type.values_by_name[text.upper()].number
    return int(text, 8 if re.fullmatch(r"-?0\d+", text) else 0)
