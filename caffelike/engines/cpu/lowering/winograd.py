"""When Winograd's method pays, and its stages for each of the three passes.

Small layers run all stages on a block of tiles within one core's cache. Where the transformed
weights would not fit there, each stage runs over many tiles, so that the weights are read rarely.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from caffelike.engines.calls import Convolution
from caffelike.engines.cpu import arguments
from caffelike.engines.cpu.arguments import B_IN_PLACE, B_PACKED, Finish, TileStage, Tiling
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.lowering.builder import MULTIPLY, TRANSPOSE, Builder
from caffelike.engines.cpu.lowering.epilogue import Epilogue
from caffelike.engines.cpu.lowering.product import (
    CACHE_FLOATS,
    Product,
    even_block,
    lower_product,
    panel_width,
)
from caffelike.engines.cpu.lowering.sweep import add_up
from caffelike.engines.cpu.target import LANES, TILE_ROWS, blocks, round_up
from caffelike.engines.tensor import Tensor

_STEPS = {3: (4, 2), 5: (4,)}
_FEWEST_CHANNELS = 8
_SHARED_CACHE_FLOATS = 3 * 1024 * 1024

# Rough cycles per vector: to transform it, and to make or fetch it as a weight.
_TRANSFORM_CYCLES, _WEIGHT_CYCLES = 5, 8


def choose_step(call: Convolution) -> int | None:
    """The side of an output tile, or None if the direct method is expected to be faster."""
    window, (images, outputs, *space) = call.window, call.y.shape
    channels, outputs = call.weight.shape[1], outputs // call.groups
    kernel = window.kernel[0]
    if window.kernel != (kernel, kernel) or {*window.stride, *window.dilation} != {1}:
        return None
    if min(channels, outputs) < _FEWEST_CHANNELS:
        return None

    def cycles(step: int) -> float:
        tiles, points = (
            images * blocks(space[0], step) * blocks(space[1], step),
            (step + kernel - 1) ** 2,
        )
        transforms = (blocks(channels, LANES) + blocks(outputs, LANES)) * tiles * (step > 1)
        products = channels * blocks(outputs, LANES) * (tiles / 2 + _WEIGHT_CYCLES)
        return points * (products + transforms * _TRANSFORM_CYCLES)

    best = min((1, *_STEPS.get(kernel, ())), key=cycles)
    return best if best > 1 else None


def _odd_lines(floats: int) -> int:
    """A stride of an odd number of cache lines, which spreads its rows over all cache sets."""
    return round_up(floats, 16) | 16


@dataclass(frozen=True)
class Method:
    """F(step, kernel) from `source`, which has `pad` zeros before it, to `target`."""

    source: Tensor
    target: Tensor
    pad: tuple[int, ...]
    step: int
    kernel: int

    @property
    def points(self) -> int:
        return (self.step + self.kernel - 1) ** 2

    @property
    def grid(self) -> tuple[int, int]:
        return blocks(self.target.shape[2], self.step), blocks(self.target.shape[3], self.step)

    @property
    def tiles(self) -> int:
        return self.target.shape[0] * self.grid[0] * self.grid[1]

    @property
    def name(self) -> str:
        return f"winograd F({self.step},{self.kernel})"

    @property
    def plane_stride(self) -> int:
        """Of the transformed weights."""
        return _odd_lines(self.source.shape[1] * round_up(self.target.shape[1]))

    def transform(self, matrix: str, is_back: bool) -> Code:
        return Code("codegen.winograd", "transform", (self.step, self.kernel, matrix, is_back))

    def source_tiling(self, block: int) -> Tiling:
        return self._tiling(self.source, self.pad, block, self.source.shape[1], "data", False)

    def target_tiling(self, block: int, width: int, is_back: bool) -> Tiling:
        return self._tiling(self.target, (0, 0), block, width, "outputs", is_back)

    def _tiling(
        self,
        image: Tensor,
        pad: tuple[int, ...],
        block: int,
        width: int,
        matrix: str,
        is_back: bool,
    ) -> Tiling:
        stride = _odd_lines(width) if width > 4 * LANES else round_up(width)
        return Tiling(
            *(image, image.strides[0], *image.strides[2:], *image.shape[2:], image.shape[1]),
            *(*pad, self.step, *self.grid, stride, _odd_lines(block * stride)),
            *(self.step + self.kernel - 1, self.transform(matrix, is_back)),
        )

    def chunks(self) -> list[tuple[int, int]]:
        """(first, count) of runs of tiles whose planes fit in the shared cache."""
        per_tile = self.points * (self.source.shape[1] + self.target.shape[1])
        size = even_block(self.tiles, max(128, _SHARED_CACHE_FLOATS // per_tile))
        return [(first, min(size, self.tiles - first)) for first in range(0, self.tiles, size)]


def _weight_stage(
    b: Builder, m: Method, weight: Tensor, planes: Tensor, flipped: bool, is_back: bool
) -> None:
    depth, width = m.source.shape[1], m.target.shape[1]
    panel = panel_width(width)
    scratch = b.per_thread(LANES * m.kernel**2 * (round_up(width) + LANES if is_back else panel))
    record = arguments.WinogradWeights(
        *(weight, planes, m.plane_stride, depth, width, panel, m.kernel, m.step + m.kernel - 1),
        *(flipped, weight.accumulate, *scratch, m.transform("weights", is_back), TRANSPOSE),
    )
    kernel, out = ("collect_weights", weight) if is_back else ("transform_weights", planes)
    tasks = blocks(depth, LANES) * (1 if is_back else blocks(width, panel))
    b.launch(f"winograd.{kernel}", record, tasks, out, scratch[0], name="weight transform")


def _tile_stage(
    b: Builder,
    m: Method,
    tiling: Tiling,
    planes: Tensor,
    chunk: tuple[int, int],
    finish: Finish | None,
) -> None:
    """Into the planes, or with a finish back into the image."""
    cycles = chunk[1] * m.points * blocks(tiling.channels, LANES) * _TRANSFORM_CYCLES
    block = blocks(chunk[1], b.tasks_for(cycles))
    record = TileStage(tiling, planes, *chunk, block, finish or Finish())
    out = planes if finish is None else tiling.image
    b.launch("winograd.tile_stage", record, blocks(chunk[1], block), out, name="tile transform")


def _within_cache(
    b: Builder, m: Method, kernel: str, block: int, target: Tiling, planes: Tensor, finish: Finish,
    parts: int = 0,
) -> None:  # fmt: skip
    source, (depth, width) = m.source_tiling(block), (m.source.shape[1], m.target.shape[1])
    scratch = b.per_thread(m.points * (source.plane_stride + target.plane_stride))
    rows = np.arange(block)
    record = arguments.Winograd(
        *(source, target, planes, m.plane_stride, np.arange(depth) * round_up(width)),
        *(panel_width(width), m.tiles, block, parts),
        *(rows * source.tile_stride, rows * target.tile_stride, np.arange(depth)),
        *(finish, *scratch, MULTIPLY),
    )
    tasks, out = (parts, planes) if parts else (blocks(m.tiles, block), m.target)
    b.launch(f"winograd.{kernel}", record, tasks, out, scratch[0], name=m.name)


def convolve(b: Builder, m: Method, weight: Tensor, flipped: bool, epilogue: Epilogue) -> None:
    depth, width = m.source.shape[1], m.target.shape[1]
    planes, finish = b.new((m.points * m.plane_stride,)), epilogue.finish(m.target)
    _weight_stage(b, m, weight, planes, flipped, is_back=False)
    panel = panel_width(width)
    tile = TILE_ROWS[panel // LANES]
    size = m.points * m.plane_stride
    if size <= 2 * CACHE_FLOATS or (size <= 6 * CACHE_FLOATS and m.tiles >= 96 * b.threads):
        block = 12 if size <= 1.25 * CACHE_FLOATS else 24
        block = round_up(min(block, blocks(m.tiles, 2 * b.threads)), tile)
        target = m.target_tiling(block, panel, is_back=True)
        return _within_cache(b, m, "convolve", block, target, planes, finish)
    for chunk in m.chunks():
        source, target = m.source_tiling(chunk[1]), m.target_tiling(chunk[1], width, is_back=True)
        inputs, products = (b.new((m.points * t.plane_stride,)) for t in (source, target))
        _tile_stage(b, m, source, inputs, chunk, None)
        strides = source.plane_stride, m.plane_stride, target.plane_stride, 0
        rows, depths = np.arange(chunk[1]), np.arange(depth)
        product = Product(
            *(inputs, rows * source.tile_stride, depths, planes, depths, 1, round_up(width)),
            *(products, rows * target.tile_stride, m.name, Epilogue()),
            *(np.outer(np.arange(m.points), strides), B_PACKED),
        )
        lower_product(b, product)
        _tile_stage(b, m, target, products, chunk, finish)
    return None


def correlate(b: Builder, m: Method, weight: Tensor) -> None:
    """The weight gradient; the method's target is the output's gradient."""
    depth, width = m.source.shape[1], m.target.shape[1]
    size, padded = m.points * m.plane_stride, round_up(width)
    planes = b.new((size,))
    if size <= 2.5 * CACHE_FLOATS:
        parts = min(b.threads, m.tiles)
        sums = b.new((parts, size)) if parts > 1 else planes[None]
        block = even_block(blocks(m.tiles, parts), 32)
        target = m.target_tiling(block, width, is_back=False)
        _within_cache(b, m, "correlate", block, target, sums, Finish(), parts)
        if parts > 1:
            add_up(b, sums, planes)
    else:
        for chunk in m.chunks():
            source, target = m.source_tiling(chunk[1]), m.target_tiling(chunk[1], width, False)
            inputs, gradients = (b.new((m.points * t.plane_stride,)) for t in (source, target))
            _tile_stage(b, m, source, inputs, chunk, None)
            _tile_stage(b, m, target, gradients, chunk, None)
            strides = source.plane_stride, target.plane_stride, m.plane_stride, 0
            tiles, rows = np.arange(chunk[1]), np.arange(depth)
            product = Product(
                *(inputs, rows, tiles * source.tile_stride),
                *(gradients, tiles * target.tile_stride, 1, padded),
                *(planes.adding(chunk[0] > 0), rows * padded, m.name, Epilogue()),
                *(np.outer(np.arange(m.points), strides), B_IN_PLACE),
            )
            lower_product(b, product)
    _weight_stage(b, m, weight, planes, flipped=False, is_back=True)
