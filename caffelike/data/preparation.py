"""`Preparation`: all that lies between a user's data and a net, as a value that can be stored."""

from __future__ import annotations

import base64
import dataclasses
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from caffelike.data.picture_input import PictureInput
from caffelike.data.table_input import Column, TableInput
from caffelike.data.targets import Target
from caffelike.diagnostics import FileError

VERSION = 1
_KINDS: dict[str, type] = {
    "picture": PictureInput, "table": TableInput, "column": Column, "target": Target,
}  # fmt: skip


@dataclass(frozen=True)
class Preparation:
    """`inputs` makes the net's input, and `target` reads its output. Both list their `steps`."""

    inputs: PictureInput | TableInput
    target: Target = field(default_factory=Target)

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, "inputs": _stored(self.inputs), "target": _stored(self.target)}

    @classmethod
    def from_json(cls, stored: Any) -> Preparation:
        try:
            if stored["version"] > VERSION:
                raise FileError(
                    f"the preparation has version {stored['version']}, but this caffelike reads "
                    f"up to {VERSION}",
                    hint="upgrade caffelike",
                )
            loaded = cls(_loaded(stored["inputs"]), _loaded(stored["target"]))
            loaded.inputs.steps(), loaded.target.steps()  # which look at every field
        except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
            raise FileError(f"the preparation is damaged ({error!r})") from None
        return loaded


def _stored(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        content = base64.b64encode(value.astype("<f4").tobytes()).decode()
        return {"kind": "array", "shape": list(value.shape), "float32": content}
    if dataclasses.is_dataclass(value):
        kind = next(name for name, cls in _KINDS.items() if isinstance(value, cls))
        names = (item.name for item in dataclasses.fields(value))
        return {"kind": kind} | {name: _stored(getattr(value, name)) for name in names}
    return [_stored(item) for item in value] if isinstance(value, tuple) else value


def _loaded(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(map(_loaded, value)) if isinstance(value, list) else value
    if value["kind"] == "array":
        return np.frombuffer(base64.b64decode(value["float32"]), "<f4").reshape(value["shape"])
    return _KINDS[value["kind"]](
        **{name: _loaded(x) for name, x in value.items() if name != "kind"}
    )
