"""pycaffe's switches between CPU and GPU. They choose the engine of nets made afterwards."""

from __future__ import annotations

import logging
import operator
from typing import Any

from caffelike import engines
from caffelike.diagnostics import EngineError
from caffelike.engines import create_engine, default_cpu_engine, set_default_engine
from caffelike.engines.cuda.blas import blas_of
from caffelike.engines.cuda.device import Device, NoGpuError, open_device

_device = 0
_has_warned = False


def set_mode_cpu() -> None:
    """Run the nets that are made from now on on the CPU."""
    set_default_engine(default_cpu_engine())


def set_mode_gpu(*, cudnn: bool | None = None, tf32: bool | None = None) -> None:
    """Run the nets that are made from now on on the GPU; with no GPU, warn and stay on the CPU.

    `cudnn` hands convolution and LRN to cuDNN, and `tf32` lets products round their inputs to
    TF32. They default to the variables CAFFELIKE_CUDNN and CAFFELIKE_TF32, else to false.
    """
    options = {"device": _device, "cudnn": cudnn, "tf32": tf32}
    try:
        create_engine("cuda", **options)
    except NoGpuError as error:
        _warn_once(error)
    else:
        set_default_engine("cuda", **options)


def set_device(device: int) -> None:
    """Choose the GPU that `set_mode_gpu` uses. With no GPU at all, this only warns."""
    global _device
    number = operator.index(device)
    try:
        open_device(number)
    except NoGpuError as error:
        _warn_once(error)
        return
    _device = number
    if options := _gpu_options():
        set_default_engine("cuda", **options | {"device": number})


def current_device() -> Device:
    """The GPU of the default engine, else the one that `set_device` chose."""
    return open_device(_gpu_options().get("device", _device))


def cublas_handle() -> int:
    """The current GPU's cuBLAS handle, for scikit-cuda's `handle=` arguments."""
    return blas_of(current_device(), tf32=False).handle


def _gpu_options() -> dict[str, Any]:
    """Those of the default engine; none in CPU mode."""
    name, options = engines._default or ("", {})
    return options if name == "cuda" else {}


def _warn_once(error: EngineError) -> None:
    global _has_warned
    if not _has_warned:
        _has_warned = True
        cause = error.diagnostics[0]
        logging.getLogger("caffelike").warning(
            "staying on the CPU: %s (%s)", cause.message, cause.hint
        )
