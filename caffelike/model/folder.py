"""A trained model as a folder: `model.json` names its net and weights, and says how input is
prepared and what the outputs are called.

The description holds a checksum of each file that it was written for, so that it is never paired
with others unnoticed. All its paths are relative, and the folder may be moved.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, Self

from caffelike.config import StrPath, read_source
from caffelike.data.preparation import Preparation
from caffelike.diagnostics import Diagnostic, FileError, MissingFileError, Source, Span
from caffelike.formats.atomic import atomic_write

log = logging.getLogger("caffelike")

DESCRIPTION = "model.json"
FORMAT, VERSION = "caffelike model", 1
NET, SOLVER = "net.yaml", "solver.yaml"  # the user's own files, as `new` names them


@dataclass(frozen=True)
class ModelFolder:
    """A folder with its description. `net`, `weights` and `trained_net` are names inside it.

    `net` takes prepared input and needs no data. `trained_net` has the data layers and losses, as
    they were in training. `checksums` also covers the user's files that these were made from.
    `training` says which run and iteration the weights are of.
    """

    path: Path
    net: str
    weights: str
    trained_net: str | None = None
    preparation: Mapping[str, Any] | None = None
    training: Mapping[str, Any] = field(default_factory=dict)
    checksums: Mapping[str, str] = field(default_factory=dict)
    outputs: Sequence[str] | None = None  # of `net`, starting with the one that `preparation` reads

    @classmethod
    def read(cls, folder: StrPath) -> Self:
        """The description as it is stored. See `findings` for whether it still holds."""
        path = Path(folder)
        if not os.path.lexists(path / DESCRIPTION):
            raise _not_a_model(path)
        stored = _read_json(path / DESCRIPTION)
        for name, kinds in _FIELDS.items():
            value = stored.get(name)
            if not isinstance(value, kinds) or (isinstance(value, str) and not _is_inside(value)):
                raise _damaged(path / DESCRIPTION, f"its `{name}` is missing or wrong")
        if not all(isinstance(name, str) for name in stored.get("outputs") or ()):
            raise _damaged(path / DESCRIPTION, "its `outputs` are not names")
        if not all(map(_is_inside, stored["checksums"])):
            raise _damaged(path / DESCRIPTION, "its `checksums` name a file outside the folder")
        return cls(path, **{name: stored[name] for name in _FIELDS if name in stored})

    @classmethod
    def open(cls, folder: StrPath, weights: Sequence[StrPath] = ()) -> Self:
        """Read it, warn of what has changed since, and refuse weights that are not its own.

        `weights` are those that the user gave in place of the folder's.
        """
        model = cls.read(folder)
        for finding in model.findings(weights):
            if finding.severity == "error":
                raise FileError.of([finding])
            log.warning("%s", finding)
        return model

    def write(self, sources: Mapping[str, str] | None = None) -> None:
        """Describe the files as they are now. `sources` are further checksums, by name."""
        files = filter(None, (self.net, self.weights, self.trained_net))
        checksums = {**(sources or {}), **{name: checksum(self.path / name) for name in files}}
        stored = {"format": FORMAT, "version": VERSION}
        stored |= {name: getattr(self, name) for name in _FIELDS} | {"checksums": checksums}
        with atomic_write(self.path / DESCRIPTION) as temporary:
            temporary.write_text(json.dumps(stored, indent=1) + "\n", "ascii", newline="\n")

    @property
    def net_file(self) -> Path:
        return self.path / self.net

    @property
    def weights_file(self) -> Path:
        return self.path / self.weights

    @property
    def trained_net_file(self) -> Path:
        """For a model that was not trained here, its only net."""
        return self.path / (self.trained_net or self.net)

    def prepared_by(self) -> Preparation | None:
        try:
            return Preparation.from_json(self.preparation) if self.preparation else None
        except FileError as error:
            raise error.located(Span(Source(str(self.path / DESCRIPTION), ""))) from None

    def findings(self, weights: Sequence[StrPath] = ()) -> list[Diagnostic]:
        """How the files differ from those that were described."""
        found = [self._about_given(Path(path)) for path in weights] or [self._about_weights()]
        found += [self._about_config(name) for name in self.checksums if name != self.weights]
        return [finding for finding in found if finding]

    def _holds(self, name: str, path: Path | None = None) -> bool:
        return checksum(path or self.path / name) == self.checksums.get(name)

    def _about_weights(self) -> Diagnostic | None:
        file = self.weights_file
        if not os.path.isfile(file):
            message = f"the model `{self.path}` has lost its weights, `{file}`"
            return Diagnostic("error", "missing-file", message, hint=self._train_hint())
        if self._holds(self.weights):
            return None
        message = f"`{file}` is not the file that `{self.path / DESCRIPTION}` was written for"
        hint = f"if the class names and the preparation still hold, pass it as `--weights {file}`"
        return Diagnostic("error", "stale-model", message, hint=hint)

    def _about_given(self, weights: Path) -> Diagnostic | None:
        if not os.path.isfile(weights) or self._holds(self.weights, weights):
            return None
        message = f"`{weights}` takes the place of the weights of `{self.path}`"
        hint = "the net, the class names and the preparation are still the folder's"
        return Diagnostic("warning", "stale-model", message, hint=hint)

    def _about_config(self, name: str) -> Diagnostic | None:
        file = self.path / name
        if not os.path.isfile(file) or self._holds(name):
            return None
        if name in (self.net, self.trained_net):
            message = f"`{file}` has been edited since `{DESCRIPTION}` was written"
            hint = "the class names and the preparation are still those from before"
        else:
            message = f"`{file}` has been edited since training, which the model does not follow"
            hint = self._train_hint()
        return Diagnostic("warning", "stale-model", message, hint=hint)

    def _train_hint(self) -> str:
        solver = self.training.get("solver")
        if isinstance(solver, str) and os.path.isfile(self.path / solver):
            return f"train it again with `caffelike train --solver {self.path / solver}`"
        return "train or import it again"


_FIELDS: dict[str, Any] = {
    "net": str,
    "weights": str,
    "trained_net": str | None,
    "outputs": list | None,
    "training": dict,
    "checksums": dict,
    "preparation": dict | None,
}


def is_described(path: StrPath) -> bool:
    return os.path.lexists(Path(path, DESCRIPTION))


def net_file_of(model: StrPath) -> StrPath:
    """A net's file as it is; of a folder, the trained model's net, or before that the user's."""
    if not os.path.isdir(model):
        return model
    if not is_described(model) and os.path.isfile(Path(model, NET)):
        return Path(model, NET)
    return ModelFolder.open(model).net_file


def files_of(
    model: StrPath, weights: Sequence[StrPath] = (), with_data: bool = False
) -> tuple[StrPath, Sequence[StrPath]]:
    """The net and the weights that `--model` and `--weights` stand for."""
    if not os.path.isdir(model):
        return model, weights
    folder = ModelFolder.open(model, weights)
    net = folder.trained_net_file if with_data else folder.net_file
    return net, weights or [folder.weights_file]


def checksum(path: Path) -> str | None:
    """Of a config's text, whatever its line ends, or of any other file's bytes."""
    try:
        if path.suffix in (".yaml", ".yml", ".prototxt"):
            return checksum_of_text(read_source(path).text)
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (OSError, FileError):
        return None


def checksum_of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def _read_json(path: Path) -> dict[str, Any]:
    source = read_source(path)
    try:
        stored = json.loads(source.text)
    except json.JSONDecodeError as error:
        raise _damaged(path, "it is not JSON").located(Span(source, error.pos, 1)) from None
    except (ValueError, RecursionError):
        raise _damaged(path, "it is not JSON") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise FileError(f"`{path}` does not describe a caffelike model")
    version = stored.get("version")
    if type(version) is not int or version < 1:
        raise _damaged(path, "it has no `version`")
    if version > VERSION:
        raise FileError(
            f"`{path}` is of version {version}, but this caffelike reads up to {VERSION}",
            code="newer-format",
            hint="upgrade caffelike",
        )
    return stored


def _is_inside(name: str) -> bool:
    forms = PurePosixPath(name), PureWindowsPath(name)
    return "\0" not in name and not any(form.anchor or ".." in form.parts for form in forms)


def _damaged(path: Path, cause: str) -> FileError:
    return FileError(f"`{path}` is damaged: {cause}", hint="train or import the model again")


def _not_a_model(path: Path) -> FileError:
    if os.path.isfile(path / SOLVER):
        return MissingFileError(
            f"`{path}` holds no trained model yet",
            hint=f"run `caffelike train --solver {path / SOLVER}`; its `model_folder` must be `.`",
        )
    return MissingFileError(
        f"`{path}` is not a model folder: it has no `{DESCRIPTION}`",
        hint="give a net's file and its weights, or a folder that `train` or `import` has written",
    )
