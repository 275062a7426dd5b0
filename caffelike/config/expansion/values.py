"""A variable holds text as it was written. What reads it decides whether that is a number."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from caffelike.config.limits import MAX_NUMBER
from caffelike.config.scalars import BOOLEANS
from caffelike.config.tree import Block, Scalar, Value
from caffelike.diagnostics import ConfigError, Span, shown

Number = int | float
_WHOLE = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]{1,99}|0|[1-9](?:_?[0-9]){0,99})")
_REAL = re.compile(
    r"[-+]?(?:(?:0|[1-9](?:_?[0-9])*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:[eE][-+]?[0-9]++)?"
)


@dataclass(slots=True)
class BlobName(Scalar):
    """The full name of a blob, which means the same in whatever block it is read."""


def is_null(value: Value) -> bool:
    return isinstance(value, Scalar) and (value.kind == "empty" or value.text in ("null", "~"))


def described(value: Value) -> str:
    if isinstance(value, Scalar):
        return "`null`" if is_null(value) else shown(value.text)
    return "a mapping" if isinstance(value, Block) else "a list"


def number_in(value: Value) -> Number | None:
    if not isinstance(value, Scalar):
        return None
    if _WHOLE.fullmatch(value.text):
        return int(value.text, 0)
    return float(value.text) if _REAL.fullmatch(value.text) else None


def as_number(value: Value, what: str, at: Span) -> Number:
    number = number_in(value)
    if number is None:
        raise ConfigError(f"{what} must be a number, but it is {described(value)}", at=at)
    return within_range(number, at)


def as_whole(value: Value, what: str, at: Span) -> int:
    number = as_number(value, what, at)
    if number != int(number):
        message = f"{what} must be a whole number, but it is {described(value)}"
        raise ConfigError(message, at=at, hint="`//` divides and rounds down")
    return int(number)


def as_truth(value: Value, what: str, at: Span) -> bool:
    """Other text is refused, so that a misspelt `false` does not count as true."""
    if is_null(value):
        return False
    if isinstance(value, Scalar) and value.text.lower() in BOOLEANS:
        return BOOLEANS[value.text.lower()]
    if (number := number_in(value)) is not None:
        return number != 0
    message = f"{what} must be `true` or `false`, but it is {described(value)}"
    raise ConfigError(message, at=at, hint="a condition is written `$(stride > 1)`")


def as_text(value: Value, what: str, at: Span) -> str:
    if not isinstance(value, Scalar) or is_null(value):
        raise ConfigError(f"{what} must be text or a number, but it is {described(value)}", at=at)
    return value.text


def within_range(number: Number, at: Span) -> Number:
    if abs(number) > MAX_NUMBER if isinstance(number, int) else not math.isfinite(number):
        raise out_of_range(at)
    return number


def out_of_range(at: Span) -> ConfigError:
    hint = "whole numbers reach 2^64, and others 1e308"
    return ConfigError("a number here is too large", code="too-large", at=at, hint=hint)


def scalar_of(value: Number | str | None, at: Span) -> Scalar:
    if value is None or isinstance(value, bool):
        return Scalar("plain", "null" if value is None else str(value).lower(), at)
    if isinstance(value, str):
        return Scalar("plain", value, at)
    return Scalar("plain", repr(within_range(value, at)).removesuffix(".0"), at)


def are_equal(left: Value, right: Value) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(are_equal, left, right))
    if isinstance(left, Block) and isinstance(right, Block):
        one, other = ({field.name: field.value for field in side.fields} for side in (left, right))
        return one.keys() == other.keys() and all(are_equal(one[key], other[key]) for key in one)
    if not (isinstance(left, Scalar) and isinstance(right, Scalar)):
        return False
    if is_null(left) or is_null(right):
        return is_null(left) and is_null(right)
    if (number := number_in(left)) is not None and number == number_in(right):
        return True
    words = {left.text.lower(), right.text.lower()}
    if words & {"true", "false"}:
        return len({BOOLEANS.get(word) for word in words}) == 1
    return left.text == right.text


def size_of(value: Value) -> int:
    if isinstance(value, Scalar):
        return 1 + len(value.text) // 64
    parts = value if isinstance(value, list) else [field.value for field in value.fields]
    return 1 + sum(map(size_of, parts))
