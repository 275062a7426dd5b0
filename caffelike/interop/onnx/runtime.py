"""Completing an ONNX model, running it, and measuring how far off it is."""

from __future__ import annotations

import importlib.util
import math
from collections.abc import Mapping

import numpy as np
import onnx

from caffelike import __version__
from caffelike.diagnostics import EngineError
from caffelike.engines.tensor import Array
from caffelike.interop.onnx.free_axes import Dims

OPSET, IR_VERSION = 17, 8
TOLERANCE = 1e-4  # of a blob's largest value


def declare(
    model: onnx.ModelProto, name: str, inputs: Mapping[str, Dims], outputs: Mapping[str, Dims]
) -> None:
    """Give a model that has its nodes all else that it needs."""
    model.ir_version = IR_VERSION
    model.opset_import.add(domain="", version=OPSET)
    model.producer_name, model.producer_version = "caffelike", __version__
    model.graph.name = name
    for listed, shapes in ((model.graph.input, inputs), (model.graph.output, outputs)):
        for tensor, dims in shapes.items():
            listed.append(onnx.helper.make_tensor_value_info(tensor, onnx.TensorProto.FLOAT, dims))


def has_onnx_runtime() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def run(model: onnx.ModelProto, names: list[str], feeds: Mapping[str, Array]) -> list[Array]:
    """Any of the model's tensors: by ONNX Runtime, or without it by `onnx`'s slow evaluator."""
    declared = len(model.graph.output)
    try:
        for name in set(names) - {output.name for output in model.graph.output}:
            model.graph.output.add(name=name)
        if not has_onnx_runtime():
            from onnx.reference import ReferenceEvaluator

            return list(map(np.asarray, ReferenceEvaluator(model).run(names, dict(feeds))))
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # errors arrive as exceptions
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


def relative_error(got: Array, want: Array) -> float:
    """The largest difference over the largest expected value, of those that are finite."""
    if got.shape != want.shape:
        return math.inf
    finite = np.isfinite(want)
    gap = np.abs(got[finite].astype(np.float64) - want[finite]).max(initial=0)
    error = float(gap / np.abs(want[finite]).max(initial=np.finfo(np.float32).tiny))
    return math.inf if math.isnan(error) else error
