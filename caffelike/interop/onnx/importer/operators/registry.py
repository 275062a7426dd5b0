"""Which function converts each operator."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from caffelike.interop.onnx.importer.builder import Converter

C = TypeVar("C", bound=Converter)
CONVERTERS: dict[str, Converter] = {}


def converts(*operators: str) -> Callable[[C], C]:
    """A name in lower case is not ONNX's, but stands for a pattern that was recognized."""

    def register(converter: C) -> C:
        CONVERTERS.update(dict.fromkeys(operators, converter))
        return converter

    return register
