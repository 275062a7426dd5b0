"""A model's files, in a folder or on the hub."""

from __future__ import annotations

import os
from pathlib import Path

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, MissingFileError, shown
from caffelike.formats.safetensors import Tensors, read_tensors
from caffelike.interop.hub.downloads import Hub
from caffelike.interop.hub.settings import Settings

PREFIX = "hf:"
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_PICKLES = ("pytorch_model.bin", "pytorch_model.bin.index.json")


def is_repository(source: StrPath) -> bool:
    return os.fspath(source).startswith(PREFIX) or os.path.isdir(source)


class Repository:
    """`name` is `hf:OWNER/NAME`, perhaps with `@REVISION`, or a folder."""

    def __init__(self, source: StrPath) -> None:
        self.name = os.fspath(source)
        self._hub = Hub(self.name.removeprefix(PREFIX)) if self.name.startswith(PREFIX) else None

    def _file(self, name: str) -> Path | None:
        if self._hub:
            return self._hub.download(name)
        return path if (path := Path(self.name, name)).is_file() else None

    def _has(self, name: str) -> bool:
        return self._hub.has(name) if self._hub else bool(self._file(name))

    def settings(self, name: str) -> Settings | None:
        path = self._file(name)
        return Settings.read(path, f"{self.name.rstrip('/')}/{name}") if path else None

    def config(self) -> Settings:
        if (config := self.settings("config.json")) is None:
            raise MissingFileError(
                f"`{self.name}` has no `config.json`, so it is no model of timm or transformers",
                hint="for an ONNX model, name the file itself",
            )
        return config

    def tensors(self) -> Tensors:
        """The weights, which may be spread over several files."""
        if path := self._file(_WEIGHTS):
            return read_tensors(path)
        if (index := self.settings(_INDEX)) is None:
            raise self._no_weights()
        places, tensors = index.section("weight_map"), Tensors()
        for name in sorted(set(map(places.text, places.values))):
            is_beside = name.endswith(".safetensors") and not set(name) & set("/\\:\0")
            if not (path := self._file(name) if is_beside else None):
                raise MissingFileError(
                    f"`{index.name}` names {shown(name)}, which is not beside it"
                )
            tensors |= read_tensors(path)
        return tensors

    def _no_weights(self) -> FileError:
        if not any(map(self._has, _PICKLES)):
            return MissingFileError(f"`{self.name}` has no `{_WEIGHTS}`")
        return FileError(
            f"`{self.name}` has only pickled weights, which could run code and are never loaded",
            hint=f"in PyTorch, save it to a folder with `{_WEIGHTS}`, and import that folder",
        )
