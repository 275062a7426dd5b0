"""A model's JSON files, whose values are checked as they are asked for."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from caffelike.config import read_source
from caffelike.diagnostics import FileError, Span, shown

_LARGEST = 2**20  # no count or size in a real model comes near


@dataclass(frozen=True)
class Settings:
    """`name` is what errors call the file. A setting with no default must be there."""

    name: str
    values: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        source = read_source(path)
        try:
            values = json.loads(source.text)
        except json.JSONDecodeError as error:
            at = Span(source, error.pos, 1)
            raise FileError(f"`{name}` is not JSON: {error.msg}", at=at) from None
        except (ValueError, RecursionError):
            values = None
        if not isinstance(values, dict):
            raise FileError(f"`{name}` holds no table of settings")
        return cls(name, values)

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    def get(self, key: str, default: Any, wanted: str, is_fit: Callable[[Any], bool]) -> Any:
        value = self.values[key] if key in self else default
        if value is None:
            raise FileError(f"`{self.name}` has no `{key}`")
        if not is_fit(value):
            raise FileError(f"`{self.name}` has {self.quoted(key)}, which is not {wanted}")
        return value

    def quoted(self, key: str) -> str:
        return shown(f"{key}: {json.dumps(self.values.get(key))}")

    def section(self, key: str) -> Settings:
        return Settings(self.name, self.get(key, {}, "a table", lambda x: isinstance(x, dict)))

    def text(self, key: str, default: str | None = None) -> str:
        return str(self.get(key, default, "a text", lambda value: isinstance(value, str)))

    def flag(self, key: str, default: bool) -> bool:
        return bool(self.get(key, default, "true or false", lambda x: isinstance(x, bool)))

    def count(self, key: str, default: int | None = None) -> int:
        return int(self.get(key, default, "a whole number above 0", _is_count))

    def number(self, key: str, default: float | None = None) -> float:
        return float(self.get(key, default, "a number from 0 up", lambda x: _is_real(x) and x >= 0))

    def chance(self, key: str) -> float:
        return float(self.get(key, 0, "from 0 to below 1", lambda x: _is_real(x) and 0 <= x < 1))

    def counts(self, key: str, length: int, default: Any = None) -> tuple[int, ...]:
        return tuple(self._several(key, length, default, "whole numbers above 0", _is_count))

    def numbers(self, key: str, length: int, default: Any = None) -> tuple[float, ...]:
        return tuple(map(float, self._several(key, length, default, "numbers", _is_real)))

    def _several(
        self, key: str, length: int, default: Any, kind: str, is_fit: Callable[[Any], bool]
    ) -> list[Any]:
        """One value stands for all."""

        def spread(value: Any) -> list[Any]:
            return list(value) if isinstance(value, list | tuple) else [value] * length

        def fits(value: Any) -> bool:
            return len(spread(value)) == length and all(map(is_fit, spread(value)))

        return spread(self.get(key, default, f"{length} {kind}", fits))

    def one_of(self, key: str, choices: Collection[Any], default: Any = None) -> Any:
        """A setting whose other values cannot be imported. The default is the first choice."""
        value = self.values[key] if key in self else default or next(iter(choices))
        if value not in list(choices):
            raise self.unsupported(key, f"it may be {' or '.join(map(json.dumps, choices))}")
        return value

    def unsupported(self, key: str, what_works: str) -> FileError:
        return FileError(
            f"`{self.name}` has {self.quoted(key)}, which cannot be imported",
            code="not-importable",
            hint=f"{what_works}; export any other model to ONNX, and import that",
        )


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 < value <= _LARGEST


def _is_real(value: Any) -> bool:
    return (type(value) is int and abs(value) <= _LARGEST) or (
        type(value) is float and math.isfinite(value)
    )
