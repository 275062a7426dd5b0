"""What a layer's converter writes its ONNX nodes with."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import onnx
from numpy.typing import ArrayLike

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError
from caffelike.engines.tensor import Array
from caffelike.graph import Node
from caffelike.graph.declarations import Declaration
from caffelike.interop.onnx.free_axes import FreeAxes

FLOAT, INT64 = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
END = 2**63 - 1  # as the end of a slice
# A tensor's name, or a constant: a float or an array becomes float32, and a list int64.
Input = str | float | Array | Sequence[int]
# Takes the builder, the layer and the bottoms' tensors, and gives the tensor of each top.
Converter = Callable[..., str | Sequence[str]]
C = TypeVar("C", bound=Converter)

CONVERTERS: dict[str, Converter] = {}


def converts(*types: str) -> Callable[[C], C]:
    def decorate(function: C) -> C:
        CONVERTERS.update(dict.fromkeys(types, function))
        return function

    return decorate


def unsupported(layer: Declaration, reason: str, *path: str) -> ConfigError:
    return ConfigError(
        f"cannot export `{layer.param.name}`: {reason}",
        code="not-exportable",
        at=layer.origin.where(*path or ("type",)),
        hint="`--blob NAME` exports the part of the net that ends at a blob",
    )


class Builder:
    """An ONNX model in the making. `node` is the layer whose turn it is.

    `from_calls(builder, *bottoms)` converts a layer that has no converter of its own.
    """

    node: Node

    def __init__(self, axes: FreeAxes, from_calls: Converter) -> None:
        self.axes, self.from_calls = axes, from_calls
        self.model = onnx.ModelProto()
        self.tensors: dict[Value, str] = {}
        self.value_dependent: set[Value] = set()  # tops whose shape no shape rule knows
        self._names: set[str] = set()
        self._weights: dict[object, str] = {}

    def convert(self, node: Node) -> None:
        self.node = node
        if node.type == "Input":
            self.tensors.update({top: top.name for top in node.top})
            self._names.update(top.name for top in node.top)
            return
        if node.type != "Split" and self.value_dependent.intersection(node.bottom):
            raise self.refuse("the shape of its bottom depends on what the net finds", "bottom")
        if self.value_dependent.intersection(node.bottom):
            self.value_dependent.update(node.top)
        bottoms = [self.tensors[value] for value in node.bottom]
        converter = CONVERTERS.get(node.type)
        made = (
            converter(self, node.layer, *bottoms) if converter else self.from_calls(self, *bottoms)
        )
        self.tensors.update(zip(node.top, [made] if isinstance(made, str) else made, strict=False))

    def expose(self, value: Value) -> str:
        """Give a top's tensor the name of its blob, unless an input has that name."""
        name = self._unique(value.name) if value.name in self._names else value.name
        self._names.add(name)
        self.model.graph.node.append(
            onnx.helper.make_node("Identity", [self.tensors[value]], [name], f"output {name}")
        )
        return name

    def refuse(self, reason: str, *path: str) -> ConfigError:
        return unsupported(self.node.declaration, reason, *path)

    def _unique(self, wish: str) -> str:
        # The colon keeps these apart from the blobs' names, which are given out last.
        names = (f"{wish}:{number}" for number in itertools.count())
        name = next(name for name in names if name not in self._names)
        self._names.add(name)
        return name

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = self._unique(f"{self.node.name}/constant")
        tensor = onnx.numpy_helper.from_array(np.asarray(values, dtype), name)
        self.model.graph.initializer.append(tensor)
        return name

    def values(self, index: int) -> Array:
        """A parameter of the layer."""
        return self.node.params[index].tensor().fetch()

    def weight(self, index: int, shape: Sequence[int] | None = None) -> str:
        """A parameter as a tensor. Layers that share it share that too."""
        blob = self.node.params[index]
        key = blob.tensor().memory, blob.shape if shape is None else tuple(shape)
        if key not in self._weights:
            self._weights[key] = self.constant(self.values(index).reshape(key[1]))
        return self._weights[key]

    def _tensor(self, given: Input) -> str:
        if isinstance(given, str):
            return given
        return self.constant(given, np.int64 if isinstance(given, Sequence) else np.float32)

    def ops(self, kind: str, count: int, *inputs: Input, **attributes: Any) -> list[str]:
        """Add a node with several outputs."""
        outputs = [self._unique(f"{self.node.name}/{kind}") for _ in range(count)]
        names = list(map(self._tensor, inputs))
        self.model.graph.node.append(
            onnx.helper.make_node(kind, names, outputs, outputs[0], **attributes)
        )
        return outputs

    def op(self, kind: str, *inputs: Input, **attributes: Any) -> str:
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def shape(self, value: Value) -> list[int]:
        """A blob's shape, with -1 for the sizes that are free."""
        return [size if isinstance(size, int) else -1 for size in self.axes.dims(value)]

    def reshape(self, x: str, shape: Sequence[int]) -> str:
        if list(shape).count(-1) > 1:
            raise self.refuse("it has to reshape a blob with more than one free axis")
        return self.op("Reshape", x, shape)

    def as_top(self, x: str) -> str:
        return self.reshape(x, self.shape(self.node.top[0]))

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
