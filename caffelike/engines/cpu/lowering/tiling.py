"""How a convolution is cut into Winograd tiles, and whether that pays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from caffelike.engines.calls import ConvCall
from caffelike.engines.cpu.arguments import Tiling
from caffelike.engines.cpu.jit import Code
from caffelike.engines.cpu.lowering.cuts import even_block, panel_width
from caffelike.engines.cpu.target import LANES, LINE_FLOATS, blocks, round_up
from caffelike.engines.sizes import smaller
from caffelike.engines.tensor import Tensor

_STEPS, _BATCH_STEPS = {3: (4, 2), 5: (4,)}, {3: (5, 4, 2), 5: (4,)}
# A batch gets the tiles that fit its maps best. A few pictures often change size, and each other
# choice costs them a plan, so theirs assumes a typical overhang.
_SMALLEST_BATCH = 4
_FEWEST_CHANNELS = 8

# Rough cycles per vector: to transform it, and to make or fetch it as a weight.
TRANSFORM_CYCLES, _WEIGHT_CYCLES = 8, 8


def choose_step(call: ConvCall) -> int | None:
    """The side of an output tile, or None if the direct method is expected to be faster."""
    window, (images, outputs, *space) = call.window, call.y.shape
    channels, outputs, kernel = call.weight.shape[1], outputs // call.groups, window.kernel[0]
    if window.kernel != (kernel, kernel) or {*window.stride, *window.dilation} != {1}:
        return None
    if min(channels, outputs) < _FEWEST_CHANNELS:
        return None

    is_batch = bool(images >= _SMALLEST_BATCH)

    def cycles(step: int) -> int:
        """Tiles count in 64ths."""
        if is_batch:
            tiles = 64 * images * blocks(space[0], step) * blocks(space[1], step)
        else:
            tiles = images * (4 * space[0] + step - 1) * (4 * space[1] + step - 1) * 4 // step**2
        transforms = (blocks(channels, LANES) + blocks(outputs, LANES)) * tiles * (step > 1)
        products = channels * blocks(outputs, LANES) * (tiles // 2 + 64 * _WEIGHT_CYCLES)
        total = (step + kernel - 1) ** 2 * (products + transforms * TRANSFORM_CYCLES)
        return total * 9 // 8 if step == 5 else total  # its larger planes leave the cache sooner

    steps = (*(_BATCH_STEPS if is_batch else _STEPS).get(kernel, ()), 1)
    for index, step in enumerate(steps[:-1]):
        if cycles(step) < smaller(*map(cycles, steps[index + 1 :])):
            return step
    return None


def _shared_floats(threads: int) -> int:
    """What a stage may hand to the next in the last cache, which grows with the cores."""
    return max(6, threads) * 512 * 1024


def _odd_lines(floats: int) -> int:
    """A stride of an odd number of cache lines, which spreads its rows over all cache sets."""
    return (blocks(floats, LINE_FLOATS) // 2 * 2 + 1) * LINE_FLOATS


class Chunk(NamedTuple):
    """A run of tiles."""

    first: int
    tiles: int
    is_first: bool
    is_last: bool


class Screen(NamedTuple):
    """The fields of `Tiling` that say which outputs are left to the direct method."""

    marks: Tensor
    tests: int = 0
    veto: Tensor | None = None


@dataclass(frozen=True)
class Method:
    """F(step, kernel) from `source`, which has `pad` zeros before it, to `target`.

    `weight` is (target channels, source channels, kernel, kernel); if `is_flipped`, as for the data
    gradient, its first two axes are the other way round and its taps count backwards.
    """

    source: Tensor
    weight: Tensor
    target: Tensor
    pad: tuple[int, ...]
    step: int
    is_flipped: bool = False

    @property
    def kernel(self) -> int:
        return self.weight.shape[2]

    @property
    def span(self) -> int:
        return self.step + self.kernel - 1

    @property
    def points(self) -> int:
        return self.span**2

    @property
    def depth(self) -> int:
        return self.source.shape[1]

    @property
    def width(self) -> int:
        return self.target.shape[1]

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
        return _odd_lines(self.depth * round_up(self.width))

    @property
    def weight_floats(self) -> int:
        return self.points * self.plane_stride

    def _transform(self, matrix: str, is_back: bool) -> Code:
        return Code("codegen.winograd", "transform", (self.step, self.kernel, matrix, is_back))

    def source_tiling(self, block: int, screen: Screen) -> Tiling:
        transform = self._transform("data", False)
        return self._tiling(self.source, self.pad, block, self.depth, transform, screen)

    def target_tiling(self, block: int, width: int, screen: Screen) -> Tiling:
        """A target with tests is read, as the output's gradient; one without is written."""
        transform = self._transform("outputs", is_back=not screen.tests)
        return self._tiling(self.target, (0, 0), block, width, transform, screen)

    def _tiling(
        self, image: Tensor, pad: tuple[int, ...],
        block: int, width: int, transform: Code, screen: Screen,
    ) -> Tiling:  # fmt: skip
        options = self.step, self.kernel, screen.tests
        stride = _odd_lines(width) if width > 4 * LANES else round_up(width)
        return Tiling(
            image=image,
            image_stride=image.strides[0],
            row_stride=image.strides[2],
            pixel_stride=image.strides[3],
            height=image.shape[2],
            width=image.shape[3],
            channels=image.shape[1],
            pad_top=pad[0],
            pad_left=pad[1],
            step=self.step,
            tiles_down=self.grid[0],
            tiles_across=self.grid[1],
            tile_stride=stride,
            plane_stride=_odd_lines(block * stride),
            span=self.span,
            transform=transform,
            outputs_down=self.target.shape[2],
            outputs_across=self.target.shape[3],
            screen=Code("codegen.screening", "screen", options) if screen.tests else None,
            marks=screen.marks,
            veto=screen.veto,
        )

    def chunks(self, threads: int) -> list[Chunk]:
        """Runs of tiles whose planes fit in the shared cache. Their number seldom changes."""
        fitting = _shared_floats(threads) // (self.points * (self.depth + self.width))
        count = 1
        while self.tiles > count * max(128, fitting) * 4 // 3:
            count *= 2
        edges = [self.tiles * number // count for number in range(count + 1)]
        return [
            Chunk(first, end - first, number == 0, number == count - 1)
            for number, (first, end) in enumerate(pairwise(edges))
        ]

    def slices(self, threads: int) -> list[tuple[int, Method]]:
        """Runs of target channels, each with its first, whose weight gradient stays cached."""
        if len(self.chunks(threads)) > 1:
            return [(0, self)]
        fitting = _shared_floats(threads) // 3 // (self.points * self.depth)
        size = even_block(self.width, fitting, panel_width(self.width))
        return [(first, self._narrowed(first, size)) for first in range(0, self.width, size)]

    def _narrowed(self, first: int, size: int) -> Method:
        weight = self.weight.narrow(0, first, size)
        return replace(self, weight=weight, target=self.target.narrow(1, first, size))
