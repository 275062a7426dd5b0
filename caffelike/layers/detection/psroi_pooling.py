"""Position-sensitive average pooling over regions of interest."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs
from caffelike.layers.detection.region_pooling import RegionPooling, round_half_away
from caffelike.layers.onnx_builder import FLOAT, OnnxBuilder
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

    def to_onnx(self, onnx: OnnxBuilder, x: str, rois: str) -> str:
        """Means as products with weights: first over the rows of all images, then over columns."""
        (_, _, height, width), bins, outputs = onnx.bottom[0].shape, self.grid[0], self.outputs
        image, left, top, right, bottom = onnx.ops("Split", 5, onnx.reshape(rois, (-1, 5)), axis=1)
        is_image = onnx.op("Equal", onnx.op("Floor", image), onnx.item_numbers(x))
        is_image = onnx.op("Unsqueeze", onnx.op("Cast", is_image, to=FLOAT), [1, 3])
        rows = onnx.op("Unsqueeze", self._onnx_bin_weights(onnx, top, bottom, height), [2])
        rows = onnx.reshape(onnx.op("Mul", rows, is_image), (0, 0, -1))  # (R, i, N * H)
        cells = onnx.reshape(x, (-1, outputs, bins, bins, height, width))
        cells = onnx.op("Transpose", cells, perm=(2, 0, 4, 1, 3, 5))
        cells = onnx.reshape(cells, (bins, -1, outputs * bins * width))  # (i, N * H, c * j * W)
        halfway = onnx.op("MatMul", onnx.op("Transpose", rows, perm=(1, 0, 2)), cells)
        halfway = onnx.reshape(halfway, (bins, -1, outputs, bins, width))
        columns = onnx.op("Unsqueeze", self._onnx_bin_weights(onnx, left, right, width), [1])
        means = onnx.op("ReduceSum", onnx.op("Mul", halfway, columns), [4], keepdims=0)
        return onnx.op("Transpose", means, perm=(1, 2, 0, 3))

    def _onnx_bin_weights(self, onnx: OnnxBuilder, first: str, last: str, size: int) -> str:
        """From the regions' ends (R, 1), each cell's share in each bin's mean: (R, bins, size)."""

        def rounded(ends: str) -> str:
            magnitude = onnx.op("Floor", onnx.op("Add", onnx.op("Abs", ends), 0.5))
            return onnx.op("Mul", onnx.op("Sign", ends), magnitude)

        bins, cells = self.grid[0], np.arange(size)
        start = onnx.scaled(rounded(first), self.scale)
        end = onnx.scaled(onnx.op("Add", rounded(last), 1), self.scale)
        step = onnx.op("Div", onnx.op("Max", onnx.op("Sub", end, start), SMALLEST_SIDE), bins)
        low, high = (
            onnx.op(
                "Unsqueeze", onnx.op("Add", onnx.op("Mul", step, np.arange(bins) + i), start), [2]
            )
            for i in (0, 1)
        )
        from_low = onnx.op("LessOrEqual", onnx.op("Floor", low), cells)
        inside = onnx.op("And", from_low, onnx.op("Greater", onnx.op("Ceil", high), cells))
        inside = onnx.op("Cast", inside, to=FLOAT)
        return onnx.op("Div", inside, onnx.op("Max", onnx.op("ReduceSum", inside, [2]), 1))
