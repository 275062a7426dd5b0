"""From the op interface's calls to launches of kernels. Every choice is by rule, not by timing."""

from __future__ import annotations

from caffelike.engines import calls
from caffelike.engines.attention import AttentionCall, AttentionForward, AttentionGradient
from caffelike.engines.blending import BlendCall
from caffelike.engines.cpu.lowering import attention, rows
from caffelike.engines.cpu.lowering.builder import Builder, channels_last
from caffelike.engines.cpu.lowering.chains import Chain, chained, lower_chain
from caffelike.engines.cpu.lowering.convolution import lower_convolution
from caffelike.engines.cpu.lowering.epilogue import taken_apart
from caffelike.engines.cpu.lowering.following import lower_following, lower_moments
from caffelike.engines.cpu.lowering.gemm import lower_gemm
from caffelike.engines.cpu.lowering.recurrence import lower_recurrence
from caffelike.engines.cpu.lowering.stencil import lower_pooling
from caffelike.engines.cpu.lowering.sweep import lower_sweep
from caffelike.engines.epilogue import Finished
from caffelike.engines.moments import Moments
from caffelike.engines.recurrence import Recurrence
from caffelike.engines.tensor import Tensor

__all__ = ["Builder", "has_kernel", "lower"]


def has_kernel(call: calls.Call) -> bool:
    match call:
        case Finished():
            return has_kernel(call.product)
        case calls.PoolCall(window=window) if any(step > 1 for step in window.dilation):
            return False
        case calls.PoolCall(argmax=Tensor() as argmax):
            return call.is_float32 and argmax.transpose(*channels_last(argmax.ndim)).is_contiguous
        case calls.ScatterAdd(out=out):
            return call.is_float32 and rows.as_rows(out) is not None
        case Recurrence() | Moments():
            return call.is_float32
        case BlendCall():
            return call.is_float32 and rows.as_slabs(call) is not None
        case AttentionCall():
            return call.is_float32 and attention.has_plain_statistics(call)
    return call.is_float32 and not isinstance(call, calls.Composite)


def lower(b: Builder, listed: list[calls.Call], fuse: bool) -> list[calls.Call]:
    """What is meant for NumPy stays as it is."""
    for given in chained(b, listed) if fuse else listed:
        b.layer = given.layer
        call, epilogue = taken_apart(given)
        match call:
            case calls.Sweep():
                (lower_following if fuse else lower_sweep)(b, call)
            case Moments():
                lower_moments(b, call, may_follow=fuse)
            case calls.Gemm():
                lower_gemm(b, call, epilogue)
            case calls.ConvCall():
                lower_convolution(b, call, epilogue)
            case calls.PoolCall():
                lower_pooling(b, call)
            case calls.Lrn():
                rows.lower_lrn(b, call)
            case calls.Gather():
                rows.lower_gather(b, call)
            case calls.ScatterAdd():
                rows.lower_scatter_add(b, call)
            case BlendCall():
                rows.lower_blend(b, call)
            case calls.Random():
                rows.lower_random(b, call)
            case AttentionForward():
                attention.lower_attention(b, call)
            case AttentionGradient():
                attention.lower_attention_gradient(b, call)
            case Recurrence():
                lower_recurrence(b, call)
            case Chain():
                lower_chain(b, call)
            case _:
                b.calls.append(call)
    return b.calls
