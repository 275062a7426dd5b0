"""Operators that combine tensors value by value, and casts."""

from __future__ import annotations

import functools
import math

import numpy as np
from onnx import TensorProto

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, Layer, Weight
from caffelike.interop.onnx.importer.graph import (
    FLOATS,
    NARROW_INTEGERS,
    Node,
    Tensor,
    Unsupported,
    is_free,
)
from caffelike.interop.onnx.importer.operators.registry import converts

# These would show the rounding of a product with a reciprocal.
_STEPS = ("Cast", "Ceil", "Equal", "Floor", "Round")


def _operands(net: Builder, node: Node, commute: bool = False) -> list[Blob]:
    blobs = [moves.aligned(net, tensor, node.output.ndim) for tensor in node.inputs]
    # A top is laid out like the first bottom, which had best be a whole one.
    return sorted(blobs, key=lambda blob: commute and blob.dims != node.output.dims)


def _refuse_wrapping(node: Node) -> None:
    if node.output.kind in NARROW_INTEGERS:
        raise Unsupported("on integers of 8 or 16 bits")


def _with_constant(node: Node) -> tuple[Tensor, Tensor] | None:
    """The input that has the output's shape and a stored one, if the node has just those."""
    for x, other in (node.inputs, node.inputs[::-1]) if len(node.inputs) == 2 else ():
        if other.is_stored and not x.is_stored and x.dims == node.output.dims:
            return x, other
    return None


@converts("Add", "Sum", "Sub", "Mean")
def add(net: Builder, node: Node) -> Blob:
    _refuse_wrapping(node)
    if len(node.inputs) == 1:
        return net.blob(node.inputs[0])
    if node.op != "Mean" and (pair := _with_constant(node)):
        x, term = pair
        if node.op != "Sub":
            y = _shifted(net, x, Weight(term.values[0], term.is_learned, term.origin))
        elif x is node.inputs[0]:
            y = _shifted(net, x, Weight(-term.values[0], False, term.origin))
        elif term.scalar is not None:
            y = net.add("Power", net.blob(x), scale=-1, shift=term.scalar)
        else:
            y = None
        if y:
            return y
    count = len(node.inputs)
    coeff = {"Sub": [1.0, -1.0], "Mean": [1 / count] * count}.get(node.op)
    return net.add("Eltwise", *_operands(net, node, commute=node.op != "Sub"), coeff=coeff)


@converts("Mul", "And")
def multiply(net: Builder, node: Node) -> Blob:
    _refuse_wrapping(node)
    if pair := _with_constant(node):
        x, factor = pair
        if y := _scaled(net, x, Weight(factor.values[0], factor.is_learned, factor.origin)):
            return y
    return net.add("Eltwise", *_operands(net, node, commute=True), operation="PROD")


@converts("Div")
def divide(net: Builder, node: Node) -> Blob:
    _refuse_wrapping(node)
    (x, divisor), is_whole = node.inputs, node.output.kind not in FLOATS
    is_exact = is_whole or any(reader and reader.op in _STEPS for reader in node.output.readers)
    if not is_exact and _with_constant(node) == (x, divisor) and divisor.values[0].all():
        reciprocal = Weight(1 / divisor.values[0].astype(np.float64), False, divisor.origin)
        if y := _scaled(net, x, reciprocal):
            return y
    y = net.add("Eltwise", *_operands(net, node), operation="DIV")
    return net.add("Unary", y, function="TRUNC") if is_whole else y


def _span(x: Tensor, weight: Weight) -> tuple[int, int] | None:
    """The first axis and the number of axes with which a weight lines up, if it has no gaps.

    The weight loses its other axes.
    """
    shape = (1,) * (x.ndim - weight.values.ndim) + weight.values.shape
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    first, end = (axes[0], axes[-1] + 1) if axes else (0, 0)
    if shape[first:end] != x.shape[first:end] or any(map(is_free, x.dims[first:end])):
        return None
    weight.values = weight.values.reshape(shape[first:end])
    return first, end - first


def _weight_span(layer: Layer) -> tuple[int, int] | None:
    """The axes of the top along which the layer can have a bias, or a normalization's scale."""
    ndim, settings = layer.tops[0].ndim, layer.settings
    if layer.type in ("Convolution", "Deconvolution", "GroupNorm"):
        return 1, 1
    if layer.type == "InnerProduct":
        return ndim - 1, 1
    if layer.type in ("LayerNorm", "Scale") and ndim:
        axis, count = settings["axis"] % ndim, settings["num_axes"]
        return axis, ndim - axis if count is None else count
    return None


def _shifted(net: Builder, x: Tensor, bias: Weight) -> Blob | None:
    layer = net.open_layer(x)
    if bias.values.size == 1 and not bias.is_learned:
        if layer and layer.type == "Power" and layer.settings.keys() == {"scale"}:
            layer.settings["shift"] = float(bias.values.item())
            return net.absorbed(layer)
        return net.add("Power", net.blob(x), shift=float(bias.values.item()))
    if (span := _span(x, bias)) is None:
        return None
    if layer and len(layer.weights) == 1 and span[1] and span == _weight_span(layer):
        bias.is_learned = bias.is_learned or layer.type != "Scale"
        layer.weights.append(bias)
        layer.settings["bias_term"] = True
        return net.absorbed(layer)
    return net.add("Bias", net.blob(x), weights=[bias], axis=span[0], num_axes=span[1])


def _scaled(net: Builder, x: Tensor, scale: Weight) -> Blob | None:
    if scale.values.size == 1 and not scale.is_learned:
        factor = float(scale.values.item())
        return net.blob(x) if factor == 1 else net.add("Power", net.blob(x), scale=factor)
    if (span := _span(x, scale)) is None:
        return None
    layer = net.open_layer(x)
    if layer and layer.settings.get("affine") is False and span == _weight_span(layer):
        layer.weights.append(Weight(scale.values, True, scale.origin))
        layer.settings |= {"affine": True, "bias_term": False}
        return net.absorbed(layer)
    return net.add("Scale", net.blob(x), weights=[scale], axis=span[0], num_axes=span[1])


@converts("Pow")
def power(net: Builder, node: Node) -> Blob:
    base, exponent = node.inputs
    if node.output.kind not in FLOATS:
        raise Unsupported("on integers")
    if exponent.scalar is not None:
        return net.add("Power", moves.aligned(net, base, node.output.ndim), power=exponent.scalar)
    return net.add("Pow", *_operands(net, node))


@converts("Max", "Min", "Or")
def extreme(net: Builder, node: Node) -> Blob:
    if len(node.inputs) == 1:
        return net.blob(node.inputs[0])
    if (pair := _with_constant(node)) and (limit := pair[1].scalar) is not None:
        low, high = (-math.inf, limit) if node.op == "Min" else (limit, math.inf)
        return net.add("Clip", net.blob(pair[0]), min=low, max=high)
    blobs = _operands(net, node, commute=True)
    if node.op != "Min":
        return net.add("Eltwise", *blobs, operation="MAX")
    negated = functools.partial(net.map, "Power", scale=-1)
    return negated(net.add("Eltwise", *map(negated, blobs), operation="MAX"))


_RELATIONS = {
    "Equal": "EQUAL",
    "Xor": "NOT_EQUAL",
    "Less": "LESS",
    "Greater": "LESS",
    "LessOrEqual": "LESS_OR_EQUAL",
    "GreaterOrEqual": "LESS_OR_EQUAL",
}


@converts(*_RELATIONS)
def compare(net: Builder, node: Node) -> Blob:
    blobs = _operands(net, node)[:: -1 if node.op.startswith("Greater") else 1]
    return net.add("EltwiseCompare", *blobs, relation=_RELATIONS[node.op])


@converts("IsNaN")
def is_nan(net: Builder, node: Node) -> Blob:
    x = net.blob(node.inputs[0])
    return net.add("EltwiseCompare", x, x, relation="NOT_EQUAL")


@converts("Where")
def where(net: Builder, node: Node) -> Blob:
    return net.add("IfElse", *_operands(net, node))


@converts("Cast")
def cast(net: Builder, node: Node) -> Blob:
    """All blobs are float32, so only a cast that changes values needs a layer."""
    x, source, target = net.blob(node.inputs[0]), node.inputs[0].kind, node.output.kind
    if target in FLOATS or source == TensorProto.BOOL:
        return x
    if target == TensorProto.BOOL:
        return net.add(
            "EltwiseCompare", x, net.parameter(np.zeros([1] * x.ndim)), relation="NOT_EQUAL"
        )
    if source in FLOATS:
        return net.add("Unary", x, function="TRUNC")
    _refuse_wrapping(node)
    return x
