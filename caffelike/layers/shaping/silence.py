"""The end of a branch that nobody needs."""

from __future__ import annotations

from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role


@register("Silence", bottoms=(1, None), tops=0)
class Silence(Builtin):
    """Reads its bottoms, so that they are not outputs of the net. Their gradient is 0."""

    role = Role.SINK
    comes_from = CAFFE

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for blob, wanted in zip(bottom, propagate_down, strict=True):
            if wanted and not (dx := blob.write_diff()).accumulate:
                self.ops.fill(0, dx)
