"""Convolution and deconvolution over any number of axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.blobs.value import Value
from caffelike.engines.calls import Window
from caffelike.engines.formula import identity, plus
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags, Layout
from caffelike.layers.convolution.convolving import Convolving, Pass, describe_tap
from caffelike.layers.positions import (
    CoordMap,
    window_map,
)
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb

BLOCK = "convolution_param"
_PAIRS = {"kernel_size": "kernel", "stride": "stride", "pad": "pad"}


class Windowed(Builtin):
    """A layer whose window is given by a `convolution_param`."""

    blocks: tuple[str, ...] = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.convolution_param
        for name, prefix in _PAIRS.items():
            if self._pair(name) and getattr(settings, name):
                raise self.error(
                    f"takes `{name}` or `{prefix}_h` and `{prefix}_w`, not both", BLOCK, name
                )
        if not settings.kernel_size and not self._pair("kernel_size"):
            raise self.error("needs a `kernel_size`", BLOCK, code="missing-field")
        for name in ("kernel_size", "stride", "dilation"):
            if pair := self._pair(name):
                for side, size in zip("hw", pair, strict=True):
                    if not size:
                        self.positive(BLOCK, f"{_PAIRS[name]}_{side}")
            elif 0 in getattr(settings, name):
                raise self.error(f"needs `{name}` above 0", BLOCK, name)

    def _pair(self, name: str) -> Shape | None:
        sides = [f"{_PAIRS[name]}_{side}" for side in "hw"] if name in _PAIRS else []
        if any(self.settings.HasField(side) for side in sides):
            return tuple(getattr(self.settings, side) for side in sides)
        return None

    def per_axis(self, name: str, axes: int, default: int) -> Shape:
        pair = self._pair(name)
        values = pair or tuple(getattr(self.settings, name)) or (default,)
        if len(values) not in (1, axes):
            raise self.shape_error(
                f"has {len(values)} values of `{name}`, but its bottom has {axes} spatial axes",
                *(BLOCK, f"{_PAIRS[name]}_h" if pair else name),
                hint="the spatial axes are those after the channels, as in (N, C, H, W)",
            )
        return values * axes if len(values) == 1 else values

    def read_window(self, blob: Value) -> None:
        """Set `axis`, `channels` and `window` from the first bottom."""
        self.axis = self.axis_of(blob, self.settings.axis, BLOCK, "axis")
        self.channels = blob.shape[self.axis]
        axes = blob.ndim - self.axis - 1
        self.window = Window(
            self.per_axis("kernel_size", axes, 1),
            self.per_axis("stride", axes, 1),
            self.per_axis("pad", axes, 0),
            self.per_axis("dilation", axes, 1),
        )

    def output_space(self, blob: Value) -> Shape:
        window, space = self.window, blob.shape[self.axis + 1 :]
        padded = tuple(size + 2 * pad for size, pad in zip(space, window.pad, strict=True))
        steps = zip(padded, window.extent, window.stride, strict=True)
        # Caffe divides toward zero, so a kernel may overhang by less than one stride.
        sizes = tuple(int((size - extent) / stride) + 1 for size, extent, stride in steps)
        if min(sizes, default=1) < 1:
            raise self.shape_error(
                f"has a kernel that spans {by(window.extent)}, more than the {by(padded)} of "
                f"`{blob.name}` with its padding",
                *(BLOCK, "kernel_size"),
                label=f"`{blob.name}` is {blob.shape}",
                hint="use a smaller kernel, more `pad` or a larger input",
            )
        return sizes

    def as_images(self, blob: Value) -> Shape:
        """(N, C, *space), with all axes before the channels as the batch."""
        return (math.prod(blob.shape[: self.axis]), *blob.shape[self.axis :])


def by(sizes: Shape) -> str:
    return "x".join(map(str, sizes))


@register("Convolution", bottoms=(1, None), tops=(1, None))
class Convolution(Windowed, Convolving):
    """Grouped, dilated convolution. Weights are (out, in / group, *kernel); one top per bottom."""

    role = Role.CONVOLUTION
    comes_from = CAFFE
    backward_reads = ("bottom",)

    def configure(self) -> None:
        super().configure()
        self.outputs = self.positive(BLOCK, "num_output")
        self.groups = self.positive(BLOCK, "group")
        if self.outputs % self.groups:
            raise self.error(
                f"has `group` {self.groups}, which does not divide `num_output` {self.outputs}",
                *(BLOCK, "group"),
            )
        if len(self.layer_param.top) != len(self.layer_param.bottom):
            raise self.error("needs one top per bottom", "top", code="blob-count")
        self.check_output_padding()

    def check_output_padding(self) -> None:
        if self.settings.output_padding:
            raise self.error(
                "cannot have `output_padding`: it belongs to Deconvolution", BLOCK, "output_padding"
            )

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.read_window(bottom[0])
        if self.channels % self.groups or not self.channels:
            raise self.shape_error(
                f"has `group` {self.groups}, which does not divide the {self.channels} channels "
                f"of `{bottom[0].name}`",
                *(BLOCK, "group"),
            )
        self.layout = Layout.IMAGE if self.axis == 1 else Layout.PLAIN
        self.add_param((*self.weight_channels(), *self.window.kernel), BLOCK, "weight_filler")
        if self.settings.bias_term:
            self.add_param((self.outputs,), BLOCK, "bias_filler")

    def weight_channels(self) -> tuple[int, int]:
        return self.outputs, self.channels // self.groups

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        first, ndim = bottom[0], self.axis + 1 + len(self.window.kernel)
        if first.ndim != ndim or first.shape[self.axis] != self.channels:
            raise self.shape_error(
                f"has weights for {ndim} axes and {self.channels} channels, but `{first.name}` "
                f"is {first.shape}",
                "bottom",
            )
        for index, (blob, out) in enumerate(zip(bottom, top, strict=True)):
            if blob.shape != first.shape:
                raise self.shape_error(
                    f"needs bottoms of one shape, but they are {first.shape} and {blob.shape}",
                    *("bottom", index),
                )
            out.reshape(*first.shape[: self.axis], self.outputs, *self.output_space(first))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for blob, out in zip(bottom, top, strict=True):
            y = out.write(self.as_images(out))
            self.apply(blob.read(self.as_images(blob)), y)
            if self.settings.bias_term:
                self.ops.map(plus, y, self.blobs[1].read().along(1, y.ndim), out=y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        for blob, out, wanted in zip(bottom, top, propagate_down, strict=True):
            dy = out.read_diff(self.as_images(out))
            if self.settings.bias_term and self.param_needs_diff[1]:
                self.ops.sum(identity, dy, out=self.blobs[1].write_diff().along(1, dy.ndim))
            if self.param_needs_diff[0]:
                self.weight_gradient(blob.read(self.as_images(blob)), dy)
            if wanted:
                self.data_gradient(dy, blob.write_diff(self.as_images(blob)))

    def record(self, kind: Pass, x: Tensor, weight: Tensor, y: Tensor) -> None:
        self.ops.run(kind(x, weight, y, self.window, self.groups))

    @classmethod
    def coord_map(cls, param: pb.LayerParameter) -> CoordMap | None:
        return window_map(param.convolution_param, cls.is_transposed)

    @classmethod
    def input_channels(cls, param: pb.LayerParameter, weight: Shape) -> int | None:
        if len(weight) != 4:
            return None
        return weight[0] if cls.is_transposed else weight[1] * param.convolution_param.group

    def describe_weight(self, element: Sequence[int]) -> str:
        (outer, inner, *tap), shape = element, self.param_shapes[0]
        inner += outer // (shape[0] // self.groups) * shape[1]  # it counts within the group
        return describe_tap(tap, *((outer, inner) if self.is_transposed else (inner, outer)))


@register("Deconvolution", bottoms=(1, None), tops=(1, None))
class Deconvolution(Convolution):
    """The transpose of a convolution. Weights are (in, out / group, *kernel)."""

    comes_from = CAFFE
    is_transposed = True

    def check_output_padding(self) -> None:
        """It is checked against the window, once the number of axes is known."""

    def weight_channels(self) -> tuple[int, int]:
        return self.channels, self.outputs // self.groups

    def output_space(self, blob: Value) -> Shape:
        window, space = self.window, []
        for axis, extra in enumerate(self.per_axis("output_padding", len(window.kernel), 0)):
            stride, dilation = window.stride[axis], window.dilation[axis]
            if extra >= max(stride, dilation):
                raise self.error(
                    f"needs `output_padding` below its stride ({stride}) or dilation ({dilation}), "
                    f"not {extra}",
                    *(BLOCK, "output_padding"),
                )
            steps = blob.shape[self.axis + 1 + axis] - 1
            space.append(steps * stride - 2 * window.pad[axis] + window.extent[axis] + extra)
        if min(space, default=1) < 1:
            raise self.shape_error(
                f"has so much `pad` that its output would be {by(tuple(space))}", BLOCK, "pad"
            )
        return tuple(space)
