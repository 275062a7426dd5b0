"""Long short-term memory over a sequence."""

from __future__ import annotations

import re

import numpy as np

from caffelike.engines.formula import Expr, formula, tanh
from caffelike.engines.tensor import Array, Tensor
from caffelike.layers.activations.sigmoid import sigmoid, sigmoid_gradient
from caffelike.layers.activations.tanh import tanh_gradient
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.recurrent.recurrent import Recurrent, Tensors, carry
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

GATES = 4


@formula
def next_cell(i: Expr, f: Expr, g: Expr, cell: Expr, cont: Expr) -> Expr:
    return sigmoid(f) * carry(cell, cont) + sigmoid(i) * tanh(g)


@formula
def lstm_cell(i: Expr, f: Expr, o: Expr, g: Expr, cell: Expr, cont: Expr) -> tuple[Expr, Expr]:
    """The next hidden and cell states, from the gates before their activations."""
    updated = next_cell(i, f, g, cell, cont)
    return sigmoid(o) * tanh(updated), updated


@formula
def lstm_cell_gradient(
    i: Expr, f: Expr, o: Expr, g: Expr, cell: Expr, cont: Expr, dhidden: Expr, dcell: Expr
) -> tuple[Expr, ...]:
    """The gradients of the four gates and of the earlier cell state."""
    squashed = tanh(next_cell(i, f, g, cell, cont))
    total = dcell + tanh_gradient(dhidden * sigmoid(o), squashed)
    return (
        sigmoid_gradient(total * tanh(g), sigmoid(i)),
        sigmoid_gradient(total * carry(cell, cont), sigmoid(f)),
        sigmoid_gradient(dhidden * squashed, sigmoid(o)),
        tanh_gradient(total * sigmoid(i), tanh(g)),
        carry(total * sigmoid(f), cont),
    )


def split_gates(sums: Tensor) -> list[Tensor]:
    size = sums.shape[-1] // GATES
    return [sums.narrow(-1, index * size, size) for index in range(GATES)]


@register("LSTM", bottoms=(2, 5), tops=(1, 3))
class LSTM(Recurrent):
    """Long short-term memory over a sequence. The top holds each step's hidden state.

    The bottoms are `x` (T, N, ...), `cont` (T, N), which is 0 where a sequence starts, and perhaps
    a static input (N, ...). The blobs are `W_x, b, [W_static], W_h`, with the gates in the order
    input, forget, output, candidate. The state outlives a pass; with `expose_hidden` the hidden and
    the cell state are instead the last two bottoms and tops, each (1, N, size).
    """

    comes_from = CAFFE
    gates = GATES
    state_names = ("hidden", "cell")

    def step(self, sums: Tensor, cont: Tensor, before: Tensors, after: Tensors) -> None:
        self.ops.map(lstm_cell, *split_gates(sums), before[1], cont, out=after)

    def step_gradient(
        self, sums: Tensor, cont: Tensor, before: Tensors, dafter: Tensors, out: Tensors
    ) -> None:
        dsums, dcell = out
        operands = *split_gates(sums), before[1], cont, *dafter
        self.ops.map(lstm_cell_gradient, *operands, out=(*split_gates(dsums), dcell))

    def adapt_from_pytorch(self, arrays: dict[str, Array], others: dict[str, Array]) -> None:
        """PyTorch has two biases, and the candidate before the output gate."""
        pair = [name for name in others if re.fullmatch("bias_[ih]h(_l0)?", name)]
        if len(pair) == 2 and others[pair[0]].shape == others[pair[1]].shape:
            arrays["bias"] = np.add(*map(others.pop, pair), dtype=np.float64)
        for name, values in arrays.items():
            i, f, g, o = np.array_split(np.atleast_1d(values), GATES)
            arrays[name] = np.concatenate([i, f, o, g])

    def onnx_step(self, onnx: OnnxBuilder, sums: str, cont: str, before: list[str]) -> list[str]:
        return onnx.evaluate(lstm_cell, *onnx.ops("Split", GATES, sums, axis=2), before[1], cont)
