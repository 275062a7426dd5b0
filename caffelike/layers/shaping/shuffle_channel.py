"""Mixing the channels of grouped convolutions."""

from __future__ import annotations

from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of


@register("ShuffleChannel", bottoms=1, tops=1)
class ShuffleChannel(Builtin):
    """Interleaves `group` equal runs of channels."""

    comes_from = "ShuffleNet"
    keeps_positions = True
    blocks = ("shuffle_channel_param",)
    layout = Layout.LIKE_BOTTOM
    in_place = "separate"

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
