"""From the text of a value to the type that the schema asks for."""

from __future__ import annotations

import math
import re
import struct
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from caffelike.config.text import UNDECODED, as_western
from caffelike.config.tree import Scalar
from caffelike.diagnostics import ConfigError, Report, Span, closest, shown
from caffelike.diagnostics.wording import mistyped

PATH_FIELDS = frozenset({
    "net", "train_net", "test_net", "snapshot_prefix", "weights", "source", "mean_file",
    "meanfile", "root_folder", "file_name",
})  # fmt: skip
INTEGER_RANGES = {
    FieldDescriptor.TYPE_INT32: (-(2**31), 2**31 - 1),
    FieldDescriptor.TYPE_UINT32: (0, 2**32 - 1),
    FieldDescriptor.TYPE_INT64: (-(2**63), 2**63 - 1),
    FieldDescriptor.TYPE_UINT64: (0, 2**64 - 1),
}
_STRICT_BOOLEANS = ("true", "True", "t", "1", "false", "False", "f", "0")
BOOLEANS = dict.fromkeys(("true", "t", "1", "yes", "on"), True)
BOOLEANS |= dict.fromkeys(("false", "f", "0", "no", "off"), False)
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,99}|0|[1-9][0-9]{0,99})")
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]{1,99}")
_DECIMAL = re.compile(r"([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)[fF]?")
_NOT_FINITE = re.compile(r"([-+]?)\.?(inf|nan)(?:inity)?f?", re.IGNORECASE)
_ENUM_SYNONYMS = {"AVERAGE": "AVE", "MEAN": "AVE", "ADD": "SUM", "MUL": "PROD", "VAL": "TEST"}


class BadValue(Exception):
    """A value that is wrong. `meant` is what it surely stands for, or None."""

    def __init__(self, error: ConfigError, meant: Any = None) -> None:
        self.error, self.meant = error, meant


def backslash_error(problem: str, at: Span) -> ConfigError:
    return ConfigError(
        f"{problem}: between these quotes a backslash does not stand for itself",
        code="backslash",
        at=at,
        hint="write a path with `/`, which works on Windows too, or double each `\\`",
    )


def curly_quotes_error(at: Span) -> ConfigError:
    return ConfigError(
        "curly quotes, as word processors and web pages make them, do not quote a string",
        code="curly-quotes",
        at=at,
        hint='type straight quotes ("), here and in the rest of the file',
    )


def to_float32(value: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", value))[0])
    except OverflowError:
        return math.copysign(math.inf, value)


def convert(scalar: Scalar, field: Any, report: Report) -> Any:
    """The scalar as a value of the field. Raises BadValue; warnings go to the report."""
    if scalar.kind == "empty":
        raise _bad(scalar, f"`{field.name}` has no value", "give it one, or delete the field")
    if scalar.kind == "curly":
        error = curly_quotes_error(scalar.span)
        raise BadValue(error, as_western(scalar.text) if _is_text(field) else None)
    if _is_text(field):
        return _string(scalar, field, report)
    if field.enum_type is not None:
        value: Any = _enum(scalar, field)
    elif field.type == field.TYPE_BOOL:
        value = _boolean(scalar, field)
    elif field.type in INTEGER_RANGES:
        value = _integer(scalar, field, report)
    else:
        value = _float(scalar, field, report)
    if scalar.kind == "string":
        hint = f"write `{field.name}: {scalar.text}`"
        raise _bad(scalar, f"the value of `{field.name}` takes no quotes", hint, value)
    return value


def _is_text(field: Any) -> bool:
    return bool(field.type == field.TYPE_STRING)


def _bad(scalar: Scalar, message: str, hint: str | None, meant: Any = None) -> BadValue:
    return BadValue(ConfigError(message, code="bad-value", at=scalar.span, hint=hint), meant)


def _string(scalar: Scalar, field: Any, report: Report) -> str:
    text, span = scalar.text, scalar.span
    if scalar.kind == "word":
        message, hint = f"`{field.name}` takes a string in quotes", f'write "{text}"'
        if field.containing_type.name == "LayerParameter" and field.name == "type":
            text = _current_type(text)
            hint = f'write `type: "{text}"`; only the old `layers` blocks have bare types'
        raise _bad(scalar, message, hint, as_western(text))
    if text.isascii() and text.isprintable():
        return text
    written = span.source.text[span.offset : span.offset + span.length]
    has_raw_bytes = UNDECODED.search(written)
    garbled = re.search(r"[\x00-\x1f]", text) or (not has_raw_bytes and UNDECODED.search(text))
    if field.name in PATH_FIELDS and "\\" in written and garbled:
        problem = f"this path holds the character {shown(garbled[0])}"
        raise BadValue(backslash_error(problem, span))
    if has_raw_bytes or UNDECODED.search(text):
        text = as_western(text)
        report.warn(
            "encoding",
            f"the value of `{field.name}` is not UTF-8; as Windows-1252 it reads {shown(text)}",
            at=span,
            hint="save the file as UTF-8",
        )
    return text


def _current_type(old: str) -> str:
    """The layer type for a bare word, which may be a name of the old format, such as RELU."""
    irregular = {
        "RELU": "ReLU", "TANH": "TanH", "ABSVAL": "AbsVal", "ARGMAX": "ArgMax",
        "SOFTMAX_LOSS": "SoftmaxWithLoss", "HDF5_DATA": "HDF5Data", "HDF5_OUTPUT": "HDF5Output",
    }  # fmt: skip
    if old in irregular or not old.isupper() or old in ("LRN", "MVN", "BNLL", "LSTM"):
        return irregular.get(old, old)
    return old.title().replace("_", "") if len(old) > 3 or old == "EXP" else old


def _enum(scalar: Scalar, field: Any) -> int:
    text, values = scalar.text.strip(), field.enum_type.values_by_name
    name = text.upper() if scalar.kind == "plain" else text
    if name in values:
        return int(values[name].number)
    if _INTEGER.fullmatch(text) and int(text, 0) in [value.number for value in values.values()]:
        return int(text, 0)
    synonym = _ENUM_SYNONYMS.get(text.upper())
    guess = synonym if synonym in values else closest(text, values)
    if is_layer_type := field.enum_type.name == "LayerType":
        known = mistyped(text.title(), [name.title() for name in values])
        guess = known and known.upper()
    hint = f"did you mean `{guess}`?" if guess else f"choose one of {', '.join(values)}"
    is_sure = guess is not None and text.upper() != "VAL"  # which may stand beside a TEST layer
    if is_layer_type and not text.isupper():
        hint = f"`layers` is the old format; write `layer {{` to use the type {shown(text)}"
    message = f"{shown(text)} is not a value of `{field.name}`"
    error = ConfigError(message, code="unknown-value", at=scalar.span, hint=hint)
    raise BadValue(error, values[guess].number if is_sure else None)


def _boolean(scalar: Scalar, field: Any) -> bool:
    value = BOOLEANS.get(scalar.text.lower())
    if value is None or (scalar.kind == "word" and scalar.text not in _STRICT_BOOLEANS):
        hint = None if value is None else f"did you mean `{str(value).lower()}`?"
        message = f"`{field.name}` is `true` or `false`, not {shown(scalar.text)}"
        raise _bad(scalar, message, hint, value)
    return value


def _digits(scalar: Scalar) -> str:
    """A number's text. YAML may group digits, as in 10_000."""
    return re.sub(r"(?<=\d)_(?=\d)", "", scalar.text) if scalar.kind == "plain" else scalar.text


def _integer(scalar: Scalar, field: Any, report: Report) -> int:
    text = _digits(scalar)
    least, most = INTEGER_RANGES[field.type]
    if _INTEGER.fullmatch(text):
        value = int(text, 0)
    elif _LEADING_ZERO.fullmatch(text):
        value = _octal(scalar, text, report)
    elif (decimal := _DECIMAL.fullmatch(text)) and (number := float(decimal[1])).is_integer():
        value = int(number)
        if scalar.kind != "plain" and least <= value <= most:
            message = f"`{field.name}` takes a whole number in plain digits, not {shown(text)}"
            raise _bad(scalar, message, f"write `{value}`", value)
    else:
        message = f"`{field.name}` takes a whole number, not {shown(scalar.text)}"
        raise _bad(scalar, message, _number_hint(text, field))
    if not least <= value <= most:
        message = f"`{field.name}` must lie between {least} and {most}, and {shown(text)} does not"
        raise BadValue(ConfigError(message, code="out-of-range", at=scalar.span))
    return value


def _octal(scalar: Scalar, text: str, report: Report) -> int:
    value, hint = int(text), f"write `{int(text)}` if that is what you mean"
    if abs(value) < 8:
        return value
    if scalar.kind == "plain" or re.search("[89]", text):
        message = f"{shown(text)} is ambiguous, because a leading zero marks an octal number"
        raise _bad(scalar, message, hint)
    message = f"{shown(text)} is read as {int(text, 8)}, because a leading zero marks octal"
    report.warn("odd-number", message, at=scalar.span, hint=hint)
    return int(text, 8)


def _float(scalar: Scalar, field: Any, report: Report) -> float:
    text = _digits(scalar)
    if special := _NOT_FINITE.fullmatch(text):
        return float(special[1] + special[2])
    if not (decimal := _DECIMAL.fullmatch(text)):
        message = f"`{field.name}` takes a number, not {shown(scalar.text)}"
        raise _bad(scalar, message, _number_hint(text, field))
    value = float(decimal[1])
    stored = to_float32(value) if field.type == field.TYPE_FLOAT else value
    if math.isinf(stored) or (value and not stored):
        message = f"{shown(text)} is beyond the range of `{field.name}`, and is read as {stored:g}"
        report.warn("odd-number", message, at=scalar.span)
    return stored


def _number_hint(text: str, field: Any) -> str | None:
    if re.match("[\u2010-\u2015\u2212]", text) or re.search("[eE][\u2010-\u2015\u2212]", text):
        return "that dash is not a minus sign; type `-`"
    if re.fullmatch(r"[-+]?\d+,\d+", text):
        return "a number takes a decimal point and no commas; a list stands in `[` and `]`"
    if re.fullmatch(r"\(?\d+(?:[ ,x]+\d+)+\)?", text):
        return f"several values are written `{field.name}: [a, b]`"
    if re.search(r"\d\s*[*/^]+\s*-?\d", text):
        return "write the result, or `$(a * b)` in a file that has `variables`"
    if re.match(r"\$|\{\{|%", text):
        return "fill in the template, or declare the name under `variables` and write `$name`"
    return None
