"""ClassScoring whole images."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from caffelike.compat import io
from caffelike.compat.io.images import crop_corners
from caffelike.compat.on_images import NetOnImages
from caffelike.config import StrPath
from caffelike.engines.tensor import Array

__all__ = ["Classifier"]


class Classifier(NetOnImages):
    """A net that scales images to `image_dims` (by default its input's size) and crops them.

    The other settings are those of `io.Transformer`.
    """

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        image_dims: Sequence[int] | None = None,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
    ) -> None:
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap)
        self.crop_dims = np.array(self.blobs[self.inputs[0]].shape[2:])
        self.image_dims = (
            self.crop_dims if image_dims is None or not len(image_dims) else image_dims
        )

    def predict(self, inputs: Iterable[Array], oversample: bool = True) -> Array:
        """The scores of (H, W, K) images: the mean over ten crops, or those of the centre."""
        images = [np.atleast_3d(io.resize_image(image, self.image_dims)) for image in inputs]
        if not oversample:
            centre = crop_corners(list(self.image_dims), self.crop_dims)[-1]
            return self._score(image[centre] for image in images)
        scores = self._score(io.oversample(images, self.crop_dims))
        means: Array = scores.reshape(len(images), 10, -1).mean(axis=1)
        return means
