"""Tensors: strided views of engine memory that exists only once it is used."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from caffelike.engines.base import Engine

Shape = tuple[int, ...]
Array = NDArray[Any]
Index = int | slice | None


class Mirror(Protocol):
    """An array in the user's hands that shows some memory."""

    def has_edits(self) -> bool:
        """Whether the user may have written to the array since it last matched the memory."""

    def store(self) -> None:
        """Write the array to the memory."""

    def refresh(self) -> None:
        """Show the memory's content if the user still holds the array, else stop mirroring."""


class Memory:
    """A flat run of elements, allocated (as zeros) on first use.

    `pending`, when set, is the action that produces the content. It stands for weights that are
    not filled yet, diffs that are only marked zero, and values that fusion skipped.
    """

    __slots__ = (
        "__weakref__", "_block", "dependents", "dtype", "engine", "is_parameter", "is_shared",
        "mirrors", "pending", "size", "version",
    )  # fmt: skip

    def __init__(self, engine: Engine, size: int, dtype: DTypeLike | None = None) -> None:
        self.engine = engine
        self.size = size
        self.dtype = np.dtype(engine.dtype if dtype is None else dtype)
        self.is_parameter = False
        self.is_shared = False  # by several parameters, perhaps of several nets
        self.version = 0
        self.pending: Callable[[Memory], None] | None = None
        self.dependents: Sequence[weakref.ref[Memory]] = ()  # their pending actions read this
        self.mirrors: list[Mirror] = []
        self._block: Any = None

    @property
    def block(self) -> Any:
        """The engine's allocation."""
        if self._block is None:
            self._block = self.engine.allocate(self.size, self.dtype)
        return self._block

    @property
    def is_allocated(self) -> bool:
        return self._block is not None

    def place(self, block: Any) -> None:
        self._block = block

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def produce(self) -> None:
        """Run the pending action, if there is one."""
        if self.pending is not None:
            action, self.pending = self.pending, None
            action(self)
            self.version += 1

    def produce_dependents(self) -> None:
        """Call before the content changes under pending actions that read it."""
        for reference in self.dependents:
            if (dependent := reference()) is not None:
                dependent.produce()

    def acquire(self) -> None:
        """Make the content current: run what is pending and take in the user's edits."""
        self.produce()
        edited = [mirror for mirror in self.mirrors if mirror.has_edits()]
        for mirror in edited:
            mirror.store()
        if edited:
            self.refresh_mirrors()

    def refresh_mirrors(self) -> None:
        for mirror in tuple(self.mirrors):
            mirror.refresh()

    def publish(self) -> None:
        """Note that the content was written, and pass it on to arrays that the user holds."""
        self.version += 1
        self.refresh_mirrors()

    def defer(self, action: Callable[[Memory], None]) -> None:
        """Replace the whole content by what `action` will write when somebody needs it."""
        self.pending = action
        self.publish()


def zero_fill(memory: Memory) -> None:
    """The pending action of memory that is marked zero."""
    memory.engine.clear(memory)


@dataclass(frozen=True, slots=True)
class Tensor:
    """A logical shape laid over memory. Strides count elements, and are 0 on axes of size 1.

    As an op's output, a tensor with `accumulate` is added to instead of overwritten.
    """

    memory: Memory
    shape: Shape
    strides: Shape
    offset: int = 0
    accumulate: bool = False

    @staticmethod
    def over(memory: Memory, shape: Shape, order: Sequence[int] | None = None) -> Tensor:
        """A dense tensor whose axes lie in memory in `order`, outermost first."""
        strides, step = [0] * len(shape), 1
        for axis in reversed(range(len(shape)) if order is None else order):
            strides[axis] = step if shape[axis] != 1 else 0
            step *= shape[axis]
        return Tensor(memory, shape, tuple(strides))

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def order(self) -> Shape:
        """The axes from outermost to innermost in memory."""
        return tuple(sorted(range(self.ndim), key=lambda axis: -abs(self.strides[axis])))

    @property
    def is_contiguous(self) -> bool:
        return self.strides == Tensor.over(self.memory, self.shape).strides

    @property
    def is_whole(self) -> bool:
        """Whether writing this tensor writes every element of its memory."""
        return self.count == self.memory.size

    def restrided(self, shape: Sequence[int], strides: Sequence[int], shift: int = 0) -> Tensor:
        steps = tuple(0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True))
        return Tensor(self.memory, tuple(shape), steps, self.offset + shift, self.accumulate)

    def adding(self, accumulate: bool = True) -> Tensor:
        if accumulate == self.accumulate:
            return self
        return Tensor(self.memory, self.shape, self.strides, self.offset, accumulate)

    def __getitem__(self, index: Index | tuple[Index, ...]) -> Tensor:
        """NumPy's basic indexing, without the ellipsis."""
        shape, strides, shift, axis = [], [], 0, 0
        for item in index if isinstance(index, tuple) else (index,):
            if item is None:
                shape.append(1)
                strides.append(0)
                continue
            picked = range(self.shape[axis])[item]
            if isinstance(picked, range):
                shape.append(len(picked))
                strides.append(self.strides[axis] * picked.step)
                shift += self.strides[axis] * picked.start if picked else 0
            else:
                shift += self.strides[axis] * picked
            axis += 1
        return self.restrided([*shape, *self.shape[axis:]], [*strides, *self.strides[axis:]], shift)

    def narrow(self, axis: int, start: int, length: int) -> Tensor:
        return self[(*[slice(None)] * (axis % self.ndim), slice(start, start + length))]

    def transpose(self, *axes: int) -> Tensor:
        return self.restrided([self.shape[a] for a in axes], [self.strides[a] for a in axes])

    @property
    def T(self) -> Tensor:
        """The last two axes swapped."""
        return self.transpose(*range(self.ndim - 2), -1, -2)

    def along(self, axis: int, ndim: int) -> Tensor:
        """This tensor's axes placed from `axis` on among `ndim` axes, ready to broadcast."""
        return self.reshape((1,) * axis + self.shape + (1,) * (ndim - axis - self.ndim))

    def broadcast(self, shape: Shape) -> Tensor:
        return self.restrided(shape, self.strides or (0,) * len(shape))

    def view(self, shape: Sequence[int]) -> Tensor | None:
        """The same elements in the same logical order, or None if that needs a copy."""
        shape = tuple(shape)
        if shape == self.shape:
            return self
        if math.prod(shape) != self.count:
            raise AssertionError(f"cannot view {self.shape} as {shape}")
        if self.count == 0:
            return self.restrided(shape, (0,) * len(shape))
        runs: list[list[int]] = []  # [length, stride] of evenly spaced elements, outermost first
        for size, stride in zip(self.shape, self.strides, strict=True):
            if runs and size > 1 and runs[-1][1] == size * stride:
                runs[-1] = [runs[-1][0] * size, stride]
            elif size > 1:
                runs.append([size, stride])
        strides = []
        for size in reversed(shape):
            if size == 1:
                strides.append(0)
                continue
            length, stride = runs.pop()
            if length % size:
                return None
            strides.append(stride)
            if length > size:
                runs.append([length // size, stride * size])
        return self.restrided(shape, strides[::-1])

    def reshape(self, shape: Sequence[int]) -> Tensor:
        """`view` where it cannot fail: splitting axes, adding or dropping ones, plain tensors."""
        view = self.view(shape)
        if view is None:
            raise AssertionError(f"viewing {self.shape} as {shape} needs a copy: use ops.reshaped")
        return view

    def same_view(self, other: Tensor) -> bool:
        return (
            self.memory is other.memory
            and self.offset == other.offset
            and self.shape == other.shape
            and self.strides == other.strides
        )

    def fetch(self) -> Array:
        """A fresh array of the current content."""
        self.memory.acquire()
        array = np.empty(self.shape, self.memory.dtype)
        self.memory.engine.download(self, array)
        return array

    def assign(self, values: Array | float) -> None:
        """Store values, broadcast to this shape, from outside a pass."""
        memory = self.memory
        memory.produce_dependents()
        if self.is_whole:
            memory.pending = None
        else:
            memory.acquire()
        memory.engine.upload(self, np.asarray(values))
        memory.publish()
