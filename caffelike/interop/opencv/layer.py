"""OpenCV's `Layer`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config.opencv_conventions import BIAS_IS_A_ROW, NAMED_AFTER_ITS_TOP, OTHER_TYPE
from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.interop.opencv.constants import DNN_TARGET_CPU
from caffelike.interop.opencv.deferred import DeferredModel


class _Node(NamedTuple):
    """A layer's place in a model that may not be built yet."""

    model: DeferredModel
    position: int
    type: str


class Layer:
    """A layer's `name` and `type`. Assign to `blobs` to replace its parameters."""

    preferableTarget = DNN_TARGET_CPU

    def __init__(self, name: str, _node: _Node) -> None:
        self.name, self._node = name, _node

    @property
    def type(self) -> str:
        """The name of its type, as OpenCV spells it."""
        return self._node.type

    @property
    def blobs(self) -> tuple[Array, ...]:
        """Its parameters, as arrays."""
        vector = (1, -1) if self.type in BIAS_IS_A_ROW else (-1, 1)
        return tuple(x if x.ndim > 1 else x.reshape(vector) for x in self._parameters())

    @blobs.setter
    def blobs(self, arrays: Sequence[ArrayLike]) -> None:
        self._replace([np.array(values, np.float32) for values in arrays])

    def _parameters(self) -> list[Array]:
        return self._node.model.parameters(self._node.position)

    def _replace(self, arrays: list[Array]) -> None:
        self._node.model.replace_parameters(self._node.position, arrays)

    def outputNameToIndex(self, outputName: str) -> int:
        """Only layer 0 knows the names of its outputs."""
        return 0

    def empty(self) -> bool:
        """Always false."""
        return False


class InputLayer(Layer):
    """Layer 0, whose outputs are the inputs of the net."""

    def __init__(self, model: DeferredModel) -> None:
        super().__init__("_input", _Node(model, -1, ""))
        self.outputs = list(model.inputs)

    def _parameters(self) -> list[Array]:
        return []

    def _replace(self, arrays: list[Array]) -> None:
        raise UsageError("layer 0 holds the inputs, and has no blobs", hint="call `setInput`")

    def outputNameToIndex(self, outputName: str) -> int:
        return self.outputs.index(outputName) if outputName in self.outputs else -1


def layers_of(model: DeferredModel) -> list[Layer]:
    """All but layer 0, under OpenCV's names, in which repeats are numbered."""
    layers, seen = [], Counter[str]()
    for index, param in enumerate(model.layers):
        name = param.top[0] if param.type in NAMED_AFTER_ITS_TOP and param.top else param.name
        unique = f"{name}_{seen[name]}" if seen[name] else name
        seen[name] += 1
        layers.append(Layer(unique, _Node(model, index, OTHER_TYPE.get(param.type, param.type))))
    return layers
