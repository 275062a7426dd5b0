"""`Net`: pycaffe's interface to a graph."""

from __future__ import annotations

import os
from collections import OrderedDict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from caffelike import flat_params
from caffelike.alias import caffe_for_python_layers
from caffelike.blob import Blob, tensor_of
from caffelike.config import Config, StrPath
from caffelike.diagnostics import UsageError, did_you_mean
from caffelike.engines import Engine, create_engine
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array
from caffelike.formats.weights import is_hdf5_name
from caffelike.graph import NAMELESS_TOP, Graph, Node
from caffelike.layers.base import Context, Layer
from caffelike.layers.data.memory_data import MemoryData
from caffelike.net.arguments import read_arguments, read_config
from caffelike.net.batches import Batches
from caffelike.net.callbacks import Callback, ObservedPlan
from caffelike.net.weights import load_inline_blobs, load_weights, save_weights, share_weights
from caffelike.plan import Plan
from caffelike.proto import pb
from caffelike.seeds import next_seed
from caffelike.validation import check_graph

__all__ = ["Net"]


class Net:
    """A graph of layers and blobs, built from a prototxt or YAML file, or a `NetParameter`.

        Net(network_file, phase=TEST, level=0, stages=None, weights=None)
        Net(network_file, weights, phase=TEST)

    `engine` is "cpu", "cuda" or "numpy"; by default the mode decides. `fuse=False` runs each
    layer's ops as written. With `keep`, activations reuse each other's memory, and only the
    inputs, the outputs and the blobs that it names can be read.
    """

    def __init__(
        self,
        network_file: StrPath | pb.NetParameter,
        *arguments: Any,
        engine: str | Engine | None = None,
        fuse: bool = True,
        keep: Collection[str] | None = None,
        **named: Any,
    ) -> None:
        state, weights = read_arguments(arguments, named)
        context = Context(Ops(create_engine(engine)), next_seed())
        config = read_config(network_file, context.report)
        state.stage[:] = [*config.message.state.stage, *state.stage]
        self._build(config, state, context, fuse, keep, pretrained=weights is not None)
        if weights is not None:
            self.copy_from(weights)

    @classmethod
    def _from_config(
        cls,
        config: Config[pb.NetParameter],
        state: pb.NetState,
        context: Context,
        fuse: bool = True,
        keep: Collection[str] | None = None,
        training: bool = False,
        pretrained: bool | Collection[str] = False,
    ) -> Self:
        net = cls.__new__(cls)
        net._build(config, state, context, fuse, keep, training, pretrained)
        return net

    def _build(
        self,
        config: Config[pb.NetParameter],
        state: pb.NetState,
        context: Context,
        fuse: bool,
        keep: Collection[str] | None,
        training: bool = False,
        pretrained: bool | Collection[str] = False,
    ) -> None:
        with caffe_for_python_layers(config.message):
            self._graph = graph = Graph(config, state, context)
        check_graph(graph, training, pretrained, reuses_memory=keep is not None)
        context.report.settle()
        load_inline_blobs(graph)
        self.name = config.message.name
        self.blobs: OrderedDict[str, Blob] = OrderedDict(graph.blobs)
        self.layers = [node.layer for node in graph.nodes]
        self.params = OrderedDict((node.name, node.params) for node in graph.nodes if node.params)
        self.inputs, self.outputs = list(graph.inputs), list(graph.outputs)
        self._layer_names = [node.name for node in graph.nodes]
        self._blob_names = list(self.blobs)
        self._plan = Plan(graph, fuse, None if keep is None else self._known_blobs(keep))

    def forward(
        self,
        blobs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **inputs: ArrayLike,
    ) -> dict[str, Array]:
        """Run the layers from `start` to `end`, after copying `inputs` into the input blobs.

        Returns copies of the outputs (or of the tops of `end`) and of the `blobs` asked for.
        """
        first, last, names = 0, None, self.outputs
        if start is not None:
            first = self._position(start)
        if end is not None:
            last = self._position(end)
            names = _top_names(self._graph.nodes[last])
        if blobs is not None:
            names = names + self._known_blobs(blobs)
        if inputs:
            self._feed(inputs, self.inputs, diff=False)
        self._plan.forward(first, last)
        return {name: tensor_of(self.blobs[name]).fetch() for name in names}

    def backward(
        self,
        diffs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **top_diffs: ArrayLike,
    ) -> dict[str, Array]:
        """Run the layers backward from `start` to `end`, after setting the outputs' diffs.

        Returns copies of the diffs of the inputs (or of the bottoms of `end`) and of `diffs`.
        """
        first = 0 if end is None else self._position(end)
        last = None if start is None else self._position(start)
        names = self.inputs if end is None else self._graph.nodes[first].declaration.bottoms
        if diffs is not None:
            names = names + self._known_blobs(diffs)
        if top_diffs:
            self._feed(top_diffs, self.outputs, diff=True)
        self._plan.backward(first, last)
        return {name: _copy_of_diff(self.blobs[name]) for name in names}

    def forward_all(
        self, blobs: Sequence[str] | None = None, **inputs: ArrayLike
    ) -> dict[str, Array]:
        """`forward` over any number of items, a batch at a time."""
        batches = Batches(inputs, self._batch_size(inputs))
        return batches.join([self.forward(blobs, **batch) for batch in batches])

    def forward_backward_all(
        self,
        blobs: Sequence[str] | None = None,
        diffs: Sequence[str] | None = None,
        **arrays: ArrayLike,
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """`forward` and `backward` a batch at a time. `arrays` are inputs and outputs' diffs."""
        batches = Batches(arrays, self._batch_size(arrays))
        outputs, gradients = [], []
        for batch in batches:
            top_diffs = {name: batch.pop(name) for name in arrays if name not in self.inputs}
            outputs.append(self.forward(blobs, **batch))
            gradients.append(self.backward(diffs, **top_diffs))
        return batches.join(outputs), batches.join(gradients)

    def reshape(self) -> None:
        """Give every blob the shape that follows from the inputs'. `forward` does this too."""
        for node in self._graph.nodes:
            node.reshape()

    def clear_param_diffs(self) -> None:
        """Set the parameters' diffs to zero; `backward` adds to them."""
        for parameter in self._graph.parameters:
            parameter.clear_diff()

    def set_input_arrays(self, data: Array, labels: Array) -> None:
        """Give the net's MemoryData layer the arrays from which it takes its batches."""
        for node in self._graph.nodes:
            if isinstance(node.layer, MemoryData):
                node.layer.set_arrays(data, labels)
                return
        raise UsageError(
            "`set_input_arrays` needs a net with a MemoryData layer",
            hint="fill an Input layer with `net.forward(data=array)`",
        )

    def copy_from(self, filename: StrPath) -> None:
        """Load the layers of the same name from a weights file. A failed load changes nothing."""
        load_weights(self._graph, os.fsdecode(filename))

    load_hdf5 = copy_from

    def share_with(self, other: Net) -> None:
        """Use the very parameters of the other net's layers of the same name."""
        share_weights(self._graph, other._graph)

    def save(self, filename: StrPath) -> None:
        """Write a caffemodel, or HDF5 if the name ends in `.h5` or `.hdf5`."""
        name = os.fsdecode(filename)
        save_weights(self._graph, name, hdf5=is_hdf5_name(name))

    def save_hdf5(self, filename: StrPath) -> None:
        """Write the weights as HDF5, which has no limit of 2 GB."""
        save_weights(self._graph, os.fsdecode(filename), hdf5=True)

    def get_flat_params(self) -> Array:
        """A copy of all learned parameters as one vector, in the order of Torch."""
        return flat_params.get_flat(self._graph.parameters)

    def get_flat_diffs(self) -> Array:
        """A copy of the parameters' diffs, in the order of `get_flat_params`."""
        return flat_params.get_flat(self._graph.parameters, diff=True)

    def set_flat_params(self, vector: ArrayLike) -> None:
        """Copy a vector such as `get_flat_params` gives into the parameters."""
        flat_params.set_flat(self._graph.parameters, vector)

    def before_forward(self, callback: Callback) -> None:
        """Call `callback(layer_index)` before each layer's forward pass."""
        self._observe("before_forward", callback)

    def after_forward(self, callback: Callback) -> None:
        """Call `callback(layer_index)` after each layer's forward pass."""
        self._observe("after_forward", callback)

    def before_backward(self, callback: Callback) -> None:
        """Call `callback(layer_index)` before each layer's backward pass."""
        self._observe("before_backward", callback)

    def after_backward(self, callback: Callback) -> None:
        """Call `callback(layer_index)` after each layer's backward pass."""
        self._observe("after_backward", callback)

    @cached_property
    def layer_dict(self) -> OrderedDict[str, Layer]:
        return OrderedDict(zip(self._layer_names, self.layers, strict=True))

    @cached_property
    def top_names(self) -> OrderedDict[str, list[str]]:
        return OrderedDict((node.name, _top_names(node)) for node in self._graph.nodes)

    @cached_property
    def bottom_names(self) -> OrderedDict[str, list[str]]:
        nodes = self._graph.nodes
        return OrderedDict((node.name, list(node.declaration.bottoms)) for node in nodes)

    @cached_property
    def blob_loss_weights(self) -> OrderedDict[str, float]:
        return OrderedDict(
            (name, value.loss_weight)
            for node in self._graph.nodes
            for name, value in zip(_top_names(node), node.top, strict=True)
        )

    def __repr__(self) -> str:
        phase = pb.Phase.Name(self._graph.state.phase)
        return f"<{type(self).__name__} {self.name!r}: {len(self.layers)} layers, {phase}>"

    def _position(self, layer: str) -> int:
        try:
            return self._layer_names.index(layer)
        except ValueError:
            hint = did_you_mean(str(layer), self._layer_names)
            raise UsageError(f"the net has no layer `{layer}`", hint=hint) from None

    def _known_blobs(self, names: Iterable[str]) -> list[str]:
        listed = [names] if isinstance(names, str) else list(names)
        for name in listed:
            if not isinstance(name, str):
                raise UsageError(
                    f"expected the names of blobs, not a {type(names).__name__} of "
                    f"{type(name).__name__}",
                    hint="pass an array under its blob's name, as in `net.forward(data=array)`",
                )
            if name not in self.blobs:
                hint = did_you_mean(name, self.blobs)
                raise UsageError(f"the net has no blob `{name}`", hint=hint)
        return listed

    def _feed(self, arrays: Mapping[str, ArrayLike], wanted: list[str], diff: bool) -> None:
        if list(arrays) != wanted and set(arrays) != set(wanted):
            side = "outputs" if diff else "inputs"
            raise UsageError(f"got arrays for {list(arrays)}, but the net's {side} are {wanted}")
        for name, values in arrays.items():
            tensor, array = tensor_of(self.blobs[name], diff), np.asarray(values)
            if array.shape != tensor.shape or array.dtype.kind not in "fiub":
                array = _fitted(name, array, tensor.shape)
            tensor.assign(array)

    def _batch_size(self, arrays: Mapping[str, ArrayLike]) -> int:
        names = self._known_blobs(arrays)
        shape = self.blobs[names[0]].shape if names else ()
        return shape[0] if shape else 1

    def _observe(self, moment: str, callback: Callback) -> None:
        if not callable(callback):
            raise UsageError(f"`{moment}` takes a function of the layer's index, not {callback!r}")
        if not isinstance(self._plan, ObservedPlan):
            self._plan = ObservedPlan(self._graph, self._plan.shared.fuse)
        self._plan.callbacks[moment].append(callback)

    # Private in pycaffe too, yet scripts use them.

    def _forward(self, first: int, last: int) -> float:
        return self._plan.forward(first, last)

    def _backward(self, last: int, first: int) -> None:
        self._plan.backward(first, last)

    def _batch(self, arrays: Mapping[str, ArrayLike]) -> Iterator[dict[str, Any]]:
        return iter(Batches(arrays, self._batch_size(arrays)))

    def _top_ids(self, layer: int) -> list[int]:
        return self._ids(_top_names(self._graph.nodes[layer]))

    def _bottom_ids(self, layer: int) -> list[int]:
        return self._ids(self._graph.nodes[layer].declaration.bottoms)

    def _ids(self, names: list[str]) -> list[int]:
        return [self._blob_names.index(name) for name in names]

    _set_input_arrays = set_input_arrays
    _blobs = property(lambda self: list(self.blobs.values()))
    _blob_loss_weights = property(lambda self: list(self.blob_loss_weights.values()))
    _inputs = property(lambda self: self._ids(self.inputs))
    _outputs = property(lambda self: self._ids(self.outputs))


def _top_names(node: Node) -> list[str]:
    return list(node.declaration.param.top) or [NAMELESS_TOP] * len(node.top)


def _copy_of_diff(blob: Blob) -> Array:
    tensor = tensor_of(blob, diff=True)
    if not tensor.memory.is_allocated and tensor.memory.pending is None:
        # Inputs usually get no gradient, and zeros cost nothing until they are read.
        return np.zeros(tensor.shape, tensor.memory.dtype)
    return tensor.fetch()


def _fitted(name: str, array: Array, shape: tuple[int, ...]) -> Array:
    """As in pycaffe, an array may broadcast to its blob, but not along the batch."""
    if array.dtype.kind not in "fiub":
        raise UsageError(f"the array for `{name}` holds {array.dtype.name}, not real numbers")
    if array.size == 1 and not shape:
        return array.reshape(())
    try:
        if array.shape[:1] == shape[:1]:
            return np.broadcast_to(array, shape)
    except ValueError:
        pass
    raise UsageError(
        f"the array for `{name}` has the shape {array.shape}, but the blob has {shape}",
        code="shape-mismatch",
        hint=f"for inputs of another size, first call `net.blobs[{name!r}].reshape(*array.shape)`",
    )
