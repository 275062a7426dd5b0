"""Position-sensitive average pooling over regions of interest."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs
from caffelike.layers.detection.region_pooling import RegionPooling, round_half_away
from caffelike.layers.registry import register

SMALLEST_SIDE = 0.1  # of a position-sensitive region, in cells


@register("PSROIPooling", bottoms=2, tops=1)
class PSROIPooling(RegionPooling):
    """The average of each bin of each region, from channels that belong to that bin."""

    comes_from = "R-FCN"
    blocks = ("psroi_pooling_param",)

    def configure(self) -> None:
        (block,) = self.blocks
        self.outputs, side = self.positive(block, "output_dim"), self.positive(block, "group_size")
        self.grid = side, side
        self.scale = self.positive(block, "spatial_scale")

    def top_channels(self, bottom: Blobs) -> int:
        x, needed = bottom[0], self.outputs * self.grid[0] ** 2
        if x.shape[1] != needed:
            raise self.shape_error(
                f"needs `output_dim` times `group_size` squared, or {needed}, channels, but "
                f"`{x.name}` is {x.shape}",
                "bottom",
            )
        return self.outputs

    def edges(self, first: Array, last: Array, bins: int) -> Array:
        start, end = round_half_away(first) * self.scale, (round_half_away(last) + 1) * self.scale
        step = np.maximum(end - start, SMALLEST_SIDE) / np.float32(bins)
        return np.asarray(np.arange(bins + 1, dtype=np.float32) * step + start)

    def _by_bin(self, x: Array) -> Array:
        """(bin row, bin column, N, H, W, output channel)."""
        return x.reshape(len(x), self.outputs, *self.grid, *x.shape[2:]).transpose(2, 3, 0, 4, 5, 1)

    def pool(self, x: Array, rois: Array) -> Array:
        cells, y = self._by_bin(x), np.zeros((len(rois), self.outputs, *self.grid), x.dtype)
        for region, i, j, window in self.bins(x, rois):
            y[region, :, i, j] = cells[i, j][window].mean(axis=(0, 1))
        return y

    def spread(self, x: Array, rois: Array, dy: Array) -> Array:
        dx = np.zeros(x.shape, x.dtype)
        cells = self._by_bin(dx)
        for region, i, j, window in self.bins(x, rois):
            part = cells[i, j][window]
            part += dy[region, :, i, j] / (part.shape[0] * part.shape[1])
        return dx
