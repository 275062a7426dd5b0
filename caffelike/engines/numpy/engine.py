"""The reference engine: every op in plain NumPy, in float32 or float64."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from caffelike.diagnostics import EngineError
from caffelike.engines.base import Engine
from caffelike.engines.calls import Call
from caffelike.engines.memory import Memory
from caffelike.engines.numpy.reference import execute
from caffelike.engines.tensor import Array, Tensor

_ALIGNMENT = 64


class NumpyEngine(Engine):
    name = "numpy"

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        try:
            raw = np.zeros(size * dtype.itemsize + _ALIGNMENT, np.uint8)
        except (MemoryError, ValueError):
            gibibytes = size * dtype.itemsize / 2**30
            raise EngineError(
                f"cannot allocate {gibibytes:.1f} GiB",
                code="out-of-memory",
                hint="use a smaller batch or input",
            ) from None
        return self.carve(raw, -raw.ctypes.data % _ALIGNMENT, size, dtype)

    def carve(self, arena: Array, byte_offset: int, size: int, dtype: np.dtype[Any]) -> Array:
        return arena[byte_offset : byte_offset + size * dtype.itemsize].view(dtype)

    def clear(self, memory: Memory) -> None:
        memory.block.fill(0)

    def host_view(self, tensor: Tensor) -> Array:
        dtype = tensor.memory.dtype
        if not tensor.count:
            return np.empty(tensor.shape, dtype)
        strides = [stride * dtype.itemsize for stride in tensor.strides]
        offset = tensor.offset * dtype.itemsize
        return np.ndarray(tensor.shape, dtype, tensor.memory.block, offset, strides)

    def upload(self, tensor: Tensor, values: Array) -> None:
        self.host_view(tensor)[...] = values

    def download(self, tensor: Tensor, out: Array) -> None:
        out[...] = self.host_view(tensor)

    def compile(self, calls: Sequence[Call]) -> Callable[[], None]:
        arrays = {t: self.host_view(t) for call in calls for t in (*call.inputs, *call.outputs)}

        def run() -> None:
            for call in calls:
                execute(call, arrays)

        return run
