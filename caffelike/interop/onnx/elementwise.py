"""Layers that work value by value."""

from __future__ import annotations

import functools

from caffelike.engines.formula import Formula, nodes, operand
from caffelike.interop.onnx.builder import Builder, converts
from caffelike.interop.onnx.formulas import expressions
from caffelike.layers.activations.activation import Activation
from caffelike.layers.activations.relu import ReLU
from caffelike.layers.activations.relu6 import CEILING, ReLU6
from caffelike.layers.activations.softmax import Softmax
from caffelike.layers.arithmetic.axpy import Axpy
from caffelike.layers.arithmetic.broadcasting import Broadcasting
from caffelike.layers.arithmetic.eltwise import Eltwise
from caffelike.layers.base import Builtin
from caffelike.layers.regularization.dropout import Dropout

_SAME_OP = {"Sigmoid": "Sigmoid", "TanH": "Tanh", "AbsVal": "Abs", "BNLL": "Softplus"}


def evaluate(onnx: Builder, formula: Formula, *operands: str | float) -> list[str]:
    """A formula's results as tensors, so that its maths is not written a second time."""
    return expressions(onnx, formula.results, operands)


@converts(*_SAME_OP)
def same_op(onnx: Builder, layer: Builtin, x: str) -> str:
    return onnx.op(_SAME_OP[layer.type], x)


@converts("Power", "Exp", "Log", "Threshold")
def by_formula(onnx: Builder, layer: Activation, x: str) -> str:
    (y,) = evaluate(onnx, layer.function, x, *layer.constants)
    if operand(0) in nodes(layer.function.results):
        return y
    return onnx.op("Expand", y, onnx.op("Shape", x))


@converts("ReLU")
def relu(onnx: Builder, layer: ReLU, x: str) -> str:
    return onnx.op("LeakyRelu", x, alpha=layer.slope) if layer.slope else onnx.op("Relu", x)


@converts("ReLU6")
def relu6(onnx: Builder, layer: ReLU6, x: str) -> str:
    y = onnx.op("Clip", x, 0, CEILING)
    return onnx.op("Add", y, onnx.scaled(onnx.op("Min", x, 0), layer.slope)) if layer.slope else y


@converts("PReLU")
def prelu(onnx: Builder, layer: Builtin, x: str) -> str:
    aligned = (layer.blobs[0].count,) + (1,) * (onnx.node.bottom[0].ndim - 2)
    return onnx.op("PRelu", x, onnx.weight(0, aligned))


@converts("ELU")
def elu(onnx: Builder, layer: Builtin, x: str) -> str:
    return onnx.op("Elu", x, alpha=layer.layer_param.elu_param.alpha)


@converts("Swish")
def swish(onnx: Builder, layer: Builtin, x: str) -> str:
    return onnx.op("Mul", x, onnx.op("Sigmoid", onnx.scaled(x, layer.layer_param.swish_param.beta)))


@converts("Clip")
def clip(onnx: Builder, layer: Builtin, x: str) -> str:
    return onnx.op("Clip", x, layer.layer_param.clip_param.min, layer.layer_param.clip_param.max)


@converts("Dropout")
def dropout(onnx: Builder, layer: Dropout, x: str) -> str:
    if layer.drops:
        raise onnx.refuse("it drops values at random even in TEST", "dropout_param")
    return onnx.scaled(x, layer.scale)


@converts("Softmax")
def softmax(onnx: Builder, layer: Softmax, x: str) -> str:
    return onnx.op("Softmax", x, axis=layer.axis)


@converts("Eltwise")
def eltwise(onnx: Builder, layer: Eltwise, *terms: str) -> str:
    settings = layer.settings
    if settings.operation == settings.MAX:
        return onnx.op("Max", *terms)
    kind = "Mul" if settings.operation == settings.PROD else "Add"
    return functools.reduce(
        functools.partial(onnx.op, kind), map(onnx.scaled, terms, layer.weights)
    )


@converts("Scale", "Bias")
def scale_or_bias(onnx: Builder, layer: Broadcasting, x: str, given: str | None = None) -> str:
    if given is None:
        small = onnx.weight(0, layer.aligned)
    else:
        whole, part = onnx.node.bottom
        axis = layer.settings.axis % whole.ndim if part.ndim else whole.ndim
        after = range(part.ndim, whole.ndim - axis)
        small = onnx.op("Unsqueeze", given, after) if after else given
    if layer.type == "Bias":
        return onnx.op("Add", x, small)
    y = onnx.op("Mul", x, small)
    return onnx.op("Add", y, onnx.weight(-1, layer.aligned)) if layer.settings.bias_term else y


@converts("Axpy")
def axpy(onnx: Builder, layer: Axpy, a: str, x: str, y: str) -> str:
    return onnx.op("Add", onnx.op("Mul", onnx.reshape(a, (-1, *layer.aligned[1:])), x), y)
