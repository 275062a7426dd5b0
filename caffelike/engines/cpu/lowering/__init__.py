"""From the op interface's calls to launches of kernels. Every choice is by rule, not by timing."""

from __future__ import annotations

import numpy as np

from caffelike.engines import calls
from caffelike.engines.cpu.lowering import rows
from caffelike.engines.cpu.lowering.builder import Builder, channels_last
from caffelike.engines.cpu.lowering.convolution import lower_convolution
from caffelike.engines.cpu.lowering.epilogue import Epilogue, fold_epilogues
from caffelike.engines.cpu.lowering.gemm import lower_gemm
from caffelike.engines.cpu.lowering.stencil import lower_pooling
from caffelike.engines.cpu.lowering.sweep import lower_sweep

__all__ = ["Builder", "lower"]


def lower(b: Builder, listed: list[calls.Call], fuse: bool) -> list[calls.Call]:
    """A call that no kernel covers stays as it is, for the reference to run."""
    pairs = fold_epilogues(listed, b.new) if fuse else [(call, Epilogue()) for call in listed]
    for call, epilogue in pairs:
        b.layer = call.layer
        match call:
            case calls.Sweep() if _is_float32(call):
                lower_sweep(b, call)
            case calls.Gemm():
                lower_gemm(b, call, epilogue)
            case calls.Convolution():
                lower_convolution(b, call, epilogue)
            case calls.Pooling() if _has_dense_argmax(call):
                lower_pooling(b, call)
            case calls.Lrn():
                rows.lower_lrn(b, call)
            case calls.Gather():
                rows.lower_gather(b, call)
            case calls.ScatterAdd():
                rows.lower_scatter_add(b, call)
            case calls.Random():
                rows.lower_random(b, call)
            case _:
                b.calls.append(call)
    return b.calls


def _is_float32(call: calls.Call) -> bool:
    return all(tensor.memory.dtype == np.float32 for tensor in (*call.inputs, *call.outputs))


def _has_dense_argmax(call: calls.Pooling) -> bool:
    argmax = call.argmax
    return argmax is None or argmax.transpose(*channels_last(argmax.ndim)).is_contiguous
