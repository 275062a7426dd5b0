"""`import_model`: from any source that is known to a folder with a net and its weights."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from caffelike.config import StrPath
from caffelike.diagnostics import MissingFileError
from caffelike.interop.hub import is_repository, read_pretrained
from caffelike.interop.imported import ImportedNet, SavedNet, Shape, refuse_overwriting, save
from caffelike.process.extras import require

_HUB_NAME = r"\w[\w.-]*/[\w.-]+(?<!\.onnx)"


def import_model(
    source: StrPath, folder: StrPath, shapes: Mapping[str, Shape] | None = None, check: bool = True
) -> SavedNet:
    """`shapes` are those of inputs, by name. Unless all succeeds, nothing is written."""
    refuse_overwriting(folder)
    imported = _read(source, shapes or {})
    if not check:
        imported.check = None
    return save(imported, folder)


def _read(source: StrPath, shapes: Mapping[str, Shape]) -> ImportedNet:
    if is_repository(source):
        return read_pretrained(source, shapes)
    if not os.path.lexists(source) and re.fullmatch(_HUB_NAME, name := os.fspath(source)):
        hint = f"for a model on the Hugging Face hub, write `hf:{name}`"
        raise MissingFileError(f"cannot find the model `{name}`", hint=hint)
    require("onnx", "onnx", "Importing an ONNX model")
    from caffelike.interop.onnx.importer import read_onnx

    return read_onnx(source, shapes)
