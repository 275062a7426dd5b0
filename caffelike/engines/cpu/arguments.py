"""What each kernel is told. The lowering fills these records in, and the kernel reads them.

Every field becomes one 64-bit word. A tensor arrives as its address counted in floats and a table
as its address counted in words, so kernels reach an element by adding its index.
"""

from __future__ import annotations

from typing import Any, NamedTuple

Address = Any  # a Tensor, or None for 0
Table = Any  # an int64 array
Routine = Any  # a `jit.Code`

# The words of a thread pool's state. Each group has a 128-byte line to itself.
LINE = 16
THREADS, YIELD, LOCK, UNLOCK = range(4)
FIRST, END, TO_TASK, KERNEL, ARGUMENTS = range(LINE, LINE + 5)
DONE = 2 * LINE
FIRST_THREAD, THREAD_WORDS = 3 * LINE, 2 * LINE  # then, for each thread:
CLAIM = 0
ASLEEP, WAKER = LINE, LINE + 1


class Finish(NamedTuple):
    """What happens to a result on its way out: `max(result * scale + shift, 0)`, per channel."""

    accumulate: int = 0
    scale: Address = None
    shift: Address = None
    rectify: int = 0


WALK_AXES = 4
TABLE_WORDS = 1024
"""The most offsets of a walk that a kernel holds at once."""


class Walk(NamedTuple):
    """The offsets of an array's elements: extents and strides, from the innermost axis outwards."""

    extent0: int
    extent1: int
    extent2: int
    extent3: int
    stride0: int
    stride1: int
    stride2: int
    stride3: int
    outer: Table  # the offsets along further axes, if there are any


class Packing(NamedTuple):
    """Matrices `b[batches[i] + depths[k] + n * stride]`, for panels of `panel` columns."""

    b: Address
    batches: Walk
    depths: Walk
    stride: int
    is_transposed: int  # whether consecutive `k` are consecutive in memory
    panel: int
    transpose: Routine
    tabulate: Routine


class Pack(NamedTuple):
    source: Packing
    depth: int
    width: int
    depth_block: int
    packed: Address


B_PACKED, B_PACK_BLOCKS, B_IN_PLACE = range(3)

GAP = 2.0**-126
"""Stands in a matrix where there is no element. A zero would not do: times NaN it gives NaN."""


class Stream(NamedTuple):
    """Runs of memory that a product's tiles prefetch bit by bit. A kernel keeps it in a table."""

    start: Table  # of the present run, counted from `base`; those of the next runs follow
    end: Table
    base: int
    length: int  # of each run
    position: int  # within the present run
    lines: int  # are prefetched for each `STREAM_STEPS` of a tile's depth


STREAM_STEPS = 64

# How a product's left matrix lies: anyhow, with dense rows, or with dense columns.
A_SCATTERED, A_BY_ROWS, A_BY_COLUMNS = range(3)


class Product(NamedTuple):
    """`c[c_rows[m] + n] = sum over k of a[a_rows[m] + a_depths[k]] * b[k, n]`, for each batch."""

    a: Address
    a_batches: Walk
    a_rows: Walk
    a_depths: Walk
    a_layout: int
    packs_a: int  # it may if the rows lie side by side in whole vectors
    b: Packing
    b_mode: int
    prefetches_panels: int  # of a packed `b`; not if the cache will have them already
    b_row_stride: int  # 0 if it varies
    c: Address
    c_batches: Walk
    c_rows: Walk
    prefetches_c: int  # a block ahead, since a shallow tile is over before its own lines arrive
    finish: Finish
    channels: Walk  # each batch's first channel in `finish`
    height: int
    width: int
    depth: int
    down: int  # tasks share the rows, in multiples of `row_unit`
    across: int  # and the panels
    parts: int  # and the depth, each part being summed into a `c` of its own
    row_unit: int
    tile_rows: int
    depth_block: int
    part_stride: int
    scratch: Address  # for a block of `b`, and from `a_place` on for one of `a`
    scratch_stride: int
    a_place: int
    multiply: Routine


class Dots(NamedTuple):
    """A product of a few rows `a` with the rows of `b`, both contiguous along the depth."""

    a: Address
    a_stride: int
    b: Address
    b_stride: int
    c: Address
    c_stride: int
    finish: Finish
    height: int
    width: int
    depth: int
    width_block: int


class Blocks(NamedTuple):
    """How a sweep's tasks find their blocks, which are numbered with the reduced axes fastest.

    Then come three words for each operand and result: its address (or a scalar's value), its row
    stride and its column stride. Last come the axes, fastest first: each one's size, a block's
    extent along it, the number of those, and the stride of each operand and result.
    """

    groups: int  # of tasks, which share out the kept blocks
    parts: int  # tasks in a group, which share out the reduced ones
    part_stride: int  # from one part's reduced outputs to the next's
    kept: int
    reduced: int
    axes: int
    rows_axis: int
    columns_axis: int


class Following(NamedTuple):
    """A sweep over the blocks of a `launch.Grid`. The leader writes each just before.

    Three words for each operand and result follow, as after `Blocks`, and then the leader's own.
    """

    leader: Routine
    height: int
    width: int
    down: int
    row_unit: int
    across: int
    column_unit: int
    parts: int  # of the blocks down a column; each has reduced outputs of its own
    part_stride: int
    counts: Address  # receives each part's number of rows, if the sweep finds centres


# The tests that a tile must pass for Winograd's method; see `codegen.screening`.
WINDOWS, CORNERS = 1, 2


TRANSFORM_CHANNELS = 64
"""So many channels of a tile are transformed at once."""


class Tiling(NamedTuple):
    """A channels-last image cut into tiles, and their transforms as planes of (tile, channel)."""

    image: Address
    image_stride: int
    row_stride: int
    pixel_stride: int
    height: int
    width: int
    channels: int
    pad_top: int
    pad_left: int
    step: int
    tiles_down: int
    tiles_across: int
    tile_stride: int
    plane_stride: int
    span: int  # a transformed tile is span x span
    transform: Routine
    outputs_down: int
    outputs_across: int
    screen: Routine  # none on the way back from the planes
    marks: Address  # per tile, a bit for each of its outputs that is left to the direct method
    veto: Address  # if given: whether the weights leave every output to it


class Square(NamedTuple):
    """Counted from `corner`, the image has rows `top` to `bottom` and columns `left` to `right`."""

    corner: int
    row_stride: int
    pixel_stride: int
    top: int
    bottom: int
    left: int
    right: int
    channels: int


class TileStage(NamedTuple):
    tiling: Tiling
    planes: Address
    first: int
    tiles: int
    block: int
    finish: Finish


class Winograd(NamedTuple):
    """All stages for a block of tiles at a time, within one core's cache."""

    source: Tiling
    target: Tiling  # the output, or for the weight gradient the output's gradient
    weights: Address  # transformed; for the gradient, a set for each task
    weight_plane_stride: int
    weight_rows: Table
    prefetches_weights: int
    panel: int
    tiles: int
    block: int  # the most tiles at once
    parts: int  # tasks share the tiles,
    across: int  # and the target's panels
    columns: int  # of the target are multiplied at once
    source_rows: Table
    target_rows: Table
    counting: Table  # 0, 1, 2...
    finish: Finish
    scratch: Address
    scratch_stride: int
    multiply: Routine


class WinogradWeights(NamedTuple):
    """Weights in Caffe's layout, and their transforms as planes of (depth, width)."""

    weights: Address
    weight_stride: int  # along their first axis
    planes: Address
    plane_stride: int
    depth: int
    width: int
    panel: int
    kernel: int
    is_flipped: int  # for the data gradient: taps reversed, and the outputs are the depth
    accumulate: int
    scratch: Address
    scratch_stride: int
    transform: Routine
    transpose: Routine
    energies: Address  # per task and tap, a vector of sums of the squares of the weights


class Veto(NamedTuple):
    energies: Address
    parts: int
    taps: int
    veto: Address


class Mending(NamedTuple):
    """The direct method, for the outputs that the tilings' marks name."""

    source: Tiling
    target: Tiling
    tiles: int
    tasks: int
    weights: Address  # or their gradient
    weight_stride: int
    kernel: int
    pixels: int  # are gathered at once
    tap_stride: int  # in a gathered window
    panel: int
    left_rows: Table  # the product's left matrix is the weights, or for their gradient the windows
    left_depths: Table
    sum_rows: Table
    finish: Finish
    scratch: Address  # the windows, the product's right matrix, and its sums
    scratch_stride: int
    second_part: int
    third_part: int
    multiply: Routine
    transpose: Routine


ROW_FLOATS = 8  # of a stencil's scratch, for each source row that a target row reads


class Flow(NamedTuple):
    """A stencil's tiles skip about, so it prefetches its images in memory's order."""

    lead: int  # this far ahead,
    row: int  # this much further with each of the target's rows,
    tile: int  # and this much with each tile


class Stencil(NamedTuple):
    """Each pixel of a channels-last target, channel by channel, from a few source pixels.

    A `Span` for each spatial axis follows. A task takes a share of each of three things: the rows
    of all images, a row's columns, and the passes over the channels, of two vectors each.
    """

    source: Address
    source_image_stride: int
    source_pixel_stride: int
    target: Address
    target_image_stride: int
    target_pixel_stride: int
    channels: int
    passes: int
    channel_cuts: int
    rows: int
    image_rows: int
    row_cuts: int
    column_cuts: int
    source_flow: Flow
    target_flow: Flow
    scratch: Address
    scratch_stride: int
    extra: Address  # weights as (tap, member of a group, channel), their gradients, or the argmax
    extra_size: int  # of one part's gradients, or of one image's argmax
    finish: Finish


class Span(NamedTuple):
    """One axis of a stencil's window. The steps lead from one of a target's taps to its next."""

    targets: int
    sources: int
    kernel: int
    stride: int
    pad: int
    dilation: int
    tap_step: int
    source_step: int


class Winners(NamedTuple):
    """Max pooling's gradient for an input in Caffe's layout, from channels-last windows."""

    dx: Address
    dx_pixels: int
    dy: Address
    dy_image_stride: int
    dy_pixel_stride: int
    argmax: Address
    dy_pixels: int
    channels: int
    images: int
    planes_at_once: int
    tasks: int
    accumulate: int


class Lrn(NamedTuple):
    x: Address
    x_stride: int
    dy: Address
    dy_stride: int
    out: Address
    out_stride: int
    accumulate: int
    pixels: int
    channels: int
    size: int
    weight: float
    beta: float
    k: float
    block: int
    tasks: int
    scratch: Address
    scratch_stride: int


class Rows(NamedTuple):
    """Row `i` of `rows` pairs with row `indices[i]` of `table`."""

    table: Address
    table_row_stride: int
    table_column_stride: int
    table_rows: int
    indices: Address
    index_stride: int
    rows: Address
    row_stride: int
    height: int
    width: int
    accumulate: int
    tasks: int


class Blending(NamedTuple):
    """Both images as (outer, the resampled axis, inner). A slab is a piece of `inner` wide."""

    x: Address
    x_stride: int
    x_outer_stride: int
    y: Address
    y_stride: int
    y_outer_stride: int
    cells: Address
    weights: Address
    taps: int
    targets: int
    sources: int
    inner: int
    piece: int
    slabs: int
    tasks: int
    accumulate: int


class Noise(NamedTuple):
    """`out` as (outer, middle, inner) in memory, and logically as (outer, inner, middle)."""

    state: Address
    out: Address
    outer: int
    middle: int
    inner: int
    tasks: int


class Heads(NamedTuple):
    """A matrix for each item and head; of a gradient, one such set for each part of the queries."""

    start: Address = None
    part_stride: int = 0
    item_stride: int = 0
    head_stride: int = 0
    row_stride: int = 0
    column_stride: int = 0  # 1, but for masks and scores


class AttentionScratch(NamedTuple):
    """Offsets in a thread's scratch. What is `turned` lies in panels, with a lane per query."""

    keys: int
    values: int
    turned_queries: int
    turned_results: int  # the output, or the queries' gradient
    weights: int  # turned, and with a row for each key
    peaks: int
    totals: int
    # Only for the gradient:
    queries: int
    douts: int
    turned_douts: int
    slopes: int
    overlaps: int


class AttentionForward(NamedTuple):
    queries: Heads
    keys: Heads
    values: Heads
    mask: Heads
    out: Heads
    peak: Heads
    total: Heads
    accumulate: int
    adds_mask: int
    is_causal: int
    scale: float
    items: int
    heads: int
    query_count: int
    key_count: int
    key_width: int
    value_width: int
    query_block: int
    key_block: int
    panel: int
    parts: int  # of one head's blocks of queries
    tasks: int
    counting: Table  # 0, 1, 2...
    panel_rows: Table  # and the same times the panel,
    key_rows: Table  # the padded width of a key,
    value_rows: Table  # and that of a value
    scratch: Address
    scratch_stride: int
    places: AttentionScratch
    multiply: Routine
    transpose: Routine


class AttentionGradient(NamedTuple):
    forward: AttentionForward
    dout: Heads
    dqueries: Heads
    dkeys: Heads
    dvalues: Heads
    dscores: Heads  # is added to
    adds_dqueries: int
    adds_dkeys: int
    adds_dvalues: int
    dkey_rows: Table
    dvalue_rows: Table
    query_lanes: Table  # where each query of a block lies among the panels of weights


class Recurrence(NamedTuple):
    """Then come a sweep's operands and results, as `codegen.pieces` reads them."""

    left: Address
    left_step_stride: int
    left_row_stride: int
    left_rows: Table
    left_depths: Table
    weights: Address  # packed, as (panels, parts, depth, panel)
    product: Address  # as (rows, parts, width)
    product_row_stride: int
    product_rows: Table
    steps: int
    is_reversed: int
    rows: int
    parts: int
    width: int
    depth: int
    panel: int
    panels: int
    teams: int  # which share out the rows
    members: int  # of a team, who share out the panels
    wave_steps: int
    row_block: int
    depth_block: int
    multiply: Routine


class Chain(NamedTuple):
    """Then come each sweep's operands and results, as `codegen.pieces` reads them."""

    rows: int
    columns: int
    row_block: int
    tasks: int
