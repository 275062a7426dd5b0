"""Numbers and empty cells, as spreadsheets write them in many countries."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

_EMPTY = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "?", "<na>", "\\n", "#n/a", "#na", "#nv", "#div/0!"}
    | {"#value!", "#wert!", "#num!", "#ref!", "#name?", "#null!"}
)
# Among words, these may well be categories.
_NO_NUMBER = frozenset(
    {"none", "nil", "missing", "-", "--", "\u2013", "\u2014", ".", "inf", "-inf"}
)
_UNIT = r"\s?[$€£¥₹%]?\s?"


def _pattern(decimal: str, groups: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:(?:[{groups}\s'\u2019]\d{{3}})+|(?:,\d\d)+[{groups}]\d{{3}})"
    digits = rf"(?:(?P<whole>\d+|{grouped})(?:[{decimal}](?P<part>\d*))?|[{decimal}](?P<only>\d+))"
    number = rf"(?P<sign>[-+]?){_UNIT}(?P<late>-?){digits}(?P<power>[eE][-+]?\d+)?{_UNIT}"
    return re.compile(rf"(?P<owed>\()?{number}(?(owed)\))", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_PLAIN = {mark: re.compile(rf"-?[0-9]+(?:[{mark}][0-9]+)?") for mark in _PATTERNS}
_ONLY_DIGITS = {mark: re.compile(rf"[-+0-9eE{mark}\n]*") for mark in _PATTERNS}
_ENOUGH_VOTES = 100


def is_empty(cell: str) -> bool:
    return cell.casefold() in _EMPTY


def is_no_number(cell: str) -> bool:
    """Whether the cell stands for an empty one among numbers."""
    return is_empty(cell) or cell.casefold() in _NO_NUMBER


def number_in(cell: str, decimal: str) -> float | None:
    """With that decimal mark. Marks of thousands, currency and a percent sign are passed over."""
    if _PLAIN[decimal].fullmatch(cell):
        value = float(cell.replace(",", "."))
    elif found := _PATTERNS[decimal].fullmatch(cell.replace("\u2212", "-")):
        whole, part = re.sub(r"\D", "", found["whole"] or "0"), found["part"] or found["only"]
        value = float(f"{whole}.{part or 0}{found['power'] or ''}")
        value *= -1 if found["owed"] or found["late"] or found["sign"] == "-" else 1
    else:
        return None
    return value if math.isfinite(value) else None


def numbers_in(cells: Sequence[str], decimal: str) -> NDArray[np.float64]:
    """NaN stands where there is no number."""
    text = "\n".join(cells)
    if _ONLY_DIGITS[decimal].fullmatch(text):  # most columns, and many times as quick
        with contextlib.suppress(ValueError):
            words = text.replace(",", ".").split("\n")[: len(cells)]
            values = np.array([float(word or "nan") for word in words])
            return np.where(np.isfinite(values), values, np.nan)
    return np.array([number_in(cell, decimal) for cell in cells], np.float64)


def is_number(cell: str) -> bool:
    return any(number_in(cell, mark) is not None for mark in _PATTERNS)


def decimal_marks(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that most telling cells have, and the first cell that could have either: `1,234`."""
    votes, doubtful = dict.fromkeys(_PATTERNS, 0), None
    for cell in cells:
        if "." in cell or "," in cell:
            fitting = [mark for mark in _PATTERNS if number_in(cell, mark) is not None]
            if len(fitting) == 1:
                votes[fitting[0]] += 1
            elif fitting:
                doubtful = doubtful or cell
            if max(votes.values()) == _ENOUGH_VOTES:
                break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None, doubtful
