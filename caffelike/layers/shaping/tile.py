"""Repeating a blob."""

from __future__ import annotations

from caffelike.engines.formula import identity
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap, across_channels
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb


@register("Tile", bottoms=1, tops=1)
class Tile(Builtin):
    """Lays `tiles` copies of its bottom end to end along `axis`."""

    comes_from = CAFFE
    blocks = ("tile_param",)
    layout = Layout.LIKE_BOTTOM

    def configure(self) -> None:
        self.tiles = self.positive("tile_param", "tiles")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        axis = self.axis_of(x, self.layer_param.tile_param.axis, "tile_param", "axis")
        self.before, self.rest = x.shape[:axis], x.shape[axis:]
        top[0].reshape(*self.before, self.tiles * self.rest[0], *self.rest[1:])

    def _by_copy(self, tensor: Tensor, copies: int) -> Tensor:
        return tensor.reshape((*self.before, copies, *self.rest))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = self._by_copy(bottom[0].read(), 1), self._by_copy(top[0].write(), self.tiles)
        self.ops.copy(x, y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dy = self._by_copy(top[0].read_diff(), self.tiles)
            self.ops.sum(identity, dy, out=self._by_copy(bottom[0].write_diff(), 1))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return across_channels(param.tile_param.axis)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        return onnx.op(
            "Tile", x, [1] * len(self.before) + [self.tiles] + [1] * (len(self.rest) - 1)
        )
