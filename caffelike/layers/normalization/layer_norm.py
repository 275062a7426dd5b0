"""Layer normalization (Ba, Kiros and Hinton, 2016)."""

from __future__ import annotations

import math

from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs
from caffelike.layers.normalization.standardizing import Standardizing
from caffelike.layers.registry import register
from caffelike.layers.site import Site

BLOCK = "layer_norm_param"


@register("LayerNorm", bottoms=1, tops=1)
class LayerNorm(Standardizing):
    """Gives the values along the last axis mean 0 and variance 1, then scales and shifts them.

    Its blobs are the scale and the shift, which start at 1 and 0 and have the shape of the
    normalized axes. For the channels of each pixel, as in ConvNeXt, set `axis: 1 num_axes: 1`.
    """

    blocks = (BLOCK,)

    def arrange(self, bottom: Blobs) -> Shape:
        x, count = bottom[0], self.settings.num_axes
        first = self.axis_of(x, self.settings.axis, BLOCK, "axis")
        end = x.ndim if count == -1 else first + count
        if not first < end <= x.ndim:
            raise self.shape_error(
                f"cannot normalize {count} axes from axis {first} of `{x.name}` {x.shape}",
                *(BLOCK, "num_axes"),
            )
        self.shape, self.axes = x.shape, tuple(range(first, end))
        self.param_view = (1,) * first + x.shape[first:end] + (1,) * (x.ndim - end)
        return x.shape[first:end]

    def lint(self, site: Site) -> None:
        if site.has_shapes and math.prod(self.param_view) == 1:
            x = site.bottom[0]
            site.warn(
                "odd-setting",
                f"normalizes each value of `{x.name}` {x.shape} alone, which leaves nothing of it",
                *(BLOCK, "axis"),
                hint="for the channels of an image, set `axis: 1 num_axes: 1`",
            )
