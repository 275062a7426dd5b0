"""A model that is built only once the shapes of its inputs are known, if need be."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from caffelike.config import Config, StrPath
from caffelike.deploy import build_model
from caffelike.diagnostics import Report, ShapeError
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.weights import read_bytes
from caffelike.graph import Node
from caffelike.graph.declarations import active_layers, is_active
from caffelike.layers.registry import role_of_type
from caffelike.layers.traits import Role
from caffelike.model import Model
from caffelike.model.weights import StoredWeights
from caffelike.proto import pb


class DeferredModel:
    """OpenCV takes a net's shapes from its input, so those that a file declares may be wrong.

    The layers and their parameters can be asked for and replaced before the model exists.
    A layer is known by its index in `layers`, which leaves out the inputs.
    """

    def __init__(self, config: Config[pb.NetParameter], weights: StrPath | bytes | None) -> None:
        self._config = config
        self._weights = self._own_file("buffer", weights) if isinstance(weights, bytes) else weights
        state = pb.NetState(phase=pb.TEST, stage=config.message.state.stage)
        declared = active_layers(config, state, Report())  # building reports what is wrong
        self.layers = [item.param for item in declared if item.role is not Role.INPUT]
        self._input_layers = [
            layer
            for layer in config.message.layer
            if role_of_type(layer.type) is Role.INPUT and is_active(layer, state)
        ]
        self.inputs = [name for layer in self._input_layers for name in layer.top]
        self.declared_shapes = [
            _declared_shape(layer, index)
            for layer in self._input_layers
            for index in range(len(layer.top))
        ]
        self._model: Model | None = None
        self._nodes: list[Node] = []
        self._stored: dict[str, list[Array]] = {}
        self._replaced: dict[int, list[Array]] = {}
        try:
            if config.message.layer and all(self.declared_shapes):
                self._build({})
        except ShapeError:
            pass  # it comes again if the real input does not fit either
        if self._model is None and self._weights is not None:
            stored = StoredWeights(self._weights).layers()
            self._stored = {layer.name: list(layer.blobs.values()) for layer in stored}
            if not isinstance(weights, bytes):  # the caller may delete the file in the meantime
                self._weights = self._own_file(Path(self._weights).name, read_bytes(self._weights))

    def _own_file(self, name: str, content: bytes) -> Path:
        folder = tempfile.TemporaryDirectory()
        weakref.finalize(self, folder.cleanup)
        (path := Path(folder.name, name)).write_bytes(content)
        return path

    def shaped(self, shapes: Sequence[Shape]) -> tuple[Model, list[Node]]:
        """The model, with a shape for each of its inputs, and the node of each of `layers`."""
        by_name = dict(zip(self.inputs, shapes, strict=True))
        model = self._model or self._build(by_name)
        for node in model.graph.nodes:
            for value in node.top if node.role is Role.INPUT else ():
                value.reshape(by_name[value.name])
        return model, self._nodes

    def _build(self, shapes: Mapping[str, Shape]) -> Model:
        """With no `shapes`, the declared ones stay."""
        for layer in self._input_layers if shapes else ():
            layer.input_param.ClearField("shape")
            layer.input_param.shape.extend(pb.BlobShape(dim=shapes[name]) for name in layer.top)
        model = build_model(self._config, self._weights)
        written = (node for node in model.graph.nodes if not node.declaration.is_automatic)
        nodes = [node for node in written if node.declaration.role is not Role.INPUT]
        for index, arrays in self._replaced.items():
            _assign(nodes[index], arrays)
        self._model, self._nodes, self._stored, self._replaced = model, nodes, {}, {}
        return model

    def parameters(self, index: int) -> list[Array]:
        if self._model:
            return [blob.tensor().fetch() for blob in self._nodes[index].params]
        replaced = self._replaced.get(index, [])
        stored = self._stored.get(self.layers[index].name, [])
        return [values.copy() for values in (*replaced, *stored[len(replaced) :])]

    def replace_parameters(self, index: int, arrays: list[Array]) -> None:
        """Those after the last of `arrays` stay."""
        if self._model:
            _assign(self._nodes[index], arrays)
        else:
            self._replaced[index] = arrays + self._replaced.get(index, [])[len(arrays) :]


def _declared_shape(layer: pb.LayerParameter, top: int) -> Shape:
    """Empty if there is none, or only a placeholder such as 0 or -1."""
    shapes = layer.input_param.shape
    shape = tuple(shapes[top % len(shapes)].dim) if shapes else ()
    return shape if min(shape, default=0) > 0 else ()


def _assign(node: Node, arrays: list[Array]) -> None:
    if len(arrays) > len(node.params):
        raise ShapeError(f"`{node.name}` has {len(node.params)} blobs, not {len(arrays)}")
    for values, blob in zip(arrays, node.params, strict=False):
        if values.size != blob.count:
            raise ShapeError(f"`{blob.name}` has the shape {blob.shape}, not {values.shape}")
    for values, blob in zip(arrays, node.params, strict=False):
        blob.tensor().assign(values.reshape(blob.shape))
