"""One blob for many readers."""

from __future__ import annotations

from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

SPLIT_TYPE = "Split"


@register(SPLIT_TYPE, bottoms=1, tops=(1, None))
class Split(Builtin):
    """Shows its bottom under several names and adds up their gradients.

    The net inserts one wherever a blob has more than one reader.
    """

    comes_from = CAFFE
    keeps_positions = True
    layout = Layout.LIKE_BOTTOM
    shares_data = True

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        for branch in top:
            branch.reshape(bottom[0].shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for branch in top:
            branch.share(bottom[0])

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        for branch in top:
            if branch.diff_goes_to is None:
                self.ops.copy(branch.read_diff(), bottom[0].write_diff())
        if bottom[0] not in self.ops.diffs_written:
            self.ops.fill(0, bottom[0].write_diff())

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> list[str]:
        return [x] * len(onnx.top)
