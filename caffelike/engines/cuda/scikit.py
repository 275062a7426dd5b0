"""Makes scikit-cuda 0.5.3, which dates from 2019, work with NumPy 2 and CUDA 12 and 13.

The package is left as it is. What it gets wrong happens at import, so that is stage-managed.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import sys
import threading
import warnings
from types import ModuleType
from typing import Any

import numpy as np

from caffelike.engines.cuda.device import Device
from caffelike.engines.cuda.libraries import toolkit_library
from caffelike.process import extras

_lock = threading.Lock()
_SUBMODULES = ("cublas", "misc", "linalg")


def load_scikit_cuda(device: Device) -> Any:
    """`skcuda`. From now on it can also be imported, under that name or as `scikits.cuda`."""
    with _lock:
        if "scikits.cuda.linalg" not in sys.modules:
            _import(device)
            _add_old_names()
        return sys.modules["skcuda"]


def _import(device: Device) -> None:
    from unittest import mock

    cublas = toolkit_library("cublas", device)
    libraries = {
        "libcublas.so": cublas,
        "libcudart.so": toolkit_library("cudart", device),
        "libcuda.so": ctypes.CDLL("libcuda.so.1"),
    }

    def load_library(name: str) -> ctypes.CDLL:
        """It asks for unversioned names. CULA and MAGMA, which are optional, stay out."""
        if name not in libraries:
            raise OSError(f"{name} is not used")
        return libraries[name]

    # The real modules need pkg_resources, which is gone, and cuSOLVER, which is huge.
    _stub("skcuda.version", __version__="0.5.3")
    _stub("skcuda.cusolver", cusolverDnCreate=lambda: None)
    with contextlib.ExitStack() as stage:
        stage.enter_context(warnings.catch_warnings(action="ignore"))
        extras.require("skcuda", "cuda", "running on a GPU")
        scalar_types = {code: np.dtype(code).type for code in np.typecodes["All"]}
        for patch in (
            mock.patch.object(ctypes.cdll, "LoadLibrary", load_library),
            mock.patch.object(np, "typeDict", scalar_types, create=True),
            # Else it searches the disk for the version, and then opens a GPU to ask.
            mock.patch("skcuda.utils.find_lib_path"),
            mock.patch("skcuda.utils.get_soname", lambda _: f"libcublas.so.{version(cublas)}"),
        ):
            stage.enter_context(patch)
        for name in _SUBMODULES:
            module: Any = importlib.import_module(f"skcuda.{name}")
            module._has_cusolver = False


def version(cublas: ctypes.CDLL) -> str:
    major, minor = ctypes.c_int(), ctypes.c_int()
    cublas.cublasGetProperty(0, ctypes.byref(major))
    cublas.cublasGetProperty(1, ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def _add_old_names() -> None:
    """The package's own `scikits.cuda` no longer imports."""
    scikits: Any = importlib.import_module("scikits")
    scikits.cuda = sys.modules["scikits.cuda"] = sys.modules["skcuda"]
    for name in _SUBMODULES:
        sys.modules[f"scikits.cuda.{name}"] = sys.modules[f"skcuda.{name}"]


def _stub(name: str, **members: object) -> None:
    module = ModuleType(name)
    vars(module).update(members)
    sys.modules.setdefault(name, module)
