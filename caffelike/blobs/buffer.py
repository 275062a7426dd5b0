"""Where the data, or the diff, of one blob lives."""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from caffelike.blobs.placement import Placement
from caffelike.diagnostics import UsageError
from caffelike.engines import Engine
from caffelike.engines.host_array import lend
from caffelike.engines.memory import Memory, Producer
from caffelike.engines.tensor import Array, Shape, Tensor


@dataclass(frozen=True)
class Alias:
    """Where a buffer lives if the shapes and layouts allow it. If not, its layer makes a copy."""

    owner: Buffer
    part: Callable[[Tensor], Tensor | None] | None = None  # which slice; None for all of it
    overwrites: bool = False  # the owner's layer works in place, and replaces the content


@dataclass
class Join:
    """Buffers that live in slices of one top, and the range of layers that write any of them.

    In Caffe they are apart. So they part for good before an array or a partial pass can show it.
    """

    layers: range
    inside: list[weakref.ref[Buffer]] = field(default_factory=list)

    def dissolve(self) -> None:
        while self.inside:
            if buffer := self.inside[-1]():
                buffer.leave_join()
            self.inside.pop()


class Buffer:
    """A tensor that follows its blob's shape, and is made when it is first needed."""

    def __init__(self, engine: Engine, name: str, is_diff: bool) -> None:
        self.engine, self.name, self.is_diff = engine, name, is_diff
        self.shape: Shape = ()
        self.channels_last = False
        self.stamp = 0  # changes whenever recorded calls on it go out of date
        self.revision = 0  # changes when they do so for all shapes
        self.is_parameter = False
        self.first_value = 0.0  # of every element, after each reshape: a loss weight
        self.alias: Alias | None = None
        self.join: Join | None = None
        self.is_dropped = False  # its memory is reused, so nobody may read it after the pass
        self._capacity = 0
        self._placement: Placement | None = None

    def reshape(self, shape: Shape) -> None:
        """As in Caffe, the leading values stay unless the blob outgrows all its earlier sizes."""
        if shape != self.shape:
            self.take_shape(shape, math.prod(shape), self.channels_last)

    def arrange(self, channels_last: bool) -> None:
        if channels_last != self.channels_last:
            self.stamp += 1
            self.channels_last = channels_last

    def take_shape(self, shape: Shape, count: int, channels_last: bool) -> None:
        """`reshape` and `arrange` at once, for what a plan has worked out and checked."""
        if shape != self.shape or channels_last != self.channels_last:
            self.stamp += 1
            if count > self._capacity:
                self._placement, self._capacity = None, count
            self.shape, self.channels_last = shape, channels_last

    def revise(self) -> None:
        """Note a change in how it shares or keeps its memory."""
        self.stamp += 1
        self.revision += 1

    @property
    def memory(self) -> Memory | None:
        """What it lives on now, without making a tensor."""
        return self._placement.memory if self._placement else None

    @property
    def is_overwritten(self) -> bool:
        return self.alias is not None and self.alias.overwrites

    def tensor(self) -> Tensor:
        if (placed := self._placement) and self._is_current(placed):
            return placed.tensor
        if (tensor := self._aliased(for_writing=False)) is not None:
            return self._settle(tensor, is_own=False)
        return self._settle(self._own_tensor(keeps_values=True), is_own=True)

    def destination(self) -> Tensor:
        """The tensor for a pass to overwrite. Its alias may have moved since the last one."""
        now = self._current()
        if now is not None and self.is_diff and now.memory.is_held:
            return now
        if (tensor := self._aliased(for_writing=True)) is not None:
            return self._settle(tensor, is_own=False)
        if now is not None and self._placement and self._placement.is_own:
            return now
        return self._settle(self._own_tensor(keeps_values=False), is_own=True)

    def own_memory(self) -> Memory:
        """For a pass to overwrite whole, before `follow`. After a reshape, the block is reused."""
        placed, count = self._placement, math.prod(self.shape)
        if placed and placed.is_own:
            memory = placed.memory
            if self._is_current(placed):
                return memory
            if count <= memory.capacity and not memory.is_held:
                memory.recycle(count)
                return memory
        return self._own_tensor(keeps_values=False).memory

    def follow(self, placement: Placement) -> bool:
        """Go where a traced plan puts it, unless `destination` would stay with the user's array."""
        now, placement.generation = self._placement, placement.memory.generation
        if now and now.shape == self.shape and not now.same_view(placement):
            if self.is_diff and now.memory.is_held:
                return False
            self.stamp += 1
        self._placement = placement
        return True

    def bind(self, tensor: Tensor) -> None:
        """Move to that memory. Arrays that were lent stay behind."""
        self._settle(tensor, is_own=self.alias is None)

    def leave_alias(self) -> None:
        """Live on memory of its own from now on, with the values that it has."""
        self.alias = None
        self.revision += 1
        if self._placement and not self._placement.is_own:
            self._settle(self._own_tensor(keeps_values=True), is_own=True)

    def leave_join(self) -> None:
        if self.is_overwritten:  # it will follow its owner out
            self.revise()
            self._placement = None
        else:
            self.leave_alias()

    def readable(self) -> Tensor:
        """The tensor, for use outside a pass."""
        if self.is_dropped:
            raise self.dropped_error()
        return self.tensor()

    def editable(self) -> Tensor:
        """The same, where an edit reaches no blob that it would not reach in Caffe."""
        if self.join:
            self.join.dissolve()
        return self.readable()

    def array(self) -> Array:
        return lend(self.editable())

    def dropped_error(self) -> UsageError:
        return UsageError(
            f"the {'diff' if self.is_diff else 'data'} of `{self.name}` is not kept, because this "
            "net reuses the memory of its activations",
            code="dropped-blob",
            hint=f"add {self.name!r} to `keep`",
        )

    def _current(self) -> Tensor | None:
        placed = self._placement
        return placed.tensor if placed and self._is_current(placed) else None

    def _is_current(self, placed: Placement) -> bool:
        return (
            placed.shape == self.shape
            and placed.channels_last == self.channels_last
            and placed.generation == placed.memory.generation
        )

    def _settle(self, tensor: Tensor, is_own: bool) -> Tensor:
        now = self._placement
        if now and now.shape == self.shape and not now.tensor.same_view(tensor):
            self.stamp += 1
        self._placement = Placement(tensor, tensor.memory, tensor.shape, self.channels_last, is_own)
        return tensor

    def _aliased(self, for_writing: bool) -> Tensor | None:
        alias = self.alias
        if alias is None or alias.owner.channels_last != self.channels_last:
            return None
        # Backward has written the owner's diff by now, so that must stay where it is.
        moves = for_writing and not self.is_diff
        whole = alias.owner.destination() if moves else alias.owner.tensor()
        if alias.part:
            part = alias.part(whole)
            return part if part is not None and part.shape == self.shape else None
        return whole.view(self.shape) if whole.count == math.prod(self.shape) else None

    def _own_tensor(self, keeps_values: bool) -> Tensor:
        order = (0, *range(2, len(self.shape)), 1) if self.channels_last else None
        placed, count = self._placement, math.prod(self.shape)
        old = placed.tensor if placed and not (self.first_value or placed.memory.is_blank) else None
        if old and placed and placed.is_own and count <= old.memory.capacity and old.is_contiguous:
            tensor = Tensor.over(old.memory, self.shape, order)
            if order is None or tensor.is_contiguous:
                old.memory.resize(count)
                return tensor
        tensor = self.engine.empty(self.shape, order)
        tensor.memory.is_parameter = self.is_parameter and not self.is_diff
        if self.first_value:
            tensor.memory.defer(filled_with(self.first_value))
        elif old and keeps_values:
            carry = functools.partial(_carry_over, old, self.shape, order)
            tensor.memory.defer(Producer(carry, [old.memory]))
        return tensor


def filled_with(value: float) -> Producer:
    def fill(memory: Memory) -> None:
        memory.engine.upload(Tensor.over(memory, (memory.size,)), np.asarray(value))

    return Producer(fill)


def _carry_over(old: Tensor, shape: Shape, order: Shape | None, memory: Memory) -> None:
    values, leading = np.zeros(memory.size, memory.dtype), old.fetch().ravel()[: memory.size]
    values[: len(leading)] = leading
    memory.engine.upload(Tensor.over(memory, shape, order), values.reshape(shape))
