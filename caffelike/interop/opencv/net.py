"""OpenCV's `Net`: layers, not blobs, are named, and the input tells the net its shape."""

from __future__ import annotations

import itertools
import os
import tempfile
import time
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config import Config, StrPath, load_net, parse, read_config_source
from caffelike.config.upgrade import upgrade_net
from caffelike.deploy import build_model
from caffelike.diagnostics import ConfigError, ShapeError, Source, UsageError, did_you_mean
from caffelike.engines.tensor import Array
from caffelike.graph import Node
from caffelike.interop.opencv.blobs import per_channel
from caffelike.layers.detection.detection_output import ROW, DetectionOutput
from caffelike.model import Model
from caffelike.proto import pb

File = StrPath | bytes | bytearray | memoryview | Array
_NET_SUFFIXES = (".prototxt", ".pbtxt", ".yaml", ".yml")
_TICKS_PER_SECOND = 1e9  # as cv2.getTickFrequency() on Linux and macOS


@dataclass
class Layer:
    """A layer's `name` and `type`. Assign to `blobs` to replace its parameters."""

    name: str
    _node: Node

    @property
    def type(self) -> str:
        return self._node.type

    @property
    def blobs(self) -> tuple[Array, ...]:
        vector = (1, -1) if self.type == "InnerProduct" else (-1, 1)
        arrays = (blob.tensor().fetch() for blob in self._node.params)
        return tuple(x if x.ndim > 1 else x.reshape(vector) for x in arrays)

    @blobs.setter
    def blobs(self, arrays: Sequence[ArrayLike]) -> None:
        given, params = [np.asarray(values) for values in arrays], self._node.params
        for values, blob in zip(given, params, strict=False):
            if values.size != blob.count:
                raise ShapeError(f"`{blob.name}` has the shape {blob.shape}, not {values.shape}")
        if len(given) > len(params):
            raise ShapeError(f"`{self.name}` has {len(params)} blobs, not {len(given)}")
        for values, blob in zip(given, params, strict=False):
            blob.tensor().assign(values.reshape(blob.shape))


class Net:
    """What `readNetFromCaffe` returns."""

    def __init__(self, config: Config[pb.NetParameter], weights: StrPath | None) -> None:
        self._config, self._weights = config, weights
        self._input_layers = [layer for layer in config.message.layer if layer.type == "Input"]
        self._input_names = [name for layer in self._input_layers for name in layer.top]
        self._inputs: dict[str, Array] = {}
        self._built: Model | None = None
        self._seconds = 0.0
        for layer in config.message.layer:
            if layer.type == "PriorBox" and not layer.prior_box_param.HasField("clip"):
                layer.prior_box_param.clip = True  # OpenCV's default, but not SSD's
        # OpenCV never reads the declared shapes, so some nets have none, or mere placeholders.
        if all(map(_has_shapes, self._input_layers)):
            try:
                self._built = build_model(config, weights)
            except ShapeError as error:
                if error.diagnostics[0].code != ShapeError.default_code:
                    raise

    def _build(self) -> Model:
        if self._built is None:
            for layer in self._input_layers:
                if self._inputs.keys() & layer.top or not _has_shapes(layer):
                    shapes = [pb.BlobShape(dim=self._input(name).shape) for name in layer.top]
                    layer.input_param.ClearField("shape")
                    layer.input_param.shape.extend(shapes)
            self._built = build_model(self._config, self._weights)
        return self._built

    def _input(self, name: str) -> Array:
        if name not in self._inputs:
            raise UsageError(f"the input `{name}` has not been set", hint="call `setInput` first")
        return self._inputs[name]

    def _layers(self) -> dict[str, Node]:
        """By OpenCV's names: a convolution has that of its top, and repeats are numbered."""
        layers: dict[str, Node] = {}
        for node in self._build().graph.nodes:
            if node.type != "Input" and not node.declaration.is_automatic:
                wish = node.top[0].name if node.type == "Convolution" else node.name
                names = (f"{wish}_{number}" if number else wish for number in itertools.count())
                layers[next(name for name in names if name not in layers)] = node
        return layers

    def _find(self, name: str) -> Node:
        """Failing OpenCV's name, a layer's declared name and that of its first top also serve."""
        layers = self._layers()
        by_name = {top.name: node for node in layers.values() for top in node.top[:1]}
        by_name |= {node.name: node for node in layers.values()} | layers
        if name not in by_name:
            raise UsageError(f"the net has no layer `{name}`", hint=did_you_mean(name, by_name))
        return by_name[name]

    def empty(self) -> bool:
        return not self._config.message.layer

    def setInput(
        self,
        blob: ArrayLike,
        name: str = "",
        scalefactor: float = 1.0,
        mean: ArrayLike | None = None,
    ) -> None:
        """Set an input, by default the first, to `(blob - mean) * scalefactor`, in any shape."""
        name = name or next(iter(self._input_names), "")
        if name not in self._input_names:
            raise UsageError(f"the net has no input `{name}`; it has {self._input_names}")
        if blob is None:
            raise UsageError("the blob is None")
        values = np.array(blob, np.float32)
        if values.ndim > 1:
            values -= per_channel(mean, values.shape[1], "mean").reshape(
                -1, *[1] * (values.ndim - 2)
            )
        self._inputs[name] = values * np.float32(scalefactor)

    @overload
    def forward(self, outputName: str | None = None) -> Array: ...
    @overload
    def forward(self, outputName: Sequence[str]) -> Array | tuple[Array, ...]: ...
    @overload
    def forward(self, *, outBlobNames: Sequence[str]) -> tuple[Array, ...]: ...
    def forward(
        self,
        outputName: str | Sequence[str] | None = None,
        *,
        outBlobNames: Sequence[str] | None = None,
    ) -> Array | tuple[Array, ...]:
        """The first top of the named layer, or of the last. A list of names gives a tuple."""
        names = outputName if outBlobNames is None else outBlobNames
        if names is None or isinstance(names, str):
            return self._run([self._find(names) if names else self._last_layer()])[0]
        return self._run([self._find(name) for name in names])

    def _last_layer(self) -> Node:
        writers = [node for node in self._layers().values() if node.top]
        if not writers:
            raise UsageError("the net has no layer with an output")
        return writers[-1]

    def _run(self, wanted: Sequence[Node]) -> tuple[Array, ...]:
        """Stop at each wanted layer, before a later one can overwrite its top."""
        net, started = self._build(), time.perf_counter()
        if self._input_names and not self._inputs:
            self._input(self._input_names[0])
        for name, values in self._inputs.items():
            net.graph.blobs[name].reshape(values.shape)
        for node in net.graph.nodes:
            for value in node.top if node.type == "Input" else ():
                if value.name in self._inputs:
                    net.assign(value, self._inputs[value.name])
        results, first = {}, 0
        for last, node in enumerate(net.graph.nodes):
            if node in wanted:
                net.forward(first, last)
                results[node], first = _output(node), last + 1
        self._seconds = time.perf_counter() - started
        return tuple(results[node] for node in wanted)

    def getLayerNames(self) -> tuple[str, ...]:
        return tuple(self._layers())

    def getLayerId(self, layer: str) -> int:
        """Layers count from 1; -1 stands for a name that none has."""
        names = self.getLayerNames()
        return names.index(layer) + 1 if layer in names else -1

    def getLayer(self, layerId: int | str) -> Layer:
        if isinstance(layerId, str):
            return Layer(layerId, self._find(layerId))
        layers = list(self._layers().items())
        if not 1 <= layerId <= len(layers):
            raise UsageError(f"layers are numbered from 1 to {len(layers)}, not {layerId}")
        return Layer(*layers[layerId - 1])

    def getParam(self, layer: int | str, numParam: int = 0) -> Array:
        found = self.getLayer(layer)
        if not 0 <= numParam < len(found.blobs):
            raise UsageError(f"`{found.name}` has {len(found.blobs)} blobs, so none at {numParam}")
        return found.blobs[numParam]

    def getUnconnectedOutLayersNames(self) -> tuple[str, ...]:
        read = {value for node in self._build().graph.nodes for value in node.bottom}
        return tuple(name for name, node in self._layers().items() if read.isdisjoint(node.top))

    def getUnconnectedOutLayers(self) -> Array:
        return np.array(list(map(self.getLayerId, self.getUnconnectedOutLayersNames())), np.int32)

    def getPerfProfile(self) -> tuple[int, Array]:
        """The nanoseconds of the last `forward`. Layers are fused, so their own times are 0."""
        return round(self._seconds * _TICKS_PER_SECOND), np.zeros(len(self._layers()))

    def setPreferableBackend(self, backendId: int) -> None:
        """Accepted. To use a GPU, call `caffelike.set_mode_gpu()` before reading the net."""

    def setPreferableTarget(self, targetId: int) -> None:
        """Accepted, like `setPreferableBackend`."""


def _has_shapes(layer: pb.LayerParameter) -> bool:
    return any(shape.dim for shape in layer.input_param.shape)


def _output(node: Node) -> Array:
    if not node.top:
        raise UsageError(f"the layer `{node.name}` has no output")
    values = node.top[0].tensor().fetch()
    if isinstance(node.layer, DetectionOutput):
        # OpenCV lists each image's boxes by score, and pads to `keep_top_k` rows an image.
        found = values[0, 0][values[0, 0, :, 1] >= 0]
        rows = max(1, len(found), node.bottom[0].batch * node.layer.settings.keep_top_k)
        values = np.zeros((1, 1, rows, ROW), values.dtype)
        values[0, 0, : len(found)] = found[np.lexsort((-found[:, 2], found[:, 0]))]
    return values if values.ndim > 1 else values.reshape(-1, 1)


def _read_config(file: File) -> Config[pb.NetParameter]:
    if isinstance(file, str | os.PathLike):
        source = read_config_source(file)
    else:
        source = Source("<buffer>", bytes(file).decode("utf-8-sig", "replace"))
    try:
        return load_net(source)
    except ConfigError as error:
        if error.diagnostics[0].code != "input-shape":
            raise
    config = parse(source, pb.NetParameter())
    net = config.message
    if not (net.input_shape or net.input_dim):  # Caffe refuses that, and OpenCV does not
        net.input_shape.extend(pb.BlobShape() for _ in net.input)
    upgrade_net(config)
    return config


def readNetFromCaffe(
    prototxt: File | None = None,
    caffeModel: File | None = None,
    *,
    bufferProto: File | None = None,
    bufferModel: File | None = None,
) -> Net:
    """Read a net and its weights, each from a path or from the bytes of a file."""
    declaration = bufferProto if prototxt is None else prototxt
    weights = bufferModel if caffeModel is None else caffeModel
    if declaration is None:
        raise UsageError("`readNetFromCaffe` needs a prototxt")
    config = _read_config(declaration)
    if weights is None or isinstance(weights, str | os.PathLike):
        return Net(config, weights or None)
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, "buffer.caffemodel")
    path.write_bytes(bytes(weights))
    net = Net(config, path if len(weights) else None)
    weakref.finalize(net, folder.cleanup)  # a net without shapes reads its weights later
    return net


def readNet(model: Any, config: Any = None, framework: Any = "") -> Net:
    """`readNetFromCaffe` with the two files in either order, or ("caffe", weights, prototxt)."""
    if isinstance(model, str) and model.lower() == "caffe":
        return readNetFromCaffe(framework, config)
    if framework and framework.lower() != "caffe":
        raise UsageError(f"only Caffe models can be read, not `{framework}`")
    if os.fspath(model).lower().endswith(_NET_SUFFIXES):
        return readNetFromCaffe(model, config)
    if not config:
        raise UsageError(f"only Caffe models can be read, and `{model}` comes with no prototxt")
    return readNetFromCaffe(config, model)
