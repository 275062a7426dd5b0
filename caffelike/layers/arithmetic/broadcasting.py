"""The base of the layers that repeat a smaller blob along their bottom's other axes."""

from __future__ import annotations

from caffelike.blobs.value import Value
from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder


class Broadcasting(Elementwise):
    """The smaller blob is the second bottom if there is one, else the first parameter."""

    initial_value: float

    def configure(self) -> None:
        (self.block,) = self.blocks
        self.settings = getattr(self.layer_param, self.block)
        if self.settings.num_axes < -1:
            raise self.error("needs `num_axes` of -1 or more", self.block, "num_axes")

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        if len(bottom) > 1:
            return
        x, axes = bottom[0], self.settings.num_axes
        axis = self.axis_of(x, self.settings.axis, self.block, "axis") if axes else 0
        if axis + axes > x.ndim:
            raise self.shape_error(
                f"wants {axes} axes from axis {axis} on, but `{x.name}` is {x.shape}",
                *(self.block, "num_axes"),
            )
        shape = x.shape[axis:] if axes < 0 else x.shape[axis : axis + axes]
        self.add_param(shape, self.block, "filler", default=self.initial_value)

    def smaller(self, bottom: Blobs) -> Value:
        return bottom[1] if len(bottom) > 1 else self.blobs[0]

    def smaller_needs_diff(self, propagate_down: Flags) -> bool:
        return propagate_down[1] if len(propagate_down) > 1 else self.param_needs_diff[0]

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, small = bottom[0], self.smaller(bottom)
        axis = self.axis_of(x, self.settings.axis, self.block, "axis") if small.ndim else 0
        if x.shape[axis : axis + small.ndim] != small.shape:
            raise self.shape_error(
                f"cannot line up `{small.name}` {small.shape} with `{x.name}` {x.shape} from axis "
                f"{axis} on",
                *("bottom", len(bottom) - 1),
            )
        self.aligned: Shape = (1,) * axis + small.shape + (1,) * (x.ndim - axis - small.ndim)
        top[0].reshape(x.shape)

    def onnx_smaller(self, onnx: OnnxBuilder, given: str | None) -> str:
        """The smaller blob's tensor, lined up with the bottom's."""
        if given is None:
            return onnx.weight(0, self.aligned)
        whole, part = onnx.bottom
        axis = self.settings.axis % whole.ndim if part.ndim else whole.ndim
        after = range(part.ndim, whole.ndim - axis)
        return onnx.op("Unsqueeze", given, after) if after else given
