"""Pooling. Padding that the layer cannot do becomes a layer of its own."""

from __future__ import annotations

import itertools
import math
from typing import Any

from caffelike.engines.calls import Window
from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import Node, Unsupported, fixed, is_free
from caffelike.interop.onnx.importer.operators.geometry import Geometry, geometry_of
from caffelike.interop.onnx.importer.operators.registry import converts
from caffelike.layers.pooling.pooling import pooled_space

_MOST_TAPS = 128  # of a dilated window, each of which takes a layer


@converts("GlobalAveragePool", "GlobalMaxPool")
def global_pooling(net: Builder, node: Node) -> Blob:
    x = _images(net, node)
    return net.add("Pooling", x, pool="MAX" if "Max" in node.op else "AVE", global_pooling=True)


def _images(net: Builder, node: Node) -> Blob:
    if not 3 <= node.output.ndim <= 5:
        raise Unsupported("with no spatial axis, or more than three")
    return net.blob(node.inputs[0])


@converts("MaxPool", "AveragePool")
def pooling(net: Builder, node: Node) -> Blob:
    x, window = _images(net, node), geometry_of(node, node.get("kernel_shape"))
    is_max, counts_padding = node.op == "MaxPool", bool(node.get("count_include_pad"))
    if max(window.dilation) == 1:
        is_whole = x.dims[2:] == [net.size(size) for size in window.kernel]
        if is_whole and not any(window.before + window.after):
            return global_pooling(net, node)
        # Where the ends differ, rounding up may do for the far one, but only at one size.
        may_round = not (counts_padding or any(map(is_free, x.dims[2:])))
        if (window.before == window.after or may_round) and (found := _settings(node, x, window)):
            skips = not (is_max or counts_padding) and any(window.before)
            return net.add("Pooling", x, count_padding=not skips, **found)
    padded = moves.pad(net, x, window.sides, value=-math.inf if is_max else 0)
    y = _without_padding(net, node, padded, window)
    if is_max or (counts_padding and y.layer.type == "Pooling"):
        return y
    ones = net.map("Power", padded if counts_padding else x, scale=0, shift=1)
    counted = ones if counts_padding else moves.pad(net, ones, window.sides)
    return net.add("Eltwise", y, _without_padding(net, node, counted, window), operation="DIV")


def _without_padding(net: Builder, node: Node, x: Blob, window: Geometry) -> Blob:
    """The maxima, or something in proportion to the sums."""
    bare = window._replace(before=[0] * len(window.kernel))
    if max(window.dilation) == 1 and (settings := _settings(node, x, bare)):
        return net.add("Pooling", x, **settings)
    if math.prod(window.kernel) > _MOST_TAPS:
        raise Unsupported("with a large dilated window")
    is_max, overhang, taps = node.op == "MaxPool", {}, []
    for axis, (source, target) in enumerate(zip(x.dims[2:], node.output.dims[2:], strict=True)):
        span, size = fixed(window.span(axis, target)), fixed(source)
        overhang[2 + axis] = 0, max(0, int(span) - size)
        starts = range(0, window.extent(axis), window.dilation[axis])
        length = int(span) - window.extent(axis) + 1
        taps.append([slice(start, start + length, window.stride[axis]) for start in starts])
    if node.get("count_include_pad") and any(after for _, after in overhang.values()):
        raise Unsupported(
            "whose dilated windows count padding and reach beyond it"
        )  # runtimes differ
    x = moves.pad(net, x, overhang, value=-math.inf if is_max else 0)
    cells = [moves.cut(net, x, dict(enumerate(tap, 2))) for tap in itertools.product(*taps)]
    return (
        net.add("Eltwise", *cells, operation="MAX" if is_max else None) if cells[1:] else cells[0]
    )


def _settings(node: Node, x: Blob, window: Geometry) -> dict[str, Any] | None:
    """Those of the layer, if with either way of rounding it has the node's windows."""
    kernel, stride, _, pad, _ = window
    if any(amount >= size for amount, size in zip(pad, kernel, strict=True)):
        return None
    settings: dict[str, Any] = {"pool": "MAX" if node.op == "MaxPool" else "AVE"}
    for name, values in (("kernel", kernel), ("stride", stride), ("pad", pad)):
        if len(set(values)) == 1:
            settings["kernel_size" if name == "kernel" else name] = values[0]
        else:
            settings |= {f"{name}_{side}": n for side, n in zip("whd", values[::-1], strict=False)}
    caffes = Window(tuple(kernel), tuple(stride), tuple(pad), (1,) * len(kernel))
    spaces, is_ceil = list(zip(*x.dims[2:], strict=True)), bool(node.get("ceil_mode"))
    for rounds_up in (is_ceil,) if any(map(is_free, x.dims[2:])) else (is_ceil, not is_ceil):
        pooled = [pooled_space(space, caffes, rounds_up) for space in spaces]
        if pooled == [shape[2:] for shape in node.output.shapes]:
            return settings | {"round_mode": None if rounds_up or max(stride) == 1 else "FLOOR"}
    return None
