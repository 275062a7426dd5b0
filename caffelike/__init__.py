"""Caffe's nets, files and Python API. `import caffelike as caffe` is all that a script needs."""

import importlib
from typing import TYPE_CHECKING

from caffelike.engines.threads import get_num_threads, set_num_threads

__version__ = "0.1.0"

TRAIN, TEST = 0, 1

# Each name is imported when it is first used, so that importing the package costs nothing.
_EXPORTS = {
    "blob": ("Blob",),
    "diagnostics": (
        "CaffelikeError",
        "ConfigError",
        "DataError",
        "Diagnostic",
        "EngineError",
        "FileError",
        "MissingFileError",
        "ShapeError",
        "UsageError",
    ),
    "gradient_check": ("check_gradients",),
    "layers.base": ("Layer",),
    "layers.registry": ("layer_type_list", "register"),
    "mode": ("cublas_handle", "set_device", "set_mode_cpu", "set_mode_gpu"),
    "net": ("Net",),
    "seeds": ("set_random_seed",),
    "solvers": (
        "AdaDeltaSolver",
        "AdaGradSolver",
        "AdamSolver",
        "AdamWSolver",
        "NesterovSolver",
        "RMSPropSolver",
        "SGDSolver",
        "Solver",
        "get_solver",
    ),
    "validation": ("validate",),
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names}
_SUBMODULES = ("dnn", "proto", "pycuda_util")

__all__ = [
    "TEST",
    "TRAIN",
    "AdaDeltaSolver",
    "AdaGradSolver",
    "AdamSolver",
    "AdamWSolver",
    "Blob",
    "CaffelikeError",
    "ConfigError",
    "DataError",
    "Diagnostic",
    "EngineError",
    "FileError",
    "Layer",
    "MissingFileError",
    "NesterovSolver",
    "Net",
    "RMSPropSolver",
    "SGDSolver",
    "ShapeError",
    "Solver",
    "UsageError",
    "check_gradients",
    "cublas_handle",
    "get_num_threads",
    "get_solver",
    "layer_type_list",
    "register",
    "set_device",
    "set_mode_cpu",
    "set_mode_gpu",
    "set_num_threads",
    "set_random_seed",
    "validate",
]

if TYPE_CHECKING:
    from caffelike.blob import Blob
    from caffelike.diagnostics import (
        CaffelikeError,
        ConfigError,
        DataError,
        Diagnostic,
        EngineError,
        FileError,
        MissingFileError,
        ShapeError,
        UsageError,
    )
    from caffelike.gradient_check import check_gradients
    from caffelike.layers.base import Layer
    from caffelike.layers.registry import layer_type_list, register
    from caffelike.mode import cublas_handle, set_device, set_mode_cpu, set_mode_gpu
    from caffelike.net import Net
    from caffelike.seeds import set_random_seed
    from caffelike.solvers import (
        AdaDeltaSolver,
        AdaGradSolver,
        AdamSolver,
        AdamWSolver,
        NesterovSolver,
        RMSPropSolver,
        SGDSolver,
        Solver,
        get_solver,
    )
    from caffelike.validation import validate
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return importlib.import_module(f"{__name__}.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_SUBMODULES})
