"""What RNN and LSTM have in common: the blobs, the state and the loop over time."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from caffelike.blobs.value import Value
from caffelike.engines.formula import Expr, equal, formula, identity, plus, where
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder

BLOCK = "recurrent_param"
Tensors = Sequence[Tensor]


@formula
def carry(state: Expr, cont: Expr) -> Expr:
    """What a step inherits. A new sequence starts from 0 even if the last one ended in NaN."""
    return where(equal(cont, 0), 0, cont * state)


def times_weights(onnx: OnnxBuilder, x: str, index: int) -> str:
    return onnx.op("MatMul", x, onnx.values(index).T)


class Recurrent(Builtin):
    """A cell applied to `x` (T, N, ...) step by step, where `cont` (T, N) is 0 to start anew.

    A cell gets its `sums`: `gates` rows of `num_output` values, linear in the input, the static
    input and the carried hidden state. The products that need no state are made for all steps at
    once. Each state has a history (T + 1, N, num_output) that starts with its initial value.
    """

    blocks = (BLOCK,)
    in_place = "separate"
    gates: int
    state_names: tuple[str, ...]  # the hidden state comes first

    def step(self, sums: Tensor, cont: Tensor, before: Tensors, after: Tensors) -> None:
        """Write the states `after` one step."""
        raise NotImplementedError

    def step_gradient(
        self, sums: Tensor, cont: Tensor, before: Tensors, dafter: Tensors, out: Tensors
    ) -> None:
        """Write the gradients of the sums and of all states `before` but the hidden one."""
        raise NotImplementedError

    def emit(self, hidden: Tensor, top: Value) -> None:
        """Write the top, given the hidden states as (T * N, num_output)."""
        self.ops.copy(hidden, top.write(hidden.shape))

    def emit_gradient(self, hidden: Tensor, top: Value, dhidden: Tensor) -> None:
        self.ops.copy(top.read_diff(hidden.shape), dhidden)

    def configure(self) -> None:
        self.outputs = self.positive(BLOCK, "num_output")
        self.exposes_state = self.layer_param.recurrent_param.expose_hidden
        exposed = len(self.state_names) * self.exposes_state
        bottoms, tops = len(self.layer_param.bottom), len(self.layer_param.top)
        self.has_static = bottoms == 3 + exposed
        states = " and ".join(self.state_names)
        mode = f"{'with' if exposed else 'without'} `expose_hidden`"
        if bottoms - self.has_static != 2 + exposed:
            raise self.error(
                f"has {bottoms} bottoms, but {mode} takes {2 + exposed} or {3 + exposed}",
                *("bottom", bottoms - 1),
                code="blob-count",
                hint="they are the input, `cont`, perhaps a static input, and with "
                f"`expose_hidden: true` the initial {states} state",
            )
        if tops != 1 + exposed:
            raise self.error(
                f"has {tops} tops, but {mode} takes {1 + exposed}",
                *("top", tops - 1),
                code="blob-count",
                hint=f"`expose_hidden: true` adds the final {states} state",
            )
        self._memory: Tensor | None = None  # the states between passes

    def has_gradient(self, index: int) -> bool:
        return index != 1

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self._check_streams(bottom)
        self.width = self.gates * self.outputs
        self.add_weights(self.width, math.prod(bottom[0].shape[2:]))
        self.add_param((self.width,), BLOCK, "bias_filler")
        if self.has_static:
            self.add_weights(self.width, math.prod(bottom[2].shape[1:]))
        self.recurrence = len(self.blobs)
        self.add_weights(self.width, self.outputs)

    def add_weights(self, outputs: int, inputs: int) -> None:
        self.add_param((outputs, inputs), BLOCK, "weight_filler")

    def _check_streams(self, bottom: Blobs) -> None:
        x, cont = bottom[:2]
        if x.ndim < 2:
            raise self.shape_error(
                f"needs an input of shape (time steps, streams, ...), but `{x.name}` is {x.shape}",
                "bottom",
            )
        if cont.shape != x.shape[:2]:
            raise self.shape_error(
                f"needs a flag for each time step and stream of `{x.name}` {x.shape}, so "
                f"`{cont.name}` must be {x.shape[:2]}, not {cont.shape}",
                *("bottom", 1),
                hint="time is the first axis; a flag is 0 where a sequence starts, else 1",
            )
        if self.has_static and bottom[2].shape[:1] != x.shape[1:2]:
            raise self.shape_error(
                f"needs a static input with a row for each of the {x.shape[1]} streams, but "
                f"`{bottom[2].name}` is {bottom[2].shape}",
                *("bottom", 2),
            )

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self._check_streams(bottom)
        for index, axis in ((0, 2), (2, 1))[: 1 + self.has_static]:
            x, inputs = bottom[index], self.param_shapes[index][1]
            if math.prod(x.shape[axis:]) != inputs:
                raise self.shape_error(
                    f"has weights for {inputs} inputs, but `{x.name}` is {x.shape}, which gives "
                    f"{math.prod(x.shape[axis:])}",
                    *("bottom", index),
                )
        self.steps, self.streams = bottom[1].shape
        state_shape = (1, self.streams, self.outputs)
        for index in range(2 + self.has_static, len(bottom)):
            if bottom[index].shape != state_shape:
                raise self.shape_error(
                    f"needs an initial state of shape {state_shape}, but `{bottom[index].name}` "
                    f"is {bottom[index].shape}",
                    *("bottom", index),
                )
        top[0].reshape(self.steps, self.streams, self.outputs)
        for final in top[1:]:
            final.reshape(state_shape)
        all_states = (len(self.state_names), *state_shape[1:])
        if not self.exposes_state and (self._memory is None or self._memory.shape != all_states):
            self._memory = self.ops.engine.empty(all_states)

    def get_state(self) -> dict[str, Any]:
        if self._memory is None:
            return {}
        # A solver asks at every step, and a list of the values would cost far more.
        return {"memory": base64.b64encode(self._memory.fetch().astype("<f4").tobytes()).decode()}

    def set_state(self, state: dict[str, Any]) -> None:
        values = np.frombuffer(base64.b64decode(state.get("memory", "")), "<f4")
        # With another number of streams, the sequences start anew.
        if self._memory is not None and values.size == self._memory.count:
            self._memory.assign(values.reshape(self._memory.shape))

    def _over_time(self, width: int, extra: int = 0) -> Shape:
        return self.steps + extra, self.streams, width

    def _saved_tensors(self) -> tuple[Tensor, Tensor, list[Tensor]]:
        return (
            self.saved("sums", self._over_time(self.width)),
            self.saved("carried", self._over_time(self.outputs)),
            [self.saved(name, self._over_time(self.outputs, 1)) for name in self.state_names],
        )

    def _matrix(self, index: int) -> Shape:
        """The input (0) or the static input (2) as rows. Its weights have the same index."""
        return self.streams * (1 if index else self.steps), self.param_shapes[index][1]

    def _record_input_sums(self, bottom: Blobs, sums: Tensor) -> None:
        ops, offset = self.ops, self.blobs[1].read()[None]
        if self.has_static:
            static = ops.scratch((self.streams, self.width))
            ops.gemm(bottom[2].read(self._matrix(2)), self.blobs[2].read().T, static)
            ops.map(plus, static, offset, out=static)
            offset = static
        ops.gemm(bottom[0].read(self._matrix(0)), self.blobs[0].read().T, _rows(sums))
        ops.map(plus, sums, offset[None], out=sums)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, cont = self.ops, bottom[1].read()[:, :, None]
        sums, carried, histories = self._saved_tensors()
        if self._memory is None:
            initial = [blob.read()[0] for blob in bottom[2 + self.has_static :]]
            final = [blob.write()[0] for blob in top[1:]]
        else:
            initial = final = [self._memory[index] for index in range(len(histories))]
        self._record_input_sums(bottom, sums)
        for state, history in zip(initial, histories, strict=True):
            ops.copy(state, history[0])
        for t in range(self.steps):
            ops.map(carry, histories[0][t], cont[t], out=carried[t])
            ops.gemm(carried[t], self.blobs[self.recurrence].read().T, sums[t].adding())
            self.step(sums[t], cont[t], _at(histories, t), _at(histories, t + 1))
        for history, state in zip(histories, final, strict=True):
            ops.copy(history[-1], state)
        self.emit(_rows(histories[0][1:]), top[0])

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, cont = self.ops, bottom[1].read()[:, :, None]
        sums, carried, histories = self._saved_tensors()
        dsums, dcarried = ops.scratch(sums.shape), ops.scratch(carried.shape[1:])
        dstates = [ops.scratch(history.shape) for history in histories]
        dhidden, *others = dstates
        self.emit_gradient(_rows(histories[0][1:]), top[0], _rows(dhidden[1:]))
        for unwritten in (dhidden[0], *_at(others, -1)):
            ops.fill(0, unwritten)
        for final, dstate in zip(top[1:], dstates, strict=False):
            ops.copy(final.read_diff()[0], dstate[-1].adding())
        for t in reversed(range(self.steps)):
            out = [dsums[t], *_at(others, t)]
            self.step_gradient(sums[t], cont[t], _at(histories, t), _at(dstates, t + 1), out)
            ops.gemm(dsums[t], self.blobs[self.recurrence].read(), dcarried)
            ops.map(carry, dcarried, cont[t], out=dhidden[t].adding())
        for index, dstate in zip(range(2 + self.has_static, len(bottom)), dstates, strict=False):
            if propagate_down[index]:
                ops.copy(dstate[:1], bottom[index].write_diff())
        if self.param_needs_diff[self.recurrence]:
            ops.gemm(_rows(dsums).T, _rows(carried), self.blobs[self.recurrence].write_diff())
        self._record_input_gradients(dsums, propagate_down, bottom)

    def _record_input_gradients(self, dsums: Tensor, propagate_down: Flags, bottom: Blobs) -> None:
        ops, by_input = self.ops, {0: _rows(dsums)}
        if self.param_needs_diff[1]:
            ops.sum(identity, _rows(dsums), out=self.blobs[1].write_diff()[None])
        if self.has_static:
            by_input[2] = ops.scratch(dsums.shape[1:])
            ops.sum(identity, dsums, out=by_input[2][None])
        for index, gradient in by_input.items():
            x, weights, matrix = bottom[index], self.blobs[index], self._matrix(index)
            if self.param_needs_diff[index]:
                ops.gemm(gradient.T, x.read(matrix), weights.write_diff())
            if propagate_down[index]:
                ops.gemm(gradient, weights.read(), x.write_diff(matrix))
                ops.flush()  # before another bottom adds to the same diff

    def param_names(self) -> Sequence[str]:
        param = self.layer_param
        exposed = len(self.state_names) * param.recurrent_param.expose_hidden
        static = ("static weight",) * (len(param.bottom) == 3 + exposed)
        return ("input weight", "bias", *static, "hidden weight")

    def to_onnx(self, onnx: OnnxBuilder, x: str, cont: str, *rest: str) -> list[str]:
        """Unrolled: ONNX's own cannot start a new sequence in the middle, as `cont` does.

        Without `expose_hidden`, each run starts from a state of zeros.
        """
        if onnx.shape(onnx.bottom[0])[0] == -1:
            raise onnx.refuse("its number of time steps depends on the batch size")
        sums = times_weights(onnx, onnx.reshape(x, (0, 0, -1)), 0)
        sums = onnx.op("Add", sums, onnx.weight(1))
        if self.has_static:
            sums = onnx.op("Add", sums, times_weights(onnx, onnx.op("Flatten", rest[0]), 2))
        inputs = onnx.ops("Split", self.steps, sums)
        flags = onnx.ops("Split", self.steps, onnx.op("Unsqueeze", cont, [2]))
        states = list(rest[self.has_static :])
        if not states:
            zeros = onnx.op("Expand", 0, onnx.resized_shape(flags[0], 2, [self.outputs]))
            states = [zeros] * len(self.state_names)
        recurrence, history = onnx.constant(onnx.values(self.recurrence).T), []
        for given, flag in zip(inputs, flags, strict=True):
            (carried,) = onnx.evaluate(carry, states[0], flag)
            total = onnx.op("Add", given, onnx.op("MatMul", carried, recurrence))
            states = self.onnx_step(onnx, total, flag, states)
            history.append(states[0])
        return [self.onnx_emit(onnx, onnx.op("Concat", *history, axis=0)), *states]

    def onnx_step(self, onnx: OnnxBuilder, sums: str, cont: str, before: list[str]) -> list[str]:
        raise NotImplementedError

    def onnx_emit(self, onnx: OnnxBuilder, hidden: str) -> str:
        return hidden


def _rows(over_time: Tensor) -> Tensor:
    steps, streams, width = over_time.shape
    return over_time.reshape((steps * streams, width))


def _at(histories: Tensors, t: int) -> list[Tensor]:
    return [history[t] for history in histories]
