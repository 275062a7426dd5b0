"""The window of a convolution or a pooling, with `auto_pad` worked out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer.graph import Node, fixed
from caffelike.interop.onnx.importer.moves import Sides

T = TypeVar("T")


class Geometry(NamedTuple):
    """Each has an entry for each spatial axis. `before` and `after` are the padding."""

    kernel: list[int]
    stride: list[int]
    dilation: list[int]
    before: list[int]
    after: list[int]

    @property
    def sides(self) -> Sides:
        return dict(enumerate(zip(self.before, self.after, strict=True), 2))

    def extent(self, axis: int) -> int:
        return (self.kernel[axis] - 1) * self.dilation[axis] + 1

    def span(self, axis: int, windows: Sequence[int]) -> Array:
        """How many cells so many windows cover, in each trial."""
        return np.array([(count - 1) * self.stride[axis] + self.extent(axis) for count in windows])


def geometry_of(node: Node, kernel: Sequence[int]) -> Geometry:
    count, auto = len(kernel), node.get("auto_pad", "NOTSET")
    stride, dilation = (node.get(name, [1] * count) for name in ("strides", "dilations"))
    pads = node.get("pads", [0] * 2 * count)
    window = Geometry(list(kernel), stride, dilation, pads[:count], pads[count:])
    if not (auto.startswith("SAME") or node.get("output_shape")):
        return window
    totals = [_total_padding(node, window, axis) for axis in range(count)]
    before = [max(0, (total + (auto != "SAME_UPPER")) // 2) for total in totals]
    return window._replace(before=before, after=np.subtract(totals, before).tolist())


def _total_padding(node: Node, window: Geometry, axis: int) -> int:
    source, target = node.inputs[0].dims[2 + axis], node.output.dims[2 + axis]
    if node.op == "ConvTranspose":
        extra = node.get("output_padding", [0] * len(window.kernel))[axis]
        return int(fixed(window.span(axis, source) + extra - target))
    if window.stride[axis] > 1:
        fixed(source)  # the padding depends on what the stride leaves over
    return max(0, int(fixed(window.span(axis, target) - source)))


def per_axis(values: Sequence[T], default: T | None = None) -> Sequence[T] | None:
    """As a repeated field has them: one value if all are equal, and none for the default."""
    if len(set(values)) > 1:
        return values
    return None if values[0] == default else values[:1]
