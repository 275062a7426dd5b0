"""Spatial pyramid pooling."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from caffelike.engines.calls import PoolBackward, PoolForward, Window
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.pooling.onnx_pool import OnnxPool
from caffelike.layers.pooling.stochastic_pooling import StochasticPool
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role

BLOCK = "spp_param"
ALL = slice(None)


@dataclass(frozen=True)
class Run:
    """Bins of equal size that lie side by side on one axis."""

    cells: slice
    bins: slice
    kernel: int
    pad: int = 0


def runs(size: int, bins: int) -> list[Run]:
    """Caffe's equal bins over a padded axis, unless its first would hold only padding."""
    kernel = -(-size // bins)
    pad = (kernel * bins - size + 1) // 2
    if pad < kernel:
        return [Run(ALL, ALL, kernel, pad)]
    edges = [(index * size // bins, -(-(index + 1) * size // bins)) for index in range(bins)]
    return [Run(slice(a, b), slice(index, index + 1), b - a) for index, (a, b) in enumerate(edges)]


@register("SPP", bottoms=1, tops=1)
class SPP(Builtin):
    """Pools an image of any size in 1x1, 2x2, 4x4... bins, and joins the flattened levels.

    With a `pyramid_height` of 1 the top is (N, C, 1, 1). Where bins of equal size would leave one
    empty, as 4 bins do on 5 cells, bin `i` covers `i * size / bins` to `(i + 1) * size / bins`,
    rounded outwards.
    """

    role = Role.POOLING
    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        settings = self.layer_param.spp_param
        self.levels = self.positive(BLOCK, "pyramid_height")
        self.method: Literal["max", "average"] = (
            "max" if settings.pool == settings.MAX else "average"
        )
        self.is_stochastic = settings.pool == settings.STOCHASTIC

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        if x.ndim != 4:
            raise self.shape_error(
                f"needs images (N, C, H, W), but `{x.name}` is {x.shape}", "bottom"
            )
        most = min(x.shape[2:]).bit_length()
        if self.levels > most:
            raise self.shape_error(
                f"has `pyramid_height` {self.levels}, which makes more bins than `{x.name}` "
                f"{x.shape} has rows or columns",
                *(BLOCK, "pyramid_height"),
                hint=f"this size allows a height of at most {most}",
            )
        bins = sum(4**level for level in range(self.levels))
        top[0].reshape(x.batch, x.shape[1] * bins, *(1, 1) * (self.levels == 1))

    def _pieces(self, x: Tensor, y: Tensor) -> Iterator[tuple[Tensor, Tensor, Window]]:
        """What to pool: a part of the image, its bins, and the window."""
        (batch, channels, height, width), start = x.shape, 0
        for bins in (2**level for level in range(self.levels)):
            pooled = y.narrow(1, start, channels * bins**2).reshape((batch, channels, bins, bins))
            start += channels * bins**2
            for down, across in itertools.product(runs(height, bins), runs(width, bins)):
                kernel = (down.kernel, across.kernel)
                yield (
                    x[:, :, down.cells, across.cells],
                    pooled[:, :, down.bins, across.bins],
                    Window(kernel, kernel, (down.pad, across.pad), (1, 1)),
                )

    def _winners(self, piece: int, y: Tensor) -> Tensor | None:
        if self.method == "max" and self.needs_backward:
            return self.saved(f"winners {piece}", y, np.int32)
        return None

    def _stochastic_pools(self, x: Tensor, y: Tensor) -> Iterator[StochasticPool]:
        for piece, (cells, bins, window) in enumerate(self._pieces(x, y)):
            pool = StochasticPool(self, window, cells, bins)
            pool.memo = self.saved(f"memo {piece}", bins)  # pieces may have equal windows
            yield pool

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self.is_stochastic:
            for pool in self._stochastic_pools(bottom[0].read(), top[0].write()):
                pool.forward()
            return
        for piece, (x, y, window) in enumerate(self._pieces(bottom[0].read(), top[0].write())):
            self.ops.run(PoolForward(x, y, self._winners(piece, y), window, self.method))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        pieces = self._pieces(self.ops.zeroed(bottom[0].write_diff()), top[0].read_diff())
        if self.is_stochastic:
            pools = self._stochastic_pools(bottom[0].read(), top[0].read())
            for pool, (dx, dy, _) in zip(pools, pieces, strict=True):
                pool.backward(dy, dx)
            return
        for piece, (dx, dy, window) in enumerate(pieces):
            self.ops.run(PoolBackward(dx, dy, self._winners(piece, dy), window, self.method))

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        space, levels = onnx.bottom[0].shape[2:], []
        for bins in (2**level for level in range(self.levels)):
            rows = []
            for down in runs(space[0], bins):
                pieces = []
                for across in runs(space[1], bins):
                    pair = (down, across)
                    cells = [range(size)[run.cells] for size, run in zip(space, pair, strict=True)]
                    kernel = down.kernel, across.kernel
                    window = Window(kernel, kernel, (down.pad, across.pad), (1, 1))
                    pooled = tuple(len(range(bins)[run.bins]) for run in pair)
                    part = onnx.slice(
                        x, {axis: (r.start, r.stop) for axis, r in enumerate(cells, 2)}
                    )
                    pool = OnnxPool(onnx, window, tuple(map(len, cells)), pooled)
                    pieces.append(
                        pool.apply(onnx, self.layer_param.spp_param.pool, self.phase, part)
                    )
                rows.append(onnx.op("Concat", *pieces, axis=3))
            levels.append(onnx.op("Flatten", onnx.op("Concat", *rows, axis=2)))
        return onnx.as_top(onnx.op("Concat", *levels, axis=1))
