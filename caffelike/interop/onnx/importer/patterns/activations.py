"""Activations, which are known by their values, since each has many spellings."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer.graph import FLOATS, Node, Tensor

_LONGEST = 10  # nodes from the input to the output
_FAR = np.geomspace(8, 1e12, 24)
_PLACES = np.concatenate([[1], np.linspace(-8, 8, 201), _FAR, -_FAR])
_erf = np.vectorize(math.erf)


def _sigmoid(x: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def _hard_sigmoid(x: Array, alpha: float = 1 / 6, beta: float = 0.5) -> Array:
    return np.clip(alpha * x + beta, 0, 1)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Pow": np.power,
    "Max": np.maximum,
    "Min": np.minimum,
    "Neg": np.negative,
    "Erf": _erf,
    "Tanh": np.tanh,
    "Sigmoid": _sigmoid,
    "Relu": lambda x: np.maximum(x, 0),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: _hard_sigmoid(x, alpha, beta),
    "Clip": lambda x, min=-math.inf, max=math.inf: np.clip(x, min, max),
}


def activation(node: Node) -> bool:
    if node.op not in _FUNCTIONS or node.output.kind not in FLOATS:
        return False
    for source in _sources(node):
        with np.errstate(all="ignore"):
            values = _values(node.output, source, _LONGEST)
            if values is None or source.dims != node.output.dims:
                continue
            for op, attributes, expected in _candidates(values):
                if np.allclose(values, expected, rtol=2e-6, atol=2e-6):
                    node.become(op, [source], **attributes)
                    return True
    return False


def _sources(node: Node) -> list[Tensor]:
    """The tensors a few such nodes back, the farthest first."""
    found: list[Tensor] = []
    frontier = [node]
    for _ in range(_LONGEST):
        inputs = dict.fromkeys(x for each in frontier for x in each.inputs if not x.values)
        found = [*inputs, *(x for x in found if x not in inputs)]
        frontier = [made for x in inputs if (made := x.made_by(*_FUNCTIONS))]
    return found if any(x not in node.inputs or x.made_by(*_FUNCTIONS) for x in found) else []


def _values(tensor: Tensor, source: Tensor, depth: int) -> Array | None:
    """Its values if the source had those of `_PLACES`; None if it depends on more."""
    if tensor is source or tensor.scalar is not None:
        return _PLACES if tensor is source else np.asarray(tensor.scalar)
    if not depth or not (node := tensor.made_by(*_FUNCTIONS)):
        return None
    if None in node.given or (node.op in ("Max", "Min") and len(node.given) != 2):
        return None
    operands = []
    for each in node.inputs:
        if (values := _values(each, source, depth - 1)) is None:
            return None
        operands.append(values)
    return np.asarray(_FUNCTIONS[node.op](*operands, **node.attributes))


def _candidates(values: Array) -> Iterator[tuple[str, dict[str, Any], Array]]:
    x = _PLACES
    yield "Gelu", {}, x * (1 + _erf(x / math.sqrt(2))) / 2
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    yield "Gelu", {"approximate": "tanh"}, x * (1 + np.tanh(inner)) / 2
    yield "HardSwish", {}, x * _hard_sigmoid(x)
    yield "HardSigmoid", {"alpha": 1 / 6}, _hard_sigmoid(x)
    if 0.5 < (at_one := values[0]) < 1:
        beta = round(math.log(at_one / (1 - at_one)), 6)
        yield "Swish", {"alpha": beta}, x * _sigmoid(beta * x)
