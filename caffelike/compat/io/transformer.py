"""pycaffe's preprocessing of images for a net's inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from caffelike.compat.io.resampling import resize_image
from caffelike.diagnostics import UsageError, did_you_mean
from caffelike.engines.tensor import Array, Shape


class Transformer:
    """Turns images into what a net takes. `inputs` holds each input's (N, K, H, W) shape."""

    def __init__(self, inputs: Mapping[str, Sequence[int]]) -> None:
        self.inputs = inputs
        self.transpose: dict[str, Sequence[int]] = {}
        self.channel_swap: dict[str, Sequence[int]] = {}
        self.raw_scale: dict[str, float] = {}
        self.mean: dict[str, Array] = {}
        self.input_scale: dict[str, float] = {}

    def preprocess(self, in_: str, data: ArrayLike) -> Array:
        """Fit an (H, W, K) image to size, transpose it, swap its channels, and then give
        `(image * raw_scale - mean) * input_scale` as a new float32 array.
        """
        size = self._shape(in_)[2:]
        image = np.array(data, np.float32)
        if image.shape[:2] != size:
            image = resize_image(image, size)
        try:
            if in_ in self.transpose:
                image = np.atleast_3d(image).transpose(self.transpose[in_])
            if in_ in self.channel_swap:
                image = image[list(self.channel_swap[in_])]
            image *= self.raw_scale.get(in_, 1)
            image -= self.mean.get(in_, 0)
            image *= self.input_scale.get(in_, 1)
        except (ValueError, IndexError):
            raise UsageError(
                f"an image of the shape {np.shape(data)} does not suit the input `{in_}`, which is "
                f"{self._shape(in_)}",
                hint=None if in_ in self.transpose else "call `set_transpose(name, (2, 0, 1))`",
            ) from None
        return image

    def deprocess(self, in_: str, data: ArrayLike) -> Array:
        """Undo `preprocess`, but for the resizing."""
        self._shape(in_)
        image: Array = np.array(data)
        is_arranged = in_ in self.transpose or in_ in self.channel_swap or in_ in self.mean
        if is_arranged and image.shape[:-3] in ((), (1,)):
            image = image.reshape((1, *image.shape)[-3:])
        else:
            image = image.squeeze()
        image = image.astype(np.result_type(image, np.float32), copy=False)
        image /= self.input_scale.get(in_, 1)
        image += self.mean.get(in_, 0)
        image /= self.raw_scale.get(in_, 1)
        if in_ in self.channel_swap:
            image = image[np.argsort(self.channel_swap[in_])]
        return image.transpose(np.argsort(self.transpose[in_])) if in_ in self.transpose else image

    def set_transpose(self, in_: str, order: Sequence[int]) -> None:
        """The order of the axes: (2, 0, 1) puts the channels first."""
        axes = len(self._shape(in_)) - 1
        if len(order) != axes:
            raise UsageError(f"an item of `{in_}` has {axes} axes, but the order is {order}")
        self.transpose[in_] = order

    def set_channel_swap(self, in_: str, order: Sequence[int]) -> None:
        """The order of the channels: (2, 1, 0) turns RGB into BGR."""
        channels = self._shape(in_)[1]
        if len(order) != channels:
            raise UsageError(f"`{in_}` has {channels} channels, but the order is {order}")
        self.channel_swap[in_] = order

    def set_raw_scale(self, in_: str, scale: float) -> None:
        """The factor before the mean is subtracted: 255 for a net that was trained on bytes."""
        self._shape(in_)
        self.raw_scale[in_] = scale

    def set_input_scale(self, in_: str, scale: float) -> None:
        """The factor after the mean is subtracted."""
        self._shape(in_)
        self.input_scale[in_] = scale

    def set_mean(self, in_: str, mean: ArrayLike) -> None:
        """A value for each channel, or a (K, H, W) or (H, W) image, which is resized to fit."""
        item, values = self._shape(in_)[1:], np.asarray(mean)
        if values.ndim == 4 and len(values) == 1:  # as it comes from a mean file
            values = values[0]
        planes = values[None] if values.ndim == 2 else values
        if values.ndim not in (1, 2, 3) or len(planes) != item[0]:
            raise UsageError(
                f"a mean of the shape {values.shape} does not suit `{in_}`, whose items are {item}",
                hint="give one value for each channel, or an image with the channels first",
            )
        if values.ndim == 1:
            values = values[:, None, None]
        elif planes.shape != item:
            values = resize_image(planes.transpose(1, 2, 0) * 1.0, item[1:]).transpose(2, 0, 1)
        self.mean[in_] = values

    def _shape(self, name: str) -> Shape:
        if name not in self.inputs:
            raise UsageError(
                f"`{name}` is not one of the inputs {list(self.inputs)}",
                hint=did_you_mean(name, self.inputs),
            )
        return tuple(self.inputs[name])
