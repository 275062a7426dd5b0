"""The layers of the net in the making."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer.graph import (
    MISFITS,
    NUMBERS,
    Invalid,
    Node,
    NotFree,
    Size,
    Tensor,
    Unsupported,
    moving,
)


@dataclass(eq=False)
class Blob:
    dims: list[Size]
    layer: Layer
    name: str = ""

    @property
    def ndim(self) -> int:
        return len(self.dims)


@dataclass
class Weight:
    """`origin` names the model's tensor that it came from."""

    values: Array
    is_learned: bool = True
    origin: str = ""


@dataclass(eq=False)
class Layer:
    """`settings` fill its type's block. `result` is the model's tensor that it ends in, if any."""

    type: str
    bottoms: Sequence[Blob]
    settings: dict[str, Any]
    weights: list[Weight]
    module: str
    tops: list[Blob] = field(default_factory=list)
    result: Tensor | None = None
    name: str = ""


Converter = Callable[["Builder", Node], Blob | Sequence[Blob]]


class Builder:
    """One node has its turn at a time. What needs no input's values is converted when asked for."""

    def __init__(
        self, inputs: Sequence[Tensor], trials: int, converters: Mapping[str, Converter]
    ) -> None:
        self.trials = trials
        self.layers: list[Layer] = []
        self._converters = converters
        self._blobs: dict[Tensor, Blob] = {}
        self._turns: list[Node] = []
        self._done: dict[tuple[Blob, str], Blob] = {}
        for tensor in inputs:
            self._blobs[tensor] = self.add("Input", dims=tensor.dims)
            self._blobs[tensor].name = tensor.name

    def convert(self, node: Node) -> None:
        first = len(self.layers)
        self._turns.append(node)
        try:
            _check_tensors(node)
            made = self._converters[node.op](self, node)
        except NotFree as stop:
            stop.node = stop.node or node
            raise
        except (Invalid, *MISFITS) as error:
            raise node.invalid(error) from None
        finally:
            self._turns.pop()
        blobs = [made] if isinstance(made, Blob) else made
        if any(tensor.readers for tensor in node.outputs[len(blobs) :]):
            raise Unsupported("with a second output")
        self._blobs.update(zip(node.outputs, blobs, strict=False))
        if blobs[0].layer in self.layers[first:]:
            blobs[0].layer.result = node.output

    def skip(self, node: Node) -> None:
        """Stand-ins for the outputs of an unsupported node, so that the rest can be looked at."""
        for tensor in node.outputs:
            self._blobs[tensor] = self.add("Input", dims=tensor.dims)

    def blob(self, tensor: Tensor) -> Blob:
        if tensor not in self._blobs and not tensor.is_stored:
            try:
                self.convert(_recipe(tensor, self._converters))
            except Unsupported:
                if not tensor.is_constant:
                    raise NotFree(moving(tensor.values)) from None
        if tensor not in self._blobs:
            values = tensor.values[0]
            self._blobs[tensor] = self.parameter(values, tensor.is_learned, tensor.origin)
        return self._blobs[tensor]

    def parameter(self, values: Array, is_learned: bool = False, origin: str = "") -> Blob:
        weights = [Weight(values, is_learned, origin)]
        dims = [self.size(size) for size in values.shape]
        return self.add("Parameter", dims=dims, weights=weights, shape={"dim": values.shape})

    def size(self, number: int) -> Size:
        """A size that is the same in each trial."""
        return (number,) * self.trials

    def product(self, sizes: Sequence[Size]) -> Size:
        return tuple(math.prod(size[trial] for size in sizes) for trial in range(self.trials))

    def add(
        self,
        kind: str,
        *bottoms: Blob,
        dims: Sequence[Size] | None = None,
        weights: Sequence[Weight] = (),
        **settings: Any,
    ) -> Blob:
        """A layer with one top, by default of the node's output's shape. None is no setting."""
        module = self._turns[-1].module if self._turns else ""
        layer = Layer(kind, bottoms, settings, list(weights), module)
        self.layers.append(layer)
        layer.tops.append(Blob(list(self._turns[-1].output.dims if dims is None else dims), layer))
        return layer.tops[0]

    def once(self, kind: str, x: Blob, dims: Sequence[Size], **settings: Any) -> Blob:
        """As `add`, unless the same has been done to that blob already."""
        key = x, repr((kind, dims, settings))
        if key not in self._done:
            self._done[key] = self.add(kind, x, dims=dims, **settings)
        return self._done[key]

    def map(self, kind: str, x: Blob, **settings: Any) -> Blob:
        """A layer that keeps the shape."""
        return self.add(kind, x, dims=x.dims, **settings)

    def open_layer(self, tensor: Tensor) -> Layer | None:
        """The layer that ends in this tensor, if it may take on the work of its only reader."""
        layer = self.blob(tensor).layer
        return layer if layer.result is tensor and len(tensor.readers) == 1 else None

    def absorbed(self, layer: Layer) -> Blob:
        """Say that an open layer now does the current node's work too."""
        layer.result = self._turns[-1].output
        return layer.tops[0]

    def sized_like(self, sizes: Sequence[Size]) -> Blob | None:
        """The earliest blob that has these sizes after its batch and channels."""
        blobs = (blob for layer in self.layers for blob in layer.tops)
        return next((blob for blob in blobs if blob.dims[2:] == list(sizes)), None)

    def holder_of(self, size: Size) -> tuple[Blob, int]:
        """The earliest blob with an axis of that size, and the axis."""
        for layer in self.layers:
            for blob in layer.tops:
                if size in blob.dims:
                    return blob, blob.dims.index(size)
        raise NotFree(moving(size))


def weight_of(tensor: Tensor, arrange: Callable[[Array], Array] = np.asarray) -> Weight:
    """The weights of a convolution or the like, which are learned whatever they look like."""
    return Weight(arrange(tensor.constant("weights")), origin=tensor.origin)


def _recipe(tensor: Tensor, operators: Collection[str]) -> Node:
    """A node that makes a tensor of known values at every size."""
    node, first = tensor.producer, tensor.values[0]
    assert node is not None
    is_filled = first.size and all((values == first.flat[0]).all() for values in tensor.values)
    if is_filled and not tensor.is_learned:
        return replace(node, op="ConstantOfShape", given=[], outputs=[tensor])
    if node.op not in operators:
        raise Unsupported
    return node


def _check_tensors(node: Node) -> None:
    if not node.output.shapes:
        raise Unsupported("with an output whose shape depends on values")
    if 0 in node.output.shape:
        raise Unsupported("with an empty output")
    if any(tensor.kind not in NUMBERS for tensor in (*node.inputs, node.output)):
        raise Unsupported("on values that are no ordinary numbers")
