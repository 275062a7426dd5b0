"""What each call computes. Other engines are tested against this, and fall back to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from caffelike.engines import calls
from caffelike.engines.formula import Expr, nodes
from caffelike.engines.numpy import random, windows
from caffelike.engines.primitives import PRIMITIVES
from caffelike.engines.tensor import Array, Tensor

Arrays = Mapping[Tensor, Array]


def execute(call: calls.Call, arrays: Arrays) -> None:
    """Run a call on host arrays, given one for each of its tensors."""
    call = call.call if isinstance(call, calls.ByReference) else call
    with np.errstate(all="ignore"):
        results = _compute(call, _promoted(call, arrays))
        for out, result in zip(call.outputs, results, strict=False):
            if out.accumulate:
                np.add(arrays[out], result, out=arrays[out], casting="unsafe")
            else:
                arrays[out][...] = result


def _working_type(call: calls.Call) -> np.dtype[Any]:
    """The widest of the call's floats, and at least float32. Whole results take float64."""
    integers = {getattr(call, name) for name in call.integers}
    read = (t.memory.dtype for t in call.inputs if t.memory.dtype.kind == "f")
    written = (t.memory.dtype for t in call.outputs if t not in integers)
    return np.result_type(np.float32, *read, *written)


def _promoted(call: calls.Call, arrays: Arrays) -> Arrays:
    """The arrays, with what the call only reads in its working type."""
    if isinstance(call, calls.OnHost | calls.Sweep):
        return arrays
    dtype, kept = _working_type(call), {getattr(call, name) for name in call.integers}
    read = {t: arrays[t].astype(dtype, copy=False) for t in call.inputs if t not in kept}
    return {t: arrays[t] for t in (*call.inputs, *call.outputs)} | read


def _compute(call: calls.Call, arrays: Arrays) -> tuple[Array, ...]:
    """The call's results, in the order of its outputs."""
    match call:
        case calls.Sweep():
            return _sweep(call, arrays)
        case calls.Gemm(a, b):
            return (arrays[a] @ arrays[b],)
        case calls.Gather(table, index, out):
            good, rows = _usable_indices(arrays[index], table.shape[0])
            gathered = np.zeros(out.shape, arrays[table].dtype)
            gathered[good] = arrays[table][rows]
            return (gathered,)
        case calls.ScatterAdd(values, index, out):
            good, rows = _usable_indices(arrays[index], out.shape[0])
            np.add.at(arrays[out], rows, arrays[values][good])
            return ()
        case calls.Random(state, out):
            numbers = random.uniform(arrays[state], out.count).reshape(out.shape)
            return numbers, arrays[state] + np.array([0, 0, 1], np.uint32)
        case calls.ConvForward(x, weight, y, window, groups):
            return (windows.conv_forward(arrays[x], arrays[weight], y.shape, window, groups),)
        case calls.ConvBackwardData(x, weight, y, window, groups):
            return (windows.conv_backward_data(x.shape, arrays[weight], arrays[y], window, groups),)
        case calls.ConvBackwardWeight(x, w, y, window, groups):
            return (windows.conv_backward_weight(arrays[x], w.shape, arrays[y], window, groups),)
        case calls.PoolForward(x, y, _, window, "max"):
            return windows.max_pool(arrays[x], y.shape, window)
        case calls.PoolForward(x, y, _, window, "average"):
            return (windows.average_pool(arrays[x], y.shape, window),)
        case calls.PoolBackward(x, y, Tensor() as argmax, window, "max"):
            return (windows.max_pool_backward(x.shape, arrays[y], arrays[argmax], window),)
        case calls.PoolBackward(x, y, _, window, "average"):
            return (windows.average_pool_backward(x.shape, arrays[y], window),)
        case calls.Lrn(x, dy):
            return (windows.lrn(call, arrays[x], None if dy is None else arrays[dy]),)
        case calls.OnHost(function, sources):
            returned = function(*(arrays[source] for source in sources))
            return returned if isinstance(returned, tuple) else (returned,)
    raise AssertionError(f"no reference for {type(call).__name__}")


def _usable_indices(index: Array, limit: int) -> tuple[Array, Array]:
    good = (index >= 0) & (index.astype(np.float64) < limit) & (index == np.floor(index))
    return good, index[good].astype(np.intp)


def _sweep(call: calls.Sweep, arrays: Arrays) -> tuple[Array, ...]:
    dtype = _working_type(call)
    values: dict[Expr, Any] = {}
    for node in nodes(result.expr for result in call.results):
        if node.op == "constant":
            values[node] = dtype.type(node.value)
        elif node.op == "operand":
            item = call.operands[int(node.value)]
            # A copy when there are several results: storing one must not change the next.
            convert: Callable[..., Array] = np.array if len(call.results) > 1 else np.asarray
            values[node] = convert(arrays[item] if isinstance(item, Tensor) else item, dtype)
        else:
            values[node] = PRIMITIVES[node.op].numpy(*(values[arg] for arg in node.args))
    return tuple(_combine(np.broadcast_to(values[r.expr], call.shape), r) for r in call.results)


def _combine(values: Array, result: calls.Result) -> Array:
    if result.combine == "store":
        return values
    axes = tuple(axis for axis, size in enumerate(result.out.shape) if size == 1)
    if result.combine == "max":
        return np.asarray(values.max(axes, keepdims=True))
    return np.asarray(values.sum(axes, np.float64, keepdims=True), values.dtype)
