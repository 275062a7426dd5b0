"""What Torch's layers that slide a window of weights have in common."""

from __future__ import annotations

import math
from collections.abc import Callable

from caffelike.blobs.value import Value
from caffelike.engines.calls import Window
from caffelike.engines.formula import identity, plus
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Builtin
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.shape_checks import by


class TorchWindow(Builtin):
    """A layer with a weight, a bias per output channel, and a batch axis that may be absent."""

    axes = "C, H, W"  # of one sample

    def configure(self) -> None:
        (self.block,) = self.blocks
        self.settings = getattr(self.layer_param, self.block)

    def planar_window(self) -> Window:
        return Window(self._pair("kernel_size", "kernel"), self._pair("stride"), (0, 0), (1, 1))

    def _pair(self, name: str, prefix: str = "") -> Shape:
        sides = [f"{prefix or name}_{side}" for side in "hw"]
        if not any(map(self.settings.HasField, sides)):
            return (self.positive(self.block, name),) * 2
        if self.settings.HasField(name):
            raise self.error(
                f"takes `{name}` or `{sides[0]}` and `{sides[1]}`, not both", self.block, name
            )
        return tuple(self.positive(self.block, side) for side in sides)

    def batched(self, blob: Value) -> Shape:
        """The blob's shape with a batch axis."""
        ndim = len(self.axes.split())
        if blob.ndim not in (ndim, ndim + 1) or 0 in blob.shape[-ndim:]:
            raise self.shape_error(
                f"needs a bottom of shape (N, {self.axes}) or ({self.axes}), but `{blob.name}` is "
                f"{blob.shape}",
                "bottom",
            )
        return (math.prod(blob.shape[:-ndim]), *blob.shape[-ndim:])

    def match_channels(self, blob: Value, found: int, declared: int) -> None:
        if found != declared:
            raise self.shape_error(
                f"has weights for {declared} channels, but `{blob.name}` {blob.shape} has {found}",
                "bottom",
            )

    def positions(self, blob: Value, space: Shape, window: Window) -> Shape:
        """How many whole windows fit along each axis."""
        padded = tuple(size + 2 * pad for size, pad in zip(space, window.pad, strict=True))
        steps = zip(padded, window.kernel, window.stride, strict=True)
        counts = tuple((size - kernel) // stride + 1 for size, kernel, stride in steps)
        if min(counts) < 1:
            raise self.shape_error(
                f"has a kernel of {by(window.kernel)}, more than the {by(padded)} that "
                f"`{blob.name}` {blob.shape} offers",
                *(self.block, "kernel_size"),
                hint="use a smaller kernel or a larger input",
            )
        self.works_on(padded, f"each channel of `{blob.name}` padded", self.block, "pad")
        return counts

    def add_weight_and_bias(self, shape: Shape, outputs: int) -> None:
        self.add_param(shape, self.block, "weight_filler")
        if self.settings.bias_term:
            self.add_param((outputs,), self.block, "bias_filler")

    def forward_bias(self, y: Tensor) -> None:
        if self.settings.bias_term:
            self.ops.map(plus, y, self.blobs[1].read().along(1, y.ndim), out=y)

    def backward_bias(self, dy: Tensor) -> None:
        if self.settings.bias_term and self.param_needs_diff[1]:
            self.ops.sum(identity, dy, out=self.blobs[1].write_diff().along(1, dy.ndim))

    def onnx_bias(self, onnx: OnnxBuilder) -> list[str]:
        return [onnx.weight(1)] if self.settings.bias_term else []

    def onnx_batched(self, onnx: OnnxBuilder, x: str, apply: Callable[[str], str]) -> str:
        """Apply an operator that needs a batch axis."""
        if onnx.bottom[0].shape == self.batched(onnx.bottom[0]):
            return apply(x)
        return onnx.op("Squeeze", apply(onnx.op("Unsqueeze", x, [0])), [0])
