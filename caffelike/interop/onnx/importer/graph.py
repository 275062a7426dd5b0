"""An ONNX graph in which every shape is known.

Shapes are known for several trials: first at the inputs' declared sizes, and then with each free
axis changed in turn. So a size that differs between trials depends on that axis.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import TensorProto

from caffelike.diagnostics import shown
from caffelike.engines.tensor import Array, Shape

Size = tuple[int, ...]  # of one axis, in each trial
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.BFLOAT16)
WIDE_INTEGERS = (TensorProto.INT32, TensorProto.INT64)
NARROW_INTEGERS = (TensorProto.INT8, TensorProto.UINT8, TensorProto.INT16, TensorProto.UINT16)
NUMBERS = (*FLOATS, *WIDE_INTEGERS, *NARROW_INTEGERS, TensorProto.BOOL)


# The standard checks little, so a damaged node may have settings that raise any of these.
MISFITS = (ArithmeticError, AttributeError, LookupError, MemoryError, TypeError, ValueError)


class Invalid(Exception):
    """The model breaks the standard."""


class Unsupported(Exception):
    """No layers compute a node. The text continues the operator's name, as in "with dilation"."""


class NotFree(Exception):
    """A node can be imported only if the axes that these trials change are fixed."""

    def __init__(self, trials: Iterable[int]) -> None:
        super().__init__()
        self.trials = sorted(trials)
        self.node: Node | None = None


def moving(outcomes: Sequence[Any] | Array) -> list[int]:
    """The trials whose outcome differs from the first's."""
    return [trial for trial, each in enumerate(outcomes) if not np.array_equal(each, outcomes[0])]


def fixed(outcomes: Sequence[Any] | Array) -> Any:
    """What all trials agree on."""
    if trials := moving(outcomes):
        raise NotFree(trials)
    return outcomes[0]


def is_free(size: Size) -> bool:
    return len(set(size)) > 1


@dataclass(eq=False)
class Tensor:
    """It has no `shapes` if it follows an unsupported node, and `values` if no input's affect it.

    `is_learned` if it depends on weights that training should move. `origin` names the stored
    tensor of which it is only another arrangement.
    """

    name: str
    kind: int = TensorProto.UNDEFINED
    shapes: Sequence[Shape] = ()
    values: Sequence[Array] = ()
    is_learned: bool = False
    origin: str = ""
    producer: Node | None = None
    readers: list[Node | None] = field(default_factory=list)  # None is the graph's output

    @property
    def shape(self) -> Shape:
        return self.shapes[0]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def dims(self) -> list[Size]:
        return list(zip(*self.shapes, strict=True))

    @property
    def is_constant(self) -> bool:
        return bool(self.values) and all(each is self.values[0] for each in self.values)

    @property
    def is_stored(self) -> bool:
        """Whether a layer can hold it, with no weights losing their ties to each other."""
        return self.is_constant and (bool(self.origin) or not self.is_learned)

    @property
    def scalar(self) -> float | None:
        """Its value, if it is one fixed number."""
        if self.is_constant and self.values[0].size == 1 and not self.is_learned:
            return float(self.values[0].item())
        return None

    def constant(self, what: str) -> Array:
        if not self.values:
            raise Unsupported(f"with {what} that the net computes")
        return self.values[0] if self.is_constant else np.asarray(fixed(self.values))

    def made_by(self, *operators: str) -> Node | None:
        """Its producer, if that is one of these and works on data."""
        node = self.producer
        return node if node and node.op in operators and not self.values else None


@dataclass(eq=False)
class Node:
    """`module` names the part of the model that it came from. `within` is the operator that it
    helps to spell out, if any.
    """

    op: str
    given: list[Tensor | None]
    outputs: list[Tensor]
    attributes: dict[str, Any]
    opset: int
    name: str
    module: str
    within: str = ""

    @property
    def inputs(self) -> list[Tensor]:
        """Without the optional ones that are left out."""
        return [tensor for tensor in self.given if tensor]

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def optional(self, index: int) -> Tensor | None:
        return self.given[index] if index < len(self.given) else None

    def get(self, name: str, default: Any = None) -> Any:
        return self.attributes.get(name, default)

    def setting(self, name: str, index: int, default: Any = None) -> Any:
        """What early opsets give as an attribute, and later ones as that input."""
        return fixed(self.settings(name, index, default))

    def settings(self, name: str, index: int, default: Any = None) -> list[Any]:
        """A `setting` in each trial."""
        if (tensor := self.optional(index)) is None:
            return [self.get(name, default)] * len(self.output.shapes)
        if not tensor.values:
            raise Unsupported(f"with `{name}` that the net computes")
        return [values.tolist() for values in tensor.values]

    def axis(self, default: int) -> int:
        return int(self.get("axis", default)) % max(1, self.inputs[0].ndim)

    def invalid(self, cause: Exception) -> Invalid:
        reason = cause if isinstance(cause, Invalid) else f"its parts do not fit ({cause})"
        return Invalid(f"the {shown(self.op)} node {shown(self.name)}: {reason}")

    def become(self, op: str, inputs: Sequence[Tensor | None], **attributes: Any) -> None:
        """Stand for the whole pattern that ends here."""
        self.op, self.given, self.attributes = op, list(inputs), attributes


@dataclass
class Graph:
    inputs: list[Tensor]
    nodes: list[Node]
    outputs: dict[str, Tensor]

    def prune(self) -> None:
        """Drop the nodes that no output needs, and note who reads what."""
        for node in self.nodes:
            for tensor in (*node.inputs, *node.outputs):
                tensor.readers = []
        for tensor in self.outputs.values():
            tensor.readers.append(None)
        needed = []
        for node in reversed(self.nodes):
            if any(tensor.readers for tensor in node.outputs):
                needed.append(node)
                needs_only_shapes = node.op in ("Shape", "Size") and node.output.values
                for tensor in () if needs_only_shapes else node.inputs:
                    tensor.readers.append(node)
        self.nodes = needed[::-1]
