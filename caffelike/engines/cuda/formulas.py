"""Formulas as CUDA C."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from caffelike.engines.formula import Expr, nodes
from caffelike.engines.primitives import PRIMITIVES


def statements(roots: Sequence[Expr], operands: Mapping[Expr, str]) -> tuple[list[str], list[str]]:
    """Statements that compute the expressions, given C for each operand; and C for each result."""
    lines: list[str] = []
    names = dict(operands)
    for node in nodes(roots):
        if node.op == "constant":
            names[node] = _literal(node.value)
        elif node.op != "operand":
            kind = "bool" if node.is_condition else "float"
            names[node] = f"v{len(lines)}"
            value = PRIMITIVES[node.op].cuda.format(*(names[arg] for arg in node.args))
            lines.append(f"{kind} {names[node]} = {value};")
    return lines, [names[root] for root in roots]


def _literal(value: float) -> str:
    with np.errstate(over="ignore"):
        single = np.float32(value)
    if np.isfinite(single):
        return f"({float(single)!r}f)"
    return f"__uint_as_float({single.view(np.uint32):#x})"  # NVRTC has no INFINITY or NAN
