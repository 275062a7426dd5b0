"""Matrix products: what to pack, and how to cut the work to fit the caches and the threads."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from caffelike.engines.cpu import arguments
from caffelike.engines.cpu.arguments import B_IN_PLACE, B_PACK_BLOCKS, B_PACKED, Finish, Packing
from caffelike.engines.cpu.lowering.builder import MULTIPLY, MULTIPLY_WITH_GAPS, TRANSPOSE, Builder
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.sweep import add_up
from caffelike.engines.cpu.target import CACHE_FLOATS, LANES, TILE_ROWS, blocks, round_up
from caffelike.engines.tensor import Array, Tensor


class Left(NamedTuple):
    """Element (m, k) lies at `rows[m] + depths[k]`."""

    tensor: Tensor
    rows: Array
    depths: Array


class Right(NamedTuple):
    """Element (k, n) lies at `depths[k] + n * stride`.

    `mode` is given if it is packed already, or padded to whole vectors. If it `has_gaps` (see
    `arguments.GAP`), it is at most one vector wide.
    """

    tensor: Tensor
    depths: Array
    width: int
    stride: int = 1
    mode: int | None = None
    has_gaps: bool = False


class Out(NamedTuple):
    """Element (m, n) lies at `rows[m] + n`."""

    tensor: Tensor
    rows: Array


@dataclass(frozen=True)
class Product:
    """`batches` has a row per product: the offsets of the three matrices and of the channels."""

    left: Left
    right: Right
    out: Out
    name: str
    batches: Array
    epilogue: Epilogue = field(default_factory=Epilogue)


class Cuts(NamedTuple):
    """The sizes of a task's block, and the number of parts that the depth is summed in."""

    rows: int
    columns: int
    depth: int
    parts: int


def panel_width(width: int) -> int:
    """Panels of nearly equal width: five vectors run faster as 3 + 2 than as 4 + 1."""
    vectors = blocks(width, LANES)
    return blocks(vectors, blocks(vectors, max(TILE_ROWS))) * LANES


def even_block(count: int, largest: int, multiple: int = 1) -> int:
    """A block size near `largest` that leaves no small remainder."""
    return round_up(blocks(count, blocks(count, max(1, largest))), multiple)


def _step(table: Array) -> int | None:
    """The distance between entries, if it is the same throughout."""
    step = int(table[1] - table[0]) if len(table) > 1 else 0
    return step if np.array_equal(table, np.arange(len(table)) * step) else None


def _packing(right: Right) -> Packing:
    is_transposed = right.stride != 1 and _step(right.depths) == 1
    panel = panel_width(right.width)
    return Packing(right.tensor, right.depths, right.stride, is_transposed, panel, TRANSPOSE)


def packed(b: Builder, p: Product) -> Product:
    """Copy the right matrix into panels first. It pays when many rows use it, or it is fixed."""
    depth, width, count = len(p.right.depths), p.right.width, len(p.batches)
    size = depth * round_up(width)
    panels = b.new((count * size,))
    block = round_up(blocks(depth, blocks(b.tasks_for(count * size / 2), count)))
    record = arguments.Pack(_packing(p.right), p.batches[:, 1], depth, width, block, panels)
    b.launch("product.pack", record, count * blocks(depth, block), panels, name="pack")
    batches = p.batches.copy()
    batches[:, 1] = np.arange(count) * size
    return replace(p, right=p.right._replace(tensor=panels, mode=B_PACKED), batches=batches)


def _mode(right: Right, row_stride: int) -> int:
    if right.mode is not None:
        return right.mode
    is_compact = right.stride == 1 and 0 < row_stride <= 2 * panel_width(right.width)
    return B_IN_PLACE if is_compact and right.width % LANES == 0 else B_PACK_BLOCKS


def _cuts(b: Builder, p: Product, mode: int) -> Cuts:
    height, depth, width = len(p.left.rows), len(p.left.depths), round_up(p.right.width)
    panel, count = panel_width(width), len(p.batches)
    tile = TILE_ROWS[panel // LANES]
    tasks = blocks(b.tasks_for(count * height * depth * width / LANES / 2), count)

    # A long sum into a small result is cut along the depth, so that each input is read once.
    is_long_sum = height * width <= CACHE_FLOATS and depth > 4 * max(height, width)
    is_plain = count == 1 and p.epilogue == Epilogue() and _step(p.out.rows) is not None
    parts = 1
    if is_long_sum and is_plain and mode != B_PACKED:
        parts = min(tasks, 2 * b.threads, blocks(depth, 64))

    if mode == B_PACK_BLOCKS:  # each task packs for itself, which many rows must pay for
        most_depth, rows = 128 if height > 64 else 64, even_block(height, 512, tile)
        columns = even_block(width, min(CACHE_FLOATS // rows, 1024), panel)
    else:
        most_depth = 512 if mode == B_PACKED else 128
        if depth <= 64 and width > 1024:  # bound by its stores, which like few streams
            most_rows = 12
        else:
            most_rows = 240 if depth * width > CACHE_FLOATS or parts > 1 else 48
        rows = even_block(height, most_rows, tile)
        columns = even_block(width, CACHE_FLOATS // rows if depth > most_depth else width, panel)

    while parts == 1 and blocks(height, rows) * blocks(width, columns) < tasks:
        if columns > panel and (columns >= rows or mode == B_PACK_BLOCKS):
            columns = round_up(columns // 2, panel)
        elif rows > (16 * tile if mode == B_PACK_BLOCKS else tile):
            rows = round_up(rows // 2, tile)
        else:
            break
    return Cuts(rows, columns, even_block(blocks(depth, parts), most_depth), parts)


def lower_product(b: Builder, p: Product) -> None:
    height, width, padded = len(p.left.rows), p.right.width, round_up(p.right.width)
    row_stride = _step(p.right.depths) or 0
    mode = _mode(p.right, row_stride)
    cuts = _cuts(b, p, mode)
    out, finish = p.out, p.epilogue.finish(p.out.tensor)
    if cuts.parts > 1:
        out, finish = Out(b.new((cuts.parts, height, padded)), np.arange(height) * padded), Finish()
    scratch, scratch_stride = b.per_thread(cuts.depth * cuts.columns * (mode == B_PACK_BLOCKS))
    depth_stride = _step(p.left.depths) or 0
    record = arguments.Product(
        a=p.left.tensor,
        a_rows=p.left.rows,
        a_depths=p.left.depths,
        a_depth_stride=depth_stride if LANES <= depth_stride <= 2 * cuts.rows else 0,
        b=_packing(p.right),
        b_mode=mode,
        b_row_stride=row_stride,
        c=out.tensor,
        c_rows=out.rows,
        finish=finish,
        batches=p.batches,
        height=height,
        width=width,
        depth=len(p.left.depths),
        height_block=cuts.rows,
        width_block=cuts.columns,
        depth_block=cuts.depth,
        width_is_outer=padded > height,
        parts=cuts.parts,
        part_stride=height * padded,
        scratch=scratch,
        scratch_stride=scratch_stride,
        multiply=MULTIPLY_WITH_GAPS if p.right.has_gaps else MULTIPLY,
    )
    tasks = len(p.batches) * cuts.parts * blocks(height, cuts.rows) * blocks(padded, cuts.columns)
    b.launch("product.product", record, tasks, out.tensor, scratch, name=p.name)
    if cuts.parts > 1:
        total = p.out.tensor.restrided((height, width), (_step(p.out.rows) or 0, 1))
        add_up(b, out.tensor[:, :, :width], total)
