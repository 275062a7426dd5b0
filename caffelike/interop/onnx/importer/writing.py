"""The finished layers as YAML, one to a line, and their weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from caffelike.config.scalars import to_float32
from caffelike.config.writing import spelling_of_text, to_yaml_line
from caffelike.engines.tensor import Array
from caffelike.formats.weights import StoredLayer
from caffelike.interop.onnx.free_axes import BATCH
from caffelike.interop.onnx.importer.builder import Blob, Builder, Layer, Weight
from caffelike.interop.onnx.importer.inputs import Axis, Inputs
from caffelike.layers.registry import traits_of
from caffelike.proto import pb


def finished_layers(net: Builder, outputs: Mapping[str, Blob]) -> tuple[list[Layer], list[Blob]]:
    """The layers that are needed, and the outputs, which in Caffe are blobs that nothing reads."""
    layers: list[Layer] = []
    read: set[Blob] = set()
    for layer in reversed(net.layers):
        if layer.type == "Input" or any(x in read or x in outputs.values() for x in layer.tops):
            layers.insert(0, layer)
            read.update(layer.bottoms)
    ends = []
    for name, blob in outputs.items():
        if blob in read or blob.name or list(outputs.values()).count(blob) > 1:
            read.add(blob)
            blob = net.add("Split", blob, dims=blob.dims)
            layers.append(blob.layer)
        is_input = any(top.name == name for layer in layers for top in layer.tops)
        blob.name = f"{name}_output" if is_input else name
        ends.append(blob)
    if idle := [x for layer in layers for x in layer.tops if x not in read and x not in ends]:
        layers.append(Layer("Silence", idle, {}, [], ""))
    return layers, ends


def net_text(name: str, layers: Sequence[Layer], inputs: Inputs) -> str:
    sizes = {axis.name: axis.size for axis in inputs.free}
    if inputs.batch:
        sizes[BATCH] = inputs.batch
    lines = [
        f"name: {_text(name)}",
        f"variables: {{{', '.join(f'{_text(axis)}: {size}' for axis, size in sizes.items())}}}",
        "layer:",
    ]
    shared = _shared_names(layers)
    for layer, previous in zip(layers, [None, *layers], strict=False):
        if layer.type == "Input":
            lines.append(f"  - {_input_line(layer, inputs)}")
        else:
            lines.append(f"  - {to_yaml_line(_declaration(layer, previous, shared))}")
    return "".join(f"{line}\n" for line in lines)


def stored_layers(layers: Sequence[Layer]) -> list[StoredLayer]:
    return [
        StoredLayer(layer.name, {i: _as_float32(x.values) for i, x in enumerate(layer.weights)})
        for layer in layers
    ]


def _as_float32(values: Array) -> Array:
    if values.dtype == np.float64:  # a mask of its lowest number stays finite
        largest = np.finfo(np.float32).max
        values = np.where(np.isinf(values), values, values.clip(-largest, largest))
    return np.asarray(values, np.float32)


def _escaped(name: str) -> str:
    return name.replace("$", "$$")


def _text(name: str) -> str:
    return spelling_of_text(_escaped(name)).yaml


def _input_line(layer: Layer, inputs: Inputs) -> str:
    def written(dim: int | Axis) -> str:
        return str(dim) if isinstance(dim, int) else f"${dim.name}" if dim.trials else str(dim.size)

    shape = f"{{dim: [{', '.join(map(written, inputs.dims[layer.name]))}]}}"
    return f"{{name: {_text(layer.name)}, type: Input, input_param: {{shape: {shape}}}}}"


def _shared_names(layers: Sequence[Layer]) -> dict[int, str]:
    """For the matrices that several layers use, by their `id`.

    Exporters also merge tensors that are merely equal, as fresh biases are, so those stay apart.
    """
    users: dict[tuple[str, tuple[int, ...]], list[Weight]] = {}
    for weight in (weight for layer in layers for weight in layer.weights):
        if weight.origin and weight.is_learned and weight.values.ndim > 1:
            users.setdefault((weight.origin, weight.values.shape), []).append(weight)
    names: dict[int, str] = {}
    for (origin, _), (first, *others) in users.items():
        equal = [each for each in others if np.array_equal(each.values, first.values)]
        if equal and np.ptp(first.values) and origin not in names.values():
            names |= {id(weight): origin for weight in (first, *equal)}
    return names


def _declaration(
    layer: Layer, previous: Layer | None, shared: Mapping[int, str]
) -> pb.LayerParameter:
    """Without the bottoms, tops and settings that go without saying."""
    declared = pb.LayerParameter(name=_escaped(layer.name), type=layer.type)
    if not (previous and list(layer.bottoms) == previous.tops[:1]):
        declared.bottom.extend(_escaped(blob.name) for blob in layer.bottoms)
    if [blob.name for blob in layer.tops] != [layer.name]:
        declared.top.extend(_escaped(blob.name) for blob in layer.tops)
    if any(not weight.is_learned or id(weight) in shared for weight in layer.weights):
        for weight in layer.weights:
            rate = None if weight.is_learned else 0
            name = shared.get(id(weight))
            declared.param.add(name=name and _escaped(name), lr_mult=rate, decay_mult=rate)
    for block in traits_of(layer.type).blocks[:1]:
        fields = getattr(declared, block).DESCRIPTOR.fields_by_name
        stated = {key: x for key, x in layer.settings.items() if not _is_default(fields[key], x)}
        if stated:
            getattr(declared, block).CopyFrom(type(getattr(declared, block))(**stated))
    return declared


def _is_default(field: Any, value: Any) -> bool:
    if field.name.endswith(("_d", "_h", "_w")):  # these come together or not at all
        return False
    if isinstance(value, float):
        value = to_float32(value)
    return value is None or (field.has_default_value and value == field.default_value)
