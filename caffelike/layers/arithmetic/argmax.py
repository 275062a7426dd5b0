"""The places of the largest values."""

from __future__ import annotations

import math

from caffelike.engines.calls import Operand
from caffelike.engines.composites import reduced_shape
from caffelike.engines.formula import Expr, equal, formula, where
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.losses.labels import at_label
from caffelike.layers.onnx_builder import END, FLOAT, OnnxBuilder
from caffelike.layers.positions import CoordMap, across_channels
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

BLOCK = "argmax_param"


@formula
def sort_key(x: Expr) -> Expr:
    return where(equal(x, x), x, math.inf)


@formula
def comes_later(x: Expr, position: Expr, last_key: Expr, last_place: Expr) -> Expr:
    return (sort_key(x) < last_key) | (equal(sort_key(x), last_key) & (position < last_place))


@formula
def remaining_key(x: Expr, position: Expr, last_key: Expr, last_place: Expr) -> Expr:
    return where(comes_later(x, position, last_key, last_place), sort_key(x), -math.inf)


@formula
def remaining_place(x: Expr, position: Expr, last_key: Expr, last_place: Expr, key: Expr) -> Expr:
    is_left = comes_later(x, position, last_key, last_place)
    return where(is_left & equal(sort_key(x), key), position, -1)


@register("ArgMax", bottoms=1, tops=1)
class ArgMax(Builtin):
    """The places of the `top_k` largest values. Of equal values the last comes first.

    Without `axis` it looks through each item and gives (N, 1, top_k), or with `out_max_val`
    (N, 2, top_k), the places and then the values; axes of size 1 follow, up to the bottom's number.
    With `axis`, that axis shrinks to `top_k` and holds the places, or else the values.
    """

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = self.layer_param.argmax_param
        self.top_k = self.positive(BLOCK, "top_k")

    def has_gradient(self, index: int) -> bool:
        return False

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        if self.settings.HasField("axis"):
            self.axis = self.axis_of(x, self.settings.axis, BLOCK, "axis")
            self.searched: Shape = x.shape
            shape = (*x.shape[: self.axis], self.top_k, *x.shape[self.axis + 1 :])
        else:
            self.axis, self.searched = 1, (x.batch, math.prod(x.shape[1:]))
            shape = (x.batch, 1 + self.settings.out_max_val, self.top_k) + (1,) * (x.ndim - 3)
        if self.top_k > self.searched[self.axis]:
            raise self.shape_error(
                f"has `top_k` {self.top_k}, but only {self.searched[self.axis]} values to choose "
                f"from in `{x.name}` {x.shape}",
                *(BLOCK, "top_k"),
            )
        top[0].reshape(shape)

    def _places_and_values(self, y: Tensor) -> tuple[Tensor, Tensor | None]:
        if not self.settings.HasField("axis"):
            y = y.reshape(y.shape[:3])
            return y[:, 0], y[:, 1] if self.settings.out_max_val else None
        return (self.ops.scratch(y), y) if self.settings.out_max_val else (y, None)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        ops, x = self.ops, bottom[0].read(self.searched)
        places, values = self._places_and_values(top[0].write())
        positions = ops.positions(x.shape, self.axis)
        last: tuple[Operand, Operand] = (math.inf, math.inf)
        for rank in range(self.top_k):
            key, place = (ops.scratch(reduced_shape(x.shape, self.axis)) for _ in range(2))
            ops.max(remaining_key, x, positions, *last, out=key)
            ops.max(remaining_place, x, positions, *last, key, out=place)
            ops.copy(place, places.narrow(self.axis, rank, 1))
            if values is not None:
                ops.sum(at_label, x, positions, place, out=values.narrow(self.axis, rank, 1))
            last = key, place

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        settings = param.argmax_param
        return across_channels(settings.axis) if settings.HasField("axis") else None

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        has_axis, axis = self.settings.HasField("axis"), self.axis
        if not has_axis:
            x = onnx.reshape(x, (-1, 1, math.prod(self.searched[1:])))
            axis = 2
        if self.top_k == 1 and not self.settings.out_max_val:
            values, places = "", onnx.op("ArgMax", x, axis=axis, select_last_index=1)
        else:  # of equal values TopK takes the first and Caffe the last, so it gets them backwards
            backwards = onnx.op("Slice", x, [-1], [-END], [axis], [-1])
            values, places = onnx.ops("TopK", 2, backwards, [self.top_k], axis=axis)
            last = onnx.op("Sub", onnx.op("Shape", x, start=axis, end=axis + 1), [1])
            places = onnx.op("Sub", last, places)
        if has_axis and self.settings.out_max_val:
            return values
        places = onnx.op("Cast", places, to=FLOAT)
        if self.settings.out_max_val:
            places = onnx.op("Concat", places, values, axis=1)
        return places if has_axis else onnx.as_top(places)
