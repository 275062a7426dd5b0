"""Freeing a batch size that the model holds as a number, as in a Reshape to (1, 197, 192).

The batch is followed from the inputs on. Its trial gets the shapes that the model would have with
twice the items, provided that no node lets items meet.
"""

from __future__ import annotations

import math
from collections.abc import Iterable

from caffelike.engines.tensor import Shape
from caffelike.interop.onnx.importer.graph import Node, NotFree, Tensor

_VIEWS = ("Reshape", "Flatten", "Squeeze", "Unsqueeze")
_ALONG_ONE_AXIS = ("Softmax", "LogSoftmax", "LpNormalization", "Gather")
_LINING_UP = (
    *("Add", "Sub", "Mul", "Div", "Max", "Min", "Sum", "Mean", "Where", "And", "Or", "Xor"),
    *("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "MatMul", "Concat"),
)


class BakedBatch:
    def __init__(self, trial: int, size: int, inputs: Iterable[Tensor]) -> None:
        self.trial, self._size = trial, size
        # An axis may hold more than the batch. This is the product of what comes before it there.
        self._outer = {tensor: 1 for tensor in inputs if self._axis(tensor) is not None}

    def _axis(self, tensor: Tensor) -> int | None:
        before, after = tensor.shape, tensor.shapes[self.trial]
        changed = [axis for axis, size in enumerate(before) if size != after[axis]]
        if len(changed) > 1 or any(after[axis] != 2 * before[axis] for axis in changed):
            raise NotFree([self.trial])
        return changed[0] if changed else None

    def _carrier(self, node: Node) -> tuple[Tensor, int] | None:
        """The first input that has the batch, and its axis for it."""
        for tensor in node.inputs:
            if tensor in self._outer and (axis := self._axis(tensor)) is not None:
                return tensor, axis
        return None

    def repeat_constants(self, node: Node) -> list[Node]:
        """Nodes to put before this one, for inputs that were made for just one batch size."""
        if node.op not in _LINING_UP or (found := self._carrier(node)) is None:
            return []
        (carrier, axis), added = found, []
        back, size = axis - carrier.ndim, carrier.shape[axis]
        if (size == 1 and node.op != "Concat") or (node.op == "MatMul" and back >= -2):
            return []
        for index, tensor in enumerate(node.inputs):
            if tensor in self._outer or tensor.ndim < -back or tensor.shape[back] != size:
                continue
            if self._outer[carrier] > 1:
                raise NotFree([self.trial])
            shapes = list(tensor.shapes)
            shapes[self.trial] = _doubled(tensor.shape, tensor.ndim + back)
            repeated = node.given[index] = Tensor(tensor.name, tensor.kind, shapes)
            repeated.producer = Node("Expand", [tensor], [repeated], {}, 0, node.name, node.module)
            self._outer[repeated] = 1
            added.append(repeated.producer)
        return added

    def output_shape(self, node: Node, declared: Shape) -> Shape | None:
        """For the operators that are told their output's shape."""
        if (found := self._carrier(node)) is None:
            return None
        carrier, axis = found
        if node.op in ("Expand", "Resize"):
            return _doubled(declared, axis + len(declared) - carrier.ndim)
        if node.op not in ("Reshape", "Squeeze"):
            return None
        if 0 in declared:
            raise NotFree([self.trial])
        outer = math.prod(carrier.shape[:axis]) * self._outer[carrier]
        fitting = [
            index
            for index in range(len(declared))
            if outer % math.prod(declared[:index]) == 0
            and math.prod(declared[: index + 1]) % (outer * self._size) == 0
        ]
        if not fitting:
            raise NotFree([self.trial])

        def unlikeliness(index: int) -> tuple[bool, ...]:
            """A batch of 1 fits anywhere. Best is an axis of its own, and worst the features'."""
            is_own, leads = declared[index] == self._size, math.prod(declared[:index]) == outer
            return not is_own, index == len(declared) - 1, not leads, index != axis

        return _doubled(declared, min(fitting, key=unlikeliness))

    def follow(self, node: Node) -> None:
        """Note where the outputs have the batch. Give up if the node works across it."""
        if (found := self._carrier(node)) is None:
            return
        carrier, axis = found
        if self._works_along(node, axis) or len(self._outers(node.inputs)) > 1:
            raise NotFree([self.trial])
        for tensor in node.outputs:
            if not tensor.shapes:
                continue
            if (place := self._axis(tensor)) is None or 0 in tensor.shape:
                raise NotFree([self.trial])
            self._outer[tensor] = self._outer[carrier]
            if node.op in _VIEWS:
                self._outer[tensor] *= math.prod(carrier.shape[:axis])
                self._outer[tensor] //= math.prod(tensor.shape[:place])
            elif tensor.shape[place] != carrier.shape[axis]:
                raise NotFree([self.trial])

    def _works_along(self, node: Node, axis: int) -> bool:
        """For the operators whose shapes do not show it."""
        ndim = node.inputs[0].ndim
        if node.inputs[0] not in self._outer:
            return False
        if node.op == "Trilu":
            return axis >= ndim - 2
        if node.op == "LayerNormalization":
            return axis >= node.axis(-1)
        if node.op in ("Softmax", "LogSoftmax") and node.opset < 13:
            return axis >= node.axis(1)
        if node.op == "CumSum" and node.inputs[1].values:
            return bool(axis == node.inputs[1].values[0].flat[0] % ndim)
        if node.op == "Slice" and all(tensor.values for tensor in node.inputs[1:]):
            axes, steps = node.settings("axes", 3, range(ndim))[0], node.settings("steps", 4, [])[0]
            return any(x % ndim == axis and step < 0 for x, step in zip(axes, steps, strict=False))
        return node.op in _ALONG_ONE_AXIS and axis == node.axis(0 if node.op == "Gather" else -1)

    def _outers(self, tensors: Iterable[Tensor]) -> set[int]:
        return {self._outer[tensor] for tensor in tensors if tensor in self._outer}

    def check_outputs(self, outputs: Iterable[Tensor]) -> None:
        if self._outers(outputs) - {1}:
            raise NotFree([self.trial])


def _doubled(shape: Shape, axis: int) -> Shape:
    return (*shape[:axis], 2 * shape[axis], *shape[axis + 1 :])
