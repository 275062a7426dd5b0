"""`softmax(scale * queries @ keys + mask) @ values`."""

from __future__ import annotations

import numpy as np

from caffelike.interop.onnx.importer.graph import Node, Tensor, is_free

_HIDING = -1e4  # a mask below this hides a key for good


def attention(node: Node) -> bool:
    if node.op != "MatMul" or node.output.ndim not in (3, 4):
        return False
    weights, values = node.inputs
    softmax = _unguarded(weights).made_by("Softmax")
    if not softmax or softmax.axis(1 if softmax.opset < 13 else -1) != weights.ndim - 1:
        return False
    for scores, mask in _masked(softmax.inputs[0]):
        scores, scale = _unscaled(scores)
        if not (product := scores.made_by("MatMul")) or scores.dims != weights.dims:
            continue
        (queries, first), (keys, second) = map(_unscaled, product.inputs)
        stacks = {tuple(x.dims[:-2]) for x in (queries, keys, values, node.output)}
        if len(stacks) > 1 or is_free(queries.dims[-1]) or is_free(values.dims[-1]):
            continue
        is_causal = mask is not None and _is_causal(mask, scores)
        inputs = [queries, keys, values, None if is_causal else mask]
        node.become("attention", inputs, scale=scale * first * second, causal=is_causal)
        return True
    return False


def _unguarded(weights: Tensor) -> Tensor:
    """Without the step that gives a query with no keys zeros, which the layer takes too."""
    if not (choice := weights.made_by("Where")):
        return weights
    condition, replacement, plain = choice.inputs
    if _is_zero(condition) and plain.dims == weights.dims:
        return plain
    test = condition.made_by("IsNaN")
    return plain if test and test.inputs[0] is plain and replacement.scalar == 0 else weights


def _masked(scores: Tensor) -> list[tuple[Tensor, Tensor | None]]:
    """The ways to read it as scores and a mask."""
    if not (total := scores.made_by("Add")):
        return [(scores, None)]
    a, b = total.inputs
    return [(x, None if _is_zero(mask) else mask) for x, mask in ((a, b), (b, a))]


def _is_zero(mask: Tensor) -> bool:
    return bool(mask.values) and not mask.is_learned and not any(x.any() for x in mask.values)


def _unscaled(tensor: Tensor) -> tuple[Tensor, float]:
    scale = 1.0
    while node := tensor.made_by("Mul", "Div"):
        x, factor = node.inputs[:: -1 if node.op == "Mul" and node.inputs[0].scalar else 1]
        if not factor.scalar or x.dims != tensor.dims:
            break
        tensor, scale = x, scale * factor.scalar if node.op == "Mul" else scale / factor.scalar
    return tensor, scale


def _is_causal(mask: Tensor, scores: Tensor) -> bool:
    if not mask.values or mask.is_learned:
        return False
    for values, shape in zip(mask.values, scores.shapes, strict=True):
        if not np.where(np.tri(*shape[-2:], dtype=np.bool_), values == 0, values <= _HIDING).all():
            return False
    return True
