"""Blobs as the graph sees them: one `Value` per top, even when a layer works in place."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Self

from caffelike.blobs.blob import Blob
from caffelike.blobs.buffer import Alias, Buffer
from caffelike.engines.memory import ZEROS
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Tensor


class Value(Blob):
    """A top or a parameter. A built-in layer's body reaches it through `read` and `write`."""

    def __init__(self, name: str, ops: Ops, is_parameter: bool = False) -> None:
        self._set_up(ops.engine, name)
        self.data_buffer, self.diff_buffer = self._buffers
        self.name = name
        self.ops = ops
        self.is_parameter = self.data_buffer.is_parameter = is_parameter
        self.is_known = True  # false where a validator cannot tell the shape
        self.set_from_outside = is_parameter  # by the user or an eager layer, not by ops
        self.view_of: Value | None = None  # whose data it shows, through any number of views
        self.stays_plain = False  # in Caffe's order, since another blob views it in another shape
        self.diff_goes_to: Value | None = None  # the source of a fan-out, when it takes the sum
        self.diff_is_watched = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def batch(self) -> int:
        """The size of the first axis; 1 for a scalar."""
        return self.shape[0] if self.shape else 1

    @property
    def loss_weight(self) -> float:
        return self.diff_buffer.first_value

    @loss_weight.setter
    def loss_weight(self, weight: float) -> None:
        self.diff_buffer.first_value = weight

    @property
    def stamp(self) -> int:
        """Changes whenever recorded calls on this value go out of date."""
        return self.data_buffer.stamp + self.diff_buffer.stamp

    @property
    def channels_last(self) -> bool:
        return self.data_buffer.channels_last

    def arrange(self, channels_last: bool) -> None:
        for buffer in self._buffers:
            buffer.arrange(channels_last and self.ndim > 2 and not self.stays_plain)

    def on_buffers(self, data: Buffer, diff: Buffer) -> Self:
        """A value in the same role, on other buffers."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), diff_goes_to=None)
        other._buffers = other.data_buffer, other.diff_buffer = data, diff
        return other

    def buffer(self, diff: bool) -> Buffer:
        return self._buffers[diff]

    def tensor(self, diff: bool = False) -> Tensor:
        return self._buffers[diff].tensor()

    def bind(self, tensor: Tensor, diff: bool = False) -> None:
        """Move to other memory."""
        self._buffers[diff].bind(tensor)

    def read(self, shape: Sequence[int] | None = None) -> Tensor:
        """The data; given a shape, its values in row-major order in that shape."""
        tensor = self.tensor()
        return tensor if shape is None else self.ops.reshaped(tensor, shape)

    def read_diff(self, shape: Sequence[int] | None = None) -> Tensor:
        tensor = self.tensor(diff=True)
        return tensor if shape is None else self.ops.reshaped(tensor, shape)

    def write(self, shape: Sequence[int] | None = None) -> Tensor:
        """Where the data goes."""
        tensor = self.data_buffer.destination()
        return tensor if shape is None else self.ops.staged(tensor, shape)

    def write_diff(self, shape: Sequence[int] | None = None) -> Tensor:
        """Where a gradient goes. The tensor knows whether it is overwritten or added to."""
        target = self.diff_goes_to or self
        written = self.ops.diffs_written
        if self.is_parameter:
            tensor = self.tensor(diff=True)
            adds = tensor.memory in written or not tensor.memory.is_deferred_to(ZEROS)
            written.add(tensor.memory)
        else:
            adds = target in written
            tensor = target.tensor(diff=True) if adds else target.diff_buffer.destination()
            written.add(target)
        tensor = tensor.adding(adds)
        return tensor if shape is None else self.ops.staged(tensor, shape)

    def share(self, source: Value) -> None:
        """Show another value's data in this shape. The graph sees to it that this is no copy."""
        view = source.read().view(self.shape)
        if view is None:
            self.ops.copy(source.read(), self.write(source.shape))
        else:
            self.data_buffer.alias = Alias(source.data_buffer)
            self.bind(view)

    def _buffer(self, diff: bool) -> Buffer:
        buffer = self._buffers[diff]
        if diff and self.diff_goes_to and not (self.diff_is_watched or buffer.is_dropped):
            logging.getLogger("caffelike").warning(
                "This branch of the split of `%s` shows the summed diff of all branches, since the "
                "solver's step did not store its own share. Later steps will.",
                self.name,
            )
            buffer.editable().assign(self.diff_goes_to.diff_buffer.readable().fetch())
            self.diff_is_watched = True
            buffer.revise()
        return buffer
