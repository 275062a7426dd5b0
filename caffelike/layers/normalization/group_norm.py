"""Group normalization (Wu and He, 2018)."""

from __future__ import annotations

from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs
from caffelike.layers.normalization.standardizing import Standardizing
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import channels_of

BLOCK = "group_norm_param"


@register("GroupNorm", bottoms=1, tops=1)
class GroupNorm(Standardizing):
    """Gives each group of an item's channels mean 0 and variance 1, then scales and shifts them.

    Its blobs are a scale and a shift per channel, which start at 1 and 0. With a group for each
    channel, it is instance normalization.
    """

    blocks = (BLOCK,)

    def configure(self) -> None:
        super().configure()
        self.groups = self.positive(BLOCK, "num_groups")

    def arrange(self, bottom: Blobs) -> Shape:
        x, channels = bottom[0], channels_of(self, bottom)
        if channels % self.groups:
            raise self.shape_error(
                f"cannot divide the {channels} channels of `{x.name}` into {self.groups} groups",
                *(BLOCK, "num_groups"),
            )
        grouped = self.groups, channels // self.groups
        self.shape, self.axes = (x.batch, *grouped, *x.shape[2:]), tuple(range(2, x.ndim + 1))
        self.param_view = (1, *grouped) + (1,) * (x.ndim - 2)
        return (channels,)
