"""The forks' layers that resize, or pool over regions."""

from __future__ import annotations

import math

import numpy as np

from caffelike.interop.onnx.builder import FLOAT, INT64, Builder, converts
from caffelike.layers.detection.psroi_pooling import SMALLEST_SIDE, PSROIPooling
from caffelike.layers.detection.roi_pooling import ROIPooling
from caffelike.layers.resampling.interp import Interp
from caffelike.layers.resampling.upsample import Upsample


@converts("Interp")
def interp(onnx: Builder, layer: Interp, x: str, model: str | None = None) -> str:
    if layer.settings.pad_beg or layer.settings.pad_end:
        x = onnx.slice(
            x, {axis: (layer.kept[axis].start, layer.kept[axis].stop) for axis in (2, 3)}
        )
    sizes = onnx.resized_shape(x, 2, onnx.node.top[0].shape[2:])
    corners = {"coordinate_transformation_mode": "align_corners"}
    return onnx.op("Resize", x, "", "", sizes, mode="linear", **corners)


@converts("Upsample")
def upsample(onnx: Builder, layer: Upsample, x: str, mask: str | None = None) -> str:
    if mask is None:
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return onnx.op("Resize", x, "", np.array([1, 1, *layer.scales]), mode="nearest", **nearest)
    zeros = onnx.op("Expand", 0, onnx.resized_shape(x, 2, [math.prod(layer.space)]))
    places = onnx.op("Cast", onnx.reshape(mask, (0, 0, -1)), to=INT64)
    return onnx.as_top(
        onnx.op("ScatterElements", zeros, places, onnx.reshape(x, (0, 0, -1)), axis=2)
    )


@converts("ROIPooling")
def roi_pooling(onnx: Builder, layer: ROIPooling, x: str, rois: str) -> str:
    rois = onnx.reshape(rois, (-1, 5))
    return onnx.op("MaxRoiPool", x, rois, pooled_shape=layer.grid, spatial_scale=layer.scale)


def _bin_weights(onnx: Builder, layer: PSROIPooling, first: str, last: str, size: int) -> str:
    """From the regions' ends (R, 1), each cell's share in each bin's mean: (R, bins, size)."""

    def rounded(ends: str) -> str:
        magnitude = onnx.op("Floor", onnx.op("Add", onnx.op("Abs", ends), 0.5))
        return onnx.op("Mul", onnx.op("Sign", ends), magnitude)

    bins, cells = layer.grid[0], np.arange(size)
    start = onnx.scaled(rounded(first), layer.scale)
    end = onnx.scaled(onnx.op("Add", rounded(last), 1), layer.scale)
    step = onnx.op("Div", onnx.op("Max", onnx.op("Sub", end, start), SMALLEST_SIDE), bins)
    low, high = (
        onnx.op("Unsqueeze", onnx.op("Add", onnx.op("Mul", step, np.arange(bins) + i), start), [2])
        for i in (0, 1)
    )
    from_low = onnx.op("LessOrEqual", onnx.op("Floor", low), cells)
    inside = onnx.op("And", from_low, onnx.op("Greater", onnx.op("Ceil", high), cells))
    inside = onnx.op("Cast", inside, to=FLOAT)
    return onnx.op("Div", inside, onnx.op("Max", onnx.op("ReduceSum", inside, [2]), 1))


@converts("PSROIPooling")
def psroi_pooling(onnx: Builder, layer: PSROIPooling, x: str, rois: str) -> str:
    """Means as products with weights: first over the rows of all images, then over columns."""
    (_, _, height, width), bins, outputs = onnx.node.bottom[0].shape, layer.grid[0], layer.outputs
    image, left, top, right, bottom = onnx.ops("Split", 5, onnx.reshape(rois, (-1, 5)), axis=1)
    is_image = onnx.op("Equal", onnx.op("Floor", image), item_numbers(onnx, x))
    is_image = onnx.op("Unsqueeze", onnx.op("Cast", is_image, to=FLOAT), [1, 3])
    rows = onnx.op("Unsqueeze", _bin_weights(onnx, layer, top, bottom, height), [2])
    rows = onnx.reshape(onnx.op("Mul", rows, is_image), (0, 0, -1))  # (R, i, N * H)
    cells = onnx.reshape(x, (-1, outputs, bins, bins, height, width))
    cells = onnx.op("Transpose", cells, perm=(2, 0, 4, 1, 3, 5))
    cells = onnx.reshape(cells, (bins, -1, outputs * bins * width))  # (i, N * H, c * j * W)
    halfway = onnx.op("MatMul", onnx.op("Transpose", rows, perm=(1, 0, 2)), cells)
    halfway = onnx.reshape(halfway, (bins, -1, outputs, bins, width))
    columns = onnx.op("Unsqueeze", _bin_weights(onnx, layer, left, right, width), [1])
    means = onnx.op("ReduceSum", onnx.op("Mul", halfway, columns), [4], keepdims=0)
    return onnx.op("Transpose", means, perm=(1, 2, 0, 3))


def item_numbers(onnx: Builder, x: str) -> str:
    """0, 1, 2... for the items of a batch, as floats."""
    count = onnx.op("Cast", onnx.op("Squeeze", onnx.op("Shape", x, end=1)), to=FLOAT)
    return onnx.op("Range", 0, count, 1)
