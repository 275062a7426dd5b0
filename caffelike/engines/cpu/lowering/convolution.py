"""Choosing a convolution's method by rule, and giving it tensors in the layout that it needs."""

from __future__ import annotations

from dataclasses import replace

from caffelike.engines.calls import (
    ConvBackwardData,
    ConvBackwardWeight,
    ConvCall,
    ConvForward,
    Window,
)
from caffelike.engines.cpu.arguments import GAP
from caffelike.engines.cpu.lowering import direct, winograd
from caffelike.engines.cpu.lowering.builder import Builder, channels_last
from caffelike.engines.cpu.lowering.epilogue import Epilogue, staged
from caffelike.engines.cpu.lowering.stencil import as_pixels, is_thin, lower_thin, with_pixels
from caffelike.engines.cpu.lowering.sweep import copy, fill, in_layout
from caffelike.engines.cpu.lowering.tiling import Method, choose_step
from caffelike.engines.cpu.target import LANES


def lower_convolution(b: Builder, call: ConvCall, epilogue: Epilogue) -> None:
    if not call.window.kernel:
        x, weight, y = (tensor[:, :, None] for tensor in (call.x, call.weight, call.y))
        call = replace(call, x=x, weight=weight, y=y, window=Window((1,), (1,), (0,), (1,)))
    step = choose_step(call) if b.winograd else None
    if not step and not is_thin(call) and (factor := _merge_factor(call)) > 1:
        _merged(b, call, factor, epilogue)
    else:
        _lower(b, call, epilogue, step)


def _lower(
    b: Builder, call: ConvCall, epilogue: Epilogue, step: int | None, has_gaps: bool = False
) -> None:
    """By Winograd's method, if it has a `step`."""
    needs_pixels = step or is_thin(call)
    (name,), (out,) = call.written, call.outputs
    if name != "weight" and not call.weight.is_contiguous:
        call = replace(call, weight=in_layout(b, call.weight))
    if name != "x" and needs_pixels:
        call = replace(call, x=with_pixels(b, call.x))
    if name == "weight" or (name == "x" and needs_pixels):
        call = replace(call, y=with_pixels(b, call.y))
    suits = out.is_contiguous if name == "weight" else as_pixels(out) is not None
    order = None if name == "weight" else channels_last(out.ndim)
    with staged(b, out, epilogue, suits, order) as (target, epilogue):
        call = replace(call, **{name: target})  # type: ignore[arg-type]
        if step:
            for group in range(call.groups):
                _winograd(b, call, group, step, epilogue)
        elif is_thin(call):
            lower_thin(b, call, epilogue)
        elif isinstance(call, ConvForward):
            direct.forward(b, call, epilogue, has_gaps)
        elif isinstance(call, ConvBackwardData):
            direct.backward_data(b, call, epilogue, has_gaps)
        else:
            direct.backward_weight(b, call)


def _merge_factor(call: ConvCall) -> int:
    """How many groups it takes to fill a vector."""
    most = LANES // max(call.weight.shape[1], call.weight.shape[0] // call.groups)
    return max((n for n in range(1, most + 1) if call.groups % n == 0), default=1)


def _merged(b: Builder, call: ConvCall, factor: int, epilogue: Epilogue) -> None:
    """Other narrow groups run as fewer, wider ones, whose weights have gaps off the diagonal.

    Not by Winograd's method: a tile's test would let one group's values vouch for another's.
    """
    (outputs, channels, *kernel), groups = call.weight.shape, call.groups // factor
    wide = b.new((outputs, factor * channels, *kernel))
    shape = (groups, factor, outputs // call.groups, channels, *kernel)
    split = wide.reshape((*shape[:3], factor, *shape[3:]))
    steps = split.strides
    diagonal = split.restrided(shape, (steps[0], steps[1] + steps[3], steps[2], *steps[4:]))
    is_gradient = isinstance(call, ConvBackwardWeight)
    if not is_gradient:
        fill(b, GAP, wide)
        copy(b, call.weight.reshape(shape), diagonal)
    _lower(b, replace(call, weight=wide, groups=groups), epilogue, None, has_gaps=True)
    if is_gradient:
        copy(b, diagonal, call.weight.reshape(shape))


def _winograd(b: Builder, call: ConvCall, group: int, step: int, epilogue: Epilogue) -> None:
    outputs, (channels, kernel) = call.y.shape[1] // call.groups, call.weight.shape[1:3]
    x, y = call.x.narrow(1, group * channels, channels), call.y.narrow(1, group * outputs, outputs)
    weight = call.weight.narrow(0, group * outputs, outputs)
    method = Method(x, weight, y, call.window.pad, step)
    if isinstance(call, ConvForward):
        winograd.convolve(b, method, epilogue.narrow(group * outputs, outputs))
    elif isinstance(call, ConvBackwardData):
        pad = tuple(kernel - 1 - size for size in method.pad)
        flipped = Method(y, weight, x, pad, step, is_flipped=True)
        winograd.convolve(b, flipped, epilogue.narrow(group * channels, channels))
    else:
        winograd.correlate(b, method)
