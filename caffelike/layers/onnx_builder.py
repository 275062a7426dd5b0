"""What a layer's `to_onnx` writes its nodes with. interop/onnx has the builder itself."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError
from caffelike.engines.formula import Formula
from caffelike.engines.tensor import Array

FLOAT, INT64 = 1, 7  # ONNX's numbers for these types
END = 2**63 - 1  # as the end of a slice
# A tensor's name, or a constant: a float or an array becomes float32, and a list int64.
Argument = str | float | Array | Sequence[int]


class OnnxNodes(ABC):
    """Where nodes go: a model, or a fragment of one."""

    @abstractmethod
    def ops(self, kind: str, count: int, *inputs: Argument, **attributes: Any) -> list[str]:
        """Add a node with several outputs."""

    @abstractmethod
    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str: ...

    def op(self, kind: str, *inputs: Argument, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]


class OnnxBuilder(OnnxNodes):
    """A model in the making, whose tensors go by name. One layer has its turn at a time."""

    bottom: Sequence[Value]
    top: Sequence[Value]
    params: Sequence[Value]

    @abstractmethod
    def weight(self, index: int, shape: Sequence[int] | None = None) -> str:
        """A parameter as a tensor. Layers that share it share that too."""

    @abstractmethod
    def evaluate(self, formula: Formula, *operands: str | float) -> list[str]:
        """A formula's results as tensors, so that its maths is not written a second time."""

    @abstractmethod
    def from_recording(self, *bottoms: str) -> Sequence[str]:
        """The tops, by the calls that the layer's `forward` records."""

    @abstractmethod
    def dims(self, value: Value) -> tuple[int | str, ...]:
        """A blob's shape, with a name for each size that is free."""

    @abstractmethod
    def depends_on_values(self, top: Value, axis: int) -> None:
        """Say that the size of a top's axis is known only once the layer has run."""

    @abstractmethod
    def refuse(self, reason: str, *path: str) -> ConfigError:
        """The error to raise if the field at `path` cannot be exported."""

    def values(self, index: int) -> Array:
        """A parameter of the layer."""
        return self.params[index].tensor().fetch()

    def shape(self, value: Value) -> list[int]:
        """A blob's shape, with -1 for the sizes that are free."""
        return [size if isinstance(size, int) else -1 for size in self.dims(value)]

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        if list(shape).count(-1) > 1:
            raise self.refuse("it has to reshape a blob with more than one free axis")
        return self.op("Reshape", x, shape)

    def as_top(self, x: str) -> str:
        return self.reshape(x, self.shape(self.top[0]))

    def slice(self, x: str, parts: Mapping[int, tuple[int, int]]) -> str:
        """`x[start:stop]` on each given axis."""
        starts, stops = zip(*parts.values(), strict=True)
        return self.op("Slice", x, starts, stops, list(parts))

    def resized_shape(self, x: str, kept: int, rest: Sequence[int]) -> str:
        """A shape at run time: the first axes of `x`, then the given ones."""
        return self.op("Concat", self.op("Shape", x, end=kept), rest, axis=0)

    def filled(self, value: float, like: str) -> str:
        return self.op("Expand", value, self.op("Shape", like))

    def scaled(self, x: str, factor: float) -> str:
        return x if factor == 1 else self.op("Mul", x, factor)

    def item_numbers(self, x: str) -> str:
        """0, 1, 2... for the items of a batch, as floats."""
        count = self.op("Cast", self.op("Squeeze", self.op("Shape", x, end=1)), to=FLOAT)
        return self.op("Range", 0, count, 1)
