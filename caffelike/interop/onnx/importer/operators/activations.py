"""Functions of one value, and softmax."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, weight_of
from caffelike.interop.onnx.importer.graph import FLOATS, Node, Unsupported, fixed
from caffelike.interop.onnx.importer.operators.reductions import shifted_log_sum_exp
from caffelike.interop.onnx.importer.operators.registry import converts

# The layer's type, and its settings from the node's attributes.
_ONE_LAYER: dict[str, tuple[str, Callable[[Node], dict[str, Any]]]] = {
    "Abs": ("AbsVal", lambda _: {}),
    "Elu": ("ELU", lambda node: {"alpha": node.get("alpha")}),
    "Exp": ("Exp", lambda _: {}),
    "Gelu": (
        "GELU",
        lambda node: {"approximate": "TANH" * (node.get("approximate") == "tanh") or None},
    ),
    "HardSigmoid": (
        "HardSigmoid",
        lambda node: {"alpha": node.get("alpha", 0.2), "beta": node.get("beta")},
    ),
    "HardSwish": ("HardSwish", lambda _: {}),
    "LeakyRelu": ("ReLU", lambda node: {"negative_slope": node.get("alpha", 0.01)}),
    "Log": ("Log", lambda _: {}),
    "Neg": ("Power", lambda _: {"scale": -1}),
    "Not": ("Power", lambda _: {"scale": -1, "shift": 1}),
    "Reciprocal": ("Power", lambda _: {"power": -1}),
    "Relu": ("ReLU", lambda _: {}),
    "Sigmoid": ("Sigmoid", lambda _: {}),
    "Softplus": ("BNLL", lambda _: {}),
    "Sqrt": ("Power", lambda _: {"power": 0.5}),
    "Swish": ("Swish", lambda node: {"beta": node.get("alpha")}),
    "Tanh": ("TanH", lambda _: {}),
    "ThresholdedRelu": ("ThresholdedReLU", lambda node: {"threshold": node.get("alpha", 1)}),
}


@converts(*_ONE_LAYER)
def activation(net: Builder, node: Node) -> Blob:
    kind, settings = _ONE_LAYER[node.op]
    return net.add(kind, net.blob(node.inputs[0]), **settings(node))


@converts("Ceil", "Cos", "Erf", "Floor", "Round", "Sign", "Sin")
def unary(net: Builder, node: Node) -> Blob:
    return net.add("Unary", net.blob(node.inputs[0]), function=node.op.upper())


@converts("Selu")
def selu(net: Builder, node: Node) -> Blob:
    y = net.add("ELU", net.blob(node.inputs[0]), alpha=node.get("alpha", 1.6732632))
    return net.add("Power", y, scale=node.get("gamma", 1.050701))


@converts("Clip")
def clip(net: Builder, node: Node) -> Blob:
    x = net.blob(node.inputs[0])
    low = np.ravel(node.setting("min", 1, -math.inf))[0]
    high = np.ravel(node.setting("max", 2, math.inf))[0]
    if low == 0 and high in (6, math.inf):
        return net.add("ReLU6" if high == 6 else "ReLU", x)
    return net.add("Clip", x, min=float(min(low, high)), max=float(high))


@converts("PRelu")
def prelu(net: Builder, node: Node) -> Blob:
    x, slopes = net.blob(node.inputs[0]), weight_of(node.inputs[1])
    shape = (1,) * (x.ndim - slopes.values.ndim) + slopes.values.shape
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    if x.ndim < 2 or len(axes) > 1:  # the layer has slopes for channels only
        below = net.map("Clip", x, min=-math.inf, max=0.0)
        factors = net.parameter(slopes.values.reshape(shape), True, slopes.origin)
        sloped = net.add("Eltwise", below, factors, operation="PROD")
        return net.add("Eltwise", net.map("ReLU", x), sloped)
    slopes.values = slopes.values.reshape([fixed(x.dims[axis]) for axis in axes])
    order = list(range(x.ndim))
    for axis in axes:
        order[1], order[axis] = axis, 1
    y = net.map("PReLU", moves.permute(net, x, order), weights=[slopes], channel_shared=not axes)
    return moves.unpermute(net, y, order)


@converts("Softmax", "LogSoftmax")
def softmax(net: Builder, node: Node) -> Blob:
    x = net.blob(node.inputs[0])
    axis = node.axis(1 if node.opset < 13 else -1)
    if node.opset < 13 and any(max(size) > 1 for size in x.dims[axis + 1 :]):  # they are flattened
        x = moves.reshape(net, x, [*x.dims[:axis], net.product(x.dims[axis:])])
    y = net.map("Softmax", x, axis=axis) if node.op == "Softmax" else _log_softmax(net, x, axis)
    return moves.reshape(net, y, node.output.dims)


def _log_softmax(net: Builder, x: Blob, axis: int) -> Blob:
    shifted, _, total = shifted_log_sum_exp(net, x, [axis])
    return net.add("Eltwise", shifted, total, dims=x.dims, coeff=[1, -1])


@converts("Dropout")
def dropout(net: Builder, node: Node) -> Blob:
    if node.setting("training_mode", 2, False):
        raise Unsupported("that drops values when the model is run")
    x, ratio = net.blob(node.inputs[0]), node.setting("ratio", 1, 0.5)
    is_useful = node.output.kind in FLOATS and isinstance(ratio, float) and 0 < ratio < 1
    return net.add("Dropout", x, dropout_ratio=ratio) if is_useful else x
