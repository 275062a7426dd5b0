"""A layer's `blobs`."""

from __future__ import annotations

from typing import Any

from caffelike.blobs.blob import Blob, Dimensions, tensor_of
from caffelike.blobs.value import Value
from caffelike.diagnostics import ShapeError, UsageError
from caffelike.engines.recorder import Ops

_COPY_INSTEAD = "to copy values in, write `params[name][index].data[...] = values`"


class ParameterList(list[Value]):
    """A blob that is put in shares its data and diff with this layer, as in Caffe."""

    def __init__(self, ops: Ops, owner: str) -> None:
        super().__init__()
        self._ops, self._owner = ops, owner
        self.irreplaceable: set[int] = set()  # other parts of the net are tied to these

    def add_blob(self, *shape: Dimensions) -> None:
        """Append a parameter of that shape, filled with zeros."""
        self.append(self._new(len(self), *shape))

    def append(self, blob: Blob) -> None:
        if isinstance(blob, Value) and blob.ops is self._ops:
            super().append(blob)
        else:
            super().append(self._over(blob, len(self)))

    def __setitem__(self, index: Any, blobs: Any) -> None:
        if isinstance(index, slice):
            positions = list(range(len(self))[index])
        else:
            positions, blobs = [range(len(self))[index]], [blobs]
        if len(blobs := list(blobs)) != len(positions):
            raise UsageError(f"`{self._owner}` must keep its number of parameters")
        replacements = {
            at: self._replacement(at, blob) for at, blob in zip(positions, blobs, strict=True)
        }
        for position, blob in replacements.items():
            self[position].data_buffer.stamp += 1  # calls that were recorded on it are out of date
            super().__setitem__(position, blob)

    def _replacement(self, position: int, blob: Blob) -> Value:
        old, new = self[position], self._over(blob, position)
        if position in self.irreplaceable:
            raise UsageError(
                f"`{old.name}` cannot be replaced, since it is shared by name or updated sparsely",
                hint=_COPY_INSTEAD,
            )
        if new.shape != old.shape:
            raise ShapeError(f"`{old.name}` has the shape {old.shape}, not {new.shape}")
        return new

    def _new(self, position: int, *shape: Dimensions) -> Value:
        value = Value(f"{self._owner}[{position}]", self._ops, is_parameter=True)
        value.reshape(*shape)
        return value

    def _over(self, blob: Blob, position: int) -> Value:
        """A parameter of this layer on another blob's memory."""
        if not isinstance(blob, Blob):
            raise UsageError(
                f"a parameter is a Blob, not a {type(blob).__name__}", hint=_COPY_INSTEAD
            )
        value, engine = self._new(position, blob.shape), self._ops.engine
        for diff in (False, True):
            tensor = tensor_of(blob, diff)
            theirs = tensor.memory.engine
            is_usable = (theirs.on_host, theirs.dtype) == (engine.on_host, engine.dtype)
            if not (is_usable and tensor.is_whole and tensor.is_contiguous):
                raise UsageError(
                    f"`{value.name}` cannot use that blob's memory, which is on another device or "
                    "laid out for another purpose",
                    hint=_COPY_INSTEAD,
                )
            value.bind(tensor, diff)
        return value
