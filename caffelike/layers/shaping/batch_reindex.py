"""Picking items of a batch by their numbers."""

from __future__ import annotations

import math

from caffelike.diagnostics import DataError
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.losses.labels import is_bad_label
from caffelike.layers.onnx_builder import INT64, OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@register("BatchReindex", bottoms=2, tops=1)
class BatchReindex(Builtin):
    """The items of the first bottom that the second one names, in its order. They may repeat."""

    comes_from = CAFFE

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, index = bottom
        if not x.ndim:
            raise self.shape_error(f"needs a batch axis, but `{x.name}` is a scalar", "bottom")
        if index.ndim != 1:
            raise self.shape_error(
                f"needs indices with one axis, but `{index.name}` is {index.shape}",
                *("bottom", 1),
                hint="the items come first, then the indices",
            )
        top[0].reshape(index.count, *x.shape[1:])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, index = bottom
        name, at, items = self.name, self.where("bottom", 1), x.batch

        def error(value: float) -> DataError:
            return DataError(
                f"`{name}` got the index {value:g} in `{index.name}`, but `{x.name}` has {items} "
                f"items, so indices are whole numbers from 0 to {items - 1}",
                code="bad-index",
                at=at,
            )

        self.ops.check(is_bad_label, index.read(), items, math.nan, error=error)
        self.ops.gather(x.read(), index.read(), top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            self.ops.scatter_add(top[0].read_diff(), bottom[1].read(), bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str, index: str) -> str:
        return onnx.op("Gather", x, onnx.op("Cast", index, to=INT64))
