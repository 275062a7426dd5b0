"""Normalizations."""

from __future__ import annotations

from typing import Any

import numpy as np

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, Weight, weight_of
from caffelike.interop.onnx.importer.graph import Node, Unsupported, fixed
from caffelike.interop.onnx.importer.operators.reductions import reduced
from caffelike.interop.onnx.importer.operators.registry import converts

_MOMENTUM = 0.9


@converts("BatchNormalization")
def batch_norm(net: Builder, node: Node) -> Blob:
    x = net.blob(node.inputs[0])
    if node.get("training_mode") or sum(bool(tensor.name) for tensor in node.outputs) > 1:
        raise Unsupported("that was exported in training mode")
    if (not node.get("spatial", 1) and node.inputs[1].ndim > 1) or x.ndim < 2:
        raise Unsupported("whose statistics are not those of channels")
    fixed(x.dims[1])
    scale, bias, mean, variance = map(weight_of, node.inputs[1:])
    momentum = given if 0 < (given := node.get("momentum", 0)) < 1 else _MOMENTUM
    # The count at which Caffe's running sums move as slowly as the model's averages did.
    count = np.array([1 / (1 - momentum)], np.float32)
    sums = [Weight(each.values * count, origin=each.origin) for each in (mean, variance)]
    y = net.add(
        "BatchNorm",
        x,
        weights=[*sums, Weight(count)],
        eps=node.get("epsilon"),
        moving_average_fraction=momentum,
    )
    return net.add("Scale", y, weights=[scale, bias], axis=1, num_axes=1, bias_term=True)


def _affine(weights: list[Weight]) -> dict[str, Any]:
    return {"affine": bool(weights), "bias_term": len(weights) > 1 if weights else None}


@converts("LayerNormalization", "layer_norm")
def layer_norm(net: Builder, node: Node) -> list[Blob]:
    """A `layer_norm` has no weights yet, and may end before the last axis."""
    x, axis = net.blob(node.inputs[0]), node.axis(-1)
    count = node.get("num_axes", x.ndim - axis)
    shape = [fixed(size) for size in x.dims[axis : axis + count] if len(node.inputs) > 1]
    weights = [weight_of(tensor) for tensor in node.inputs[1:]]
    for weight in weights:
        if weight.values.ndim > count and max(weight.values.shape[:-count]) > 1:
            raise Unsupported("with weights for axes that it does not normalize")
        weight.values = np.broadcast_to(weight.values.reshape(weight.values.shape[-count:]), shape)
    order, statistics = list(range(x.ndim)), _statistics(net, node, x)
    if count == 1 and weights and x.layer.type == "Permute" and _is_undone(node, x):
        order, x = x.layer.settings["order"], x.layer.bottoms[0]
        axis = order[axis]
    is_last = axis + count == x.ndim
    y = net.map(
        "LayerNorm",
        x,
        weights=weights,
        axis=axis - x.ndim if is_last else axis,
        num_axes=None if is_last else count,
        eps=node.get("epsilon"),
        **_affine(weights),
    )
    return [moves.permute(net, y, order), *statistics]


def _statistics(net: Builder, node: Node, x: Blob) -> list[Blob]:
    """The mean and the inverse deviation, if the model reads them."""
    if not any(tensor.readers for tensor in node.outputs[1:]):
        return []
    axes = list(range(node.axis(-1), x.ndim))
    mean = reduced(net, x, "MEAN", axes)
    squares = net.map("Power", net.add("Eltwise", x, mean, coeff=[1, -1]), power=2)
    variance = reduced(net, squares, "MEAN", axes)
    return [mean, net.map("Power", variance, shift=node.get("epsilon", 1e-5), power=-0.5)]


def _is_undone(node: Node, x: Blob) -> bool:
    """Whether the axes were only reordered for the node, as for the channels of an image."""
    inverse = np.argsort(x.layer.settings["order"]).tolist()
    return all(reader and reader.get("perm") == inverse for reader in node.output.readers)


@converts("GroupNormalization", "InstanceNormalization", "group_norm")
def group_norm(net: Builder, node: Node) -> Blob:
    """A `group_norm` has no weights yet. Opset 18 has them for each group, not each channel."""
    x = net.blob(node.inputs[0])
    if x.ndim < 2:
        raise Unsupported("without channels")
    channels = fixed(x.dims[1])
    weights = [
        weight_of(w, lambda w: w.repeat(channels // max(1, w.size))) for w in node.inputs[1:]
    ]
    groups, eps = node.get("num_groups", channels), node.get("epsilon")
    return net.add("GroupNorm", x, weights=weights, num_groups=groups, eps=eps, **_affine(weights))


@converts("LRN")
def lrn(net: Builder, node: Node) -> Blob:
    if node.get("size") % 2 == 0 or node.output.ndim != 4:
        raise Unsupported("of an even size, or not on images")
    return net.add(
        "LRN",
        net.blob(node.inputs[0]),
        local_size=node.get("size"),
        alpha=node.get("alpha", 1e-4),
        beta=node.get("beta"),
        k=node.get("bias"),
    )


@converts("LpNormalization")
def lp_norm(net: Builder, node: Node) -> Blob:
    x, axis, is_euclidean = net.blob(node.inputs[0]), node.axis(-1), node.get("p", 2) == 2
    norm = reduced(net, x, "SUMSQ" if is_euclidean else "ASUM", [axis])
    tiny = float(np.finfo(np.float32).tiny)  # so that zeros stay zeros
    norm = net.map("Power", norm, power=0.5 if is_euclidean else 1, shift=tiny)
    return net.add("Eltwise", x, norm, operation="DIV")
