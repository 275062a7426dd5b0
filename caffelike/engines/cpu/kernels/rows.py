"""Gathering and scattering rows, and random numbers."""

from __future__ import annotations

from caffelike.engines.cpu.arguments import Noise, Rows
from caffelike.engines.cpu.kernels.simd import (
    Vec,
    inlined,
    kernel,
    load,
    load_float,
    load_strided,
    load_uint32,
    mix,
    plainly,
    prefetch,
    random_floats,
    splat,
    store,
    store_finished,
    store_strided,
    store_uint32,
)
from caffelike.engines.cpu.target import LANES

LOOK_AHEAD = 16  # rows of a large table are far apart, so each is fetched before it is needed


@inlined
def table_row(a: Rows, position: int) -> int:
    """The address of the row that an index names, or 0 for a bad index."""
    index = load_float(a.indices + position * a.index_stride)
    if not 0 <= index < a.table_rows or index != int(index):
        return 0
    row: int = a.table + int(index) * a.table_row_stride
    return row


@inlined
def load_columns(a: Rows, row: int, column: int) -> Vec:
    if a.table_column_stride == 1:
        return load(row + column, a.width - column)
    return load_strided(
        row + column * a.table_column_stride, a.table_column_stride, a.width - column
    )


@inlined
def fetch_ahead(a: Rows, position: int, first: int, end: int) -> None:
    """Each value of a strided row is a cache line of its own, so such rows are asked for later."""
    stride = a.table_column_stride
    row = table_row(a, min(position + (LOOK_AHEAD if stride == 1 else 4), a.height - 1))
    if stride == 1:
        prefetch(row + first)
    elif row:
        for c in range(first, min(end, a.width)):
            prefetch(row + c * stride)


@kernel
def gather(a: Rows, task: int, thread: int) -> None:
    for position in range(a.height * task // a.tasks, a.height * (task + 1) // a.tasks):
        fetch_ahead(a, position, 0, a.width)
        row = table_row(a, position)
        for c in range(0, a.width, LANES):
            value = load_columns(a, row, c) if row else splat(0)
            out = a.rows + position * a.row_stride + c
            store_finished(out, value, a.width - c, plainly(a.accumulate), 0)


@kernel
def scatter_add(a: Rows, task: int, thread: int) -> None:
    """Tasks divide the columns, so that each element's sum keeps its order."""
    vectors = (a.width + LANES - 1) // LANES
    first, end = vectors * task // a.tasks * LANES, vectors * (task + 1) // a.tasks * LANES
    stride = a.table_column_stride
    for position in range(a.height):
        fetch_ahead(a, position, first, end)
        row = table_row(a, position)
        for c in range(first, end if row else first, LANES):
            total = load_columns(a, row, c) + load(
                a.rows + position * a.row_stride + c, a.width - c
            )
            if stride == 1:
                store(row + c, total, a.width - c)
            else:
                store_strided(row + c * stride, stride, total, a.width - c)


@kernel
def noise(a: Noise, task: int, thread: int) -> None:
    inner_key = mix(load_uint32(a.state) + mix(load_uint32(a.state + 2)))
    outer_key = mix(load_uint32(a.state + 1) + inner_key)
    rows = a.outer * a.middle
    for row in range(rows * task // a.tasks, rows * (task + 1) // a.tasks):
        outer, middle = divmod(row, a.middle)
        for c in range(0, a.inner, LANES):
            first = (outer * a.inner + c) * a.middle + middle
            values = random_floats(first, a.middle, inner_key, outer_key)
            store(a.out + row * a.inner + c, values, a.inner - c)


@kernel
def count_pass(a: Noise, task: int, thread: int) -> None:
    store_uint32(a.state + 2, load_uint32(a.state + 2) + 1)
