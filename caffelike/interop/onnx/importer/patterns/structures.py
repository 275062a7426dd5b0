"""Normalizations, linear layers and channel shuffles that are spelled out."""

from __future__ import annotations

import math

from caffelike.interop.onnx.importer.graph import Node, Tensor, is_free
from caffelike.interop.onnx.importer.operators.reductions import reduced_axes


def layer_norm(node: Node) -> bool:
    """`(x - mean) / sqrt(variance + eps)`. The layer later takes in a scale and a bias."""
    if node.op == "Div":
        readings = [(node.inputs[0], _root_of(node.inputs[1]))]
    else:
        orders = (node.inputs, node.inputs[::-1]) if node.op == "Mul" else ()
        readings = [(centred, _inverse_root_of(factor)) for centred, factor in orders]
    for centred, padded in readings:
        if not (padded and (total := padded.made_by("Add")) and (centring := _centring(centred))):
            continue
        x, axes = centring
        is_plain = axes == list(range(axes[0], axes[-1] + 1)) and node.output.dims == x.dims
        for variance, eps in (total.inputs, total.inputs[::-1]):
            if is_plain and _variance_of(variance) == centring and (eps.scalar or -1) > 0:
                node.become("layer_norm", [x], axis=axes[0], num_axes=len(axes), epsilon=eps.scalar)
                return True
    return False


def _variance_of(tensor: Tensor) -> tuple[Tensor, list[int]] | None:
    mean = tensor.made_by("ReduceMean")
    if not (mean and (centred := _square_of(mean.inputs[0])) and (found := _centring(centred))):
        return None
    return found if _kept_axes(mean) == found[1] else None


def _kept_axes(mean: Node) -> list[int] | None:
    return reduced_axes(mean) if mean.get("keepdims", 1) else None


def _centring(tensor: Tensor) -> tuple[Tensor, list[int]] | None:
    """What it is the centred form of, and along which axes."""
    difference = tensor.made_by("Sub")
    if not (difference and (mean := difference.inputs[1].made_by("ReduceMean"))):
        return None
    x, axes = mean.inputs[0], _kept_axes(mean)
    return (x, axes) if axes and x is difference.inputs[0] else None


def _base_of(tensor: Tensor | None, exponent: float, op: str) -> Tensor | None:
    node = tensor and tensor.made_by("Pow", op)
    return node.inputs[0] if node and (node.op == op or node.inputs[1].scalar == exponent) else None


def _root_of(tensor: Tensor | None) -> Tensor | None:
    return _base_of(tensor, 0.5, "Sqrt")


def _square_of(tensor: Tensor) -> Tensor | None:
    product = tensor.made_by("Mul")
    return None if product and len(set(product.inputs)) > 1 else _base_of(tensor, 2, "Mul")


def _inverse_root_of(tensor: Tensor) -> Tensor | None:
    if (quotient := tensor.made_by("Div")) and quotient.inputs[0].scalar == 1:
        return _root_of(quotient.inputs[1])
    return _root_of(_base_of(tensor, -1, "Reciprocal")) or _base_of(tensor, -0.5, "")


def group_norm(node: Node) -> bool:
    """PyTorch's: an instance normalization of (N, groups, rest)."""
    norm = node.op == "Reshape" and node.inputs[0].made_by("InstanceNormalization")
    if not norm or not (grouping := norm.inputs[0].made_by("Reshape")):
        return False
    x, (grouped, scale, bias) = grouping.inputs[0], norm.inputs
    is_plain = (scale.constant("weights") == 1).all() and not bias.constant("weights").any()
    if not (
        is_plain and x.ndim > 1 and x.dims == node.output.dims and x.dims[0] == grouped.dims[0]
    ):
        return False
    if is_free(grouped.dims[1]) or x.shape[1] % grouped.shape[1]:
        return False
    node.become("group_norm", [x], num_groups=grouped.shape[1], epsilon=norm.get("epsilon"))
    return True


def linear(node: Node) -> bool:
    """A Gemm between reshapes that join the leading axes and part them again."""
    gemm = node.op == "Reshape" and node.inputs[0].made_by("Gemm")
    if not gemm or gemm.get("transA") or not (joining := gemm.inputs[0].made_by("Reshape")):
        return False
    x, y, (rows, *weights) = joining.inputs[0], node.output, gemm.inputs
    if not (x.ndim and x.dims[:-1] == y.dims[:-1] and x.dims[-1] == rows.dims[-1]):
        return False
    is_bias = all(math.prod(term.shape[:-1]) == 1 for term in weights[1:])
    if not (is_bias and all(w.is_constant for w in weights) and len(gemm.output.readers) == 1):
        return False
    node.become("linear", [x, *weights], **gemm.attributes)
    node.module = gemm.module
    return True


def shuffle_channels(node: Node) -> bool:
    swap = node.op == "Reshape" and node.inputs[0].made_by("Transpose")
    if not swap or swap.get("perm") != [0, 2, 1, 3, 4]:
        return False
    if not (grouping := swap.inputs[0].made_by("Reshape")):
        return False
    x, (batch, groups, _, *space) = grouping.inputs[0], grouping.output.dims
    if x.dims != node.output.dims or x.dims[:1] + x.dims[2:] != [batch, *space] or is_free(groups):
        return False
    node.become("shuffle_channels", [x], groups=groups[0])
    return True
