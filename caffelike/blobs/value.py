"""Blobs as the graph sees them: one `Value` per top, even when a layer works in place."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from caffelike.blobs.blob import Blob, Dimensions, as_shape
from caffelike.blobs.host_array import HostArray
from caffelike.diagnostics import UsageError
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Memory, Shape, Tensor, zero_fill


@dataclass(frozen=True)
class Home:
    """A wish to live inside another value's memory. Results never depend on it being granted."""

    owner: Value
    part: Callable[[Tensor], Tensor | None] | None = None  # which slice; None for all of it


class Join:
    """The data, or the diffs, of the values that live in slices of one top.

    To the user they are separate blobs, so they part for good before any array shows one.
    """

    def __init__(self, diff: bool) -> None:
        self.diff = diff
        self.inside: list[weakref.ref[Value]] = []

    def dissolve(self) -> None:
        moved: dict[Tensor, Tensor] = {}  # in-place layers go on sharing theirs
        inside, self.inside = self.inside, []
        for value in filter(None, (reference() for reference in inside)):
            half = value.halves[self.diff]
            if half.home and half.home.part:
                half.home = None
            if (old := half.tensor) is not None:
                if old not in moved:
                    moved[old] = value._new_tensor(self.diff)
                    moved[old].assign(old.fetch())
                value.bind(moved[old], self.diff)


class _Half:
    """The data or the diff of a value."""

    def __init__(self) -> None:
        self.tensor: Tensor | None = None
        self.array: HostArray | None = None
        self.home: Home | None = None
        self.join: Join | None = None
        self.dropped = False  # its memory is reused, so nobody may read it after the pass

    def forget(self) -> None:
        if self.array:
            self.array.detach()
        self.tensor = self.array = None


class Value(Blob):
    """A top or a parameter. A built-in layer's body reaches it through `read` and `write`."""

    def __init__(self, name: str, ops: Ops, is_parameter: bool = False) -> None:
        self.name = name
        self.ops = ops
        self.is_parameter = is_parameter
        self.is_known = True  # false where a validator cannot tell the shape
        self.set_from_outside = is_parameter  # by the user or an eager layer, not by ops
        self.channels_last = False
        self.loss_weight = 0.0
        self.stamp = 0  # changes whenever recorded calls on this value go out of date
        self.halves = (_Half(), _Half())
        self.diff_goes_to: Value | None = None  # the source of a fan-out, when it takes the sum
        self.diff_is_watched = False
        self._shape: Shape = ()

    @property
    def shape(self) -> Shape:
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def batch(self) -> int:
        """The size of the first axis; 1 for a scalar."""
        return self._shape[0] if self._shape else 1

    def reshape(self, *shape: Dimensions) -> None:
        new_shape = as_shape(shape)
        if new_shape == self._shape:
            return
        self._shape = new_shape
        self.stamp += 1
        for half in self.halves:
            old = half.tensor
            # As in Caffe, values survive a reshape that keeps their number.
            if old is not None and self.set_from_outside and old.count == self.count:
                old.memory.acquire()
                half.forget()
                half.tensor = old.view(new_shape)
            else:
                half.forget()

    def arrange(self, channels_last: bool) -> None:
        """Choose the layout. The content is about to be written, so none is kept."""
        channels_last = channels_last and self.ndim > 2
        if channels_last != self.channels_last:
            self.channels_last = channels_last
            for diff, half in enumerate(self.halves):
                if half.tensor is not None:
                    self.bind(self._new_tensor(bool(diff)), bool(diff))

    def read(self, shape: Sequence[int] | None = None) -> Tensor:
        """The data; given a shape, its values in row-major order in that shape."""
        tensor = self.tensor()
        return tensor if shape is None else self.ops.reshaped(tensor, shape)

    def read_diff(self, shape: Sequence[int] | None = None) -> Tensor:
        tensor = self.tensor(diff=True)
        return tensor if shape is None else self.ops.reshaped(tensor, shape)

    def write(self, shape: Sequence[int] | None = None) -> Tensor:
        """Where the data goes."""
        tensor = self._placed(diff=False)
        return tensor if shape is None else self.ops.staged(tensor, shape)

    def write_diff(self, shape: Sequence[int] | None = None) -> Tensor:
        """Where a gradient goes. The tensor knows whether it is overwritten or added to."""
        target = self.diff_goes_to or self
        written = self.ops.diffs_written
        if self.is_parameter:
            tensor = self.tensor(diff=True)
            adds = tensor.memory in written or tensor.memory.pending is not zero_fill
            written.add(tensor.memory)
        else:
            adds = target in written
            tensor = target.tensor(diff=True) if adds else target._placed(diff=True)
            written.add(target)
        tensor = tensor.adding(adds)
        return tensor if shape is None else self.ops.staged(tensor, shape)

    def share(self, source: Value) -> None:
        """Show another value's data in this shape, without a copy where the layout allows."""
        view = source.read().view(self._shape)
        if view is None:
            self.ops.copy(source.read(), self.write(source.shape))
        else:
            self.bind(view)

    def tensor(self, diff: bool = False) -> Tensor:
        half = self.halves[diff]
        if half.tensor is None:
            half.tensor = self._wished_tensor(diff) or self._new_tensor(diff)
        return half.tensor

    def bind(self, tensor: Tensor, diff: bool = False) -> None:
        """Move to other memory."""
        half, old = self.halves[diff], self.halves[diff].tensor
        if old is None:
            half.tensor = tensor
        elif not old.same_view(tensor):
            half.tensor = tensor
            self.stamp += 1
            if half.array and not half.array.follow(tensor):
                half.array = None
        if self.is_parameter:
            tensor.memory.is_shared = True

    def _placed(self, diff: bool) -> Tensor:
        if (wished := self._wished_tensor(diff)) is not None:
            self.bind(wished, diff)
        return self.tensor(diff)

    def _wished_tensor(self, diff: bool) -> Tensor | None:
        home = self.halves[diff].home
        if home is None or home.owner.channels_last != self.channels_last:
            return None
        # An owner's diff is already written by now, and must stay where it is.
        whole = home.owner.tensor(diff=True) if diff else home.owner._placed(diff=False)
        part = home.part(whole) if home.part else whole
        return part if part is not None and part.shape == self._shape else None

    def _new_tensor(self, diff: bool) -> Tensor:
        order = (0, *range(2, self.ndim), 1) if self.channels_last and self.ndim > 2 else None
        tensor = self.ops.engine.empty(self._shape, order)
        tensor.memory.is_parameter = self.is_parameter and not diff
        if diff and (weight := self.loss_weight):
            tensor.memory.pending = lambda memory: _flat(memory).assign(weight)
        return tensor

    def _tensor(self, diff: bool) -> Tensor:
        if self.halves[diff].dropped:
            raise UsageError(
                f"the {'diff' if diff else 'data'} of `{self.name}` is not kept, because this net "
                "reuses the memory of its activations",
                code="dropped-blob",
                hint=f"add {self.name!r} to `keep`",
            )
        return self.tensor(diff)

    def leave_join(self, diff: bool) -> None:
        if join := self.halves[diff].join:
            join.dissolve()

    def _array(self, diff: bool) -> Array:
        self.leave_join(diff)
        tensor, half = self._tensor(diff), self.halves[diff]
        if diff and self.diff_goes_to is not None and not self.diff_is_watched:
            # This branch's share was never stored. Show the sum, and store the share from now on.
            tensor.assign(self.diff_goes_to._tensor(diff=True).fetch())
            self.diff_is_watched = True
            self.stamp += 1
        half.array = half.array or HostArray(tensor)
        return half.array.get()


def _flat(memory: Memory) -> Tensor:
    return Tensor.over(memory, (memory.size,))


class InPlaceBlob(Blob):
    """A name that several values bear in turn. It shows the one that was written last."""

    def __init__(self, values: list[Value]) -> None:
        self.values = values
        self.shown = [values[0], values[-1]]  # for the data and for the diff
        self._arrays: list[HostArray | None] = [None, None]
        self._shapes: list[Shape] = [(), ()]

    @property
    def shape(self) -> Shape:
        return self.shown[0].shape

    def reshape(self, *shape: Dimensions) -> None:
        if as_shape(shape) != self.shape:
            for value in self.values:
                value.reshape(*shape)
            self.show(self.values[0], diff=False)
            self.show(self.values[-1], diff=True)

    def show(self, value: Value, diff: bool) -> None:
        self.shown[diff] = value
        if (array := self._arrays[diff]) is not None:
            if value.shape == self._shapes[diff]:
                array.follow(value.tensor(diff))
            else:
                array.detach()
                self._arrays[diff] = None
        # A pass that stops among the values leaves the later ones in their old shape.
        if not diff and self.shown[1].shape != value.shape:
            self.show(value, diff=True)

    def _tensor(self, diff: bool) -> Tensor:
        return self.shown[diff]._tensor(diff)

    def _array(self, diff: bool) -> Array:
        for value in self.values:  # the array will show each of them in turn
            value.leave_join(diff)
        tensor = self._tensor(diff)
        self.show(self.shown[diff], diff)
        array = self._arrays[diff] or HostArray(tensor, may_alias=False)
        self._arrays[diff], self._shapes[diff] = array, tensor.shape
        return array.get()
