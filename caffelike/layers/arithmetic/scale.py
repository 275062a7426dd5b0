"""Multiplying by, or adding, a smaller blob that is repeated along the other axes."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.blobs.value import Value
from caffelike.engines.formula import Expr, formula, identity, plus, times
from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE


@formula
def scale_and_shift(x: Expr, scale: Expr, shift: Expr) -> Expr:
    return x * scale + shift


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


@register("Bias", bottoms=(1, 2), tops=1)
class Bias(Broadcasting):
    """Adds a learned blob, or a second bottom, lined up from `axis` on."""

    comes_from = CAFFE
    blocks = ("bias_param",)
    backward_reads = ()
    initial_value = 0

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        bias = self.smaller(bottom).read(self.aligned)
        self.ops.map(plus, bottom[0].read(), bias, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy = top[0].read_diff()
        if self.smaller_needs_diff(propagate_down):
            self.ops.sum(identity, dy, out=self.smaller(bottom).write_diff(self.aligned))
        if propagate_down[0]:
            self.ops.copy(dy, bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        return ("bias",) * (len(self.layer_param.bottom) == 1)


@register("Scale", bottoms=(1, 2), tops=1)
class Scale(Broadcasting):
    """Multiplies by a learned blob, or a second bottom, and may add a learned bias."""

    comes_from = CAFFE
    is_hidden = "always"
    blocks = ("scale_param",)
    backward_reads = ("bottom",)
    initial_value = 1

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        super().setup(bottom, top)
        if self.settings.bias_term:
            self.add_param(self.smaller(bottom).shape, self.block, "bias_filler")

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        super().reshape(bottom, top)
        scale = self.smaller(bottom)
        if self.settings.bias_term and self.blobs[-1].shape != scale.shape:
            raise self.shape_error(
                f"has a bias of shape {self.blobs[-1].shape}, but `{scale.name}` is {scale.shape}",
                *("bottom", 1),
            )

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, scale = bottom[0].read(), self.smaller(bottom).read(self.aligned)
        if self.settings.bias_term:
            shift = self.blobs[-1].read(self.aligned)
            self.ops.map(scale_and_shift, x, scale, shift, out=top[0].write())
        else:
            self.ops.map(times, x, scale, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, scale = top[0].read_diff(), self.smaller(bottom)
        if self.settings.bias_term and self.param_needs_diff[-1]:
            self.ops.sum(identity, dy, out=self.blobs[-1].write_diff(self.aligned))
        if self.smaller_needs_diff(propagate_down):
            self.ops.sum(times, dy, bottom[0].read(), out=scale.write_diff(self.aligned))
        if propagate_down[0]:
            self.ops.map(times, dy, scale.read(self.aligned), out=bottom[0].write_diff())

    def param_names(self) -> Sequence[str]:
        param = self.layer_param
        return ("weight",) * (len(param.bottom) == 1) + ("bias",) * param.scale_param.bias_term
