"""Convolution and LRN through cuDNN 9's legacy C API, for the cases that it takes.

Descriptors belong to compiled calls, which are made anew in each process and never saved.
"""

from __future__ import annotations

import functools
import math
import weakref
from collections.abc import Callable, Sequence
from ctypes import CDLL, Structure, byref, c_char_p, c_double, c_float, c_int, c_size_t, c_uint
from ctypes import c_void_p as pointer
from dataclasses import dataclass
from typing import Any

import numpy as np

from caffelike.diagnostics import EngineError
from caffelike.engines import calls
from caffelike.engines.cuda import convolution
from caffelike.engines.cuda.device import Device
from caffelike.engines.cuda.libraries import Signatures, declare, find_library
from caffelike.engines.cuda.lowering import Lowered, Lowering, Places
from caffelike.engines.tensor import Shape, Tensor

CUDNN_DATA_FLOAT = CUDNN_TENSOR_NCHW = CUDNN_LRN_CROSS_CHANNEL_DIM1 = 0
CUDNN_CROSS_CORRELATION = CUDNN_DETERMINISTIC = 1
CUDNN_DEFAULT_MATH, CUDNN_FMA_MATH = 0, 3  # the default allows TF32
CUDNN_LRN_MAX_N, CUDNN_LRN_MIN_K, CUDNN_LRN_MIN_BETA = 16, 1e-5, 0.01
_MAX_ALGORITHMS = 16

_PASSES = {
    calls.ConvForward: ("Forward", ("x", "weight", "y")),
    calls.ConvBackwardData: ("BackwardData", ("weight", "y", "x")),
    calls.ConvBackwardWeight: ("BackwardFilter", ("x", "y", "weight")),
}
SIGNATURES: Signatures = {
    "cudnnCreate": [pointer],
    "cudnnGetProperty": [c_int, pointer],
    "cudnnSetTensorNdDescriptor": [pointer, c_int, c_int, pointer, pointer],
    "cudnnSetFilterNdDescriptor": [pointer, c_int, c_int, c_int, pointer],
    "cudnnSetConvolutionNdDescriptor": [pointer, c_int, pointer, pointer, pointer, c_int, c_int],
    "cudnnSetConvolutionGroupCount": [pointer, c_int],
    "cudnnSetConvolutionMathType": [pointer, c_int],
    "cudnnSetLRNDescriptor": [pointer, c_uint, c_double, c_double, c_double],
    "cudnnLRNCrossChannelForward": [pointer, pointer, c_int, *[pointer] * 6],
    "cudnnLRNCrossChannelBackward": [pointer, pointer, c_int, *[pointer] * 10],
    **{
        f"cudnn{verb}{kind}Descriptor": [pointer]
        for verb in ("Create", "Destroy")
        for kind in ("Tensor", "Filter", "Convolution", "LRN")
    },
    **{
        pattern.format(name): arguments
        for name, _ in _PASSES.values()
        for pattern, arguments in (
            ("cudnnGetConvolution{}Algorithm_v7", [*[pointer] * 5, c_int, pointer, pointer]),
            ("cudnnGetConvolution{}WorkspaceSize", [*[pointer] * 5, c_int, pointer]),
            ("cudnnConvolution{}", [*[pointer] * 7, c_int, pointer, c_size_t, *[pointer] * 3]),
        )
    },
}


class AlgorithmPerformance(Structure):
    """`cudnnConvolution*AlgoPerf_t`."""

    _fields_ = (
        ("algo", c_int),
        ("status", c_int),
        ("time", c_float),
        ("memory", c_size_t),
        ("determinism", c_int),
        ("mathType", c_int),
        ("reserved", c_int * 3),
    )


class Library:
    """cuDNN's functions that need no GPU, which is all that describe things."""

    def __init__(self, library: CDLL) -> None:
        self.functions = declare(library, SIGNATURES)
        library.cudnnGetErrorString.restype = c_char_p
        parts = [c_int(), c_int()]
        for kind, part in enumerate(parts):
            self.call("cudnnGetProperty", kind, byref(part))
        self.version = ".".join(str(part.value) for part in parts)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.functions, name)(*arguments):
            reason = self.functions.cudnnGetErrorString(status).decode()
            raise EngineError(f"{name} failed: {reason}", hint="run without cuDNN")

    def _descriptor(self, kind: str, setter: str, *settings: Any) -> pointer:
        """It is destroyed with the object that is returned."""
        descriptor = pointer()
        self.call(f"cudnnCreate{kind}Descriptor", byref(descriptor))
        destroy = getattr(self.functions, f"cudnnDestroy{kind}Descriptor")
        weakref.finalize(descriptor, destroy, descriptor.value).atexit = False
        self.call(f"cudnnSet{setter}Descriptor", descriptor, *settings)
        return descriptor

    def tensor(self, shape: Shape) -> pointer:
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        settings = (CUDNN_DATA_FLOAT, len(shape), _ints(shape), _ints(strides))
        return self._descriptor("Tensor", "TensorNd", *settings)

    def filter(self, shape: Shape) -> pointer:
        settings = (CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, len(shape), _ints(shape))
        return self._descriptor("Filter", "FilterNd", *settings)

    def convolution(self, window: calls.Window, groups: int, tf32: bool) -> pointer:
        geometry = map(_ints, (window.pad, window.stride, window.dilation))
        settings = (len(window.kernel), *geometry, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT)
        descriptor = self._descriptor("Convolution", "ConvolutionNd", *settings)
        self.call("cudnnSetConvolutionGroupCount", descriptor, groups)
        math_type = CUDNN_DEFAULT_MATH if tf32 else CUDNN_FMA_MATH
        self.call("cudnnSetConvolutionMathType", descriptor, math_type)
        return descriptor

    def lrn(self, size: int, alpha: float, beta: float, k: float) -> pointer:
        return self._descriptor("LRN", "LRN", size, alpha, beta, k)


def takes_lrn(size: int, beta: float, k: float) -> bool:
    return size <= CUDNN_LRN_MAX_N and k >= CUDNN_LRN_MIN_K and beta >= CUDNN_LRN_MIN_BETA


@dataclass(frozen=True, eq=False)
class CudnnCall(Lowered):
    """A call of the function `name`. Tensors among the arguments stand for their addresses."""

    library: Library
    arguments: tuple[Any, ...]

    def bind(self, device: Device, places: Places) -> Callable[[], None]:
        arguments = [places[a].address if isinstance(a, Tensor) else a for a in self.arguments]
        return functools.partial(self.library.call, self.name, *arguments)


class Cudnn:
    """A handle. Each `lower_` method says whether cuDNN took the call."""

    def __init__(self, device: Device) -> None:
        found = find_library("libcudnn.so.9")
        if found is None:
            raise EngineError(
                "cuDNN was asked for, but there is no cuDNN 9",
                code="missing-extra",
                hint="run `pip install nvidia-cudnn-cu13` (with CUDA 12, `nvidia-cudnn-cu12`)",
            )
        self.library, self._device = Library(found), device

    @functools.cached_property
    def _handle(self) -> pointer:
        handle = pointer()
        with self._device.working():
            self.library.call("cudnnCreate", byref(handle))
        return handle

    def lower_convolution(self, call: calls.ConvCall, lowering: Lowering, tf32: bool) -> bool:
        name, roles = _PASSES[type(call)]
        tensors = first, second, out = [getattr(call, role) for role in roles]
        if not (all(t.is_contiguous for t in tensors) and _has_usual_shapes(call)):
            return False
        library = self.library
        first_kind, second_kind, out_kind = (
            (library.filter if role == "weight" else library.tensor)(getattr(call, role).shape)
            for role in roles
        )
        settings = library.convolution(call.window, call.groups, tf32)
        choice = self._choose(name, (self._handle, first_kind, second_kind, settings, out_kind))
        if choice is None:
            return False
        algorithm, nbytes = choice
        workspace = lowering.new((max(nbytes, 1),), None, np.uint8)
        arguments = (
            *(self._handle, _factor(1), first_kind, first, second_kind, second, settings),
            *(algorithm, workspace, nbytes, _factor(out.accumulate), out_kind, out),
        )
        function = f"cudnnConvolution{name}"
        lowering.add(CudnnCall(function, (first, second), (out, workspace), library, arguments))
        return True

    def _choose(self, name: str, problem: tuple[pointer, ...]) -> tuple[int, int] | None:
        """The repeatable algorithm that cuDNN's heuristics rank highest, with its workspace."""
        ranked, count, nbytes = (AlgorithmPerformance * _MAX_ALGORITHMS)(), c_int(), c_size_t()
        rank = getattr(self.library.functions, f"cudnnGetConvolution{name}Algorithm_v7")
        measure = getattr(self.library.functions, f"cudnnGetConvolution{name}WorkspaceSize")
        with self._device.working():
            failed = rank(*problem, len(ranked), byref(count), ranked)
            for each in ranked[: 0 if failed else count.value]:
                if (
                    each.status == 0
                    and each.determinism == CUDNN_DETERMINISTIC
                    and measure(*problem, each.algo, byref(nbytes)) == 0
                    and nbytes.value <= convolution.WORKSPACE_BYTES
                ):
                    return each.algo, nbytes.value
        return None

    def lower_lrn(self, call: calls.Lrn, lowering: Lowering) -> bool:
        x, dy, out = call.x, call.dy, call.out
        is_plain = all(t.is_contiguous for t in (*call.inputs, out))
        if not (is_plain and x.ndim == 4 and takes_lrn(call.size, call.beta, call.k)):
            return False
        kind = self.library.tensor(x.shape)
        settings = self.library.lrn(call.size, call.alpha, call.beta, call.k)

        def add(name: str, reads: tuple[Tensor, ...], target: Tensor) -> None:
            arguments = (
                *(self._handle, settings, CUDNN_LRN_CROSS_CHANNEL_DIM1, _factor(1)),
                *(item for tensor in reads for item in (kind, tensor)),
                *(_factor(target.accumulate), kind, target),
            )
            function = f"cudnnLRNCrossChannel{name}"
            lowering.add(CudnnCall(function, reads, (target,), self.library, arguments))

        y = out if dy is None else lowering.new(x.shape)
        add("Forward", (x,), y)
        if dy is not None:
            add("Backward", (y, dy, x), out)
        return True


@functools.cache
def cudnn_of(device: Device) -> Cudnn:
    return Cudnn(device)


def _has_usual_shapes(call: calls.ConvCall) -> bool:
    """Two or three spatial axes, and the output size that cuDNN derives."""
    window = call.window
    axes = zip(call.x.shape[2:], window.pad, window.extent, window.stride, strict=True)
    derived = tuple((size + 2 * pad - extent) // stride + 1 for size, pad, extent, stride in axes)
    return len(derived) in (2, 3) and derived == call.y.shape[2:] and min(window.pad) >= 0


def _ints(values: Sequence[int]) -> Any:
    return (c_int * len(values))(*values)


def _factor(value: float) -> Any:
    return byref(c_float(value))
