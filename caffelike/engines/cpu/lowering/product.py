"""Matrix products: what to pack, and how to cut the work to fit the caches and the threads."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from caffelike.engines.calls import Gemm
from caffelike.engines.cpu import arguments
from caffelike.engines.cpu.arguments import B_IN_PLACE, B_PACK_BLOCKS, B_PACKED, Finish, Packing
from caffelike.engines.cpu.lowering.builder import MULTIPLY, TRANSPOSE, Builder, offsets
from caffelike.engines.cpu.lowering.epilogue import Epilogue, staged
from caffelike.engines.cpu.lowering.sweep import add_up
from caffelike.engines.cpu.target import LANES, TILE_ROWS, blocks, round_up
from caffelike.engines.tensor import Array, Tensor

CACHE_FLOATS = 128 * 1024
"""Half of a typical core's second-level cache."""

_FEW_ROWS = 4


@dataclass
class Product:
    """An `arguments.Product` before it is cut up; `b[k, n]` is at `b_depths[k] + n * b_stride`.

    `batches` has a row per product: the offsets of a, b and c, and of the epilogue's channels.
    """

    a: Tensor
    a_rows: Array
    a_depths: Array
    b: Tensor
    b_depths: Array
    b_stride: int
    width: int
    c: Tensor
    c_rows: Array
    name: str
    epilogue: Epilogue = field(default_factory=Epilogue)
    batches: Array = field(default_factory=lambda: np.zeros((1, 4), np.int64))
    b_mode: int | None = None  # given if `b` is already packed, or padded to whole vectors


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


def _packing(p: Product) -> Packing:
    is_transposed = p.b_stride != 1 and _step(p.b_depths) == 1
    return Packing(p.b, p.b_depths, p.b_stride, is_transposed, panel_width(p.width), TRANSPOSE)


def pack(b: Builder, p: Product) -> None:
    """Copy all of `b` into panels first. It pays when many rows use it, or it never changes."""
    depth, count = len(p.a_depths), len(p.batches)
    size = depth * round_up(p.width)
    packed = b.new((count * size,))
    block = round_up(blocks(depth, blocks(b.tasks_for(count * size / 2), count)))
    record = arguments.Pack(_packing(p), p.batches[:, 1].copy(), depth, p.width, block, packed)
    b.launch("product.pack", record, count * blocks(depth, block), packed, name="pack")
    p.b, p.b_mode, p.batches = packed, B_PACKED, p.batches.copy()
    p.batches[:, 1] = np.arange(count) * size


def lower_product(b: Builder, p: Product) -> None:
    height, depth, count = len(p.a_rows), len(p.a_depths), len(p.batches)
    panel, padded = panel_width(p.width), round_up(p.width)
    tile = TILE_ROWS[panel // LANES]
    row_stride, mode = _step(p.b_depths), p.b_mode
    if mode is None:
        is_compact = p.b_stride == 1 and row_stride is not None and 0 < row_stride <= 2 * panel
        mode = B_IN_PLACE if is_compact and padded == p.width else B_PACK_BLOCKS
    wanted = blocks(b.tasks_for(count * height * depth * padded / LANES / 2), count)

    # A long sum into a small result is cut along the depth, so that each input is read once.
    parts = 1
    if height * padded <= CACHE_FLOATS and depth > 4 * max(height, padded) and mode != B_PACKED:
        parts = min(wanted, 2 * b.threads, blocks(depth, 64)) if p.epilogue == Epilogue() else 1
        parts = parts if count == 1 else 1
    if mode == B_PACK_BLOCKS:
        rows = even_block(height, 512, tile)
        depth_block = even_block(blocks(depth, parts), 256 if height > 64 else 64)
        columns = even_block(padded, min(CACHE_FLOATS // rows, 1024), panel)
    else:
        depth_block = even_block(blocks(depth, parts), 512 if mode == B_PACKED else 128)
        streams_b = depth * padded > CACHE_FLOATS or parts > 1
        rows = even_block(
            height, 12 if depth <= 64 < padded // 16 else 240 if streams_b else 48, tile
        )
        columns = even_block(padded, CACHE_FLOATS // rows if depth > depth_block else padded, panel)
    while parts == 1 and blocks(height, rows) * blocks(padded, columns) < wanted:
        if columns > panel and (columns >= rows or mode == B_PACK_BLOCKS):
            columns = round_up(columns // 2, panel)
        elif rows > tile and (mode != B_PACK_BLOCKS or rows > 16 * tile):
            rows = round_up(rows // 2, tile)
        else:
            break

    c, c_rows, finish = p.c, p.c_rows, p.epilogue.finish(p.c)
    c_stride = _step(p.c_rows)
    parts = parts if c_stride is not None else 1
    if parts > 1:
        c, c_rows, finish = b.new((parts, height, padded)), np.arange(height) * padded, Finish()
    scratch, scratch_stride = b.per_thread(depth_block * columns * (mode == B_PACK_BLOCKS))
    record = arguments.Product(
        *(p.a, p.a_rows, p.a_depths, _packing(p), mode, row_stride or 0, c, c_rows, finish),
        *(p.batches, height, p.width, depth, rows, columns, depth_block, padded > height),
        *(parts, height * padded, scratch, scratch_stride, MULTIPLY),
    )
    tasks = count * parts * blocks(height, rows) * blocks(padded, columns)
    b.launch("product.product", record, tasks, c, scratch, name=p.name)
    if parts > 1:
        add_up(b, c[:, :, : p.width], p.c.restrided((height, p.width), (c_stride or 0, 1)))


def lower_gemm(b: Builder, call: Gemm, epilogue: Epilogue) -> None:
    left, right, out = call.a, call.b, call.out
    (height, depth), width = left.shape[-2:], out.shape[-1]
    has_dense_rows = width == 1 or out.strides[-1] == 1
    along_depth = depth == 1 or left.strides[-1] == right.strides[-2] == 1
    if out.ndim == 2 and height <= _FEW_ROWS and along_depth and has_dense_rows:
        return _dots(b, left, right, out, epilogue)
    # The right operand gets copied, so a large one that needs turning changes sides.
    turns_large = right.strides[-1] != 1 and width > height >= LANES // 2 and out.ndim == 2
    if turns_large or (not has_dense_rows and out.strides[-2] == 1):
        order = (*range(out.ndim - 2), out.ndim - 1, out.ndim - 2)
        suits = out.strides[-2] == 1 and epilogue == Epilogue()
        with staged(b, out, epilogue, suits, order) as (target, _):
            return _gemm(b, right.T, left.T, target.T, Epilogue())
    with staged(b, out, epilogue, has_dense_rows, None) as (target, finish):
        return _gemm(b, left, right, target, finish)


def _gemm(b: Builder, left: Tensor, right: Tensor, out: Tensor, epilogue: Epilogue) -> None:
    (height, depth), width = left.shape[-2:], out.shape[-1]
    starts = [offsets(out.shape[:-2], tensor.strides[:-2]) for tensor in (left, right, out)]
    product = Product(
        *(left, np.arange(height) * left.strides[-2], np.arange(depth) * left.strides[-1]),
        *(right, np.arange(depth) * right.strides[-2], right.strides[-1] or int(width == 1), width),
        *(out, np.arange(height) * out.strides[-2], "gemm", epilogue),
        np.column_stack([*starts, np.zeros_like(starts[0])]),
    )
    if out.ndim == 2 and height > 256 and depth * width <= 16 * CACHE_FLOATS:
        pack(b, product)
    lower_product(b, product)


def _dots(b: Builder, left: Tensor, right: Tensor, out: Tensor, epilogue: Epilogue) -> None:
    (height, depth), width = left.shape, out.shape[1]
    block = round_up(blocks(width, b.tasks_for(height * width * (depth / LANES + 8))), 4)
    operands = left, left.strides[0], right, right.strides[1], out, out.strides[0]
    record = arguments.Dots(*operands, epilogue.finish(out), height, width, depth, block)
    b.launch("product.dots", record, blocks(width, block), out, name="dot products")
