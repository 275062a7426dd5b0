"""`Step`: one thing that is done to a net's input or output, for people and for programs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Step:
    """`kind` is a word that stays, such as "resize", and `values` are its settings."""

    kind: str
    words: str
    values: Mapping[str, Any] = field(default_factory=dict)


def figures(values: Iterable[float]) -> str:
    """With the digits that a float32 has."""
    return ", ".join(f"{value:.7g}" for value in values)
