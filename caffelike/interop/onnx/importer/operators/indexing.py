"""Operators that pick values by their places."""

from __future__ import annotations

import math

import numpy as np
import onnx

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer import library, moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, weight_of
from caffelike.interop.onnx.importer.graph import Node, NotFree, Tensor, Unsupported, fixed, moving
from caffelike.interop.onnx.importer.operators.registry import converts

_EXACT = 2**24  # float32 holds whole numbers up to here


@converts("Gather")
def gather(net: Builder, node: Node) -> Blob:
    (table, index), axis = node.inputs, node.axis(0)
    length = min(table.dims[axis])
    if index.is_constant and not -length <= index.values[0].min() <= index.values[0].max() < length:
        raise Unsupported("with an index that is out of range")
    if index.is_constant and index.values[0].size == 1:
        place = int(index.values[0].item())
        y = moves.cut(net, net.blob(table), {axis: slice(place or None, place + 1 or None)})
        return moves.reshape(net, y, node.output.dims)
    if length > _EXACT:
        raise Unsupported("from more places than a float can count")
    if index.is_constant and index.values[0].min() < 0:
        indices = net.parameter(index.values[0] % fixed(table.dims[axis]), origin=index.origin)
    else:
        indices = net.blob(index)
    if table.is_stored and table.ndim == 2 and axis == 0:
        rows, (count, width) = weight_of(table), table.shape
        rows.is_learned = table.is_learned
        return net.add(
            "Embed", indices, weights=[rows], input_dim=count, num_output=width, bias_term=False
        )
    return moves.reshape(net, _take(net, net.blob(table), indices, axis), node.output.dims)


def _take(net: Builder, x: Blob, indices: Blob, axis: int) -> Blob:
    order = [axis, *range(axis), *range(axis + 1, x.ndim)]
    x, count = moves.permute(net, x, order), net.product(indices.dims)
    y = net.add("BatchReindex", x, moves.reshape(net, indices, [count]), dims=[count, *x.dims[1:]])
    return moves.unpermute(net, y, order)


@converts("GatherElements", "GatherND", "ScatterElements", "ScatterND")
def rearrange(net: Builder, node: Node) -> Blob:
    """With known indices these only say which cell goes where, as for `y[..., :2] = x`."""
    sources = [node.inputs[0], *node.inputs[2:]]
    if not node.inputs[1].values or node.get("reduction", "none") != "none":
        raise Unsupported("with indices that the net computes, or a `reduction`")
    if sum(math.prod(tensor.shape) for tensor in sources) > _EXACT:
        raise Unsupported("from more places than a float can count")
    batch = node.output.dims[0] if node.output.ndim else net.size(1)
    is_by_item = batch[0] == 1 and all(x.dims[:1] == [batch] for x in (*sources, node.output))
    kept = int(is_by_item)
    for tensor in (*sources, node.output):
        fixed([shape[kept:] for shape in tensor.shapes])
    places = _places(node, sources, 0, is_by_item)[0]
    for trial in moving(node.inputs[1].values):
        if (_places(node, sources, trial, is_by_item) != places).any():
            raise NotFree([trial])
    rows = [
        moves.reshape(net, net.blob(x), [*x.dims[:kept], net.product(x.dims[kept:])])
        for x in sources
    ]
    if len(rows) > 1:
        total = net.size(sum(row.dims[-1][0] for row in rows))
        rows = [net.add("Concat", *rows, dims=[*rows[0].dims[:kept], total], axis=kept)]
    return moves.reshape(net, _take(net, rows[0], net.parameter(places), kept), node.output.dims)


def _places(node: Node, sources: list[Tensor], trial: int, is_by_item: bool) -> Array:
    """For each item, where its output's cells lie in its sources laid end to end."""
    items = node.output.shapes[trial][0] if is_by_item else 1
    sizes = [math.prod(tensor.shapes[trial]) // items for tensor in sources]
    cells = np.arange(items * sum(sizes)).reshape(items, -1)
    parts = np.split(cells, np.cumsum(sizes)[:-1], axis=1)
    numbered = [part.reshape(x.shapes[trial]) for part, x in zip(parts, sources, strict=True)]
    numbered.insert(1, node.inputs[1].values[trial])
    feeds = {f"x{index}": values for index, values in enumerate(numbered)}
    proto = onnx.helper.make_node(node.op, list(feeds), ["y"], **node.attributes)
    return np.asarray(
        library.evaluate(proto, node.opset, feeds)[0].reshape(items, -1) - cells[:, :1]
    )


@converts("Trilu")
def triangle(net: Builder, node: Node) -> Blob:
    x, offset = net.blob(node.inputs[0]), int(np.ravel(node.setting("k", 1, 0))[0])
    kept = _triangle(net, x.ndim, x.dims[-2:], offset, bool(node.get("upper", 1)))
    return net.add("IfElse", kept, x, net.parameter(np.zeros([1] * x.ndim)))


def _triangle(
    net: Builder, ndim: int, dims: list[tuple[int, ...]], offset: int, upper: bool
) -> Blob:
    """A matrix of ones on one side of a diagonal, with axes of size 1 in front."""
    ones, (height, width) = [net.size(1)] * (ndim - 1), dims
    rows = moves.reshape(net, moves.count(net, height, start=offset), [*ones[1:], height, ones[0]])
    columns = moves.reshape(net, moves.count(net, width), [*ones, width])
    pair = (rows, columns) if upper else (columns, rows)
    return net.add("EltwiseCompare", *pair, dims=[*ones[1:], *dims], relation="LESS_OR_EQUAL")


@converts("CumSum")
def cumulative_sum(net: Builder, node: Node) -> Blob:
    """A product with a triangle of ones."""
    x = net.blob(node.inputs[0])
    axis = int(np.ravel(node.setting("axis", 1))[0]) % x.ndim
    order = [*range(axis), *range(axis + 1, x.ndim), axis]
    is_forward, shift = not node.get("reverse"), node.get("exclusive", 0)
    rows = moves.permute(net, x, order)
    matrix = moves.reshape(net, rows, [net.size(1)] * (2 - x.ndim) + rows.dims)
    ones = _triangle(net, 2, [x.dims[axis]] * 2, shift if is_forward else -shift, is_forward)
    y = net.add("MatMul", matrix, ones, dims=matrix.dims)
    return moves.unpermute(net, moves.reshape(net, y, rows.dims), order)
