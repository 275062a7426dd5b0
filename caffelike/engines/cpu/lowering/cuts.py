"""Cutting a product into tasks that fit the cache and keep all threads busy.

The rules are plain arithmetic, since any extent may be a traced size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from caffelike.engines.cpu.arguments import TABLE_WORDS
from caffelike.engines.cpu.caches import L2_FLOATS
from caffelike.engines.cpu.lowering.builder import Builder
from caffelike.engines.cpu.target import LANES, TILE_ROWS, blocks, round_up
from caffelike.engines.sizes import choose, larger, root, smaller

SHALLOW = 64
"""Up to this depth, a product is bound by its stores."""

_CHEAP_PART = 4096  # of the depth, beside which one more set of partial sums costs nothing


class Extents(NamedTuple):
    """Of `batches` products. Tasks take rows in multiples of `row_unit`."""

    batches: int
    height: int
    width: int
    depth: int
    row_unit: int

    @property
    def units(self) -> int:
        return blocks(self.height, self.row_unit)

    @property
    def panels(self) -> int:
        return blocks(self.width, panel_width(self.width))

    @property
    def cycles(self) -> int:
        return self.batches * self.height * self.depth * blocks(self.width, LANES) // 2


class Cuts(NamedTuple):
    """How many tasks share the rows, the panels and the depth, and the most depth of a block."""

    down: int
    across: int
    parts: int
    depth: int


def panel_width(width: int) -> int:
    """Panels of nearly equal width: five vectors run faster as 3 + 2 than as 4 + 1."""
    vectors = blocks(width, LANES)
    return blocks(vectors, blocks(vectors, max(TILE_ROWS))) * LANES


def even_block(count: int, largest: int, multiple: int = 1) -> int:
    """A block size near `largest` that leaves no small remainder."""
    return round_up(blocks(count, blocks(count, larger(1, largest))), multiple)


def tile_rows(width: int) -> int:
    return TILE_ROWS[panel_width(width) // LANES]


def _within(count: int, least: int, most: int) -> int:
    return larger(least, smaller(count, most))


def streaming_cuts(b: Builder, e: Extents) -> Cuts:
    """A block of the left matrix stays in the cache while the packed right one streams past."""
    block, quarter = even_block(e.depth, TABLE_WORDS), L2_FLOATS // 4
    beside_all = _within(quarter // (e.depth + e.width), 48, 480)
    rows = choose(e.depth * e.width <= quarter, beside_all, smaller(2 * quarter // block, 240))
    rows = choose((e.depth <= SHALLOW) & (e.width > 1024), 12, rows)  # stores like few streams
    tasks = b.tasks_for(e.cycles) // e.batches
    down = blocks(e.units, larger(1, rows // e.row_unit))
    room, across = tasks // down, 1
    for power in range(1, (8 * b.threads).bit_length()):  # which divides the tasks evenly
        across = choose(room >= 2**power, 2**power, across)
    across = choose(room >= e.panels, e.panels, across)
    down = choose((down > tasks) & (tasks >= b.threads), round_up(down, b.threads), down)
    return Cuts(smaller(larger(tasks // across, down), e.units), across, 1, block)


def blocked_cuts(b: Builder, e: Extents, may_part: bool) -> Cuts:
    """Each task copies what it reads, which only a large block of the result pays for.

    So there are as few tasks as the threads and the cache allow, unless the depth is so long that
    more cost nothing. The depth is cut first if it `may_part`, as far as the partial sums stay
    small beside the inputs, and then the result is cut into squares.
    """
    down = blocks(e.units, blocks(min(math.isqrt(L2_FLOATS), TABLE_WORDS // 2), e.row_unit))
    is_flat = e.height <= tile_rows(e.width)  # it only streams the right matrix, in long runs
    columns = choose(is_flat, 4096, _within(L2_FLOATS // blocks(e.height, down), 512, 1024))
    across = blocks(e.panels, blocks(columns, panel_width(e.width)))
    most = b.tasks_for(e.cycles + e.depth * e.width, per_thread=4)
    fewest = e.batches * down * across
    wanted = _within(fewest * (e.depth // _CHEAP_PART), fewest, most)
    tasks = round_up(wanted, smaller(most, b.threads))
    shortest = 2 * _within(smaller(e.height, e.width), 32, 256)
    parts = _within(tasks // fewest, 1, e.depth // shortest) if may_part else 1
    tasks //= e.batches * parts
    square = smaller(math.floor(root(tasks * e.width / e.height)), tasks // down)
    across = _within(square, across, e.panels)
    down = _within(tasks // across, down, e.units)
    beside_rows = _within(L2_FLOATS * 5 // 8 // blocks(e.height, down), 64, 256)
    block = choose(is_flat, 16, beside_rows)
    return Cuts(down, across, parts, even_block(blocks(e.depth, parts), block))
