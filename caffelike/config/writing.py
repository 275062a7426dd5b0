"""A config as prototxt or YAML, with every field that is set, in the order of its source."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from google.protobuf.message import Message

from caffelike.config.binding import is_repeated
from caffelike.config.scalars import to_float32
from caffelike.config.tree import Config, Origin

_BARE = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null", "y", "n"}
_LINE = 100


def to_prototxt(config: Config[Any]) -> str:
    return "".join(f"{line}\n" for line in _prototxt_lines(config.message, config.origin))


def to_yaml(config: Config[Any]) -> str:
    """YAML that any other reader takes in the same way: `no` is quoted and 1e-4 has its point."""
    return "".join(f"{line}\n" for line in _yaml_lines(config.message, config.origin, 0)) or "{}\n"


def shortest(value: float) -> float:
    """The number with the fewest digits that is the same float32."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((number for number in rounded if to_float32(number) == to_float32(value)), value)


def _entries(message: Message, origin: Origin) -> Iterator[tuple[Any, list[tuple[Any, Origin]]]]:
    """Each field that is set, with its values and their origins."""
    order = {name: index for index, name in enumerate(origin.fields)}
    by_source = sorted(message.ListFields(), key=lambda item: order.get(item[0].name, len(order)))
    for field, value in by_source:
        values = value if is_repeated(field) else [value]
        yield field, [(item, origin.child(field.name, i)) for i, item in enumerate(values)]


def _prototxt_lines(message: Message, origin: Origin) -> Iterator[str]:
    for field, values in _entries(message, origin):
        for value, child in values:
            if field.message_type is None:
                yield f"{field.name}: {_prototxt_scalar(field, value)}"
            else:
                yield f"{field.name} {{"
                yield from (f"  {line}" for line in _prototxt_lines(value, child))
                yield "}"


def _yaml_lines(message: Message, origin: Origin, indent: int) -> Iterator[str]:
    for field, values in _entries(message, origin):
        flow = _yaml_flow(field, values)
        if flow is not None and (field.message_type is None or indent + len(flow) <= _LINE):
            yield flow
            continue
        yield f"{field.name}:"
        for value, child in values:
            first, *rest = list(_yaml_lines(value, child, indent + 4)) or ["{}"]
            margins = ("  - ", "    ") if is_repeated(field) else ("  ", "  ")
            yield margins[0] + first
            yield from (margins[1] + line for line in rest)


def _yaml_flow(field: Any, values: list[tuple[Any, Origin]]) -> str | None:
    """The field on one line, unless it holds layers."""
    texts = []
    for value, child in values:
        if field.message_type is None:
            texts.append(_yaml_scalar(field, value))
        elif field.message_type.name.endswith(("LayerParameter", "NetParameter")):
            return None
        else:
            inner = (str(_yaml_flow(*entry)) for entry in _entries(value, child))
            texts.append(f"{{{', '.join(inner)}}}")
    return f"{field.name}: {texts[0] if len(texts) == 1 else '[' + ', '.join(texts) + ']'}"


def _prototxt_scalar(field: Any, value: Any) -> str:
    if isinstance(value, str):
        return f'"{"".join(map(_escaped, value))}"'
    if field.enum_type is not None:
        return str(field.enum_type.values_by_number[value].name)
    if field.type == field.TYPE_FLOAT:
        value = shortest(value)
    return repr(value).lower().removesuffix(".0")


def _escaped(character: str) -> str:
    if character in '"\\\n\t':
        return json.dumps(character)[1:-1]
    if character.isprintable():
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode())


def _yaml_scalar(field: Any, value: Any) -> str:
    if isinstance(value, str):
        if _BARE.fullmatch(value) and value.lower() not in _YAML_WORDS:
            return value
        return f'"{"".join(map(_yaml_escaped, value))}"'
    text = _prototxt_scalar(field, value)
    if not isinstance(value, float):
        return text
    return re.sub(r"^(-?\d)e", r"\1.0e", text).replace("inf", ".inf").replace("nan", ".nan")


def _yaml_escaped(character: str) -> str:
    return (
        _escaped(character)
        if character.isprintable() or character in "\n\t"
        else f"\\U{ord(character):08x}"
    )
