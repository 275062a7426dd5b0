"""Which function converts each operator."""

from __future__ import annotations

from collections.abc import Callable

from caffelike.interop.onnx.importer.builder import Converter

CONVERTERS: dict[str, Converter] = {}


def converts(*operators: str) -> Callable[[Converter], Converter]:
    """A name in lower case is not ONNX's, but stands for a pattern that was recognized."""

    def register(converter: Converter) -> Converter:
        CONVERTERS.update(dict.fromkeys(operators, converter))
        return converter

    return register
