"""The stages of Winograd's method for each of the three passes.

Small layers run all stages on a block of tiles within one core's cache. Where the transformed
weights would not fit there, each stage runs over many tiles, so that the weights are read rarely.
"""

from __future__ import annotations

import numpy as np

from caffelike.engines.cpu import arguments
from caffelike.engines.cpu.arguments import B_IN_PLACE, B_PACKED, Finish, TileStage, Tiling
from caffelike.engines.cpu.lowering.builder import MULTIPLY, TRANSPOSE, Builder
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.product import (
    Left,
    Out,
    Product,
    Right,
    even_block,
    lower_product,
    panel_width,
)
from caffelike.engines.cpu.lowering.sweep import add_up
from caffelike.engines.cpu.lowering.tiling import TRANSFORM_CYCLES, Method
from caffelike.engines.cpu.target import CACHE_FLOATS, LANES, TILE_ROWS, blocks, round_up
from caffelike.engines.tensor import Array, Tensor


def convolve(b: Builder, m: Method, epilogue: Epilogue) -> None:
    """The forward pass or, with a flipped method, the data gradient."""
    size, panel = m.weight_floats, panel_width(m.width)
    weights, finish = b.new((size,)), epilogue.finish(m.target)
    _weight_stage(b, m, weights, is_back=False)
    if size <= 2 * CACHE_FLOATS or (size <= 6 * CACHE_FLOATS and m.tiles >= 96 * b.threads):
        block = min(12 if size <= 1.25 * CACHE_FLOATS else 24, blocks(m.tiles, 2 * b.threads))
        block = round_up(block, TILE_ROWS[panel // LANES])
        _within_cache(b, m, block, m.target_tiling(block, panel, is_back=True), weights, finish)
        return
    for chunk in m.chunks():
        source, target = m.source_tiling(len(chunk)), m.target_tiling(len(chunk), m.width, True)
        rows, depths = np.arange(len(chunk)), np.arange(m.depth)
        left = Left(_spread(b, m, source, chunk), rows * source.tile_stride, depths)
        right = Right(weights, depths, round_up(m.width), mode=B_PACKED)
        out = Out(b.new((m.points * target.plane_stride,)), rows * target.tile_stride)
        planes = _planes(m, source.plane_stride, m.plane_stride, target.plane_stride)
        lower_product(b, Product(left, right, out, m.name, planes))
        _tile_stage(b, m, target, out.tensor, chunk, finish, written=m.target)


def correlate(b: Builder, m: Method) -> None:
    """The weight gradient; the method's target is the output's gradient."""
    if m.weight_floats <= 2.5 * CACHE_FLOATS:
        parts = min(b.threads, m.tiles)
        total = b.new((m.weight_floats,))
        sums = b.new((parts, m.weight_floats)) if parts > 1 else total
        block = even_block(blocks(m.tiles, parts), 32)
        target = m.target_tiling(block, m.width, is_back=False)
        _within_cache(b, m, block, target, sums, Finish(), parts)
        if parts > 1:
            add_up(b, sums, total)
        _weight_stage(b, m, total, is_back=True)
        return
    totals: dict[int, Tensor] = {}
    for chunk in m.chunks():
        source = m.source_tiling(len(chunk))
        tiles, rows = np.arange(len(chunk)), np.arange(m.depth)
        left = Left(_spread(b, m, source, chunk), rows, tiles * source.tile_stride)
        for first, part in m.slices():
            totals[first] = totals.get(first) or b.new((part.weight_floats,))
            target, padded = part.target_tiling(len(chunk), part.width, False), round_up(part.width)
            gradients = _spread(b, m, target, chunk)
            right = Right(gradients, tiles * target.tile_stride, padded, mode=B_IN_PLACE)
            out = Out(totals[first].adding(chunk.start > 0), rows * padded)
            planes = _planes(m, source.plane_stride, target.plane_stride, part.plane_stride)
            lower_product(b, Product(left, right, out, m.name, planes))
            if chunk.stop == m.tiles:
                _weight_stage(b, part, totals[first], is_back=True)


def _planes(m: Method, *strides: int) -> Array:
    return np.outer(np.arange(m.points), (*strides, 0))


def _weight_stage(b: Builder, m: Method, planes: Tensor, is_back: bool) -> None:
    panel = panel_width(m.width)
    row = round_up(m.width) + LANES if is_back else panel
    scratch, scratch_stride = b.per_thread(LANES * m.kernel**2 * row)
    record = arguments.WinogradWeights(
        weights=m.weight,
        weight_stride=m.weight.strides[0],
        planes=planes,
        plane_stride=m.plane_stride,
        depth=m.depth,
        width=m.width,
        panel=panel,
        kernel=m.kernel,
        is_flipped=m.is_flipped,
        accumulate=m.weight.accumulate,
        scratch=scratch,
        scratch_stride=scratch_stride,
        transform=m.transform("weights", is_back),
        transpose=TRANSPOSE,
    )
    kernel, out = ("collect_weights", m.weight) if is_back else ("transform_weights", planes)
    tasks = blocks(m.depth, LANES) * (1 if is_back else blocks(m.width, panel))
    b.launch(f"winograd.{kernel}", record, tasks, out, scratch, name="weight transform")


def _spread(b: Builder, m: Method, tiling: Tiling, chunk: range) -> Tensor:
    planes = b.new((m.points * tiling.plane_stride,))
    _tile_stage(b, m, tiling, planes, chunk, Finish(), written=planes)
    return planes


def _tile_stage(
    b: Builder,
    m: Method,
    tiling: Tiling,
    planes: Tensor,
    chunk: range,
    finish: Finish,
    written: Tensor,
) -> None:
    cycles = len(chunk) * m.points * blocks(tiling.channels, LANES) * TRANSFORM_CYCLES
    block = blocks(len(chunk), b.tasks_for(cycles))
    record = TileStage(tiling, planes, chunk.start, len(chunk), block, finish)
    b.launch(
        "winograd.tile_stage", record, blocks(len(chunk), block), written, name="tile transform"
    )


def _within_cache(
    b: Builder,
    m: Method,
    block: int,
    target: Tiling,
    weights: Tensor,
    finish: Finish,
    parts: int = 0,
) -> None:
    """Convolve or, given a number of parts, correlate."""
    source, rows, depths = m.source_tiling(block), np.arange(block), np.arange(m.depth)
    scratch, scratch_stride = b.per_thread(m.points * (source.plane_stride + target.plane_stride))
    record = arguments.Winograd(
        source=source,
        target=target,
        weights=weights,
        weight_plane_stride=m.plane_stride,
        weight_rows=depths * round_up(m.width),
        panel=panel_width(m.width),
        tiles=m.tiles,
        block=block,
        parts=parts,
        source_rows=rows * source.tile_stride,
        target_rows=rows * target.tile_stride,
        counting=depths,
        finish=finish,
        scratch=scratch,
        scratch_stride=scratch_stride,
        multiply=MULTIPLY,
    )
    if parts:
        b.launch("winograd.correlate", record, parts, weights, scratch, name=m.name)
    else:
        b.launch(
            "winograd.convolve", record, blocks(m.tiles, block), m.target, scratch, name=m.name
        )
