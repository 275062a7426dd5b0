"""Padding of the last two axes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from caffelike.engines.formula import identity
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.positions import CoordMap
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH
from caffelike.proto import pb

BLOCK = "pad_param"
_SIDES = (("pad_top", "pad_bottom"), ("pad_left", "pad_right"))
_ONNX_MODES = {
    pb.PadParameter.CONSTANT: "constant",
    pb.PadParameter.REPLICATE: "edge",
    pb.PadParameter.REFLECT: "reflect",
}


@register("Pad", bottoms=1, tops=1)
class Pad(Builtin):
    """Pads the last two axes with a constant, the edge (REPLICATE) or a mirror image (REFLECT)."""

    comes_from = TORCH
    blocks = (BLOCK,)
    layout = Layout.LIKE_BOTTOM

    def configure(self) -> None:
        self.settings = self.layer_param.pad_param

    def _field(self, side: str) -> str:
        return side if self.settings.HasField(side) else "pad"

    def _amount(self, side: str) -> int:
        amount: int = getattr(self.settings, self._field(side))
        return amount

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, mode = bottom[0], self.settings.mode
        if x.ndim < 2:
            raise self.shape_error(f"pads two axes, but `{x.name}` is {x.shape}", "bottom")
        padded = []
        for size, sides in zip(x.shape[-2:], _SIDES, strict=True):
            for side in sides:
                if mode == pb.PadParameter.REFLECT and 0 < size <= self._amount(side):
                    raise self.shape_error(
                        f"cannot mirror {self._amount(side)} cells of an axis of length {size}",
                        *(BLOCK, self._field(side)),
                        label=f"`{x.name}` is {x.shape}",
                        hint="REFLECT needs each amount to be less than the axis's length",
                    )
            padded.append(size + sum(map(self._amount, sides)))
            if not padded[-1] or (not size and mode != pb.PadParameter.CONSTANT):
                raise self.shape_error(f"cannot pad the empty `{x.name}` {x.shape}", "bottom")
        top[0].reshape(*x.shape[:-2], *padded)

    def _runs(self, size: int, sides: tuple[str, str]) -> list[tuple[slice, slice | None]]:
        """Along one axis: runs of the top, each with the bottom's cells that it shows, if any."""
        before, after = map(self._amount, sides)
        sources: tuple[slice | None, slice | None] = {
            pb.PadParameter.CONSTANT: (None, None),
            pb.PadParameter.REPLICATE: (slice(0, 1), slice(-1, None)),
            pb.PadParameter.REFLECT: (slice(before, 0, -1), slice(-2, -2 - after, -1)),
        }[self.settings.mode]
        runs = [
            (slice(before, before + size), slice(None)),
            (slice(0, before), sources[0]),
            (slice(before + size, before + size + after), sources[1]),
        ]
        return [(run, source) for run, source in runs if run.stop > run.start]

    def _regions(self, x: Tensor, y: Tensor) -> Iterator[tuple[Tensor | None, Tensor]]:
        """Up to nine pairs of a part of the bottom and its copy in the top, the middle first."""
        leading = (slice(None),) * (x.ndim - 2)
        runs = map(self._runs, x.shape[-2:], _SIDES)
        for (rows, from_rows), (columns, from_columns) in itertools.product(*runs):
            is_constant = from_rows is None or from_columns is None
            source = None if is_constant else x[(*leading, from_rows, from_columns)]
            yield source, y[(*leading, rows, columns)]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for source, region in self._regions(bottom[0].read(), top[0].write()):
            self.ops.map(identity, self.settings.value if source is None else source, out=region)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        regions = self._regions(bottom[0].write_diff(), top[0].read_diff())
        for number, (dx, dy) in enumerate(regions):
            if dx is not None and dx.shape == dy.shape:
                self.ops.copy(dy, dx.adding() if number else dx)
            elif dx is not None:
                self.ops.sum(identity, dy, out=dx.adding())

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        settings = param.pad_param
        before = [
            getattr(settings, side if settings.HasField(side) else "pad") for side, _ in _SIDES
        ]
        return 1, 1, np.array(before)

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        settings, leading = self.settings, [0] * (onnx.top[0].ndim - 2)
        (top, bottom), (left, right) = (map(self._amount, sides) for sides in _SIDES)
        amounts = [*leading, top, left, *leading, bottom, right]
        return onnx.op("Pad", x, amounts, settings.value, mode=_ONNX_MODES[settings.mode])
