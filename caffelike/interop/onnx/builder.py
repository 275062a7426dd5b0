"""The ONNX model to which the layers add their nodes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError
from caffelike.engines.formula import Formula
from caffelike.graph import Node
from caffelike.graph.declarations import Declaration
from caffelike.interop.onnx.formulas import expressions
from caffelike.interop.onnx.free_axes import Dims, FreeAxes
from caffelike.layers.onnx_builder import Argument, OnnxBuilder
from caffelike.layers.shaping.split import SPLIT_TYPE
from caffelike.layers.traits import Role


def unsupported(layer: Declaration, reason: str, *path: str) -> ConfigError:
    return ConfigError(
        f"cannot export `{layer.param.name}`: {reason}",
        code="not-exportable",
        at=layer.origin.where(*path or ("type",)),
        hint="`--blob NAME` exports the part of the net that ends at a blob",
    )


class Builder(OnnxBuilder):
    """An ONNX model in the making. `node` is the layer whose turn it is.

    `from_calls(builder, *bottoms)` converts a layer that has no converter of its own.
    """

    node: Node

    def __init__(self, axes: FreeAxes, from_calls: Callable[..., Sequence[str]]) -> None:
        self.axes, self.from_calls = axes, from_calls
        self.model = onnx.ModelProto()
        self.tensors: dict[Value, str] = {}
        self.value_dependent: set[Value] = set()  # tops whose shape no shape rule knows
        self._names: set[str] = set()
        self._weights: dict[object, str] = {}

    def turn_to(self, node: Node) -> None:
        self.node, self.bottom, self.top, self.params = node, node.bottom, node.top, node.params

    def convert(self, node: Node) -> None:
        self.turn_to(node)
        if node.role is Role.INPUT:
            self.tensors.update({top: top.name for top in node.top})
            self._names.update(top.name for top in node.top)
            return
        if node.type != SPLIT_TYPE and self.value_dependent.intersection(node.bottom):
            raise self.refuse("the shape of its bottom depends on what the net finds", "bottom")
        if self.value_dependent.intersection(node.bottom):
            self.value_dependent.update(node.top)
        bottoms = [self.tensors[value] for value in node.bottom]
        layer = node.builtin
        made = layer.to_onnx(self, *bottoms) if layer else self.from_recording(*bottoms)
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

    def weight(self, index: int, shape: Sequence[int] | None = None) -> str:
        blob = self.node.params[index]
        key = blob.tensor().memory, blob.shape if shape is None else tuple(shape)
        if key not in self._weights:
            self._weights[key] = self.constant(self.values(index).reshape(key[1]))
        return self._weights[key]

    def _tensor(self, given: Argument) -> str:
        if isinstance(given, str):
            return given
        return self.constant(given, np.int64 if isinstance(given, Sequence) else np.float32)

    def ops(self, kind: str, count: int, *inputs: Argument, **attributes: Any) -> list[str]:
        outputs = [self._unique(f"{self.node.name}/{kind}") for _ in range(count)]
        names = list(map(self._tensor, inputs))
        self.model.graph.node.append(
            onnx.helper.make_node(kind, names, outputs, outputs[0], **attributes)
        )
        return outputs

    def evaluate(self, formula: Formula, *operands: str | float) -> list[str]:
        return expressions(self, formula.results, operands)

    def from_recording(self, *bottoms: str) -> Sequence[str]:
        return self.from_calls(self, *bottoms)

    def dims(self, value: Value) -> Dims:
        return self.axes.dims(value)

    def depends_on_values(self, top: Value, axis: int) -> None:
        self.axes.set_free(top, axis, f"{self.node.name}_count")
        self.value_dependent.add(top)
