"""Stochastic depth (Huang et al., 2016), which timm calls DropPath."""

from __future__ import annotations

from caffelike.engines.tensor import Tensor
from caffelike.layers.registry import register
from caffelike.layers.regularization.dropout import Dropout
from caffelike.proto import pb

BLOCK = "stochastic_depth_param"


@register("StochasticDepth", bottoms=1, tops=1)
class StochasticDepth(Dropout):
    """In TRAIN, zeroes whole items with the chance `drop_ratio`, and scales up the others.

    It belongs at the end of a residual branch, before the sum. In TEST it does nothing.
    """

    blocks = (BLOCK,)

    def configure(self) -> None:
        self.ratio = self.checked_ratio(BLOCK, "drop_ratio")
        self.drops = self.ratio > 0 and self.phase == pb.TRAIN
        self.scale = 1 / (1 - self.ratio) if self.drops else 1
        self.only_copies = not self.drops

    def noise(self, values: Tensor) -> Tensor:
        return self.saved("noise", values.shape[:1] + (1,) * (values.ndim - 1))
