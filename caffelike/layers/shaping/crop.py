"""Cutting a blob to the size of another."""

from __future__ import annotations

import numpy as np

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.positions import CoordMap, crop_offsets, map_between
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

CROP_TYPE = "Crop"


@register(CROP_TYPE, bottoms=2, tops=1)
class Crop(Builtin):
    """Cuts the first bottom to the size of the second on all axes from `axis` on.

    Give one `offset` for all of these axes, or one for each.
    """

    comes_from = CAFFE
    sizing_bottom = 1
    blocks = ("crop_param",)
    layout = Layout.LIKE_BOTTOM

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        (x, model), settings = bottom, self.layer_param.crop_param
        if model.ndim < x.ndim:
            raise self.shape_error(
                f"needs a size for each axis of `{x.name}` {x.shape}, but `{model.name}` is "
                f"{model.shape}",
                *("bottom", 1),
            )
        first = self.axis_of(x, settings.axis, "crop_param", "axis")
        offsets = list(settings.offset) or [0]
        if len(offsets) not in (1, x.ndim - first):
            raise self.shape_error(
                f"has {len(offsets)} values of `offset`, but crops {x.ndim - first} axes of "
                f"`{x.name}` {x.shape}",
                *("crop_param", "offset"),
            )
        window = [slice(None)] * first
        for axis in range(first, x.ndim):
            index = (axis - first) % len(offsets)
            start, length = offsets[index], model.shape[axis]
            if start + length > x.shape[axis]:
                too_small = length > x.shape[axis]
                raise self.shape_error(
                    f"takes {length} values from offset {start} on along axis {axis}, but "
                    f"`{x.name}` {x.shape} has only {x.shape[axis]}",
                    *(("bottom", 0) if too_small else ("crop_param", "offset", index)),
                    hint="the blob to crop comes first, then the one with the wanted size"
                    if too_small
                    else f"the offset can be at most {x.shape[axis] - length}",
                )
            window.append(slice(start, start + length))
        self.window = tuple(window)
        top[0].reshape(*x.shape[:first], *model.shape[first : x.ndim])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.copy(bottom[0].read()[self.window], top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dx = self.ops.zeroed(bottom[0].write_diff())
            self.ops.copy(top[0].read_diff(), dx[self.window])

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return param.crop_param.axis - 1, 1, -np.array(param.crop_param.offset or [0])

    def lint(self, site: Site) -> None:
        """The forks of HED and early FCN worked out the offsets, so their nets state none."""
        if self.layer_param.HasField("crop_param"):
            return
        _, offsets = _alignment(site, _parents(site))
        if any(offsets):
            settings = " ".join(f"offset: {offset}" for offset in offsets)
            site.warn(
                "shifted-crop",
                f"crops `{site.bottom[0].name}` from the corner, which shifts it against "
                f"`{site.bottom[1].name}`",
                "type",
                hint=f"for a net from HED or early FCN, add `crop_param {{ {settings} }}`",
            )


_Parents = dict[Value, list[tuple[Value, CoordMap]]]


def _alignment(crop: Site, parents: _Parents) -> tuple[int, list[int]]:
    """The axis and offsets that line a Crop's bottoms up. If none do, it cuts at the corner."""
    source, target = crop.bottom
    try:
        return crop_offsets(map_between(source, target, lambda blob: parents.get(blob, ())))
    except ConfigError:
        return 2, [0]


def _parents(last: Site) -> _Parents:
    """Whence each blob before a layer has its positions, once every bare Crop is lined up."""
    parents: _Parents = {}
    for site in last.upstream():
        step = site.traits.coord_map(site.param)
        if site.traits is Crop and len(site.bottom) == 2 and not site.param.HasField("crop_param"):
            axis, offsets = _alignment(site, parents)
            step = axis - 1, 1, -np.array(offsets)
        if step is not None:
            sizing = site.traits.sizing_bottom
            sources = [(blob, step) for index, blob in enumerate(site.bottom) if index != sizing]
            parents.update(dict.fromkeys(site.top, sources))
    return parents
