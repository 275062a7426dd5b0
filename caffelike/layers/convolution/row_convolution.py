"""The lookahead convolution of Deep Speech 2."""

from __future__ import annotations

from caffelike.blobs.value import Value
from caffelike.engines.calls import ConvBackwardData, ConvBackwardWeight, ConvForward, Window
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.convolution.torch_window import TorchWindow
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH, Role


@register("RowConvolution", bottoms=1, tops=1)
class RowConvolution(TorchWindow):
    """Convolves each feature over time with a kernel of its own. Weights are (F, 1, kernel)."""

    role = Role.CONVOLUTION
    comes_from = TORCH
    blocks = ("row_convolution_param",)

    def configure(self) -> None:
        super().configure()
        kernel, stride = (self.positive(self.block, name) for name in ("kernel_size", "stride"))
        self.window = Window((kernel,), (stride,), (self.settings.pad,), (1,))
        self.axes = "F, T" if self.settings.feature_first else "T, F"

    def _features_and_time(self, blob: Value) -> tuple[int, int]:
        _, first, second = self.batched(blob)
        return (first, second) if self.settings.feature_first else (second, first)

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.features, _ = self._features_and_time(bottom[0])
        self.add_weight_and_bias((self.features, 1, *self.window.kernel), self.features)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        features, time = self._features_and_time(bottom[0])
        self.match_channels(bottom[0], features, self.features)
        sample = (features, *self.positions(bottom[0], (time,), self.window))
        top[0].reshape(bottom[0].shape[:-2] + sample[:: 1 if self.settings.feature_first else -1])

    def _rows(self, tensor: Tensor) -> Tensor:
        """(N, F, T), as a convolution with one group per feature takes it."""
        tensor = tensor if tensor.ndim == 3 else tensor[None]
        return tensor if self.settings.feature_first else tensor.T

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = self._rows(bottom[0].read()), self._rows(top[0].write())
        self.ops.run(ConvForward(x, self.blobs[0].read(), y, self.window, self.features))
        self.forward_bias(y)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        dy, weight, geometry = (
            self._rows(top[0].read_diff()),
            self.blobs[0],
            (self.window, self.features),
        )
        self.backward_bias(dy)
        if self.param_needs_diff[0]:
            x = self._rows(bottom[0].read())
            self.ops.run(ConvBackwardWeight(x, weight.write_diff(), dy, *geometry))
        if propagate_down[0]:
            dx = self._rows(bottom[0].write_diff())
            self.ops.run(ConvBackwardData(dx, weight.read(), dy, *geometry))

    def to_onnx(self, onnx: OnnxBuilder, x: str) -> str:
        def swapped(rows: str) -> str:
            return (
                rows if self.settings.feature_first else onnx.op("Transpose", rows, perm=(0, 2, 1))
            )

        def apply(rows: str) -> str:
            window = {"strides": self.window.stride, "pads": self.window.pad * 2}
            weights = onnx.weight(0), *self.onnx_bias(onnx)
            return swapped(onnx.op("Conv", swapped(rows), *weights, group=self.features, **window))

        return self.onnx_batched(onnx, x, apply)
