"""Operators that shrink axes to one value."""

from __future__ import annotations

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import FLOATS, Node, Unsupported, fixed
from caffelike.interop.onnx.importer.operators.registry import converts

_OPERATIONS = {
    "ReduceSum": "SUM",
    "ReduceMean": "MEAN",
    "ReduceL1": "ASUM",
    "ReduceL2": "SUMSQ",
    "ReduceSumSquare": "SUMSQ",
    "ReduceMax": "MAX",
    "ReduceMin": "MAX",
}


def reduced(net: Builder, x: Blob, operation: str, axes: list[int]) -> Blob:
    """The axes stay, with size 1."""
    dims = [net.size(1) if axis in axes else size for axis, size in enumerate(x.dims)]
    return net.add("Reduction", x, dims=dims, operation=operation, axes=axes, keep_dims=True)


def reduced_axes(node: Node) -> list[int]:
    ndim = node.inputs[0].ndim
    if axes := node.setting("axes", 1):
        return sorted({axis % ndim for axis in axes})
    return [] if node.get("noop_with_empty_axes") else list(range(ndim))


@converts(*_OPERATIONS)
def reduce(net: Builder, node: Node) -> Blob:
    x, axes, keeps = net.blob(node.inputs[0]), reduced_axes(node), bool(node.get("keepdims", 1))
    if node.op in ("ReduceMean", "ReduceL2") and node.output.kind not in FLOATS:
        raise Unsupported("on integers")
    if not axes:
        if _OPERATIONS[node.op] in ("ASUM", "SUMSQ"):
            raise Unsupported("over no axes")
        return x
    if node.op == "ReduceMean" and x.ndim == 4 and axes == [2, 3]:
        dims = [*x.dims[:2], net.size(1), net.size(1)]
        y = net.add("Pooling", x, dims=dims, pool="AVE", global_pooling=True)
        return moves.reshape(net, y, node.output.dims)
    sign = -1 if node.op == "ReduceMin" else 1
    x = x if sign == 1 else net.map("Power", x, scale=sign)
    operation = _OPERATIONS[node.op]
    y = net.add("Reduction", x, operation=operation, axes=axes, keep_dims=keeps, coeff=sign)
    return net.add("Power", y, power=0.5) if node.op == "ReduceL2" else y


def shifted_log_sum_exp(net: Builder, x: Blob, axes: list[int]) -> tuple[Blob, Blob, Blob]:
    """`x` less its maximum, that maximum, and the former's log-sum-exp, which cannot overflow."""
    peak = reduced(net, x, "MAX", axes)
    shifted = net.add("Eltwise", x, peak, dims=x.dims, coeff=[1, -1])
    return shifted, peak, net.map("Log", reduced(net, net.map("Exp", shifted), "SUM", axes))


@converts("ReduceLogSumExp")
def log_sum_exp(net: Builder, node: Node) -> Blob:
    x, axes = net.blob(node.inputs[0]), reduced_axes(node)
    if node.output.kind not in FLOATS:
        raise Unsupported("on integers")
    if not axes:
        return x
    _, peak, rest = shifted_log_sum_exp(net, x, axes)
    return moves.reshape(net, net.add("Eltwise", peak, rest, dims=peak.dims), node.output.dims)


@converts("ArgMax", "ArgMin")
def place_of_extreme(net: Builder, node: Node) -> Blob:
    """Of equal values the layer takes the last, so for the first it looks at them backwards."""
    x, axis, takes_last = net.blob(node.inputs[0]), node.axis(0), node.get("select_last_index")
    if node.op == "ArgMin":
        x = net.map("Power", x, scale=-1)
    if not takes_last:
        x = moves.cut(net, x, {axis: slice(None, None, -1)})
    y = net.add("ArgMax", x, dims=[*x.dims[:axis], net.size(1), *x.dims[axis + 1 :]], axis=axis)
    if not takes_last:
        y = net.map("Power", y, scale=-1, shift=fixed(x.dims[axis]) - 1)
    return moves.reshape(net, y, node.output.dims)
