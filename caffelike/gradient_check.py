"""Checking a layer's `backward` against central differences in float64."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config import Origin, parse
from caffelike.diagnostics import Source, UsageError
from caffelike.engines import Engine, create_engine
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Shape
from caffelike.layers.base import Context, Layer
from caffelike.layers.registry import register
from caffelike.net import Net
from caffelike.proto import pb
from caffelike.value import InPlaceBlob, Value


def single_layer_net(
    layer: str, shapes: Sequence[Shape], phase: int, engine: Engine, tops: int = 1
) -> Net:
    """A net of one layer, given as the inside of its prototxt block, on inputs of those shapes."""
    config = parse(Source("<layer>", f"layer {{ {layer} }}"), pb.NetParameter(force_backward=True))
    declared = config.message.layer[0]
    declared.name = declared.name or "layer"
    if not declared.bottom:
        declared.bottom.extend(f"bottom{index}" for index in range(len(shapes)))
    if not declared.top:
        declared.top.extend(f"top{index}" for index in range(tops))
    if shapes:
        inputs = pb.LayerParameter(name="input", type="Input", top=dict.fromkeys(declared.bottom))
        inputs.input_param.shape.extend(pb.BlobShape(dim=shape) for shape in shapes)
        config.message.layer.insert(0, inputs)
        config.origin.fields["layer"].insert(0, Origin())
    state = pb.NetState(phase=pb.Phase.Name(phase))
    return Net._from_config(config, state, Context(Ops(engine), seed=0))


def check_gradients(
    layer: str | type[Layer],
    bottoms: Sequence[ArrayLike],
    *,
    params: Sequence[ArrayLike] | None = None,
    tops: int = 1,
    param_str: str = "",
    check_bottoms: Collection[int] | None = None,
    phase: int = pb.TRAIN,
    step: float = 1e-6,
    tolerance: float = 1e-6,
) -> None:
    """Raise AssertionError unless the layer's gradients match central differences.

    `layer` is a `Layer` subclass, or the inside of a prototxt block such as `'type: "ReLU"'`.
    It runs in float64. Every learned parameter is checked, and the bottoms in `check_bottoms`
    (by default all that take a gradient). `params` replaces the parameters' first values. Errors
    are relative to the largest gradient, or to 1 if that is smaller.
    """
    if not isinstance(layer, str):
        name = f"{layer.__module__}.{layer.__name__}"
        register(name)(layer)
        settings = pb.PythonParameter(param_str=param_str)
        layer = f'type: "{name}" python_param {{ {settings} }}'
    arrays = [np.array(values, np.float64) for values in bottoms]
    engine = create_engine("numpy", dtype=np.float64)
    net = single_layer_net(layer, [array.shape for array in arrays], phase, engine, tops)
    probe = _Probe(net, arrays, params)
    for label, value in probe.differentiable(check_bottoms).items():
        computed, expected = probe.gradients[value], probe.differences(value, step)
        errors = np.abs(computed - expected) / max(1, np.abs(expected).max(initial=0))
        if not np.all(errors <= tolerance):
            worst = np.unravel_index(np.argmax(errors), errors.shape)
            raise AssertionError(
                f"the gradient of {label} at {tuple(map(int, worst))} is {computed[worst]:.9g}, "
                f"but central differences give {expected[worst]:.9g}"
            )


class _Probe:
    """The objective `sum(top * weight)` for random weights, as a function of all inputs."""

    def __init__(self, net: Net, bottoms: list[Array], params: Sequence[ArrayLike] | None) -> None:
        self.net, graph = net, net._graph
        self.node = next(
            node for node in reversed(graph.nodes) if not node.declaration.is_automatic
        )
        self.inputs = graph.nodes[0].top if bottoms else []
        if params is not None and len(params) != len(self.node.params):
            raise UsageError(f"the layer has {len(self.node.params)} parameters, not {len(params)}")
        self.values = dict(zip(self.inputs, bottoms, strict=True))
        for index, blob in enumerate(self.node.params):
            first = blob.tensor().fetch() if params is None else params[index]
            self.values[blob] = np.array(first, np.float64).reshape(blob.shape)
        self._forward(restore=False)  # lets the layer make its state
        self.state = copy.deepcopy(self.node.builtin.get_state()) if self.node.builtin else {}
        random = np.random.default_rng(0)
        self.weights = [random.standard_normal(top.shape) for top in self._forward()]
        for value, weight in zip(self.node.top, self.weights, strict=True):
            value.tensor(diff=True).assign(weight)
        net.clear_param_diffs()
        net._plan.backward()
        self.gradients = {value: value.tensor(diff=True).fetch() for value in self.values}

    def differentiable(self, chosen: Collection[int] | None) -> dict[str, Value]:
        builtin = self.node.builtin
        state = builtin.state_params if builtin else set()
        if chosen is None:
            chosen = [i for i in range(len(self.inputs)) if self.node.propagate_down[i]]
        params = enumerate(self.node.params)
        return {f"bottom {index}": self.inputs[index] for index in chosen} | {
            f"parameter {index}": blob for index, blob in params if index not in state
        }

    def _forward(self, restore: bool = True) -> list[Array]:
        if restore and self.node.builtin:
            self.node.builtin.set_state(self.state)
        for value, array in self.values.items():
            value.tensor().assign(array)
        for name, value in zip(self.net.inputs, self.inputs, strict=True):
            if isinstance(blob := self.net.blobs[name], InPlaceBlob):
                blob.show(value, diff=False)
        self.net._plan.forward()
        return [value.tensor().fetch() for value in self.node.top]

    def _objective(self) -> float:
        pairs = zip(self._forward(), self.weights, strict=True)
        return float(sum(np.vdot(top, weight) for top, weight in pairs))

    def differences(self, value: Value, step: float) -> Array:
        array, slopes = self.values[value], np.zeros(value.shape)
        for index in np.ndindex(array.shape):
            middle = array[index].copy()
            array[index] = middle + step
            above = self._objective()
            array[index] = middle - step
            slopes[index] = (above - self._objective()) / (2 * step)
            array[index] = middle
        return slopes
