"""RNN and LSTM, unrolled: ONNX's own cannot start a new sequence in the middle, as `cont` does."""

from __future__ import annotations

from caffelike.interop.onnx.builder import Builder, converts
from caffelike.interop.onnx.elementwise import evaluate
from caffelike.layers.base import Builtin
from caffelike.layers.recurrent.lstm import GATES, LSTM, lstm_cell
from caffelike.layers.recurrent.recurrent import Recurrent, carry


def _times_weights(onnx: Builder, x: str, index: int) -> str:
    return onnx.op("MatMul", x, onnx.values(index).T)


@converts("LSTM", "RNN")
def recurrent(onnx: Builder, layer: Recurrent, x: str, cont: str, *rest: str) -> list[str]:
    """Without `expose_hidden`, each run starts from a state of zeros."""
    if onnx.shape(onnx.node.bottom[0])[0] == -1:
        raise onnx.refuse("its number of time steps depends on the batch size")
    sums = _times_weights(onnx, onnx.reshape(x, (0, 0, -1)), 0)
    sums = onnx.op("Add", sums, onnx.weight(1))
    if layer.has_static:
        sums = onnx.op("Add", sums, _times_weights(onnx, onnx.op("Flatten", rest[0]), 2))
    inputs = onnx.ops("Split", layer.steps, sums)
    flags = onnx.ops("Split", layer.steps, onnx.op("Unsqueeze", cont, [2]))
    states = list(rest[layer.has_static :])
    if not states:
        zeros = onnx.op("Expand", 0, onnx.resized_shape(flags[0], 2, [layer.outputs]))
        states = [zeros] * len(layer.state_names)
    recurrence, history = onnx.constant(onnx.values(layer.recurrence).T), []
    for given, flag in zip(inputs, flags, strict=True):
        (carried,) = evaluate(onnx, carry, states[0], flag)
        total = onnx.op("Add", given, onnx.op("MatMul", carried, recurrence))
        if isinstance(layer, LSTM):
            gates = onnx.ops("Split", GATES, total, axis=2)
            states = evaluate(onnx, lstm_cell, *gates, states[1], flag)
        else:
            states = [onnx.op("Tanh", total)]
        history.append(states[0])
    y = onnx.op("Concat", *history, axis=0)
    if not isinstance(layer, LSTM):
        y = onnx.op("Tanh", onnx.op("Add", _times_weights(onnx, y, -2), onnx.weight(-1)))
    return [y, *states]


@converts("LSTMUnit")
def lstm_unit(onnx: Builder, layer: Builtin, cell: str, sums: str, cont: str) -> list[str]:
    gates = onnx.ops("Split", GATES, sums, axis=2)
    return evaluate(onnx, lstm_cell, *gates, cell, onnx.op("Unsqueeze", cont, [2]))[::-1]
