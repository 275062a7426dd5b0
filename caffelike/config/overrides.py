"""`--set name=value`: fields that are given outside the file."""

from __future__ import annotations

from typing import Any

from google.protobuf.message import Message

from caffelike.config.binding import bind, is_repeated
from caffelike.config.text import as_western
from caffelike.config.tree import Config, Field, Origin, Scalar
from caffelike.diagnostics import ConfigError, Report, Source, Span


def override(config: Config[Any], setting: str, report: Report) -> None:
    """Replace one field. A dotted name reaches into a block, and commas separate a list."""
    setting = as_western(setting)
    source = Source("--set", setting)
    path, equals, _ = setting.partition("=")
    if not (equals and path.strip()):
        at = Span(source, 0, len(setting))
        hint = "for example `--set base_lr=0.1`"
        report.add(
            ConfigError("a setting has the form `name=value`", code="syntax", at=at, hint=hint)
        )
        return
    message: Message = config.message
    origin, at = config.origin, Span(source, 0, len(path))
    *blocks, name = (part.strip() for part in path.split("."))
    for block in blocks:
        schema = message.DESCRIPTOR.fields_by_name.get(block)
        if schema is None or schema.message_type is None or is_repeated(schema):
            text = f"`{block}` is not a single block of a solver, so `--set` cannot reach into it"
            report.add(ConfigError(text, code="unknown-field", at=at))
            return
        message = getattr(message, block)
        origin = origin.fields.setdefault(block, [Origin(at)])[0]
    schema = message.DESCRIPTOR.fields_by_name.get(name)
    if schema is not None:
        message.ClearField(name)
        origin.fields.pop(name, None)
    values = _values(source, len(path) + 1, schema is not None and is_repeated(schema))
    if schema is None and not values:
        values = [Scalar("empty", "", at)]
    bind([Field(name, at, value) for value in values], message, origin, report)


def _values(source: Source, start: int, is_list: bool) -> list[Scalar]:
    """The values after the `=`. There are none if the field is only to be cleared."""
    text, span = source.text[start:].strip(), Span(source, start, len(source.text) - start)
    if is_list:
        text = text.removeprefix("[").removesuffix("]")
    items = [item.strip() for item in (text.split(",") if is_list else [text])]
    return [Scalar("plain", _unquoted(item), span) for item in items if item]


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
