"""Fork layers that only move values: each is a copy through a strided view."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.positions import (
    CoordMap,
)
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of
from caffelike.proto import pb


@register("Permute", bottoms=1, tops=1)
class Permute(Builtin):
    """Puts the axes in another `order`."""

    comes_from = "SSD"
    blocks = ("permute_param",)
    in_place = "separate"
    backward_reads = ()

    def configure(self) -> None:
        order = list(self.layer_param.permute_param.order)
        for index, axis in enumerate(order):
            if axis in order[:index]:
                raise self.error(f"names axis {axis} twice", "permute_param", "order", index)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, stated = bottom[0], self.layer_param.permute_param.order
        for index, axis in enumerate(stated):
            self.axis_of(x, axis, "permute_param", "order", index)
        self.order = (*stated, *(axis for axis in range(x.ndim) if axis not in stated))
        top[0].reshape(tuple(x.shape[axis] for axis in self.order))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.copy(bottom[0].read().transpose(*self.order), top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            inverse = map(self.order.index, range(len(self.order)))
            self.ops.copy(top[0].read_diff().transpose(*inverse), bottom[0].write_diff())


@register("ShuffleChannel", bottoms=1, tops=1)
class ShuffleChannel(Builtin):
    """Interleaves `group` equal runs of channels."""

    comes_from = "ShuffleNet"
    keeps_positions = True
    blocks = ("shuffle_channel_param",)
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"
    backward_reads = ()

    def configure(self) -> None:
        self.groups = self.positive("shuffle_channel_param", "group")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, channels = bottom[0], channels_of(self, bottom)
        if channels % self.groups:
            raise self.shape_error(
                f"has `group` {self.groups}, which does not divide the {channels} channels of "
                f"`{x.name}`",
                *("shuffle_channel_param", "group"),
            )
        self.per_group = channels // self.groups
        top[0].reshape(x.shape)

    def _transpose(self, source: Tensor, rows: int, columns: int, out: Tensor) -> None:
        batch, _, *space = source.shape
        grid = source.reshape((batch, rows, columns, *space))
        swapped = grid.transpose(0, 2, 1, *range(3, grid.ndim))
        self.ops.copy(swapped, out.reshape(swapped.shape))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self._transpose(bottom[0].read(), self.groups, self.per_group, top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            self._transpose(top[0].read_diff(), self.per_group, self.groups, bottom[0].write_diff())


@register("CropCenter", bottoms=1, tops=1)
class CropCenter(Builtin):
    """Cuts `crop_size` cells from both ends of each axis."""

    comes_from = "waifu2x"
    blocks = ("crop_center_param",)
    layout = Layout.LIKE_BOTTOM
    backward_reads = ()

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, at = bottom[0], ("crop_center_param", "crop_size")
        self.margins: Shape = tuple(self.layer_param.crop_center_param.crop_size)
        if len(self.margins) != x.ndim:
            raise self.shape_error(
                f"needs one `crop_size` for each axis of `{x.name}` {x.shape}, but has "
                f"{len(self.margins)}",
                *at,
            )
        axes = list(zip(x.shape, self.margins, strict=True))
        for axis, (size, margin) in enumerate(axes):
            if margin and size <= 2 * margin:
                raise self.shape_error(
                    f"cuts {margin} from both ends of axis {axis}, which leaves nothing of "
                    f"`{x.name}` {x.shape}",
                    *(*at, axis),
                )
        self.centre = tuple(slice(margin, size - margin) for size, margin in axes)
        top[0].reshape(tuple(size - 2 * margin for size, margin in axes))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.copy(bottom[0].read()[self.centre], top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            self.ops.copy(top[0].read_diff(), self.ops.zeroed(bottom[0].write_diff())[self.centre])

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        margins = param.crop_center_param.crop_size[2:]
        return (1, 1, -np.array(margins)) if margins else None
