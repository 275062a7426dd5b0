"""The blob behind a name that layers work on in place."""

from __future__ import annotations

from caffelike.blobs.blob import Blob, Dimensions, as_shape
from caffelike.blobs.buffer import Buffer
from caffelike.blobs.value import Value
from caffelike.engines.memory import Memory, Producer
from caffelike.engines.tensor import Shape


class InPlaceBlob(Blob):
    """The last value's data and the first one's diff, which is where whole passes leave them.

    A pass that starts among the values loads the one that it reads from here, and a pass that
    ends among them stores the one that it wrote. Where they share memory, that costs nothing.
    """

    def __init__(self, values: list[Value]) -> None:
        self.values = values

    @property
    def shape(self) -> Shape:
        return self.values[-1].shape

    def reshape(self, *shape: Dimensions) -> None:
        if as_shape(shape, self.values[-1].name) != self.shape:
            for value in self.values:
                value.reshape(*shape)

    def _buffer(self, diff: bool) -> Buffer:
        if not diff:
            return self.values[-1].data_buffer
        return next(value for value in self.values if value.shape == self.shape).diff_buffer

    def load(self, value: Value, diff: bool) -> None:
        shown, wanted = self._buffer(diff), value.buffer(diff)
        if shown is not wanted and not (shown.is_dropped or wanted.is_dropped):
            if not diff:
                value.reshape(self.shape)
            _copy(shown, wanted)

    def store(self, value: Value, diff: bool) -> None:
        if not diff and value.shape != self.shape:
            for later in self.values[self.values.index(value) + 1 :]:
                later.reshape(value.shape)
        shown, written = self._buffer(diff), value.buffer(diff)
        if shown is written or shown.is_dropped:
            return
        if not written.is_dropped:
            _copy(written, shown)
        elif not diff and written.memory is not shown.memory:
            error = written.dropped_error()

            def refuse(memory: Memory) -> None:
                raise error

            shown.editable().memory.defer(Producer(refuse))


def _copy(source: Buffer, target: Buffer) -> None:
    if source.shape == target.shape and not source.tensor().same_view(target.tensor()):
        target.editable().assign(source.tensor().fetch())
