"""From an ONNX file to a net with weights."""

from __future__ import annotations

from collections.abc import Mapping

from caffelike.config import StrPath
from caffelike.diagnostics import FileError
from caffelike.interop.imported import ImportedNet, Shape


def read_onnx(path: StrPath, shapes: Mapping[str, Shape]) -> ImportedNet:
    raise FileError(f"`{path}` cannot be imported: no ONNX operator is supported yet")
