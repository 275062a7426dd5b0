"""Cutting a blob into parts."""

from __future__ import annotations

import itertools

from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import END, OnnxBuilder
from caffelike.layers.positions import CoordMap, across_channels
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb


@register("Slice", bottoms=1, tops=(1, None))
class Slice(Builtin):
    """Cuts its bottom along `axis` at each `slice_point`, or else into equal parts."""

    comes_from = CAFFE
    blocks = ("slice_param",)
    layout = Layout.LIKE_BOTTOM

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
            self.shares_data = self.shares_diff = True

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
        if self.shares_data:
            top[0].share(bottom[0])
            return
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

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> list[str]:
        if not self.settings.slice_point:
            return onnx.ops("Split", len(self.parts), x, axis=self.axis)
        starts = [start for start, _ in self.parts]
        return [
            onnx.slice(x, {self.axis: ends})
            for ends in zip(starts, [*starts[1:], END], strict=True)
        ]
