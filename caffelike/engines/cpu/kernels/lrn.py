"""Normalization across channels, a block of pixels at a time, in rows with zeros between them."""

from __future__ import annotations

from caffelike.engines.cpu.arguments import Lrn
from caffelike.engines.cpu.kernels.simd import (
    Vec,
    inlined,
    kernel,
    load,
    load_all,
    plainly,
    power,
    round_up,
    splat,
    sqrt,
    store,
    store_all,
    store_finished,
)
from caffelike.engines.cpu.target import LANES


@inlined
def window_sum(first: int, size: int) -> Vec:
    total = load_all(first)
    for offset in range(1, size):
        total += load_all(first + offset)
    return total


@kernel
def lrn(a: Lrn, task: int, thread: int) -> None:
    gap = round_up(a.size)
    stride, scratch = round_up(a.channels) + gap, a.scratch + thread * a.scratch_stride
    for offset in range(0, a.scratch_stride, LANES):
        store_all(scratch + offset, splat(0))
    squares = scratch + gap
    pulls, directs = squares + a.block * stride, squares + 2 * a.block * stride
    start, end = a.pixels * task // a.tasks, a.pixels * (task + 1) // a.tasks
    for first in range(start, end, a.block):
        count = min(a.block, end - first)
        for row in range(count):
            for c in range(0, a.channels, LANES):
                x = load(a.x + (first + row) * a.x_stride + c, a.channels - c)
                store_all(squares + row * stride + c, x * x)
        for row in range(count):
            for c in range(0, a.channels, LANES):
                left, pixel, at = a.channels - c, first + row, row * stride + c
                near = window_sum(squares + at - (a.size - 1) // 2, a.size)
                scale = splat(a.k) + splat(a.weight) * near
                if a.beta == 0.75:
                    root = sqrt(scale)
                    factor = splat(1) / (root * sqrt(root))
                else:
                    factor = power(scale, splat(-a.beta))
                x = load(a.x + pixel * a.x_stride + c, left)
                if a.dy:
                    direct = load(a.dy + pixel * a.dy_stride + c, left) * factor
                    store_all(directs + at, direct)
                    store(pulls + at, direct * x / scale, left)
                else:
                    out = a.out + pixel * a.out_stride + c
                    store_finished(out, x * factor, left, plainly(a.accumulate), 0)
        for row in range(count if a.dy else 0):
            for c in range(0, a.channels, LANES):
                left, pixel, at = a.channels - c, first + row, row * stride + c
                pull = window_sum(pulls + at - a.size // 2, a.size) * splat(2 * a.weight * a.beta)
                dx = load_all(directs + at) - load(a.x + pixel * a.x_stride + c, left) * pull
                store_finished(a.out + pixel * a.out_stride + c, dx, left, plainly(a.accumulate), 0)
