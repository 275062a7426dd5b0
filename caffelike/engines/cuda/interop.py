"""What users' own pycuda code needs from the engine."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from caffelike.diagnostics import UsageError
from caffelike.engines.cuda.compiler import nvrtc_for
from caffelike.engines.cuda.device import open_device
from caffelike.engines.cuda.memory import Placed
from caffelike.engines.tensor import Tensor

INCLUDE = Path(__file__).parent / "include"


def as_gpu_array(tensor: Tensor) -> Any:
    """A `GPUArray` on the tensor's memory, which counts as written from now on."""
    memory = tensor.memory
    if memory.engine.on_host:
        raise UsageError(
            "this blob is not on a GPU",
            code="not-on-gpu",
            hint="call `set_mode_gpu()` before making the net, or pass `--gpu 0`; "
            "`caffelike doctor` says whether a GPU can be used",
        )
    from pycuda.gpuarray import GPUArray

    memory.before_write(is_whole=False)
    memory.after_write()
    strides = [stride * memory.dtype.itemsize for stride in tensor.strides]
    placed = Placed(tensor)
    return GPUArray(
        tensor.shape,
        memory.dtype,
        base=placed,
        gpudata=placed.address,
        strides=None if tensor.is_contiguous else strides,
    )


def compile_without_nvcc() -> None:
    """Where there is no nvcc, let pycuda's `SourceModule` and its kin use NVRTC."""
    import pycuda.compiler

    if not shutil.which("nvcc"):
        pycuda.compiler.compile_plain = _compile_with_nvrtc


def _compile_with_nvrtc(source: str, options: Sequence[str], *for_nvcc: object) -> bytes:
    from pycuda.driver import Context, Device

    card = Context.get_device()
    device = open_device(next(n for n in range(Device.count()) if Device(n) == card))
    flags = [option for option in options if option.startswith(("-I", "-D", "--use_fast_math"))]
    return nvrtc_for(device).compile(source, device.capability, flags)
