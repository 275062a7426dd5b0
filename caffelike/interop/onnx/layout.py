"""Layers that move, pick or reduce values."""

from __future__ import annotations

import math

import numpy as np

from caffelike.interop.onnx.builder import END, FLOAT, INT64, Builder, converts
from caffelike.layers.arithmetic.argmax import ArgMax
from caffelike.layers.arithmetic.reduction import Reduction
from caffelike.layers.base import Builtin
from caffelike.layers.shaping.concat import Concat
from caffelike.layers.shaping.crop import Crop
from caffelike.layers.shaping.crop_center import CropCenter
from caffelike.layers.shaping.permute import Permute
from caffelike.layers.shaping.shuffle_channel import ShuffleChannel
from caffelike.layers.shaping.slice import Slice
from caffelike.layers.shaping.tile import Tile


@converts("Split")
def split(onnx: Builder, layer: Builtin, x: str) -> list[str]:
    return [x] * len(onnx.node.top)


@converts("Flatten", "Reshape")
def reshape(onnx: Builder, layer: Builtin, x: str) -> str:
    before, after = (onnx.axes.dims(value) for value in (*onnx.node.bottom, *onnx.node.top))
    shape = onnx.shape(onnx.node.top[0])
    for axis, (old, new) in enumerate(zip(before, after, strict=False)):
        if isinstance(old, str) and old == new:
            shape[axis] = 0  # copied, as in Caffe
    return onnx.reshape(x, shape)


@converts("Concat")
def concat(onnx: Builder, layer: Concat, *parts: str) -> str:
    return onnx.op("Concat", *parts, axis=layer.axis)


@converts("Slice")
def slice_(onnx: Builder, layer: Slice, x: str) -> list[str]:
    if not layer.settings.slice_point:
        return onnx.ops("Split", len(layer.parts), x, axis=layer.axis)
    starts = [start for start, _ in layer.parts]
    return [
        onnx.slice(x, {layer.axis: ends}) for ends in zip(starts, [*starts[1:], END], strict=True)
    ]


@converts("Crop")
def crop(onnx: Builder, layer: Crop, x: str, model: str) -> str:
    starts = [part.start for part in layer.window if part.start is not None]
    first = len(layer.window) - len(starts)
    axes, sizes = range(first, len(layer.window)), onnx.shape(onnx.node.bottom[1])[first:]
    if -1 in sizes:
        stops = onnx.op("Add", onnx.op("Shape", model, start=first), starts)
        return onnx.op("Slice", x, starts, stops, axes)
    return onnx.op("Slice", x, starts, np.add(starts, sizes).tolist(), axes)


@converts("CropCenter")
def crop_center(onnx: Builder, layer: CropCenter, x: str) -> str:
    parts = {axis: (margin, -margin) for axis, margin in enumerate(layer.margins) if margin}
    return onnx.slice(x, parts) if parts else x


@converts("Tile")
def tile(onnx: Builder, layer: Tile, x: str) -> str:
    return onnx.op("Tile", x, [1] * len(layer.before) + [layer.tiles] + [1] * (len(layer.rest) - 1))


@converts("Permute")
def permute(onnx: Builder, layer: Permute, x: str) -> str:
    return onnx.op("Transpose", x, perm=layer.order) if layer.order else x


@converts("ShuffleChannel")
def shuffle_channel(onnx: Builder, layer: ShuffleChannel, x: str) -> str:
    space = onnx.node.bottom[0].shape[2:]
    grid = onnx.reshape(x, (-1, layer.groups, layer.per_group, *space))
    return onnx.as_top(onnx.op("Transpose", grid, perm=(0, 2, 1, *range(3, 3 + len(space)))))


@converts("BatchReindex")
def batch_reindex(onnx: Builder, layer: Builtin, x: str, index: str) -> str:
    return onnx.op("Gather", x, onnx.op("Cast", index, to=INT64))


@converts("Filter")
def filter_(onnx: Builder, layer: Builtin, *bottoms: str) -> list[str]:
    kept = onnx.op("Not", onnx.op("Equal", onnx.reshape(bottoms[-1], [-1]), 0))
    for top in onnx.node.top:
        onnx.axes.set_free(top, 0, f"{layer.name}_count")
    onnx.value_dependent.update(onnx.node.top)
    return [onnx.op("Compress", x, kept, axis=0) for x in bottoms[:-1]]


@converts("Parameter")
def parameter(onnx: Builder, layer: Builtin) -> str:
    return onnx.weight(0)


@converts("DummyData")
def dummy_data(onnx: Builder, layer: Builtin) -> list[str]:
    fillers, tops = list(layer.layer_param.dummy_data_param.data_filler), onnx.node.top
    if any(filler.type != "constant" for filler in fillers):
        raise onnx.refuse("only a constant filler can be stored", "dummy_data_param")
    values = np.resize([filler.value for filler in fillers] or [0], len(tops))
    return [onnx.op("Expand", value, top.shape) for value, top in zip(values, tops, strict=True)]


@converts("Reduction")
def reduction(onnx: Builder, layer: Reduction, x: str) -> str:
    settings = layer.settings
    axes = list(range(onnx.node.top[0].ndim, onnx.node.bottom[0].ndim))
    if settings.operation == settings.SUM:
        return onnx.scaled(onnx.op("ReduceSum", x, axes, keepdims=0), settings.coeff)
    kinds = {
        settings.ASUM: "ReduceL1",
        settings.SUMSQ: "ReduceSumSquare",
        settings.MEAN: "ReduceMean",
    }
    return onnx.scaled(onnx.op(kinds[settings.operation], x, axes=axes, keepdims=0), settings.coeff)


@converts("ArgMax")
def argmax(onnx: Builder, layer: ArgMax, x: str) -> str:
    has_axis, axis = layer.settings.HasField("axis"), layer.axis
    if not has_axis:
        x = onnx.reshape(x, (-1, 1, math.prod(layer.searched[1:])))
        axis = 2
    if layer.top_k == 1 and not layer.settings.out_max_val:
        values, places = "", onnx.op("ArgMax", x, axis=axis, select_last_index=1)
    else:  # of equal values TopK takes the first and Caffe the last, so it gets them backwards
        backwards = onnx.op("Slice", x, [-1], [-END], [axis], [-1])
        values, places = onnx.ops("TopK", 2, backwards, [layer.top_k], axis=axis)
        last = onnx.op("Sub", onnx.op("Shape", x, start=axis, end=axis + 1), [1])
        places = onnx.op("Sub", last, places)
    if has_axis and layer.settings.out_max_val:
        return values
    places = onnx.op("Cast", places, to=FLOAT)
    if layer.settings.out_max_val:
        places = onnx.op("Concat", places, values, axis=1)
    return places if has_axis else onnx.as_top(places)
