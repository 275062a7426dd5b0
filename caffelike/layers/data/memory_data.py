"""The layer that walks through arrays of the user's."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


@register("MemoryData", bottoms=0, tops=2)
class MemoryData(Builtin):
    """Batches from the arrays given to `net.set_input_arrays`, as they are, round and round."""

    role = Role.DATA
    comes_from = CAFFE
    eager = True
    blocks = ("memory_data_param",)

    def configure(self) -> None:
        sizes = ("batch_size", "channels", "height", "width")
        self._shape = tuple(self.positive("memory_data_param", name) for name in sizes)
        self._arrays: tuple[Array, Array] | None = None
        self._position = 0

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        top[0].reshape(self._shape)
        top[1].reshape(self._shape[0])

    def set_arrays(self, data: ArrayLike, labels: ArrayLike) -> None:
        """Start at the first row of these. They are not copied, so later changes are seen."""
        data, labels = np.asarray(data), np.asarray(labels)
        batch_size, *record = self._shape
        if data.dtype.kind not in "buif" or labels.dtype.kind not in "buif":
            raise UsageError(f"`{self.name}` needs numbers, not {data.dtype} and {labels.dtype}")
        if list(data.shape[1:]) != record:
            wanted = ", ".join(map(str, record))
            raise UsageError(f"`{self.name}` needs data of shape (N, {wanted}), not {data.shape}")
        if labels.shape[:1] != (len(data),) or labels.size != len(data):
            raise UsageError(
                f"`{self.name}` needs one label for each of {len(data)} records, "
                f"not labels of shape {labels.shape}"
            )
        if not len(data) or len(data) % batch_size:
            raise UsageError(
                f"`{self.name}` needs a multiple of its batch size {batch_size}, "
                f"not {len(data)} records"
            )
        self._arrays, self._position = (data, labels.reshape(-1, 1, 1, 1)), 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self._arrays is None:
            raise UsageError(
                f"`{self.name}` has no data yet",
                at=self.where("type"),
                hint="call `net.set_input_arrays(data, labels)` first",
            )
        batch_size = self._shape[0]
        start = self._position + self.context.rank * batch_size
        for blob, array in zip(top, self._arrays, strict=True):
            values = array[start % len(array) :][:batch_size]
            blob.reshape(values.shape)
            blob.tensor().assign(values)
        self._position += batch_size * self.context.workers

    def get_state(self) -> dict[str, Any]:
        return {"position": self._position}

    def set_state(self, state: dict[str, Any]) -> None:
        position = state.get("position", 0)
        self._position = position - position % self._shape[0]  # the batch size may have changed


def set_arrays_of(layers: Iterable[object], data: ArrayLike, labels: ArrayLike) -> None:
    """Hand the arrays to the first MemoryData among a net's layers."""
    for layer in layers:
        if isinstance(layer, MemoryData):
            return layer.set_arrays(data, labels)
    raise UsageError(
        "`set_input_arrays` needs a net with a MemoryData layer",
        hint="fill an Input layer with `net.forward(data=array)`",
    )
