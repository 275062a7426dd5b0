"""Layers that cut a blob up or repeat it."""

from __future__ import annotations

import itertools

import numpy as np

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError
from caffelike.engines.formula import identity
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.positions import (
    CoordMap,
    across_channels,
    crop_offsets,
    map_between,
)
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb


@register("Slice", bottoms=1, tops=(1, None))
class Slice(Builtin):
    """Cuts its bottom along `axis` at each `slice_point`, or else into equal parts."""

    comes_from = CAFFE
    blocks = ("slice_param",)
    layout = Layout.LIKE_BOTTOM
    backward_reads = ()

    def configure(self) -> None:
        self.settings = settings = self.layer_param.slice_param
        points, tops = list(settings.slice_point), len(self.layer_param.top)
        if settings.HasField("axis") and settings.HasField("slice_dim"):
            raise self.error("takes `axis` or `slice_dim`, not both", "slice_param", "slice_dim")
        if points and len(points) != tops - 1:
            raise self.error(
                f"has {len(points)} `slice_point` for {tops} tops",
                *("slice_param", "slice_point"),
                hint=f"give the {tops - 1} places between the tops, or none for equal parts",
            )
        for index, (before, point) in enumerate(itertools.pairwise([0, *points])):
            if point <= before:
                raise self.error(
                    f"needs each `slice_point` above the one before, but {point} follows {before}",
                    *("slice_param", "slice_point", index),
                    hint="they are places along the axis, not sizes, and the first top starts at 0",
                )
        if tops == 1:
            self.in_place = "separate"

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, points = bottom[0], self.settings.slice_point
        field = "slice_dim" if self.settings.HasField("slice_dim") else "axis"
        self.axis = axis = self.axis_of(x, getattr(self.settings, field), "slice_param", field)
        size = x.shape[axis]
        if points and points[-1] > size:
            raise self.shape_error(
                f"cuts at {points[-1]}, but axis {axis} of `{x.name}` {x.shape} has size {size}",
                *("slice_param", "slice_point", len(points) - 1),
            )
        if not points and size % len(top):
            raise self.shape_error(
                f"cannot cut axis {axis} of `{x.name}` {x.shape} into {len(top)} equal parts",
                "bottom",
                hint="`slice_point` gives the places to cut at",
            )
        cuts = points or [size // len(top) * index for index in range(1, len(top))]
        self.parts = [(start, stop - start) for start, stop in itertools.pairwise([0, *cuts, size])]
        for out, (_, length) in zip(top, self.parts, strict=True):
            out.reshape(*x.shape[:axis], length, *x.shape[axis + 1 :])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for out, part in zip(top, self.parts, strict=True):
            self.ops.copy(bottom[0].read().narrow(self.axis, *part), out.write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            dx = bottom[0].write_diff()
            for out, part in zip(top, self.parts, strict=True):
                self.ops.copy(out.read_diff(), dx.narrow(self.axis, *part))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        settings = param.slice_param
        return across_channels(
            settings.slice_dim if settings.HasField("slice_dim") else settings.axis
        )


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
    backward_reads = ()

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


@register("Tile", bottoms=1, tops=1)
class Tile(Builtin):
    """Lays `tiles` copies of its bottom end to end along `axis`."""

    comes_from = CAFFE
    blocks = ("tile_param",)
    layout = Layout.LIKE_BOTTOM
    backward_reads = ()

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
