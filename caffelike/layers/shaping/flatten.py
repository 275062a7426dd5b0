"""Merging axes."""

import math

from caffelike.layers.base import Blobs
from caffelike.layers.registry import register
from caffelike.layers.shaping.reshape import View
from caffelike.layers.traits import CAFFE


@register("Flatten", bottoms=1, tops=1)
class Flatten(View):
    """Merges the axes from `axis` to `end_axis` into one."""

    comes_from = CAFFE
    blocks = ("flatten_param",)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, settings = bottom[0], self.layer_param.flatten_param
        start = self.axis_of(x, settings.axis, "flatten_param", "axis")
        stop = self.axis_of(x, settings.end_axis, "flatten_param", "end_axis") + 1
        if stop < start:
            raise self.shape_error(
                f"has its `end_axis` ({stop - 1}) before its `axis` ({start}) in `{x.name}` "
                f"{x.shape}",
                *("flatten_param", "end_axis"),
            )
        top[0].reshape(*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:])
