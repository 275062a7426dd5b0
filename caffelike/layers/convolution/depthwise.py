"""The two spellings of a convolution with one group per channel."""

from __future__ import annotations

from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs
from caffelike.layers.convolution.convolution import Convolution
from caffelike.layers.convolution.sliding_window import BLOCK, SlidingWindow
from caffelike.layers.registry import register
from caffelike.proto import pb


@register("ConvolutionDepthwise", bottoms=1, tops=1)
class ConvolutionDepthwise(Convolution):
    """Convolves each channel by itself. The bottom decides `num_output` and `group`."""

    comes_from = "MobileNet"

    def configure(self) -> None:
        SlidingWindow.configure(self)
        self.check_output_padding()

    def outputs_and_groups(self) -> tuple[int, int]:
        return self.channels, self.channels

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        self.read_window(bottom[0])
        self.outputs, self.groups = (max(1, count) for count in self.outputs_and_groups())
        if self.outputs % self.groups:
            raise self.shape_error(
                f"has {self.groups} groups, which does not divide `num_output` {self.outputs}",
                *(BLOCK, "num_output"),
            )
        super().setup(bottom, top)

    @classmethod
    def input_channels(cls, param: pb.LayerParameter, weight: Shape) -> None:
        """The bottom decides the groups, so the weights do not tell."""


@register("DepthwiseConvolution", bottoms=1, tops=1)
class DepthwiseConvolution(ConvolutionDepthwise):
    """A Convolution whose `num_output` and `group` default to the bottom's channels."""

    comes_from = "MobileNet"

    def outputs_and_groups(self) -> tuple[int, int]:
        groups = self.settings.group if self.settings.HasField("group") else 0
        return self.settings.num_output or self.channels, groups or self.channels
