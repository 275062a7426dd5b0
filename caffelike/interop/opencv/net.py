"""OpenCV's `Net`: layers, not blobs, are named, and the input tells the net its shape."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config import Config, StrPath
from caffelike.config.opencv_conventions import flops
from caffelike.diagnostics import UsageError, counted, did_you_mean
from caffelike.engines.tensor import Array, Shape
from caffelike.graph import Node
from caffelike.interop.opencv import constants
from caffelike.interop.opencv.blobs import per_channel
from caffelike.interop.opencv.deferred import DeferredModel
from caffelike.interop.opencv.layer import InputLayer, Layer, layers_of
from caffelike.layers.detection.detection_output import ROW
from caffelike.layers.traits import Role
from caffelike.proto import pb

Shapes = Sequence[int] | Sequence[Sequence[int]]  # of the only input, or of each
_TICKS_PER_SECOND = 1e9  # as cv2.getTickFrequency() on Linux and macOS
_INPUT_TYPE = "__NetInputLayer__"
_FLOAT_BYTES = 4


class Net:
    """What `readNetFromCaffe` returns. A layer's id is its place, after layer 0 for the inputs."""

    def __init__(
        self, config: Config[pb.NetParameter] | None = None, weights: StrPath | bytes | None = None
    ) -> None:
        self._model = DeferredModel(config or Config(pb.NetParameter()), weights)
        self._source = InputLayer(self._model)
        self._layers = [self._source, *layers_of(self._model)]
        self._ids = {layer.name: id for id, layer in reversed(list(enumerate(self._layers)))}
        self._inputs: dict[int, Array] = {}
        self._stated_shapes = list(self._model.declared_shapes)
        self._seconds = 0.0

    def empty(self) -> bool:
        """Whether it has no layers."""
        return len(self._layers) == 1

    # Inputs

    def setInput(
        self,
        blob: ArrayLike,
        name: str = "",
        scalefactor: float = 1.0,
        mean: ArrayLike | None = None,
    ) -> None:
        """Set an input, by default the first, to `(blob - mean) * scalefactor`, in any shape."""
        index = self._input_index(name)
        if blob is None:
            raise UsageError("the blob is None")
        values = np.array(blob, np.float32)
        if values.ndim > 1:
            offsets = per_channel(mean, values.shape[1], "mean")
            values -= offsets.reshape(-1, *[1] * (values.ndim - 2))
        elif len(self._stated_shapes[index]) > 1:
            values = values.reshape(-1, 1)  # OpenCV has no vectors
        self._inputs[index] = values * np.float32(scalefactor)

    def setInputsNames(self, inputBlobNames: Sequence[str]) -> None:
        """Give the inputs other names, in their order."""
        if len(inputBlobNames) != len(self._model.inputs):
            has = counted(len(self._model.inputs), "input")
            raise UsageError(f"the net has {has}, so it cannot take the names {inputBlobNames}")
        self._source.outputs = list(inputBlobNames)

    def setInputShape(self, inputName: str, shape: Sequence[int]) -> None:
        """State the shape from which a `Model` takes its size."""
        self._stated_shapes[self._input_index(inputName)] = tuple(map(int, shape))

    def _input_index(self, name: str) -> int:
        names = self._source.outputs
        if not names or (name and name not in names):
            raise UsageError(f"the net has no input `{name}`; it has {names}")
        return names.index(name) if name else 0

    def _input_shapes(self) -> list[Shape]:
        read = {name for layer in self._model.layers for name in layer.bottom}
        for index, name in enumerate(self._model.inputs):
            if index not in self._inputs and name in read:
                raise UsageError(
                    f"the input `{self._source.outputs[index]}` has not been set",
                    hint="call `setInput` first",
                )
        return [
            self._inputs[index].shape if index in self._inputs else (1,)
            for index in range(len(self._model.inputs))
        ]

    # Running

    @overload
    def forward(self, outputName: str | None = None) -> Array: ...
    @overload
    def forward(self, outputName: Sequence[str]) -> Array | tuple[Array, ...]: ...
    @overload
    def forward(self, *, outBlobNames: Sequence[str], outputBlobs: Any = None) -> Any: ...
    @overload
    def forward(self, outputName: Any, name: str, /) -> tuple[Array, ...]: ...
    def forward(
        self, outputName: Any = None, *name: Any, outBlobNames: Any = None, **named: Any
    ) -> Any:
        """The first top of the named layer, or of the last.

        A list of names gives a tuple of first tops, and `(None, name)` all the tops of one layer.
        """
        if len(name) > 1 or named.keys() - {"outputBlobs"}:
            raise UsageError("`forward` takes the name of a layer, or a list of names")
        names = (outputName, *name)[-1] if outBlobNames is None else outBlobNames
        wants_all_tops = bool(name or named)
        if names is not None and not isinstance(names, str):
            if len(names) and all(isinstance(name, str) for name in names):
                return tuple(tops[0] for tops in self.forwardAndRetrieve(names))
            names, wants_all_tops = None, True  # it was a list to put the outputs in
        (tops,) = self.forwardAndRetrieve([names or ""])
        return tops if wants_all_tops else tops[0]

    def forwardAndRetrieve(self, outBlobNames: Sequence[str]) -> tuple[tuple[Array, ...], ...]:
        """All the tops of each named layer."""
        ids = [self._id(name) if name else self._last_id() for name in outBlobNames]
        if 0 in ids:
            raise UsageError("layer 0 only holds the inputs, and cannot be run")
        model, nodes = self._model.shaped(self._input_shapes())
        wanted, started = [nodes[id - 1] for id in ids], time.perf_counter()
        inputs = {self._model.inputs[index]: values for index, values in self._inputs.items()}
        for node in model.graph.nodes:
            for value in node.top if node.role is Role.INPUT else ():
                if value.name in inputs:
                    model.assign(value, inputs[value.name])
        results, first = {}, 0
        for last, node in enumerate(model.graph.nodes):
            if node in wanted:  # stop here, before a later layer can overwrite its top
                model.forward(first, last)
                results[node], first = _outputs(node), last + 1
        self._seconds = time.perf_counter() - started
        return tuple(results[node] for node in wanted)

    def _last_id(self) -> int:
        writers = [id for id, layer in enumerate(self._model.layers, 1) if layer.top]
        if not writers:
            raise UsageError("the net has no layer with an output")
        return writers[-1]

    def getPerfProfile(self) -> tuple[int, Array]:
        """The nanoseconds of the last `forward`. Layers are fused, so their own times are 0."""
        return round(self._seconds * _TICKS_PER_SECOND), np.zeros(len(self._layers) - 1)

    # Layers

    def _id(self, layer: int | str) -> int:
        """Failing OpenCV's name, a layer's declared name and that of its first top also serve."""
        if not isinstance(layer, str):
            if not 0 <= layer < len(self._layers):
                last = len(self._layers) - 1
                raise UsageError(f"layers are numbered from 0 to {last}, not {layer}")
            return int(layer)
        if layer in self._ids:
            return self._ids[layer]
        declared = list(enumerate(self._model.layers, 1))
        ids = {top: id for id, param in declared for top in param.top[:1]}
        ids |= {param.name: id for id, param in declared} | self._ids
        if layer not in ids:
            raise UsageError(f"the net has no layer `{layer}`", hint=did_you_mean(layer, ids))
        return ids[layer]

    def getLayerNames(self) -> tuple[str, ...]:
        """Those of all layers but layer 0, in order."""
        return tuple(layer.name for layer in self._layers[1:])

    def getLayerId(self, layer: str) -> int:
        """-1 stands for a name that none has."""
        return self._ids.get(layer, -1)

    def getLayer(self, layerId: int | str | None = None, *, layerName: str = "") -> Layer:
        """The `Layer` of that id or name."""
        return self._layers[self._id(layerName if layerId is None else layerId)]

    def getLayerTypes(self) -> tuple[str, ...]:
        """The types that occur, sorted."""
        return tuple(sorted({layer.type or _INPUT_TYPE for layer in self._layers}))

    def getLayersCount(self, layerType: str) -> int:
        """How many layers have that type."""
        return sum((layer.type or _INPUT_TYPE) == layerType for layer in self._layers)

    def getUnconnectedOutLayers(self) -> Array:
        """The ids of the layers of which no top is read."""
        writers, read = dict.fromkeys(self._model.inputs, 0), set()
        for id, layer in enumerate(self._model.layers, 1):
            read |= {writers.get(name) for name in layer.bottom}
            writers |= dict.fromkeys(layer.top, id)
        return np.array([id for id in range(len(self._layers)) if id not in read], np.int32)

    def getUnconnectedOutLayersNames(self) -> tuple[str, ...]:
        """The names of `getUnconnectedOutLayers`."""
        return tuple(self._layers[id].name for id in self.getUnconnectedOutLayers())

    def getParam(self, layer: int | str = "", numParam: int = 0, *, layerName: str = "") -> Array:
        """One parameter of the layer with that id or name."""
        return self._blobs(layerName or layer, numParam)[numParam]

    def setParam(
        self, layer: int | str = "", numParam: int = 0, blob: ArrayLike = (), *, layerName: str = ""
    ) -> None:
        """Replace such a parameter. Its number of values must stay."""
        before = self._blobs(layerName or layer, numParam)[:numParam]
        self.getLayer(layerName or layer).blobs = [*before, blob]

    def _blobs(self, layer: int | str, number: int) -> tuple[Array, ...]:
        found = self.getLayer(layer)
        if not 0 <= number < len(blobs := found.blobs):
            raise UsageError(f"`{found.name}` has {len(blobs)} blobs, so none at {number}")
        return blobs

    # Sizes

    def _sized(self, shapes: Shapes) -> tuple[list[Shape], list[Node]]:
        each: Any = [shapes] if len(shapes) and np.ndim(shapes[0]) == 0 else shapes
        given = [tuple(map(int, shape)) for shape in each] or self._stated_shapes
        if len(given) != len(self._model.inputs) or not all(given):
            raise UsageError(f"give a shape for each of the inputs {self._source.outputs}")
        model, nodes = self._model.shaped(given)
        model.reshape()
        return given, nodes

    def getLayersShapes(self, netInputShapes: Shapes) -> tuple[Array, Any, Any]:
        """The ids, and for each layer the shapes of its bottoms, and those of its tops."""
        given, nodes = self._sized(netInputShapes)
        bottoms = [given, *([value.shape for value in node.bottom] for node in nodes)]
        tops = [given, *map(_top_shapes, nodes)]

        def as_arrays(layers: list[list[Shape]]) -> tuple[tuple[Array, ...], ...]:
            return tuple(tuple(np.array(s or (1,), np.int32) for s in layer) for layer in layers)

        return np.arange(len(self._layers), dtype=np.int32), as_arrays(bottoms), as_arrays(tops)

    def getFLOPS(self, *arguments: Any, **named: Any) -> int:
        """`([layerId,] netInputShapes)`: the operations of one layer or all, as OpenCV counts."""
        ids, shapes = self._ids_and_shapes(arguments, named)
        _, nodes = self._sized(shapes)
        return sum(_flops(nodes[id - 1]) for id in ids if id)

    def getMemoryConsumption(self, *arguments: Any, **named: Any) -> tuple[int, int]:
        """`([layerId,] netInputShapes)`: the bytes of the parameters, and those of the tops."""
        ids, shapes = self._ids_and_shapes(arguments, named)
        given, nodes = self._sized(shapes)
        weights = sum(blob.count for id in ids if id for blob in nodes[id - 1].params)
        tops = [shape for id in ids for shape in (_top_shapes(nodes[id - 1]) if id else given)]
        return weights * _FLOAT_BYTES, sum(map(math.prod, tops)) * _FLOAT_BYTES

    def _ids_and_shapes(
        self, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> tuple[Sequence[int], Shapes]:
        given = [*arguments, *(named[name] for name in sorted(named))]  # `layerId` sorts first
        if len(given) not in (1, 2):
            raise UsageError("give the shapes of the inputs, after a layer's id if one is meant")
        return [self._id(given[0])] if len(given) == 2 else range(len(self._layers)), given[-1]

    # Settings

    def setPreferableBackend(self, backendId: int) -> None:
        """Accepted. To use a GPU, call `caffelike.set_mode_gpu()` before reading the net."""

    def setPreferableTarget(self, targetId: int) -> None:
        """Accepted, like `setPreferableBackend`."""

    def enableFusion(self, fusion: bool) -> None:
        """Accepted. Every layer gives its own output, fused or not."""

    def enableWinograd(self, useWinograd: bool) -> None:
        """Accepted. The engine chooses."""


def getAvailableTargets(be: int) -> Array | tuple[()]:
    """The targets that a backend offers."""
    is_plain = be in (constants.DNN_BACKEND_DEFAULT, constants.DNN_BACKEND_OPENCV)
    return np.array([constants.DNN_TARGET_CPU], np.int32) if is_plain else ()


def _flops(node: Node) -> int:
    if not (node.bottom and node.top):
        return 0
    weights = node.params[0].shape if node.params else ()
    kernel = getattr(getattr(node.layer, "window", None), "kernel", ())
    bottoms = [value.shape for value in node.bottom]
    return flops(node.declaration.param, bottoms, node.top[0].shape, weights, kernel)


def _top_shapes(node: Node) -> list[Shape]:
    if node.role is Role.DETECTION:
        kept = node.declaration.param.detection_output_param.keep_top_k
        return [(1, 1, max(1, node.bottom[0].batch * kept), ROW)]
    return [value.shape for value in node.top]


def _outputs(node: Node) -> tuple[Array, ...]:
    if not node.top:
        raise UsageError(f"the layer `{node.name}` has no output")
    tops = [value.tensor().fetch() for value in node.top]
    if node.role is Role.DETECTION:
        # OpenCV lists each image's boxes by score, and pads to `keep_top_k` rows an image.
        found = tops[0][0, 0][tops[0][0, 0, :, 1] >= 0]
        tops[0] = np.zeros((1, 1, max(len(found), _top_shapes(node)[0][2]), ROW), found.dtype)
        tops[0][0, 0, : len(found)] = found[np.lexsort((-found[:, 2], found[:, 0]))]
    return tuple(values if values.ndim > 1 else values.reshape(-1, 1) for values in tops)
