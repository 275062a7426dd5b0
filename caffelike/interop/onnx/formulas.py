"""Formulas as ONNX nodes, so that no maths is written a second time."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.engines.formula import Expr, nodes, operand
from caffelike.engines.primitives import PRIMITIVES
from caffelike.layers.onnx_builder import OnnxNodes


def expressions(
    onnx: OnnxNodes, roots: Sequence[Expr], operands: Sequence[str | float]
) -> list[str]:
    """A tensor for each expression. It has the shape that its own operands broadcast to."""
    tensors: dict[Expr, str] = {}
    for node in nodes(roots):
        args = [tensors[arg] for arg in node.args]
        if not args:
            leaf = operands[int(node.value)] if node.op == "operand" else node.value
            tensors[node] = leaf if isinstance(leaf, str) else onnx.constant(leaf)
        elif isinstance(spelling := PRIMITIVES[node.op].onnx, str):
            tensors[node] = onnx.op(spelling, *args)
        else:
            (tensors[node],) = expressions(onnx, [spelling(*map(operand, range(len(args))))], args)
    return [tensors[root] for root in roots]
