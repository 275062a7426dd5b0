"""A file that opts in to the language, in either syntax, with its blocks and variables kept."""

from __future__ import annotations

import re
from typing import Any

from caffelike.config.binding import is_repeated
from caffelike.config.expansion.values import is_null, number_in
from caffelike.config.language import ENTRY_KEYS, FILE_KEYS, opts_in
from caffelike.config.reading import read_fields
from caffelike.config.scalars import BadValue, convert, curly_quotes_error
from caffelike.config.text import as_western
from caffelike.config.tokens import tokenize
from caffelike.config.tree import Block, Field, Scalar, items_of
from caffelike.config.writing import Line, Spelling, spelling_of, spelling_of_text
from caffelike.diagnostics import Report, Source
from caffelike.proto import pb

_LAYER = pb.LayerParameter.DESCRIPTOR
_DEFINITION = "block"  # stands for the schema of a block's definition, which protobuf lacks
_NAMES = ("name", "bottom", "top", "input", "output", "import", "use", "index", "item")
_WORDS = ("true", "false", "required")
_FILLED_IN = re.compile(r"\$(\w+|\(.*\))")
_PLAIN_IN_YAML = re.compile(r"""[A-Za-z_$][\w$()./*+%<>=!' -]*(?<! )""", re.ASCII)


def unexpanded_lines(source: Source, schema: Any) -> list[Line] | None:
    """None for a plain file, which is better written from its message."""
    report = Report()
    fields = read_fields(source, schema, report).fields
    if not opts_in(fields):
        return None
    lines = _lines(fields, schema, report) if not report.errors else []
    report.settle()
    return lines


def _lines(fields: list[Field], schema: Any, report: Report) -> list[Line]:
    """`schema` is None among variables and arguments, whose values have no type."""
    by_name: dict[str, list[Field]] = {}
    for field in fields:
        by_name.setdefault(field.name, []).append(field)
    lines = []
    for name, same in by_name.items():
        known, inner = _meaning(name, schema)
        items = [item for field in same for item in items_of(field.value)]
        is_list = any(isinstance(field.value, list) for field in same)
        if known is not None and is_repeated(known) and not is_list:
            items = [item for item in items if isinstance(item, Block) or item.kind != "empty"]
        is_name = schema is not None and name in _NAMES
        values: list[Spelling | list[Line]] = [
            _lines(item.fields, inner, report)
            if isinstance(item, Block)
            else _spelling(item, None if is_name else known, is_name, report)
            for item in items
        ]
        is_long = inner in (_LAYER, _DEFINITION, pb.NetParameter.DESCRIPTOR)
        repeats = len(values) > 1 or is_list or (is_long and name in ("layer", "block"))
        in_brackets = not values or (is_list and inner is None)
        lines.append(Line(name, values, repeats, in_brackets, is_long))
    return lines


def _meaning(name: str, schema: Any) -> tuple[Any, Any]:
    """The field of Caffe's that a name is, if any, and the schema of what stands inside it."""
    if schema is None:
        return None, None
    if name == "layer" and schema in (_LAYER, _DEFINITION):
        return None, _LAYER
    if schema is _DEFINITION or (schema is _LAYER and name in ENTRY_KEYS):
        return None, None
    known = schema.fields_by_name.get(name) if name.isascii() else None
    if known is None and name in FILE_KEYS:
        return None, _DEFINITION if name == "block" else None
    return known, known and known.message_type


def _spelling(scalar: Scalar, known: Any, is_name: bool, report: Report) -> Spelling | list[Line]:
    text = as_western(scalar.text)
    if scalar.kind == "curly":
        report.add(curly_quotes_error(scalar.span))
    elif "$" in text:
        quoted = spelling_of_text(text)
        is_word = _FILLED_IN.fullmatch(text) and len(tokenize(Source("", text))) == 2
        is_plain = _PLAIN_IN_YAML.fullmatch(text)
        return Spelling(text if is_word else quoted.prototxt, text if is_plain else quoted.yaml)
    elif known is not None and known.message_type is None:
        try:
            return spelling_of(known, convert(scalar, known, report))
        except BadValue as bad:
            report.add(bad.error)
    elif is_null(scalar):
        return Spelling("null", "null") if known is None else []
    elif not is_name and (text in _WORDS or number_in(scalar) is not None):
        return Spelling(text, text)
    return spelling_of_text(text)
