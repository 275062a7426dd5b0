"""ClassScoring windows of images, as in R-CNN (Girshick et al., arXiv:1311.2524)."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.compat import io
from caffelike.compat.on_images import NetOnImages
from caffelike.config import StrPath
from caffelike.diagnostics import EngineError, UsageError
from caffelike.engines.tensor import Array

__all__ = ["Detector"]


class Detector(NetOnImages):
    """A net that scores windows `(ymin, xmin, ymax, xmax)`, warped to its input's size.

    With `context_pad`, a border of so many pixels of the input shows the window's surroundings.
    The other settings are those of `io.Transformer`.
    """

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        mean: ArrayLike | None = None,
        input_scale: float | None = None,
        raw_scale: float | None = None,
        channel_swap: Sequence[int] | None = None,
        context_pad: int | None = None,
    ) -> None:
        super().__init__(model_file, pretrained_file, mean, input_scale, raw_scale, channel_swap)
        self.configure_crop(context_pad)

    def configure_crop(self, context_pad: int | None) -> None:
        """Choose another `context_pad`."""
        name = self.inputs[0]
        _, channels, height, width = self.blobs[name].shape
        if context_pad and not 0 < 2 * context_pad < min(height, width):
            raise UsageError(f"`context_pad` {context_pad} does not fit in {height}x{width} pixels")
        self.context_pad = context_pad
        self.crop_dims = np.array([height, width, channels])
        # What lies outside the image gets the colour that preprocessing turns into zero.
        self.crop_mean = self.transformer.deprocess(name, np.zeros((channels, height, width)))

    def detect_windows(
        self, images_windows: Iterable[tuple[StrPath, Iterable[ArrayLike]]]
    ) -> list[dict[str, Any]]:
        """For each window of each image file, its `filename`, `window` and `prediction`."""
        detections: list[dict[str, Any]] = []
        for filename, given in images_windows:
            image, windows = io.load_image(filename, self.crop_dims[2] != 1), list(given)
            scores = self._score(self.crop(image, window) for window in windows) if windows else ()
            detections += [
                {"window": window, "prediction": score, "filename": filename}
                for window, score in zip(windows, scores, strict=False)
            ]
        return detections

    def detect_selective_search(self, image_fnames: Iterable[StrPath]) -> list[dict[str, Any]]:
        """`detect_windows` on the proposals of the package `selective_search_ijcv_with_python`."""
        try:
            search = importlib.import_module("selective_search_ijcv_with_python")
        except ImportError as error:
            raise EngineError(
                f"selective search needs MATLAB and a package of its own ({error})",
                hint="pass windows from any other source to `detect_windows`",
            ) from error
        files = [os.path.abspath(name) for name in image_fnames]
        proposals = search.get_windows(files, cmd="selective_search_rcnn")
        return self.detect_windows(zip(files, proposals, strict=True))

    def crop(self, im: Array, window: ArrayLike) -> Array:
        """The window's pixels; with `context_pad`, also its surroundings, at the input's size."""
        first, last = np.asarray(window, np.float64).reshape(2, 2)
        if not self.context_pad:
            return _cut(im, first, last)
        size = self.crop_dims[:2]
        half = (last - first + 1) / 2
        reach = half * (size / (size - 2 * self.context_pad))
        first, last = np.round(first + half - reach), np.round(first + half + reach)
        zoom = size / (last - first + 1)
        y, x = margin = np.round(np.maximum(-first, 0) * zoom).astype(int)
        first, last = first.clip(0, im.shape[:2]), last.clip(0, im.shape[:2])
        height, width = np.minimum(np.round((last - first + 1) * zoom), size - margin).astype(int)
        canvas = np.array(self.crop_mean)
        canvas[y : y + height, x : x + width] = io.resize_image(
            _cut(im, first, last), (height, width)
        )
        return canvas


def _cut(image: Array, first: Array, last: Array) -> Array:
    (top, left), (bottom, right) = np.maximum([first, last], 0).astype(int)
    part = image[top:bottom, left:right]
    if not part.size:
        raise UsageError(
            f"the window {[*first.tolist(), *last.tolist()]} holds no pixel of an image of "
            f"{image.shape[:2]}",
            hint="a window is (ymin, xmin, ymax, xmax)",
        )
    return part
