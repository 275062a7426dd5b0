"""A config as prototxt or YAML, with every field that is set, in the order of its source."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from google.protobuf.message import Message

from caffelike.config.binding import is_repeated
from caffelike.config.scalars import to_float32
from caffelike.config.tree import Config, Origin

_BARE = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)
_YAML_WORDS = {"true", "false", "yes", "no", "on", "off", "null", "y", "n"}
_LINE = 100


class Spelling(NamedTuple):
    """A value in both syntaxes."""

    prototxt: str
    yaml: str


class Line(NamedTuple):
    """A field to be written, with all its values.

    `in_brackets` keeps a list as one, even of a single item. `is_long` fields never share a line.
    """

    name: str
    values: list[Spelling | list[Line]]
    repeats: bool
    in_brackets: bool = False
    is_long: bool = False


def to_prototxt(config: Config[Any]) -> str:
    return text_of(lines_of(config.message, config.origin), as_yaml=False)


def to_yaml(config: Config[Any]) -> str:
    """YAML that any other reader takes in the same way: `no` is quoted and 1e-4 has its point."""
    return text_of(lines_of(config.message, config.origin), as_yaml=True)


def to_yaml_line(message: Message) -> str:
    """A message between braces, on one line however long."""
    return f"{{{', '.join(map(_yaml_flow, lines_of(message, Origin())))}}}"


def text_of(lines: list[Line], as_yaml: bool) -> str:
    rows = (list(_yaml_rows(lines, 0)) or ["{}"]) if as_yaml else _prototxt_rows(lines)
    return "".join(f"{row}\n" for row in rows)


def shortest(value: float) -> float:
    """The number with the fewest digits that is the same float32."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 10))
    return next((number for number in rounded if to_float32(number) == to_float32(value)), value)


def lines_of(message: Message, origin: Origin) -> list[Line]:
    order = {name: index for index, name in enumerate(origin.fields)}
    by_source = sorted(message.ListFields(), key=lambda item: order.get(item[0].name, len(order)))
    lines = []
    for field, value in by_source:
        inner = field.message_type
        values: list[Spelling | list[Line]] = [
            lines_of(item, origin.child(field.name, index)) if inner else spelling_of(field, item)
            for index, item in enumerate(value if is_repeated(field) else [value])
        ]
        is_long = inner is not None and inner.name.endswith(("LayerParameter", "NetParameter"))
        lines.append(Line(field.name, values, is_repeated(field), is_long=is_long))
    return lines


def spelling_of(field: Any, value: Any) -> Spelling:
    return Spelling(_prototxt_scalar(field, value), _yaml_scalar(field, value))


def spelling_of_text(text: str) -> Spelling:
    return spelling_of(None, text)


def _prototxt_rows(lines: list[Line]) -> Iterator[str]:
    for line in lines:
        if line.in_brackets:
            items = (
                value.prototxt
                if isinstance(value, Spelling)
                else f"{{ {' '.join(row.strip() for row in _prototxt_rows(value))} }}"
                for value in line.values
            )
            yield f"{line.name}: [{', '.join(items)}]"
            continue
        for value in line.values:
            if isinstance(value, Spelling):
                yield f"{line.name}: {value.prototxt}"
            else:
                yield f"{line.name} {{"
                yield from (f"  {row}" for row in _prototxt_rows(value))
                yield "}"


def _yaml_rows(lines: list[Line], indent: int) -> Iterator[str]:
    for line in lines:
        has_blocks = any(not isinstance(value, Spelling) for value in line.values)
        if not (has_blocks and line.is_long):
            flow = _yaml_flow(line)
            if not has_blocks or indent + len(flow) <= _LINE:
                yield flow
                continue
        yield f"{line.name}:"
        margins = ("  - ", "    ") if line.repeats else ("  ", "  ")
        for value in line.values:
            rows = [value.yaml] if isinstance(value, Spelling) else _yaml_rows(value, indent + 4)
            first, *rest = list(rows) or ["{}"]
            yield margins[0] + first
            yield from (margins[1] + row for row in rest)


def _yaml_flow(line: Line) -> str:
    texts = [
        value.yaml if isinstance(value, Spelling) else f"{{{', '.join(map(_yaml_flow, value))}}}"
        for value in line.values
    ]
    is_list = len(texts) != 1 or line.in_brackets
    return f"{line.name}: [{', '.join(texts)}]" if is_list else f"{line.name}: {texts[0]}"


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
