"""Safetensors files: named arrays, as PyTorch's users publish their weights."""

from __future__ import annotations

import os
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, shown
from caffelike.diagnostics.file_kinds import SAFETENSORS_START, Kind, expecting
from caffelike.formats.weights import read_bytes

Tensors = dict[str, NDArray[Any]]

_DTYPES = {
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    "BOOL": "?",
}


def is_safetensors(path: StrPath) -> bool:
    """By its first bytes, since the hub's cache keeps files under their hashes."""
    if not os.path.isfile(path):  # looking into a pipe would eat them
        return False
    return re.match(SAFETENSORS_START, read_bytes(path, 64), re.DOTALL) is not None


def read_tensors(path: StrPath) -> Tensors:
    """Every array, in the natural order of their names. bfloat16 becomes float32."""
    import safetensors

    name = os.fspath(path)
    with expecting(name, "a safetensors file", Kind.SAFETENSORS):
        try:
            # `safe_open` would map the file, and has no bfloat16 for NumPy.
            entries = safetensors.deserialize(read_bytes(name))  # type: ignore[no-untyped-call]
        except safetensors.SafetensorError as error:
            raise FileError(
                f"the weights file `{name}` is cut short or damaged: {error}",
                hint="download or copy it again",
            ) from None
    entries.sort(key=lambda entry: re.sub(r"\d+", lambda number: number[0].zfill(9), entry[0]))
    return {key: _array(name, key, **entry) for key, entry in entries}


def _array(file: str, key: str, dtype: str, shape: list[int], data: Any) -> NDArray[Any]:
    if dtype == "BF16":  # the upper half of a float32
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in _DTYPES:
        raise FileError(
            f"`{file}` holds {shown(key)} as {dtype}, which cannot be read",
            hint="save the weights as float32, float16 or bfloat16",
        )
    return np.frombuffer(data, _DTYPES[dtype]).reshape(shape)
