"""Engine memory in ONNX's terms: calls read and write views, where ONNX has only whole values."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from caffelike.engines.memory import Memory
from caffelike.engines.tensor import Shape, Tensor
from caffelike.interop.onnx.recorded.fragment import Fragment

_END = 2**31 - 1  # as the end of a slice: past any blob, yet exact as a double


@dataclass
class _Content:
    """What a memory holds now: `name`, of `shape`, has its elements in their order in memory."""

    name: str
    shape: Shape
    views: dict[Tensor, str] = field(default_factory=dict)  # those that are at hand


class Memories:
    """The content of each memory. `initial` gives that of one which is read before it is written.

    It is asked for a tensor that covers the memory, and returns the name of its values.
    """

    def __init__(self, fragment: Fragment, initial: Callable[[Tensor], str]) -> None:
        self._fragment, self._initial = fragment, initial
        self._contents: dict[Memory, _Content] = {}

    def read(self, tensor: Tensor) -> str:
        tensor = tensor.adding(False)
        if not tensor.count:
            return self._fragment.constant(np.zeros(tensor.shape))
        content = self._content(tensor)
        if tensor not in content.views:
            content.views[tensor] = self._view(content, tensor)
        return content.views[tensor]

    def write(self, tensor: Tensor, values: str) -> None:
        """Store values of the tensor's shape, or add them if it accumulates."""
        onnx = self._fragment
        if tensor.accumulate:
            values = onnx.op("Add", self.read(tensor), values)
        tensor = tensor.adding(False)
        if _is_dense(tensor):
            axes = _moving_axes(tensor)
            packed = onnx.reshape(values, tensor.shape, _sizes(tensor, sorted(axes)))
            ranks = [sorted(axes).index(axis) for axis in axes]
            content = _Content(onnx.transpose(packed, ranks), _sizes(tensor, axes))
        else:
            old, flat = self._content(tensor), (tensor.memory.size,)
            places, news = (
                onnx.reshape(x, tensor.shape, (tensor.count,))
                for x in (self._places(tensor), values)
            )
            olds = onnx.reshape(old.name, old.shape, flat)
            content = _Content(onnx.op("ScatterElements", olds, places, news), flat)
        content.views[tensor] = values
        self._contents[tensor.memory] = content

    def _content(self, tensor: Tensor) -> _Content:
        memory = tensor.memory
        if memory not in self._contents:
            whole = tensor if _is_dense(tensor) else Tensor.over(memory, (memory.size,))
            self.write(whole, self._initial(whole))
        return self._contents[memory]

    def _view(self, content: _Content, tensor: Tensor) -> str:
        onnx = self._fragment
        axes = _moving_axes(tensor)
        box = _box(tensor, axes)
        if box is None:  # its axes overlap, as those of im2col do
            flat = onnx.reshape(content.name, content.shape, (tensor.memory.size,))
            return onnx.op("Gather", flat, self._places(tensor))
        grid, parts = box
        x = onnx.reshape(content.name, content.shape, grid)
        if cuts := {axis: part for axis, part in enumerate(parts) if part != range(grid[axis])}:
            starts, stops, steps = zip(*(_bounds(cuts[a], grid[a]) for a in cuts), strict=True)
            x = onnx.op("Slice", x, starts, stops, list(cuts), steps)
        x = onnx.reshape(x, [len(part) for part in parts], _sizes(tensor, axes))
        x = onnx.transpose(x, [axes.index(axis) for axis in sorted(axes)])
        compact = tuple(size if axis in axes else 1 for axis, size in enumerate(tensor.shape))
        x = onnx.reshape(x, _sizes(tensor, sorted(axes)), compact)
        return x if compact == tensor.shape else onnx.op("Expand", x, tensor.shape)

    def _places(self, tensor: Tensor) -> str:
        """Where in its memory each element lies. It is computed, since a table has one size."""
        onnx = self._fragment
        places = onnx.constant(tensor.offset, np.int64)
        for size, stride in zip(tensor.shape, tensor.strides, strict=True):
            *bounds, step = (onnx.constant(n, np.int64) for n in (0, size, 1, stride))
            along = onnx.op("Mul", onnx.op("Range", *bounds), step)
            places = onnx.op("Add", onnx.op("Unsqueeze", places, [-1]), along)
        return places


def _moving_axes(tensor: Tensor) -> list[int]:
    """The axes that do not broadcast, from outermost to innermost in memory."""
    return [axis for axis in tensor.order if tensor.strides[axis]]


def _sizes(tensor: Tensor, axes: list[int]) -> Shape:
    return tuple(tensor.shape[axis] for axis in axes)


def _is_dense(tensor: Tensor) -> bool:
    """Whether it holds each element of its memory once, and runs forward through them."""
    plain = Tensor.over(tensor.memory, tensor.shape, tensor.order)
    return tensor.is_whole and tensor.same_view(plain)


def _box(tensor: Tensor, axes: list[int]) -> tuple[Shape, list[range]] | None:
    """A shape for the memory in which the tensor is a slice, and that slice, if there is one."""
    steps = [(tensor.shape[axis], tensor.strides[axis]) for axis in axes]
    units = list(itertools.accumulate((s for _, s in steps), math.gcd, initial=tensor.memory.size))
    if units[-1] > 1:  # an innermost axis, of which one element is taken
        steps, units = [*steps, (1, 1)], [*units, 1]
    grid, parts = [], []
    for (size, stride), (outer, unit) in zip(steps, itertools.pairwise(units), strict=True):
        start, step = tensor.offset % outer // unit, stride // unit
        grid.append(outer // unit)
        parts.append(range(start, start + size * step, step))
        if not 0 <= parts[-1][-1] < grid[-1]:
            return None
    return tuple(grid), parts


def _bounds(part: range, size: int) -> tuple[int, int, int]:
    """A slice's start, stop and step. One that runs to the end says so, whatever the size."""
    if 0 <= part[-1] + part.step < size:
        return part.start, part.stop, part.step
    return part.start, _END if part.step > 0 else -_END, part.step
