"""Telling weights from constants, which an ONNX file does not do."""

from __future__ import annotations

import re

import numpy as np

from caffelike.engines.tensor import Array

_WEIGHT = re.compile(r"(weight|bias|gamma|beta|gain|token|\.scale|\.alpha)_?\d*$", re.IGNORECASE)
_CONSTANT = re.compile(
    r"(^|[._/])(mean|std|var|masks?|anchors?|grid|strides|freqs?|cached|pe)(_?\d+)?$", re.IGNORECASE
)
_FOLDED = re.compile(r"val_|const", re.IGNORECASE)  # what exporters call their own results


def looks_learned(name: str, values: Array) -> bool:
    """For a tensor that is added or multiplied in. A convolution's and the like always are."""
    if values.dtype.kind != "f" or not values.size or not np.isfinite(values).all():
        return False
    if _CONSTANT.search(name) or _WEIGHT.search(name):
        return not _CONSTANT.search(name)
    if values.size == 1:
        return False
    if values.min() == values.max():  # as a layer scale that was never trained
        return not _FOLDED.search(name) and abs(values.flat[0]) <= 1
    sample = values.ravel()[:: 1 + values.size // 4096].astype(np.float64)
    return bool((sample * 256 % 1).any())  # masks and grids hold round numbers
