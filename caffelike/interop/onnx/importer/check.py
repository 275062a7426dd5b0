"""Comparing an imported net with its model, which ONNX Runtime runs."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx

from caffelike.blobs.blob import tensor_of
from caffelike.diagnostics import DataError, FileError, shown
from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer.graph import FLOATS, Graph, Tensor, moving
from caffelike.interop.onnx.importer.inputs import Axis, Inputs
from caffelike.interop.onnx.runtime import has_onnx_runtime, relative_error
from caffelike.model import Model

# Of an output's largest value. Two correct runtimes can be 1e-4 apart on a deep net.
_TOLERANCE, _HALF_PRECISION_TOLERANCE = 1e-3, 3e-2
_TIPPED_SHARE = 1e-3  # of whole numbers, such as classes of pixels, which rounding may tip
_HALVES = (onnx.TensorProto.FLOAT16, onnx.TensorProto.BFLOAT16)


class Check:
    """At the declared sizes, and with all free axes changed.

    `outputs` has the net's blob for each of the model's outputs, and `scores` for what goes into a
    softmax that gives one.
    """

    def __init__(
        self,
        model: onnx.ModelProto,
        inputs: Inputs,
        graph: Graph,
        outputs: Mapping[str, str],
        scores: Mapping[Tensor, str],
    ) -> None:
        self._model, self._inputs, self._graph = model, inputs, graph
        self._scores = {tensor.name for tensor in scores} - set(outputs)
        self._tensors = {tensor.name: tensor for tensor in scores} | graph.outputs
        self._blobs = {tensor.name: blob for tensor, blob in scores.items()} | dict(outputs)
        is_coarse = any(x.kind in _HALVES for node in graph.nodes for x in node.outputs)
        self._tolerance = _HALF_PRECISION_TOLERANCE if is_coarse else _TOLERANCE

    def __call__(self, net: Model) -> str:
        if not has_onnx_runtime():
            return "Not checked: `pip install onnxruntime` to have it checked."
        try:
            self._session = _session(self._model, self._scores)
            error, sizes = self._compare(net, []), ""
        except _CannotRun as reason:
            return f"Not checked, because {reason}"
        if self._inputs.free:
            try:
                error = max(error, self._compare(net, self._inputs.free))
                sizes = ", also at other sizes"
            except _CannotRun:
                sizes = "; other sizes could not be checked"
        return f"The net agrees with ONNX Runtime to {error:.1g} on random input{sizes}."

    def _compare(self, net: Model, changed: Sequence[Axis]) -> float:
        feeds, wanted = self._run_model(changed)
        _run_net(net, feeds)
        errors, slack = [], 0.0
        for (name, tensor), want in zip(self._tensors.items(), wanted, strict=True):
            got, want = net.read(self._blobs[name]), want.astype(np.float64)
            error = relative_error(got, want)
            if tensor.kind not in FLOATS and got.shape == want.shape:
                error = 0 if np.mean(got != want) <= _TIPPED_SHARE else math.inf
            if error <= self._tolerance:
                errors.append(error)
            elif not (scores_of(tensor) and error <= slack):
                raise _disagreement(name, error, feeds)
            if name in self._scores:  # where they are huge, their rounding decides the softmax
                gap = error * np.abs(want[np.isfinite(want)]).max(initial=0)
                slack = max(slack, math.expm1(min(2 * gap, 20)))
        return max(errors)

    def _run_model(self, changed: Sequence[Axis]) -> tuple[dict[str, Array], list[Array]]:
        """Input for which the outputs are finite, and those outputs."""
        for is_positive in (False, True):
            random = np.random.default_rng(0)
            feeds = {
                x.name: _draw(random, x, self._inputs.shape(x.name, *changed), is_positive)
                for x in self._graph.inputs
            }
            trial = self._inputs.baked_trial
            wanted = self._run_in_halves(feeds, trial) if changed and trial else self._run(feeds)
            if all(np.isfinite(values).all() for values in wanted):
                return feeds, wanted
        if not all(np.isfinite(values).any() for values in wanted):
            raise _CannotRun("the model gives no finite output for random input.")
        return feeds, wanted

    def _run_in_halves(self, feeds: Mapping[str, Array], trial: int) -> list[Array]:
        """For a model that takes only its own batch size."""

        def batch_axis(tensor: Tensor) -> int | None:
            return next((i for i, size in enumerate(tensor.dims) if trial in moving(size)), None)

        def half(tensor: Tensor, index: int) -> Array:
            values, axis = feeds[tensor.name], batch_axis(tensor)
            return values if axis is None else np.split(values, 2, axis)[index]

        halves = [self._run({x.name: half(x, i) for x in self._graph.inputs}) for i in (0, 1)]
        axes = map(batch_axis, self._tensors.values())
        return [
            first if axis is None else np.concatenate([first, second], axis)
            for first, second, axis in zip(*halves, axes, strict=True)
        ]

    def _run(self, feeds: Mapping[str, Array]) -> list[Array]:
        try:
            return list(self._session.run(list(self._tensors), dict(feeds)))
        except Exception as error:  # its exceptions share no other base
            raise _CannotRun(f"ONNX Runtime fails on random input: {error}") from None


class _CannotRun(Exception):
    pass


def scores_of(output: Tensor) -> Tensor | None:
    """What went into the softmax of the main graph that gives this output, if one does."""
    chances = output
    while view := chances.made_by("Reshape", "Flatten", "Squeeze"):
        chances = view.inputs[0]
    softmax = chances.made_by("Softmax")
    if not softmax or chances.dims[:1] != output.dims[:1]:
        return None
    source = softmax.inputs[0].producer
    return softmax.inputs[0] if source and not source.within else None


def _run_net(net: Model, feeds: Mapping[str, Array]) -> None:
    for name, values in feeds.items():
        net.graph.blobs[name].reshape(values.shape)
    net.reshape()
    for name, values in feeds.items():
        tensor_of(net.graph.blobs[name]).assign(values.astype(np.float32))
    try:
        net.forward()
    except DataError as error:
        raise _CannotRun(f"the net takes no random input: {error.args[0]}") from None


def _disagreement(name: str, error: float, feeds: Mapping[str, Array]) -> FileError:
    shapes = ", ".join(str(values.shape) for values in feeds.values())
    return FileError(
        f"the imported net disagrees with ONNX Runtime: for random input of {shapes}, "
        f"{shown(name)} is off by {error:.1g} of its largest value",
        code="not-importable",
        hint="if the model only magnifies rounding, `--no-check` writes the net",
    )


def _session(model: onnx.ModelProto, more_outputs: Iterable[str]) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors arrive as exceptions
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Protobuf merges a message that follows another into it.
    more = onnx.GraphProto(output=[onnx.ValueInfoProto(name=name) for name in more_outputs])
    try:
        content = model.SerializeToString() + onnx.ModelProto(graph=more).SerializeToString()
        return onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise _CannotRun(f"ONNX Runtime cannot load the model: {error}") from None


def _draw(
    random: np.random.Generator, tensor: Tensor, shape: Sequence[int], is_positive: bool
) -> Array:
    """Whole numbers are 0 or 1, as a mask's, unless they only pick rows of a table."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.kind)
    if tensor.kind in FLOATS:
        return np.asarray((random.random if is_positive else random.standard_normal)(shape), dtype)
    tables = [x.inputs[0] for x in tensor.readers if x and x.op == "Gather" and not x.get("axis")]
    rows = [table.shape[0] for table in tables if table is not tensor]
    is_picture = tensor.kind == onnx.TensorProto.UINT8
    values = np.asarray(random.integers(min(rows, default=256 if is_picture else 2), size=shape))
    if not rows and values.ndim:
        values[..., 0] = 1  # no row of a mask hides everything
    return values.astype(dtype)
