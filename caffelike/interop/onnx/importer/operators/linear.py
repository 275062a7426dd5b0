"""Matrix products and attention."""

from __future__ import annotations

import math

import numpy as np

from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, Weight, weight_of
from caffelike.interop.onnx.importer.graph import Node, Size, fixed
from caffelike.interop.onnx.importer.operators.registry import converts

_SWAP_HEADS_AND_PLACES = (0, 2, 1, 3)


def _inner_product(net: Builder, x: Blob, weights: list[Weight]) -> Blob:
    outputs = len(weights[0].values)
    fixed(x.dims[-1])
    dims, axis = [*x.dims[:-1], net.size(outputs)], x.ndim - 1
    if x.layer.type == "Flatten":  # the layer does that itself
        x = x.layer.bottoms[0]
    settings = {"num_output": outputs, "bias_term": len(weights) > 1, "axis": axis}
    return net.add("InnerProduct", x, dims=dims, weights=weights, **settings)


@converts("MatMul")
def matmul(net: Builder, node: Node) -> Blob:
    left, right = node.inputs
    if right.is_constant and right.ndim == 2:
        return _inner_product(net, net.blob(left), [weight_of(right, np.transpose)])
    a, b, one = net.blob(left), net.blob(right), net.size(1)
    a = moves.reshape(net, a, [one, *a.dims] if a.ndim == 1 else a.dims)
    b = moves.reshape(net, b, [*b.dims, one] if b.ndim == 1 else b.dims)
    stack = node.output.dims[: max(a.ndim, b.ndim) - 2]
    y = product(net, a, b, [*stack, a.dims[-2], b.dims[-1]])
    return moves.reshape(net, y, node.output.dims)


def product(
    net: Builder, a: Blob, b: Blob, dims: list[Size], flips: tuple[bool, bool] = (False, False)
) -> Blob:
    """The layer transposes its bottoms for nothing."""
    sides, transposes = [], []
    for x, flip in zip((a, b), flips, strict=True):
        is_flipped = x.layer.settings.get("order") == [*range(x.ndim - 2), x.ndim - 1, x.ndim - 2]
        sides.append(x.layer.bottoms[0] if is_flipped else x)
        transposes.append(flip != is_flipped)
    return net.add(
        "MatMul", *sides, dims=dims, transpose_a=transposes[0], transpose_b=transposes[1]
    )


@converts("Gemm", "linear")
def gemm(net: Builder, node: Node) -> Blob:
    """A `linear` is a Gemm whose first input may have more axes."""
    left, right, term = *node.inputs[:2], node.optional(2)
    alpha, beta, ndim = node.get("alpha", 1), node.get("beta", 1), node.output.ndim
    flips_a, flips_b = bool(node.get("transA")), bool(node.get("transB"))
    if right.is_constant:
        weights = [weight_of(right, lambda w: alpha * (w if flips_b else w.T))]
        if term and term.is_constant and math.prod(term.shape[:-1]) == 1:
            outputs = len(weights[0].values)
            weights.append(weight_of(term, lambda b: beta * np.resize(b, outputs)))
            term = None
        x = moves.permute(net, net.blob(left), (1, 0)) if flips_a else net.blob(left)
        y, alpha = _inner_product(net, x, weights), 1
    else:
        y = product(net, net.blob(left), net.blob(right), node.output.dims, (flips_a, flips_b))
    if term:
        return net.add("Eltwise", y, moves.aligned(net, term, ndim), coeff=[alpha, beta])
    return y if alpha == 1 else net.add("Power", y, scale=alpha)


@converts("attention")
def attention(net: Builder, node: Node) -> Blob:
    """Its inputs are as they are multiplied: (N, heads, T, D), (N, heads, D, S), (N, heads, S, E).

    With one head, they may lack that axis.
    """
    queries, keys, values = map(net.blob, node.inputs[:3])
    keys = moves.permute(net, keys, [*range(keys.ndim - 2), keys.ndim - 1, keys.ndim - 2])
    heads = fixed(queries.dims[1]) if queries.ndim == 4 else 1
    bottoms = [moves.shortcut(net, _as_sequence(net, x)) for x in (queries, keys, values)]
    if mask := node.optional(3):
        blob = moves.aligned(net, mask, queries.ndim)
        head = [net.size(1)] * (4 - blob.ndim)
        bottoms.append(moves.reshape(net, blob, blob.dims[:1] + head + blob.dims[1:]))
    is_usual = math.isclose(node.get("scale"), fixed(queries.dims[-1]) ** -0.5, rel_tol=3e-7)
    y = net.add(
        "Attention",
        *bottoms,
        dims=[*bottoms[0].dims[:2], bottoms[2].dims[2]],
        num_heads=heads,
        causal=node.get("causal"),
        scale=None if is_usual else node.get("scale"),
        mask_mode="ADD" if mask else None,
    )
    if queries.ndim == 3:
        return y
    by_place = [node.output.dims[axis] for axis in _SWAP_HEADS_AND_PLACES]
    return moves.permute(net, moves.reshape(net, y, by_place), _SWAP_HEADS_AND_PLACES)


def _as_sequence(net: Builder, x: Blob) -> Blob:
    if x.ndim == 3:
        return x
    batch, heads, length, width = x.dims
    joined = net.size(fixed(heads) * fixed(width))
    x = moves.permute(net, x, _SWAP_HEADS_AND_PLACES)
    return moves.reshape(net, x, [batch, length, joined])
