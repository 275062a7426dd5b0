"""The GPU engine: pycuda, cuBLAS through scikit-cuda, and kernels that NVRTC compiles.

NVIDIA's packages are imported only when an engine is made.
"""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from caffelike.engines import calls as ops
from caffelike.engines.base import Engine, NewScratch
from caffelike.engines.calls import Call
from caffelike.engines.cuda import convolution, indexing, products, sweeps, windows
from caffelike.engines.cuda.blas import blas_of
from caffelike.engines.cuda.compiler import nvrtc_for
from caffelike.engines.cuda.cudnn import cudnn_of
from caffelike.engines.cuda.device import open_device
from caffelike.engines.cuda.lowering import HostCall, Lowered, Lowering
from caffelike.engines.cuda.memory import STAYS_ON_HOST, Block, Placed, span
from caffelike.engines.memory import Memory
from caffelike.engines.tensor import Array, Tensor

_MAX_COUNT = 2**31 - 1  # kernels count in 32 bits


class CudaEngine(Engine):
    """All work goes to the default stream, in order. Only a download waits for it."""

    name = "cuda"
    on_host = False

    def __init__(
        self,
        dtype: DTypeLike = np.float32,
        device: int = 0,
        cudnn: bool | None = None,
        tf32: bool | None = None,
    ) -> None:
        super().__init__(dtype)
        self.device = open_device(device)
        self.tf32 = _is_set("CAFFELIKE_TF32") if tf32 is None else tf32
        self.nvrtc = nvrtc_for(self.device)
        self.blas = blas_of(self.device, tf32=self.tf32)
        wants_cudnn = _is_set("CAFFELIKE_CUDNN") if cudnn is None else cudnn
        self.cudnn = cudnn_of(self.device) if wants_cudnn else None

    @property
    def description(self) -> str:
        """The card, and the versions of what runs on it."""
        device = self.device
        parts = [
            device.name,
            "sm_{}{}".format(*device.capability),
            f"{device.memory()[1] / 2**30:.0f} GiB",
            f"driver for CUDA {device.driver_version // 1000}.{device.driver_version % 1000 // 10}",
            f"NVRTC {self.nvrtc.version}",
            f"cuBLAS {self.blas.version}",
        ]
        return ", ".join([*parts, f"cuDNN {self.cudnn.library.version}"] if self.cudnn else parts)

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Block | Array:
        if dtype == STAYS_ON_HOST:
            return np.zeros(size, dtype)
        lease = self.device.allocate(size * dtype.itemsize)
        block = Block(lease.address, lease)
        self._zero(block, size * dtype.itemsize)
        return block

    def carve(self, arena: Block, byte_offset: int, size: int, dtype: np.dtype[Any]) -> Any:
        if dtype == STAYS_ON_HOST:
            return np.zeros(size, dtype)
        return Block(arena.address + byte_offset, arena.lease)

    def clear(self, memory: Memory) -> None:
        if memory.dtype == STAYS_ON_HOST:
            memory.block.fill(0)
        else:
            self._zero(memory.block, memory.nbytes)

    def _zero(self, block: Block, nbytes: int) -> None:
        if nbytes:
            with self.device.working():
                self.device.driver.memset_d8(block.address, 0, nbytes)

    def upload(self, tensor: Tensor, values: Array) -> None:
        if tensor.count:
            with self.device.working():
                Placed(tensor).upload(self.device, values)

    def download(self, tensor: Tensor, out: Array) -> None:
        if tensor.count:
            with self.device.working():
                Placed(tensor).download(self.device, out)

    def lower(self, calls: list[Call], new: NewScratch, fuse: bool) -> list[Call]:
        lowering = Lowering(new, self._expand)
        for call in calls:
            lowering.layer = call.layer
            lowering.add(call)
        return lowering.calls

    def _expand(self, call: Call, lowering: Lowering) -> None:
        cudnn = self.cudnn
        match call if self.supports(call) else None:  # fusion may have outgrown the kernels
            case ops.Sweep() as sweep:
                sweeps.lower_sweep(sweep, lowering)
            case ops.Gemm() as gemm:
                products.lower_gemm(gemm, lowering, self.blas)
            case ops.ConvCall() as conv:
                if not (cudnn and cudnn.lower_convolution(conv, lowering, self.tf32)):
                    convolution.lower_convolution(conv, lowering)
            case ops.Lrn() as lrn:
                if not (cudnn and cudnn.lower_lrn(lrn, lowering)):
                    windows.lower_lrn(lrn, lowering)
            case ops.PoolCall() as pooling:
                windows.lower_pooling(pooling, lowering)
            case ops.Gather() as gather:
                indexing.lower_gather(gather, lowering)
            case ops.ScatterAdd() as scatter:
                indexing.lower_scatter_add(scatter, lowering)
            case ops.Random() as random:
                indexing.lower_random(random, lowering)
            case _:
                lowering.add(HostCall.of(call))

    def supports(self, call: Call) -> bool:
        tensors = (*call.inputs, *call.outputs)
        if self.dtype != np.float32 or any(len(span(t)) > _MAX_COUNT for t in tensors):
            return False
        if isinstance(call, ops.Sweep):
            return math.prod(call.shape) <= _MAX_COUNT and sweeps.can_sweep(call)
        if isinstance(call, ops.PoolCall) and not call.window.kernel:
            return False
        return call.is_float32 and not isinstance(call, ops.Composite)

    def compile(self, calls: Sequence[Call]) -> Callable[[], None]:
        places = {t: Placed(t) for call in calls for t in (*call.inputs, *call.outputs)}
        with self.device.working():
            steps = [_lowered(call).bind(self.device, places) for call in calls]

        def run(keeps_blocks_alive: object = places) -> None:
            with self.device.working():
                for step in steps:
                    step()

        return run

    def kernel_name(self, call: Call) -> str:
        return _lowered(call).name

    def synchronize(self) -> None:
        with self.device.working():
            self.device.driver.Context.synchronize()


def _lowered(call: Call) -> Lowered:
    if not isinstance(call, Lowered):
        raise AssertionError(f"{type(call).__name__} was not lowered")
    return call


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() not in ("", "0", "false", "no", "off")
