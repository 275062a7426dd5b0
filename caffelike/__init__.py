"""Caffe's nets, files and Python API. `import caffelike as caffe` is all that a script needs."""

from caffelike.blob import Blob
from caffelike.diagnostics import CaffelikeError
from caffelike.engines.threads import get_num_threads, set_num_threads
from caffelike.gradient_check import check_gradients
from caffelike.layers.base import Layer
from caffelike.layers.registry import layer_type_list, register
from caffelike.mode import set_mode_cpu
from caffelike.net import Net
from caffelike.seeds import set_random_seed
from caffelike.solvers import SGDSolver, get_solver

__version__ = "0.1.0"

TRAIN, TEST = 0, 1

__all__ = [
    "TEST",
    "TRAIN",
    "Blob",
    "CaffelikeError",
    "Layer",
    "Net",
    "SGDSolver",
    "check_gradients",
    "get_num_threads",
    "get_solver",
    "layer_type_list",
    "register",
    "set_mode_cpu",
    "set_num_threads",
    "set_random_seed",
]
