"""What the `onnx` package knows of one node: its outputs' shapes, their values, and its body."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from caffelike.engines.tensor import Array, Shape
from caffelike.interop.onnx.importer.graph import Invalid, Tensor

_LONGEST_SETTING = 1024  # larger tensors are weights, on whose values no shape depends
# Until then, these were said to keep a last window that starts in the padding. No runtime does.
_INFERRED_AS_OF = {"MaxPool": 22, "AveragePool": 22, "LpPool": 22}
_EVALUATED_AS_OF = {"DequantizeLinear": 19}  # it has no older one


def schema_of(node: onnx.NodeProto, opset: int) -> onnx.defs.OpSchema | None:
    try:
        return onnx.defs.get_schema(node.op_type, opset)
    except onnx.defs.SchemaError:
        return None


def array_of(tensor: onnx.TensorProto) -> Array:
    try:
        return numpy_helper.to_array(tensor)
    except Exception as error:  # whatever NumPy makes of the wrong bytes
        raise Invalid(f"its values do not fit its type and shape ({error})") from None


def attributes_of(node: onnx.NodeProto) -> dict[str, Any]:
    try:
        found = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    except ValueError as error:
        raise Invalid(str(error)) from None
    return {
        name: value.decode(errors="replace") if isinstance(value, bytes) else value
        for name, value in found.items()
    }


def _type(tensor: Tensor, trial: int) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(tensor.kind, tensor.shapes[trial])


def infer(
    node: onnx.NodeProto, opset: int, inputs: Mapping[str, Tensor], trial: int
) -> list[tuple[int, Shape] | None]:
    """The type and shape of each output, where they can be told."""
    schema = schema_of(node, max(opset, _INFERRED_AS_OF.get(node.op_type, 0)))
    assert schema is not None
    if node.op_type == "GroupNormalization" and node.input and node.input[0]:  # it has no rule
        return [(inputs[node.input[0]].kind, inputs[node.input[0]].shapes[trial])]
    try:
        settings = {
            name: numpy_helper.from_array(tensor.values[trial], name)
            for name, tensor in inputs.items()
            if tensor.values and tensor.values[trial].size <= _LONGEST_SETTING
        }
        types = {name: _type(tensor, trial) for name, tensor in inputs.items()}
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, settings)
    except Exception as error:  # its C++ raises several kinds
        raise Invalid(_first_line(error)) from None
    return [_known(found.get(name, onnx.TypeProto()).tensor_type) for name in node.output]


def _known(declared: onnx.TypeProto.Tensor) -> tuple[int, Shape] | None:
    dims = declared.shape.dim
    if not (declared.HasField("shape") and all(dim.HasField("dim_value") for dim in dims)):
        return None
    shape = tuple(dim.dim_value for dim in dims)
    if min(shape, default=0) < 0:
        raise Invalid(f"its output would have the shape {shape}")
    return declared.elem_type, shape


def evaluate(node: onnx.NodeProto, opset: int, inputs: Mapping[str, Array]) -> list[Array]:
    graph = onnx.GraphProto(node=[node])  # of a bare node, it would assume the newest opset
    opset = max(opset, _EVALUATED_AS_OF.get(node.op_type, 0))
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            evaluator = ReferenceEvaluator(graph, opsets={"": opset})
            results = evaluator.run([name for name in node.output if name], dict(inputs))
        return [np.asarray(result) for result in results]
    except Exception as error:  # it passes on whatever NumPy raises
        raise Invalid(_first_line(error)) from None


def body_of(
    node: onnx.NodeProto, opset: int, inputs: Mapping[str, Tensor]
) -> onnx.FunctionProto | None:
    """The standard's own spelling of an operator in simpler ones, if it has one."""
    schema: Any = schema_of(node, opset)
    if versions := [each for each in schema.function_opset_versions if each <= opset]:
        body = schema.get_function_with_opset_version(max(versions))
    elif schema.has_context_dependent_function:
        versions = schema.context_dependent_function_opset_versions
        version = max((each for each in versions if each <= opset), default=min(versions))
        types = [_type(inputs[x], 0) if x else onnx.TypeProto() for x in node.input]
        body = schema.get_context_dependent_function_with_opset_version(
            version, node.SerializeToString(), [each.SerializeToString() for each in types]
        )
    elif schema.has_function:
        body = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    else:
        return None
    function = onnx.FunctionProto.FromString(body)
    defaults = (each.default_value for each in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.name)
    return function if function.node else None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:200] or type(error).__name__


def has_body(op: str) -> bool:
    """Whether the standard spells it out in other operators."""
    schema: Any = onnx.defs.get_schema(op) if onnx.defs.has(op) else None
    return bool(schema and (schema.has_function or schema.has_context_dependent_function))
