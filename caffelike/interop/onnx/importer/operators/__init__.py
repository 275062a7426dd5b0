"""The layers for each of ONNX's operators. Importing this package fills `CONVERTERS`."""

from caffelike.interop.onnx.importer.operators import (
    activations,
    arithmetic,
    linear,
    normalization,
    reductions,
    shaping,
    windows,
)
from caffelike.interop.onnx.importer.operators.registry import CONVERTERS

__all__ = [
    "CONVERTERS",
    "activations",
    "arithmetic",
    "linear",
    "normalization",
    "reductions",
    "shaping",
    "windows",
]
