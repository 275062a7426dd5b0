"""The layer that writes an HDF5 file."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from caffelike.formats.hdf5_tables import append_rows
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role
from caffelike.process.interrupts import exiting_on_termination, uninterrupted


@register("HDF5Output", bottoms=(1, 2), tops=0)
class HDF5Output(Builtin):
    """Writes its bottoms to the data sets `data` and `label` of a file. Each pass adds rows."""

    role = Role.SINK
    comes_from = CAFFE
    eager = True
    blocks = ("hdf5_output_param",)

    def configure(self) -> None:
        name = self.layer_param.hdf5_output_param.file_name
        if not name:
            raise self.error(
                "needs `file_name` in its `hdf5_output_param`",
                "hdf5_output_param",
                code="missing-field",
            )
        self._path = Path(os.path.expanduser(name)).absolute()
        if rank := self.context.rank:
            self._path = self._path.with_stem(f"{self._path.stem}.rank{rank}")
        self._rows: dict[str, int] = {}

    def has_gradient(self, index: int) -> bool:
        return False

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        # As in Caffe, the data sets have four axes.
        arrays = {
            name: blob.tensor().fetch().reshape(*blob.shape, *[1] * (4 - blob.ndim))
            for name, blob in zip(("data", "label"), bottom, strict=False)
        }
        with exiting_on_termination(), uninterrupted():  # the file is changed in place
            append_rows(self._path, arrays, self._rows)
            self._rows = {name: self._rows.get(name, 0) + len(x) for name, x in arrays.items()}

    def get_state(self) -> dict[str, Any]:
        return {"rows": dict(self._rows)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._rows = dict(state.get("rows", {})) if self._path.exists() else {}
