"""Convolution and its transpose."""

from __future__ import annotations

from typing import Any

import numpy as np

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, weight_of
from caffelike.interop.onnx.importer.graph import Node, Unsupported, fixed
from caffelike.interop.onnx.importer.operators.geometry import Geometry, geometry_of, per_axis
from caffelike.interop.onnx.importer.operators.registry import converts


@converts("Conv", "ConvTranspose")
def convolution(net: Builder, node: Node) -> Blob:
    x, weights = net.blob(node.inputs[0]), [weight_of(tensor) for tensor in node.inputs[1:]]
    fixed(x.dims[1])
    if weights[1:] and not (weights[1].origin or weights[1].values.any()):
        weights.pop()  # the exporter made these zeros for a layer that has no bias
    window = geometry_of(node, weights[0].values.shape[2:])
    settings = {
        "weights": weights,
        "num_output": node.output.shape[1],
        "kernel_size": per_axis(window.kernel),
        "stride": per_axis(window.stride, 1),
        "dilation": per_axis(window.dilation, 1),
        "group": node.get("group"),
        "bias_term": len(weights) > 1,
    }
    if node.op == "ConvTranspose":
        return _deconvolution(net, node, x, window, settings)
    if window.before == window.after:
        return net.add("Convolution", x, pad=per_axis(window.before, 0), **settings)
    return net.add("Convolution", moves.pad(net, x, window.sides), **settings)


def _deconvolution(
    net: Builder, node: Node, x: Blob, window: Geometry, settings: dict[str, Any]
) -> Blob:
    """The layer trims both ends alike, and gives back less than a stride at the far one.

    What more must go is cut.
    """
    after = np.subtract(window.after, node.get("output_padding", 0))
    pad = np.minimum(window.before, after + np.maximum(window.stride, window.dilation) - 1)
    if pad.min() < 0:
        raise Unsupported("with more output than its input reaches")
    extra = np.maximum(pad - after, 0)
    margins = zip((window.before - pad).tolist(), (after + extra - pad).tolist(), strict=True)
    dims, parts = node.output.dims, {}
    for axis, (front, back) in enumerate(margins, 2):
        dims[axis] = tuple(size + front + back for size in dims[axis])
        parts[axis] = slice(front or None, -back or None)
    settings |= {"pad": per_axis(pad.tolist(), 0), "output_padding": per_axis(extra.tolist(), 0)}
    return moves.cut(net, net.add("Deconvolution", x, dims=dims, **settings), parts)
