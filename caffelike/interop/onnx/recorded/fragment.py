"""The ONNX nodes of one layer at one size, kept apart from the model so they can be compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.engines.tensor import Array
from caffelike.layers.onnx_builder import Argument, OnnxNodes


@dataclass(frozen=True)
class Operator:
    """An ONNX node. Its inputs are the names of earlier results."""

    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Given:
    """One of the layer's bottoms, or of its parameters."""

    index: int
    is_parameter: bool = False


@dataclass(frozen=True)
class FreeSize:
    """The size of a free axis at run time, as a double of shape (1,)."""

    axis: int


@dataclass(frozen=True)
class Obstacle:
    """A result that ONNX cannot compute. It does no harm unless a top depends on it."""

    reason: str


Source = Operator | Given | FreeSize | Obstacle | Array


class Fragment(OnnxNodes):
    """Named results in the order of their making. `outputs` has the name of each top."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.outputs: list[str] = []

    def add(self, source: Source) -> str:
        name = str(len(self.sources))
        self.sources[name] = source
        return name

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        return self.add(np.asarray(values, dtype))

    def ops(self, kind: str, count: int, *inputs: Argument, **attributes: Any) -> list[str]:
        names = tuple(map(self._tensor, inputs))
        outputs = tuple(str(len(self.sources) + index) for index in range(count))
        return [self.add(Operator(kind, names, outputs, attributes)) for _ in outputs]

    def _tensor(self, given: Argument) -> str:
        if isinstance(given, str):
            return given
        return self.constant(given, np.int64 if isinstance(given, Sequence) else np.float32)

    def reshape(self, x: str, old: Sequence[int], new: Sequence[int]) -> str:
        if tuple(old) == tuple(new):
            return x
        if isinstance(last := self.sources[x], Operator) and last.kind == "Reshape":
            x = last.inputs[0]
        return self.op("Reshape", x, new)

    def transpose(self, x: str, axes: Sequence[int]) -> str:
        return x if list(axes) == sorted(axes) else self.op("Transpose", x, perm=list(axes))

    def pruned(self) -> Fragment:
        """What the outputs depend on, named afresh."""
        needed = set(self.outputs)
        for name, source in reversed(self.sources.items()):
            if name in needed and isinstance(source, Operator):
                needed.update(source.inputs, source.outputs)
        renamed = {name: str(index) for index, name in enumerate(sorted(needed, key=int))}
        kept = Fragment()
        for name in renamed:
            if isinstance(source := self.sources[name], Operator):
                inputs, outputs = (
                    tuple(renamed[each] for each in names)
                    for names in (source.inputs, source.outputs)
                )
                source = Operator(source.kind, inputs, outputs, source.attributes)
            kept.add(source)
        kept.outputs = [renamed[name] for name in self.outputs]
        return kept

    def constants(self) -> dict[str, Array]:
        return {name: s for name, s in self.sources.items() if isinstance(s, np.ndarray)}

    def structure(self) -> list[object]:
        """All but the constants' values, which `==` can compare."""
        sources = self.sources.values()
        return [self.outputs, *(s.dtype.str if isinstance(s, np.ndarray) else s for s in sources)]
