"""Comparing an exported model, run by ONNX Runtime, with the net that it came from."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
import onnx

from caffelike.blobs.blob import tensor_of
from caffelike.blobs.value import Value
from caffelike.diagnostics import DataError, EngineError, ShapeError
from caffelike.engines.tensor import Array
from caffelike.interop.onnx.builder import Builder, unsupported
from caffelike.model import Model

TOLERANCE = 1e-4  # of a blob's largest value


def relative_error(got: Array, want: Array) -> float:
    """The largest difference over the largest expected value, of those that are finite."""
    if got.shape != want.shape:
        return math.inf
    finite = np.isfinite(want)
    gap = np.abs(got[finite].astype(np.float64) - want[finite]).max(initial=0)
    error = float(gap / np.abs(want[finite]).max(initial=np.finfo(np.float32).tiny))
    return math.inf if math.isnan(error) else error


def compare_with_runtime(
    net: Model, model: onnx.ModelProto, builder: Builder, outputs: Mapping[str, str]
) -> str:
    """Say how well the two agree on random input, or raise an error that names the layer at fault.

    `outputs` has the net's blob for each output of the model.
    """
    try:  # any batch but the declared one shows that the axis is free
        builder.axes.resize(
            {name: 2 + (builder.axes.size(name) == 2) for name in builder.axes.groups}
        )
    except ShapeError:
        builder.axes.resize({})
    states = [(layer, layer.get_state()) for node in net.graph.nodes if (layer := node.builtin)]
    feeds = _run_on_random_input(net)
    if feeds is None:
        return "Not checked: the net takes no random input."
    wanted = {name: net.read(blob) for name, blob in outputs.items()}
    for node in net.graph.nodes:  # a detector finds nothing in noise, which would prove little
        if node.type == "DetectionOutput":
            wanted |= {builder.tensors[x]: x.tensor().fetch() for x in node.bottom}
    wanted = {name: values for name, values in wanted.items() if name not in feeds}
    error = max(map(relative_error, _run(model, list(wanted), feeds), wanted.values()))
    if error <= TOLERANCE and all(np.isfinite(values).all() for values in wanted.values()):
        return f"ONNX Runtime agrees with the net to {error:.1g} on random input."
    for layer, state in states:
        layer.set_state(state)
    error = _compare_layers(net, model, builder, feeds)
    return (
        f"ONNX Runtime agrees with each layer to {error:.1g} on random input. The outputs cannot "
        "be compared there, because the net overflows or magnifies rounding."
    )


def _run_on_random_input(net: Model) -> dict[str, Array] | None:
    """Values from 0 to 1, or where the net takes them for indices, ones and zeros, or zeros."""
    random = np.random.default_rng(0)
    drawn = {
        name: random.random(net.graph.blobs[name].shape, np.float32) for name in net.graph.inputs
    }
    for make_usable in (np.positive, np.rint, np.floor):
        feeds = {name: np.asarray(make_usable(values)) for name, values in drawn.items()}
        try:
            for name, values in feeds.items():
                tensor_of(net.graph.blobs[name]).assign(values)
            net.forward()
        except DataError:
            continue
        return feeds
    return None


def _run(model: onnx.ModelProto, names: list[str], feeds: Mapping[str, Array]) -> list[Array]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors arrive as exceptions
    declared = len(model.graph.output)
    try:
        for name in set(names) - {output.name for output in model.graph.output}:
            model.graph.output.add(name=name)
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        return list(session.run(names, feeds))
    except Exception as error:  # its exceptions share no other base
        raise EngineError(
            f"ONNX Runtime cannot run the exported model: {error}",
            code="not-exportable",
            hint="`--no-check` writes the model all the same",
        ) from None
    finally:
        del model.graph.output[declared:]


def _compare_layers(
    net: Model, model: onnx.ModelProto, builder: Builder, feeds: Mapping[str, Array]
) -> float:
    """Give each layer the runtime's bottoms, so that no rounding adds up or tips a decision."""
    computed = [name for name in dict.fromkeys(builder.tensors.values()) if name not in feeds]
    arrays = {**feeds, **dict(zip(computed, _run(model, computed, feeds), strict=True))}

    def theirs(value: Value) -> Array:
        return arrays[builder.tensors[value]]

    worst = 0.0
    for position, node in enumerate(net.graph.nodes):
        if node.type == "Input" or not all(np.isfinite(theirs(x)).all() for x in node.bottom):
            continue
        for value in node.bottom:
            value.reshape(theirs(value).shape)
            net.assign(value, theirs(value))
        net.forward(position, position)
        for value in node.top:
            error = relative_error(theirs(value), value.tensor().fetch())
            if error > TOLERANCE:
                reason = (
                    f"in ONNX Runtime, `{value.name}` is off by {error:.1g} of its largest value"
                )
                raise unsupported(node.declaration, reason)
            worst = max(worst, error)
    return worst
