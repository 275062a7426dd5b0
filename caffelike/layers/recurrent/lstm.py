"""Long short-term memory, as a layer over time and as one step."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, tanh
from caffelike.engines.tensor import Tensor
from caffelike.layers.activations.simple import sigmoid, sigmoid_gradient, tanh_gradient
from caffelike.layers.base import Blobs, Builtin, Flags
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


def _gates(sums: Tensor) -> list[Tensor]:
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
    backward_reads = ("bottom",)

    def step(self, sums: Tensor, cont: Tensor, before: Tensors, after: Tensors) -> None:
        self.ops.map(lstm_cell, *_gates(sums), before[1], cont, out=after)

    def step_gradient(
        self, sums: Tensor, cont: Tensor, before: Tensors, dafter: Tensors, out: Tensors
    ) -> None:
        dsums, dcell = out
        operands = *_gates(sums), before[1], cont, *dafter
        self.ops.map(lstm_cell_gradient, *operands, out=(*_gates(dsums), dcell))


@register("LSTMUnit", bottoms=3, tops=2)
class LSTMUnit(Builtin):
    """One LSTM step without its weights. The tops are the next cell and hidden states.

    The bottoms are the cell state (1, N, size), the gates before their activations
    (1, N, 4 * size), and `cont` (1, N).
    """

    comes_from = CAFFE
    in_place = "separate"
    backward_reads = ("bottom",)

    def has_gradient(self, index: int) -> bool:
        return index != 2

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        cell = bottom[0]
        if cell.ndim != 3 or cell.batch != 1:
            raise self.shape_error(
                f"needs a cell state of shape (1, streams, size), but `{cell.name}` is "
                f"{cell.shape}",
                "bottom",
            )
        _, streams, size = cell.shape
        for index, shape in ((1, (1, streams, GATES * size)), (2, (1, streams))):
            if bottom[index].shape != shape:
                raise self.shape_error(
                    f"needs `{bottom[index].name}` in shape {shape} to go with `{cell.name}` "
                    f"{cell.shape}, not {bottom[index].shape}",
                    *("bottom", index),
                    hint="the bottoms are the cell state, the four gates and `cont`",
                )
        for out in top:
            out.reshape(cell.shape)

    def _operands(self, bottom: Blobs) -> list[Tensor]:
        return [*_gates(bottom[1].read()), bottom[0].read(), bottom[2].read()[:, :, None]]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(lstm_cell, *self._operands(bottom), out=(top[1].write(), top[0].write()))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dcell, dsums = (
            blob.write_diff() if wanted else self.ops.scratch(blob.shape)
            for blob, wanted in zip(bottom[:2], propagate_down, strict=False)
        )
        operands = *self._operands(bottom), top[1].read_diff(), top[0].read_diff()
        self.ops.map(lstm_cell_gradient, *operands, out=(*_gates(dsums), dcell))
