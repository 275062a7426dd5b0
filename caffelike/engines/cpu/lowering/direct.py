"""Any convolution as products whose walks go through the windows."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Sequence
from dataclasses import replace

from caffelike.engines.calls import ConvCall
from caffelike.engines.cpu.lowering.builder import Builder, channels_last
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.phases import Phases, phases_along
from caffelike.engines.cpu.lowering.product import Left, Out, Product, Right, lower_product, packed
from caffelike.engines.cpu.lowering.sweep import copy, fill, in_layout
from caffelike.engines.cpu.lowering.walks import Walk, line, walk
from caffelike.engines.cpu.target import LANES, blocks, round_up
from caffelike.engines.sizes import larger
from caffelike.engines.tensor import Shape, Tensor

NAME = "direct"


def _padded(b: Builder, image: Tensor, before: Sequence[int], after: Sequence[int]) -> Tensor:
    """The image between that many zeros on each axis."""
    space = image.shape[2:]
    is_thin = image.shape[1] < LANES // 2  # few channels may lie in any layout
    if not any(before) and not any(after) and (is_thin or image.strides[1] == 1):
        return image
    sizes = [sum(parts) for parts in zip(before, space, after, strict=True)]
    order = image.order if is_thin else channels_last(image.ndim)
    inner = padded = b.new((*image.shape[:2], *sizes), order)
    for axis, (pad, size, rest) in enumerate(zip(before, space, after, strict=True), 2):
        fill(b, 0, inner.narrow(axis, 0, pad))
        fill(b, 0, inner.narrow(axis, pad + size, rest))
        inner = inner.narrow(axis, pad, size)
    copy(b, image, inner)
    return padded


def _times(strides: Sequence[int], steps: Sequence[int]) -> Shape:
    return tuple(map(operator.mul, strides, steps))


def _pixels(image: Tensor, counts: Sequence[int], steps: Sequence[int] | None = None) -> Walk:
    strides = _times(image.strides[2:], steps) if steps else image.strides[2:]
    return walk((image.shape[0], *counts), (image.strides[0], *strides))


def _windows(b: Builder, call: ConvCall) -> tuple[Tensor, Walk]:
    """The padded input, and the offset of each window."""
    window, space = call.window, call.y.shape[2:]
    axes = zip(space, call.x.shape[2:], window.stride, window.extent, window.pad, strict=True)
    after = [larger(pad, (n - 1) * s + extent - pad - size) for n, size, s, extent, pad in axes]
    x = _padded(b, call.x, window.pad, after)
    return x, _pixels(x, space, window.stride)


def _within(call: ConvCall, strides: Shape, tap_steps: Sequence[int], by_tap: bool) -> Walk:
    """Through a window or a filter with these strides, channel by channel or tap by tap."""
    channels, kernel = call.weight.shape[1], call.window.kernel
    tap_strides = _times(strides[2:], tap_steps)
    if by_tap:
        return walk((*kernel, channels), (*tap_strides, strides[1]))
    return walk((channels, *kernel), (strides[1], *tap_strides))


def forward(b: Builder, call: ConvCall, epilogue: Epilogue, has_gaps: bool) -> None:
    """`y` has dense channels, and the weights are contiguous."""
    x, windows = _windows(b, call)
    y, weight, groups, dilation = call.y, call.weight, call.groups, call.window.dilation
    channels, width, depth = weight.shape[1], y.shape[1] // groups, math.prod(weight.shape[1:])
    # So that the input is read in runs, and each cache line of a wide pixel just once.
    by_tap = channels >= 4 * LANES or (channels >= LANES and x.shape[1] >= 4 * LANES)
    within = _within(call, x.strides, dilation, by_tap)
    left = Left(x, line(groups, channels * x.strides[1]), windows, within)
    taps = _within(call, weight.strides, [1] * len(dilation), by_tap)
    right = Right(weight, line(groups, width * depth), taps, width, depth, has_gaps=has_gaps)
    out = Out(y, line(groups, width), _pixels(y, y.shape[2:]))
    lower_product(b, Product(left, packed(b, right), out, NAME, epilogue, line(groups, width)))


def backward_data(b: Builder, call: ConvCall, epilogue: Epilogue, has_gaps: bool) -> None:
    """`x` has dense channels, and the weights are contiguous."""
    dx, window, space = call.x, call.window, call.x.shape[2:]
    phases = [phases_along(window, axis) for axis in range(len(space))]
    if any(run.is_cut(size) for runs, size in zip(phases, space, strict=True) for run in runs):
        shape = (*dx.shape[:2], *map(round_up, space, window.stride))
        whole = b.new(shape, channels_last(dx.ndim))
        backward_data(b, replace(call, x=whole), Epilogue(), has_gaps)
        return epilogue.apply(b, whole.restrided(dx.shape, whole.strides), dx)

    reached = tuple(sum(run.length for run in runs) for runs in phases)
    if reached != window.stride and not dx.accumulate:
        epilogue.apply(b, 0.0, dx)
    before, after = zip(*(_margins(call, axis) for axis in range(len(space))), strict=True)
    call = replace(call, y=_padded(b, call.y, before, after))
    for runs in itertools.product(*phases):
        if all(run.position < size for run, size in zip(runs, space, strict=True)):
            _phases_of_gradient(b, call, runs, before, epilogue, has_gaps)
    return None


def _margins(call: ConvCall, axis: int) -> tuple[int, int]:
    """How many outputs that do not exist an input can meet, before and after those that do."""
    window = call.window
    stride, pad, overlap = window.stride[axis], window.pad[axis], window.extent[axis] - 1
    missing = blocks(call.x.shape[2 + axis] + pad, stride) - call.y.shape[2 + axis]
    most = blocks(overlap - pad, stride) if overlap >= stride else 0  # of any size
    return max(0, (overlap - pad) // stride), larger(max(0, most), missing)


def _phases_of_gradient(
    b: Builder, call: ConvCall, runs: Sequence[Phases], before: Sequence[int],
    epilogue: Epilogue, has_gaps: bool,
) -> None:  # fmt: skip
    """A row for each cell, and a batch for each group and phase."""
    dx, dy, weight, groups = call.x, call.y, call.weight, call.groups
    outputs, width = weight.shape[0] // groups, weight.shape[1]
    of = Phases._make(zip(*runs, strict=True))._asdict()
    cells = [run.cells(size) for run, size in zip(runs, dx.shape[2:], strict=True)]
    batches, depth, same = [groups, *of["length"]], (*of["taps"], outputs), [0] * len(runs)

    filters = weight.restrided(
        (*batches, *depth, width),
        (
            *(outputs * weight.strides[0], *weight.strides[2:]),
            *(*_times(weight.strides[2:], of["tap_step"]), *weight.strides[:2]),
        ),
        sum(_times(weight.strides[2:], of["tap"])),
    )
    # Where the phases of the last axis lie side by side in `dx`, they make one long row.
    axis, side_by_side = len(runs), runs[-1].length
    if side_by_side > 1 and dx.strides[-1] * runs[-1].dilation == width and not has_gaps:
        order = (*range(axis), *range(axis + 1, filters.ndim - 1), axis, filters.ndim - 1)
        batches[-1], width = 1, side_by_side * width
        filters = in_layout(b, filters.transpose(*order)).reshape((*batches, *depth, width))
        epilogue = _repeated(b, epilogue, side_by_side)
    by_batch = walk(batches, filters.strides[: axis + 1])
    by_depth = walk(depth, filters.strides[axis + 1 : -1])
    right = Right(filters, by_batch, by_depth, width, filters.strides[-1], has_gaps=has_gaps)

    first = sum(_times(dy.strides[2:], list(map(operator.add, of["output"], before))))
    backwards = _times(dy.strides[2:], [-step for step in of["output_step"]])
    left = Left(
        dy.restrided(dy.shape, dy.strides, first),
        walk(batches, (outputs * dy.strides[1], *same)),
        _pixels(dy, cells),
        walk(depth, (*backwards, dy.strides[1])),
    )
    out = Out(
        dx[(slice(None), slice(None), *(slice(run.position, None) for run in runs))],
        walk(batches, (width, *_times(dx.strides[2:], of["dilation"]))),
        _pixels(dx, cells, of["stride"]),
    )
    channels = walk(batches, (width, *same))
    lower_product(b, Product(left, packed(b, right), out, NAME, epilogue, channels))


def _repeated(b: Builder, epilogue: Epilogue, count: int) -> Epilogue:
    """For rows that hold that many pixels."""
    scale, shift = (
        terms and in_layout(b, terms.restrided((count, terms.count), (0, 1)))
        for terms in (epilogue.scale, epilogue.shift)
    )
    return replace(epilogue, scale=scale, shift=shift)


def backward_weight(b: Builder, call: ConvCall) -> None:
    """`y` has dense channels, and the weight gradient is contiguous."""
    x, windows = _windows(b, call)
    dy, groups, channels = call.y, call.groups, call.weight.shape[1]
    outputs, taps = dy.shape[1] // groups, math.prod(call.window.kernel)
    pixels = _pixels(dy, dy.shape[2:])
    x_groups, dy_groups = line(groups, channels * x.strides[1]), line(groups, outputs)
    if taps == 1 and channels >= LANES:  # this way round, the result is in Caffe's layout
        left = Left(dy, dy_groups, line(outputs), pixels)
        out = Out(call.weight, line(groups, outputs * channels), line(outputs, channels))
        lower_product(b, Product(left, Right(x, x_groups, windows, channels), out, NAME))
        return
    # Tap by tap, so that the rows of a tile share cache lines.
    turned = b.new((groups, taps, channels, round_up(outputs)))
    left = Left(x, x_groups, _within(call, x.strides, call.window.dilation, by_tap=True), windows)
    out = Out(turned, line(groups, turned.strides[0]), line(taps * channels, round_up(outputs)))
    lower_product(b, Product(left, Right(dy, dy_groups, pixels, outputs), out, NAME))
    gradient = call.weight.reshape((groups, outputs, channels, taps))
    copy(b, turned[:, :, :, :outputs].transpose(0, 3, 2, 1), gradient)
