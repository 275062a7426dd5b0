"""The ONNX operators for each kind of call."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from onnx import TensorProto

from caffelike.engines import calls, composites
from caffelike.engines.moments import Moments
from caffelike.engines.tensor import Tensor
from caffelike.interop.onnx.formulas import expressions
from caffelike.interop.onnx.recorded.fragment import Fragment, Obstacle
from caffelike.interop.onnx.recorded.memory import Memories
from caffelike.layers.pooling.onnx_pool import OnnxPool


def has_operator(call: calls.Call) -> bool:
    """Whether the call is translated as it is. Other composites are decomposed first."""
    if isinstance(call, composites.LayerNormForward):
        first, shape = call.axes[0], call.x.shape
        params = (call.weight, call.bias)
        fits = all(t is None or t.shape == (1,) * first + shape[first:] for t in params)
        return fits and call.axes == tuple(range(first, len(shape)))
    is_known = isinstance(call, composites.SoftmaxForward | Moments)
    return is_known or not isinstance(call, calls.Composite)


class Translator:
    """Adds calls to a fragment. Every tensor there holds floats, whatever the engine's held."""

    def __init__(self, fragment: Fragment, memories: Memories) -> None:
        self.onnx, self.memories, self.read = fragment, memories, memories.read

    def add(self, call: calls.Call) -> None:
        if isinstance(call, Moments):  # no law gives the size of its few items in a free batch
            self.add(call.centring(of_all=True))
            call = call.summing()
        for out, values in zip(call.outputs, self._results(call), strict=True):
            self.memories.write(out, values)

    def _results(self, call: calls.Call) -> list[str]:
        match call:
            case calls.Sweep():
                return self._sweep(call)
            case calls.Gemm(a, b):
                return [self.onnx.op("MatMul", self.read(a), self.read(b))]
            case calls.Gather(table, index):
                rows, is_good = self._rows(index, table)
                picked = self.onnx.op("Gather", self.read(table), rows)
                return [self.onnx.op("Where", is_good, picked, 0)]
            case calls.ScatterAdd():
                return [self._scatter_add(call)]
            case calls.ConvForward() if call.window.kernel:
                return [self._convolution(call)]
            case calls.ConvBackwardData() if call.window.kernel:
                return [self._deconvolution(call)]
            case calls.PoolForward() if call.window.kernel:
                return self._pooling(call)
            case calls.Lrn(dy=None):
                return [self._lrn(call)]
            case composites.SoftmaxForward():
                statistics = (Obstacle("it reads a softmax's sums") for _ in call.outputs[1:])
                return [self._softmax(call), *map(self.onnx.add, statistics)]
            case composites.LayerNormForward():
                return self._layer_norm(call)
            case calls.Random():
                reason = "it draws at random"
            case calls.OnHost():
                reason = "it runs NumPy code"
            case _:
                reason = f"ONNX has nothing for its {type(call).__name__}"
        return [self.onnx.add(Obstacle(reason)) for _ in call.outputs]

    def _sweep(self, sweep: calls.Sweep) -> list[str]:
        operands = [self.read(x) if isinstance(x, Tensor) else x for x in sweep.operands]
        values = expressions(self.onnx, [result.expr for result in sweep.results], operands)
        return [self._combined(sweep, *pair) for pair in zip(sweep.results, values, strict=True)]

    def _combined(self, sweep: calls.Sweep, result: calls.Result, x: str) -> str:
        used = replace(sweep, results=(result,)).pruned().inputs
        if np.broadcast_shapes(*(tensor.shape for tensor in used)) != sweep.shape:
            x = self.onnx.op("Expand", x, sweep.shape)
        axes = [axis for axis, size in enumerate(result.out.shape) if size != sweep.shape[axis]]
        if not axes:
            return x
        if result.combine == "sum":
            return self.onnx.op("ReduceSum", x, axes)
        return self.onnx.op("ReduceMax", x, axes=axes)

    def _rows(self, index: Tensor, table: Tensor) -> tuple[str, str]:
        """Usable row numbers, and which of them were good, shaped to broadcast against rows."""
        onnx, wished = self.onnx, self.read(index)
        clipped = onnx.op("Clip", onnx.op("Floor", wished), 0, table.shape[0] - 1)
        is_good = onnx.op("Equal", clipped, wished)
        rows = onnx.op("Cast", onnx.op("Where", is_good, wished, 0), to=TensorProto.INT64)
        return rows, onnx.reshape(is_good, index.shape, index.along(0, table.ndim).shape)

    def _scatter_add(self, call: calls.ScatterAdd) -> str:
        onnx, (rows, is_good) = self.onnx, self._rows(call.index, call.out)
        terms = onnx.op("Where", is_good, self.read(call.rows), 0)
        zeros = onnx.op("Expand", 0, call.out.shape)
        # ONNX Runtime's threads race on the repeated rows of a ScatterND, but not here.
        places = onnx.reshape(rows, call.index.shape, call.index.along(0, call.rows.ndim).shape)
        places = onnx.op("Expand", places, call.rows.shape)
        return onnx.op("ScatterElements", zeros, places, terms, reduction="add")

    def _convolution(self, call: calls.ConvCall) -> str:
        after = np.maximum(_overhang(call), 0)
        y = self._convolved("Conv", call.x, call, after.tolist())
        if (after - _overhang(call) < call.window.stride).all():
            return y
        axes = range(2, call.y.ndim)
        return self.onnx.op("Slice", y, [0] * len(axes), call.y.shape[2:], axes)

    def _deconvolution(self, call: calls.ConvCall) -> str:
        after = np.maximum(_overhang(call), 0)
        x = self._convolved("ConvTranspose", call.y, call, after.tolist())
        unreached = (after - _overhang(call)).tolist()
        return self.onnx.op("Pad", x, [0] * (call.x.ndim + 2) + unreached) if any(unreached) else x

    def _convolved(self, kind: str, x: Tensor, call: calls.ConvCall, after: list[int]) -> str:
        window = call.window
        return self.onnx.op(
            kind,
            self.read(x),
            self.read(call.weight),
            kernel_shape=window.kernel,
            strides=window.stride,
            dilations=window.dilation,
            pads=[*window.pad, *after],
            group=call.groups,
        )

    def _pooling(self, call: calls.PoolCall) -> list[str]:
        pool = OnnxPool(self.onnx, call.window, call.x.shape[2:], call.y.shape[2:])
        x = self.read(call.x)
        if call.argmax is not None:
            return pool.maximum_and_mask(x)
        return [pool.maximum(x) if call.method == "max" else pool.average(x)]

    def _softmax(self, call: composites.SoftmaxForward) -> str:
        onnx, x = self.onnx, self.read(call.x)
        y = onnx.op("Softmax", x, axis=call.axis)
        if not call.may_be_hidden:
            return y
        is_hidden = onnx.op("Equal", onnx.op("ReduceMax", x, axes=[call.axis]), -np.inf)
        return onnx.op("Where", is_hidden, 0, y)

    def _layer_norm(self, call: composites.LayerNormForward) -> list[str]:
        first = call.axes[0]
        shape = call.x.shape[first:]
        weight, bias = (
            self.read(tensor.reshape(shape)) if tensor else np.full(shape, neutral)
            for tensor, neutral in ((call.weight, 1), (call.bias, 0))
        )
        inputs = self.read(call.x), weight, bias
        y = self.onnx.op("LayerNormalization", *inputs, axis=-len(shape), epsilon=call.eps)
        # Few runtimes give the operator's other outputs, which only training needs.
        return [y, *[self.onnx.add(Obstacle("it reads a normalization's statistics"))] * 2]

    def _lrn(self, call: calls.Lrn) -> str:
        """Spelled out, since runtimes take ONNX's LRN only with four axes and an odd size."""
        onnx, x, rank = self.onnx, self.read(call.x), call.x.ndim
        pads = [0] * 2 * rank
        pads[1], pads[rank + 1] = (call.size - 1) // 2, call.size // 2
        squares = onnx.op("Pad", onnx.op("Mul", x, x), pads)
        shifts = (
            onnx.op("Slice", squares, [k], [k + call.x.shape[1]], [1]) for k in range(call.size)
        )
        scale = onnx.op(
            "Add", onnx.op("Mul", onnx.op("Sum", *shifts), call.alpha / call.size), call.k
        )
        return onnx.op("Mul", x, onnx.op("Pow", scale, -call.beta))


def _overhang(call: calls.ConvCall) -> np.ndarray:
    """How far the last window reaches past the end of `x`, on each spatial axis."""
    window = call.window
    reach = np.subtract(call.y.shape[2:], 1) * window.stride + window.extent
    return np.asarray(reach - window.pad - call.x.shape[2:])
