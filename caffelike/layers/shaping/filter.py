"""Dropping items from a batch."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@register("Filter", bottoms=(2, None), tops=(1, None))
class Filter(Builtin):
    """Keeps the items for which the last bottom is not 0. Each other bottom has a top.

    The tops' batch size changes from pass to pass, and may be 0.
    """

    comes_from = CAFFE
    eager = True  # the shapes of its tops depend on values
    in_place = "separate"

    def configure(self) -> None:
        self.filtered, tops = len(self.layer_param.bottom) - 1, len(self.layer_param.top)
        if tops != self.filtered:
            raise self.error(
                f"has {tops} tops for the {self.filtered} bottoms before its selector",
                *("top", tops - 1),
                code="blob-count",
                hint="the last bottom is the selector, and each other one needs a top",
            )
        self.kept: Array = np.zeros(0, bool)  # by the last pass

    def has_gradient(self, index: int) -> bool:
        return index < self.filtered

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        *sources, selector = bottom
        if not selector.ndim or selector.count != selector.batch:
            raise self.shape_error(
                f"needs a selector with one value per item, but `{selector.name}` is "
                f"{selector.shape}",
                *("bottom", self.filtered),
                hint="the selector is the last bottom",
            )
        for index, x in enumerate(sources):
            if x.shape[:1] != selector.shape[:1]:
                raise self.shape_error(
                    f"selects among {selector.batch} items, but `{x.name}` is {x.shape}",
                    *("bottom", index),
                )
        if len(self.kept) != selector.batch:
            self.kept = np.ones(selector.batch, bool)
        self._shape_tops(bottom, top)

    def _shape_tops(self, bottom: Blobs, top: Blobs) -> None:
        for x, y in zip(bottom, top, strict=False):
            y.reshape(np.count_nonzero(self.kept), *x.shape[1:])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.kept = bottom[-1].tensor().fetch().ravel() != 0
        self._shape_tops(bottom, top)
        for x, y in zip(bottom, top, strict=False):
            y.tensor().assign(x.tensor().fetch()[self.kept])

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for x, y, wanted in zip(bottom, top, propagate_down, strict=False):
            if wanted:
                dx = np.zeros(x.shape, self.ops.engine.dtype)
                dx[self.kept] = y.tensor(diff=True).fetch()
                x.tensor(diff=True).assign(dx)

    def to_onnx(self, onnx: OnnxBuilder, *bottoms: str) -> list[str]:
        kept = onnx.op("Not", onnx.op("Equal", onnx.reshape(bottoms[-1], [-1]), 0))
        for top in onnx.top:
            onnx.depends_on_values(top, 0)
        return [onnx.op("Compress", x, kept, axis=0) for x in bottoms[:-1]]
