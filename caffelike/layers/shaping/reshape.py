"""Showing the same values in another shape."""

from __future__ import annotations

import math

from caffelike.blobs.value import Value
from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

BLOCK = "reshape_param"
COPY, INFER = 0, -1


class View(Builtin):
    """The top holds the bottom's values in their order."""

    shares_data = shares_diff = True

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        top[0].share(bottom[0])

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            self.ops.copy(top[0].read_diff(bottom[0].shape), bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        before, after = (onnx.dims(value) for value in (*onnx.bottom, *onnx.top))
        shape = onnx.shape(onnx.top[0])
        for axis, (old, new) in enumerate(zip(before, after, strict=False)):
            if isinstance(old, str) and old == new:
                shape[axis] = 0  # copied, as in Caffe
        return onnx.reshape(x, shape)


@register("Reshape", bottoms=1, tops=1)
class Reshape(View):
    """Replaces `num_axes` axes, from `axis` on, by `shape`.

    In `shape`, 0 copies the bottom's size at that place and one -1 stands for what is left over.
    """

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = self.layer_param.reshape_param
        self.dims = tuple(self.settings.shape.dim)
        for index, size in enumerate(self.dims):
            if size < INFER:
                raise self.error(
                    f"has the size {size} in its `shape`",
                    *(BLOCK, "shape", "dim", index),
                    hint="a size is positive, 0 (as in the bottom) or -1 (what is left over)",
                )
            if size == INFER and INFER in self.dims[:index]:
                raise self.error(
                    "can work out only one size, but has -1 more than once in its `shape`",
                    *(BLOCK, "shape", "dim", index),
                )
        if self.settings.num_axes < -1:
            raise self.error(
                f"needs `num_axes` of -1 or more, not {self.settings.num_axes}", BLOCK, "num_axes"
            )

    def _replaced_axes(self, x: Value) -> tuple[int, int]:
        axis, count = self.settings.axis, self.settings.num_axes
        start = axis if axis >= 0 else x.ndim + 1 + axis
        if not 0 <= start <= x.ndim:
            raise self.shape_error(
                f"works from axis {axis} on, but `{x.name}` has shape {x.shape}", BLOCK, "axis"
            )
        if start + count > x.ndim:
            raise self.shape_error(
                f"replaces {count} axes from axis {start} on, but `{x.name}` is {x.shape}",
                *(BLOCK, "num_axes"),
            )
        return start, x.ndim if count < 0 else start + count

    def _stated_shape(self, x: Value) -> Shape:
        start, stop = self._replaced_axes(x)
        for index, size in enumerate(self.dims):
            if size == COPY and start + index >= x.ndim:
                raise self.shape_error(
                    f"copies axis {start + index} with a 0, but `{x.name}` is {x.shape}",
                    *(BLOCK, "shape", "dim", index),
                )
        sizes = (size or x.shape[axis] for axis, size in enumerate(self.dims, start))
        return (*x.shape[:start], *sizes, *x.shape[stop:])

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        stated = self._stated_shape(x)
        known = math.prod(size for size in stated if size != INFER)
        # An empty batch, as a Filter may leave, says nothing about the size that is left over.
        rest = x.count // known if known else _without_zeros(x.shape) // _without_zeros(stated)
        shape = tuple(rest if size == INFER else size for size in stated)
        if math.prod(shape) != x.count:
            infers = INFER in stated
            raise self.shape_error(
                f"cannot turn `{x.name}` {x.shape}, which has {x.count} values, into {stated}, "
                f"which has {'a multiple of ' * infers}{known}",
                *(BLOCK, "shape"),
                hint=None if infers else "`dim: 0` keeps a size, and one `dim: -1` takes the rest",
            )
        top[0].reshape(shape)


def _without_zeros(shape: Shape) -> int:
    return math.prod(size for size in shape if size > 0)
