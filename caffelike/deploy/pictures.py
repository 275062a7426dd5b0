"""From a picture file to a net's input, with the code that fed the net in training."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from caffelike.config import Origin
from caffelike.data.transformer import Transformer
from caffelike.deploy.inputs import ImageInput, Size
from caffelike.diagnostics import DataError, UsageError
from caffelike.engines.tensor import Array
from caffelike.formats.images import read_image
from caffelike.formats.mean import read_mean
from caffelike.formats.resizing import resize
from caffelike.layers.shape_checks import by
from caffelike.proto import pb

logger = logging.getLogger("caffelike")


@dataclass(frozen=True)
class Overrides:
    """What the user says about preprocessing. None leaves it to the net."""

    mean: tuple[float, ...] | Path | None = None
    scale: float | None = None
    size: Size | Literal["own"] | None = None
    crop: int | None = None
    rgb: bool | None = None


@dataclass(frozen=True)
class Prepared:
    """A net's input (C, H, W), and the part of the picture that it shows, in pixels."""

    values: Array
    corner: tuple[float, float]  # left, top
    extent: tuple[float, float]  # width, height


class Preprocessor:
    """Reads, resizes, crops, subtracts the mean and scales."""

    def __init__(self, expected: ImageInput, overrides: Overrides, rgb: bool = False) -> None:
        self.channels = expected.channels
        if self.channels not in (1, 3, 4):
            raise UsageError(f"the net takes {self.channels} channels, which no picture has")
        self.rgb = rgb if overrides.rgb is None else overrides.rgb
        self.crop = expected.transform.crop_size if overrides.crop is None else overrides.crop
        self.size = None if expected.sizes_vary and self.crop else expected.stored_size
        if overrides.size:
            self.size = None if overrides.size == "own" else overrides.size
        elif self.size is None and self.crop and not expected.sizes_vary:
            self.size = self.crop, self.crop
            logger.warning(
                "The training data is not there to tell the size of its pictures, so they are "
                "resized to the crop, %dx%d. Give their size with --size.",
                *self.size,
            )
        mean = self._mean(expected, overrides)
        if mean.ndim == 3 and not (overrides.size or self.crop):
            self._follow(mean)
        if self.size and self.crop > min(self.size):
            raise UsageError(
                f"cannot crop {self.crop}x{self.crop} from pictures of {by(self.size)}",
                hint="give a larger `--size` or a smaller `--crop`",
            )
        if mean.ndim == 3 and mean.shape[1:] != self.size:
            mean = mean.mean(axis=(1, 2))
        if len(mean) not in (0, 1, self.channels):
            raise UsageError(f"the mean has {len(mean)} channels, but the net {self.channels}")
        scale = expected.transform.scale if overrides.scale is None else overrides.scale
        self._transformer = Transformer(
            pb.TransformationParameter(scale=scale, crop_size=self.crop)
        )
        if mean.ndim == 3:
            self._transformer.mean_image = np.broadcast_to(mean, (self.channels, *mean.shape[1:]))
        else:
            self._transformer.mean_values = mean

    @staticmethod
    def _mean(expected: ImageInput, overrides: Overrides) -> Array:
        if isinstance(overrides.mean, Path):
            return read_mean(Origin().find(str(overrides.mean), what="mean file"))
        if overrides.mean is not None:
            return np.array(overrides.mean, np.float32)
        trained = Transformer(expected.transform, origin=expected.origin)
        return trained.mean_values if trained.mean_image is None else trained.mean_image

    def _follow(self, mean: Array) -> None:
        """A mean image larger than a square input tells of training on crops of such pictures."""
        if self.size and self.size[0] == self.size[1] < min(mean.shape[1:]):
            self.crop, self.size = self.size[0], (mean.shape[1], mean.shape[2])

    def __call__(self, path: Path) -> Prepared:
        pixels = read_image(path, {1: False, 3: True, 4: None}[self.channels])
        if len(pixels) != self.channels:
            raise DataError(f"the image `{path}` has no alpha channel, which the net needs")
        own = np.array(pixels.shape[1:])
        # Without a size, a picture is enlarged only as far as the crop needs.
        size = self.size or np.ceil(own * max(1, self.crop / own.min())).astype(int)
        pixels = resize(pixels, *size)
        if self.rgb and self.channels > 1:
            pixels = pixels[[2, 1, 0, 3][: self.channels]]
        values = self._transformer(pixels[None])[0]
        zoom = own / size
        top, left = np.subtract(size, values.shape[1:]) // 2 * zoom
        height, width = values.shape[1:] * zoom
        return Prepared(values, (left, top), (width, height))
