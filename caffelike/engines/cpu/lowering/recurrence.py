"""`Recurrence`: the weights are packed once, and one launch runs all steps."""

from __future__ import annotations

import numpy as np

from caffelike.engines.cpu import arguments
from caffelike.engines.cpu.caches import L2_FLOATS
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.lowering.builder import MULTIPLY, Builder
from caffelike.engines.cpu.lowering.sweep import body_of, copy
from caffelike.engines.cpu.target import LANES, LINE_FLOATS, TILE_ROWS, blocks, round_up
from caffelike.engines.recurrence import Recurrence
from caffelike.engines.sizes import choose, larger, smaller
from caffelike.engines.tensor import Tensor

_ROW_BLOCK, _FEWEST_ROWS = 48, 4
_PANEL_FLOATS = 4096  # that are multiplied at once: half of the first-level cache


def lower_recurrence(b: Builder, call: Recurrence) -> None:
    (steps, rows, depth), width = call.left.shape, call.width
    parts, panel = call.weights.shape[1] // width, _panel_width(width, b.threads)
    weights = _packed(b, call.weights.reshape((depth, parts, width)), panel)
    row_stride = round_up(parts * width, LINE_FLOATS) | LINE_FLOATS  # spreads rows over the cache
    product = b.new((rows, row_stride))[:, : parts * width]
    cycles = depth * parts * blocks(width, LANES) * larger(rows, 3) // 2
    by_rows = rows >= b.threads * _rows_worth_a_team(weights.count)
    tasks = choose(by_rows, b.threads, b.tasks_for(cycles, per_thread=1))
    members = choose(by_rows, 1, smaller(tasks, blocks(width, panel)))
    teams = larger(1, smaller(tasks // members, rows // _FEWEST_ROWS))
    waves = choose(members > 1, steps, smaller(steps, 1))
    record = arguments.Recurrence(
        left=call.left,
        left_step_stride=call.left.strides[0],
        left_row_stride=call.left.strides[1],
        left_rows=np.arange(_ROW_BLOCK) * call.left.strides[1],
        left_depths=np.arange(depth) * call.left.strides[2],
        weights=weights,
        product=product,
        product_row_stride=row_stride,
        product_rows=np.arange(_ROW_BLOCK) * row_stride,
        steps=steps,
        is_reversed=call.is_reversed,
        rows=rows,
        parts=parts,
        width=width,
        depth=depth,
        panel=panel,
        panels=blocks(width, panel),
        teams=teams,
        members=members,
        wave_steps=choose(members > 1, 1, steps),
        row_block=_ROW_BLOCK,
        depth_block=blocks(depth, blocks(depth, max(256, _PANEL_FLOATS // panel))),
        multiply=MULTIPLY,
    )
    sweep = call.sweep(product).pruned()
    items = (*sweep.operands, *sweep.outputs)
    strides = [item.strides if isinstance(item, Tensor) else (0, 0, 0) for item in items]
    by_step, by_row, by_column = map(list, zip(*strides, strict=True))
    if width == 1:  # results must still be stored, which takes a stride
        by_column[len(sweep.operands) :] = [1] * len(sweep.outputs)
    code = Code("codegen.pieces", "recurrence", (body_of(sweep, by_row, by_column), panel // LANES))
    streams = tuple(zip(items, by_row, by_column, by_step, strict=True))
    writes = product, *(out.adding() for out in call.outs)
    b.launch(code, (record, streams), waves * teams * members, *writes, name=call.name, waves=waves)


def _rows_worth_a_team(weights: int) -> int:
    """Threads with rows of their own never wait for each other, but each reads all the weights."""
    if weights <= L2_FLOATS // 2:
        return _FEWEST_ROWS
    return 2 * LANES if weights <= 8 * L2_FLOATS else 8 * LANES


def _panel_width(width: int, threads: int) -> int:
    """Narrower if that gives each thread weights of its own, but never below two vectors."""
    vectors = blocks(width, LANES)
    return min(vectors, max(TILE_ROWS), max(2, vectors // threads)) * LANES


def _packed(b: Builder, weights: Tensor, panel: int) -> Tensor:
    """The last panel's spare columns are left as they are, since their results go nowhere."""
    depth, parts, width = weights.shape
    packed, whole = b.new((blocks(width, panel), parts, depth, panel)), width // panel
    if whole:
        panels = weights[:, :, : whole * panel].reshape((depth, parts, whole, panel))
        copy(b, panels.transpose(2, 1, 0, 3), packed[:whole])
    if rest := width % panel:
        copy(b, weights[:, :, -rest:].transpose(1, 0, 2), packed[-1, :, :, :rest])
    return packed
