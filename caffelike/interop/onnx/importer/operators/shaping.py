"""Operators that move, pick or repeat values."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import Node, NotFree, Size, Unsupported, moving
from caffelike.interop.onnx.importer.operators.registry import converts

_PAD_MODES = {"constant": None, "edge": "REPLICATE", "reflect": "REFLECT"}


@converts("Reshape", "Flatten", "Squeeze", "Unsqueeze")
def reshape(net: Builder, node: Node) -> Blob:
    return moves.reshape(net, net.blob(node.inputs[0]), node.output.dims)


@converts("Transpose")
def transpose(net: Builder, node: Node) -> Blob:
    x = net.blob(node.inputs[0])
    return moves.permute(net, x, node.get("perm", range(x.ndim)[::-1]))


@converts("shuffle_channels")
def shuffle_channels(net: Builder, node: Node) -> Blob:
    return net.add("ShuffleChannel", net.blob(node.inputs[0]), group=node.get("groups"))


@converts("Concat")
def concat(net: Builder, node: Node) -> Blob:
    blobs = [net.blob(x) for x in node.inputs if any(map(math.prod, x.shapes))]
    return net.add("Concat", *blobs, axis=node.axis(0)) if len(blobs) > 1 else blobs[0]


@converts("Split")
def split(net: Builder, node: Node) -> Sequence[Blob]:
    x, axis = net.blob(node.inputs[0]), node.axis(0)
    if not all(tensor.shapes and tensor.shape[axis] for tensor in node.outputs):
        raise Unsupported("with an empty output")
    sizes = [tensor.dims[axis] for tensor in node.outputs]
    return moves.split(net, x, axis, sizes) if len(sizes) > 1 else [x]


@converts("Slice")
def slice_(net: Builder, node: Node) -> Blob:
    x, starts, stops = (
        net.blob(node.inputs[0]),
        node.settings("starts", 1),
        node.settings("ends", 2),
    )
    count, parts = len(starts[0]), {}
    steps = node.setting("steps", 4, [1] * count)
    for index, given in enumerate(node.setting("axes", 3, range(count))):
        axis = given % x.ndim
        kept = [
            _clamped(starts[trial][index], stops[trial][index], steps[index], size)
            for trial, size in enumerate(x.dims[axis])
        ]
        if part := _slice_for(kept, x.dims[axis]):
            parts[axis] = part
        elif all(each == range(len(each)) for each in kept):
            x = moves.fit(net, x, axis, node.output.dims[axis], cuts=True)
        else:
            raise NotFree(moving([(each.start, each.stop) for each in kept]))
    return moves.cut(net, x, parts)


def _clamped(start: int, stop: int, step: int, size: int) -> range:
    """Python's rule, but that a start before the first cell is that cell even going backwards."""
    return range(size)[max(start, -size) : stop : max(-size, min(step, size))]


def _slice_for(kept: Sequence[range], size: Size) -> slice | None:
    """One slice that keeps those cells in every trial. Its ends count from either end."""
    first = kept[0]
    for start in (None, first.start, first.start - size[0]):
        for stop in (None, first.stop, first.stop - size[0]):
            part = slice(start, stop, max((each.step for each in kept), key=abs))
            if all(range(n)[part] == each for n, each in zip(size, kept, strict=True)):
                return part
    return None


@converts("Expand", "Tile")
def expand(net: Builder, node: Node) -> Blob:
    return moves.repeat(net, moves.aligned(net, node.inputs[0], node.output.ndim), node.output.dims)


@converts("ConstantOfShape")
def constant_of_shape(net: Builder, node: Node) -> Blob:
    if not node.output.values:
        raise Unsupported("with a shape that the net computes")
    one = np.full([1] * node.output.ndim, node.output.values[0].flat[0])
    return moves.repeat(net, net.parameter(one), node.output.dims)


@converts("Range")
def range_(net: Builder, node: Node) -> Blob:
    return moves.count(net, node.output.dims[0], node.setting("start", 0), node.setting("delta", 2))


@converts("Pad")
def pad(net: Builder, node: Node) -> Blob:
    x, amounts = net.blob(node.inputs[0]), node.setting("pads", 1)
    axes = [axis % x.ndim for axis in node.setting("axes", 3, range(x.ndim))]
    given = dict(zip(axes, zip(amounts, amounts[len(axes) :], strict=False), strict=True))
    margins = {axis: slice(max(-a, 0) or None, min(b, 0) or None) for axis, (a, b) in given.items()}
    sides = {axis: (max(before, 0), max(after, 0)) for axis, (before, after) in given.items()}
    x, mode = moves.cut(net, x, margins), node.get("mode", "constant")
    room = {"reflect": -1, "wrap": 0}.get(mode, math.inf)
    if any(max(sides[axis]) > min(x.dims[axis]) + room for axis in axes):
        raise Unsupported("that repeats more than a whole axis")
    if mode == "wrap":
        return _wrapped(net, x, sides)
    if mode not in _PAD_MODES:
        raise Unsupported(f"with the mode `{mode}`")
    value = float(np.append(node.setting("value", 2, 0), 0)[0])
    return moves.pad(net, x, sides, _PAD_MODES[mode], value)


def _wrapped(net: Builder, x: Blob, sides: moves.Sides) -> Blob:
    for axis, (before, after) in sides.items():
        head = [moves.cut(net, x, {axis: slice(-before, None)})] if before else []
        tail = [moves.cut(net, x, {axis: slice(None, after)})] if after else []
        if head or tail:
            dims = list(x.dims)
            dims[axis] = tuple(size + before + after for size in dims[axis])
            x = net.add("Concat", *head, x, *tail, dims=dims, axis=axis)
    return x


@converts("DepthToSpace", "SpaceToDepth")
def trade_depth_and_space(net: Builder, node: Node) -> Blob:
    """Each axis moves on its own, so that no step has more than one size to work out."""
    x, block = net.blob(node.inputs[0]), net.size(node.get("blocksize"))
    deep, wide = (x.dims, node.output.dims)[:: 1 if node.op == "DepthToSpace" else -1]
    batch, channels, (rows, columns) = wide[0], wide[1], deep[2:]
    by_depth, order = [block, block, channels], (0, 3, 4, 1, 5, 2)
    if node.get("mode", "DCR") != "DCR":
        by_depth, order = [channels, block, block], (0, 1, 4, 2, 5, 3)
    stacked = [batch, *by_depth, rows, columns]
    tiled = [batch, channels, rows, block, columns, block]
    half = [batch, channels, rows, block, wide[3]]
    if node.op == "DepthToSpace":
        x = moves.permute(net, moves.reshape(net, x, stacked), order)
        return moves.reshape(net, moves.reshape(net, x, half), wide)
    x = moves.reshape(net, moves.reshape(net, x, half), tiled)
    return moves.reshape(net, moves.unpermute(net, x, order), deep)
