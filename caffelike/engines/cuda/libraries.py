"""Finding NVIDIA's shared libraries, and calling their C functions."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import importlib.util
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from caffelike.diagnostics import EngineError
from caffelike.engines.cuda.device import Device

Signatures = Mapping[str, Sequence[Any]]
"""The argument types of functions that return a status."""

_OLDEST_FOR_CUDA_13 = (7, 5)


def toolkit_library(name: str, device: Device) -> ctypes.CDLL:
    """`nvrtc`, `cublas` or `cudart`, of the newest CUDA that both the driver and the card take."""
    takes_13 = device.driver_version >= 13000 and device.capability >= _OLDEST_FOR_CUDA_13
    for major in (13, 12) if takes_13 else (12,):
        if library := find_library(f"lib{name}.so.{major}"):
            return library
    extra = "cuda" if takes_13 else "cuda12"
    raise EngineError(
        f"cannot find a lib{name} for {device.name} and its driver",
        code="missing-extra",
        hint=f'run `pip install ".[{extra}]"` in a clone of caffelike',
    )


@functools.cache
def find_library(file_name: str) -> ctypes.CDLL | None:
    """The copy that is loaded already or on the linker's path, else the one in NVIDIA's wheel."""
    with contextlib.suppress(OSError):
        return ctypes.CDLL(file_name)
    for path in wheel_files(file_name):
        with contextlib.suppress(OSError):
            # NVRTC opens this companion by name, but does not look beside itself.
            if file_name.startswith("libnvrtc"):
                for builtins in path.parent.glob("libnvrtc-builtins.so.*"):
                    ctypes.CDLL(str(builtins))
            return ctypes.CDLL(str(path))
    return None


def wheel_files(file_name: str) -> Iterator[Path]:
    spec = importlib.util.find_spec("nvidia")
    for folder in (spec and spec.submodule_search_locations) or ():
        yield from sorted(Path(folder).glob(f"*/lib/{file_name}"))


def declare(library: ctypes.CDLL, signatures: Signatures) -> ctypes.CDLL:
    for name, argument_types in signatures.items():
        function = getattr(library, name)
        function.argtypes, function.restype = argument_types, ctypes.c_int
    return library
