"""OpenCV's `Model` and its kinds: a net with the preparation of its input."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config import StrPath
from caffelike.diagnostics import UsageError, counted
from caffelike.engines.tensor import Array
from caffelike.interop.opencv.blobs import Image2BlobParams, as_scalar, blobFromImageWithParams
from caffelike.interop.opencv.constants import DNN_PMODE_CROP_CENTER, DNN_PMODE_NULL
from caffelike.interop.opencv.net import Net
from caffelike.interop.opencv.reading import readNet
from caffelike.layers.detection.detection_output import DETECTION_TYPE, ROW

_IMAGE_INFO = "im_info"  # the second input of Faster R-CNN and R-FCN
_IMAGE_INFO_SCALE = 1.6  # what OpenCV puts there, whatever the image


class Model:
    """Takes the files that `readNet` takes, or a net. The size is at first the declared one."""

    def __init__(
        self, model: StrPath | Net = "", config: StrPath = "", *, network: Net | None = None
    ) -> None:
        self._net = network or (model if isinstance(model, Net) else readNet(model, config))
        self._outputs = self._net.getUnconnectedOutLayersNames()
        self._params = Image2BlobParams()
        if len(shape := next(iter(self._net._stated_shapes), ())) == 4:
            self._params.size = (shape[3], shape[2])

    def setInputParams(
        self,
        scale: float = 1.0,
        size: Sequence[int] | None = None,
        mean: ArrayLike | None = None,
        swapRB: bool = False,
        crop: bool = False,
    ) -> None:
        """Set all five. What is left out is reset, the size too."""
        self.setInputScale(scale).setInputSize((0, 0) if size is None else size)
        self.setInputMean(mean).setInputSwapRB(swapRB).setInputCrop(crop)

    def setInputSize(
        self,
        size: Sequence[int] | int | None = None,
        height: int | None = None,
        *,
        width: int | None = None,
    ) -> Self:
        """`(width, height)`, as a pair or as two numbers."""
        given = np.ravel([part for part in (size, width, height) if part is not None])
        if given.size != 2:
            raise UsageError(f"a size is a width and a height, not {given.tolist()}")
        self._params.size = (int(given[0]), int(given[1]))
        return self

    def setInputMean(self, mean: ArrayLike | None) -> Self:
        """What is subtracted, for each channel."""
        self._params.mean = mean
        return self

    def setInputScale(self, scale: ArrayLike) -> Self:
        """One number for all channels, or one for each."""
        first, *others = factors = as_scalar(scale, "scale")
        self._params.scalefactor = factors if any(others) else (first,) * len(factors)
        return self

    def setInputCrop(self, crop: bool) -> Self:
        """Whether to cut off what overhangs, in place of stretching the image."""
        self._params.paddingmode = DNN_PMODE_CROP_CENTER if crop else DNN_PMODE_NULL
        return self

    def setInputSwapRB(self, swapRB: bool) -> Self:
        """Whether to exchange red and blue."""
        self._params.swapRB = swapRB
        return self

    def setOutputNames(self, outNames: Sequence[str]) -> Self:
        """The layers whose tops `predict` gives."""
        self._outputs = tuple(outNames)
        return self

    def setPreferableBackend(self, backendId: int) -> Self:
        """Accepted, and changes nothing."""
        return self

    def setPreferableTarget(self, targetId: int) -> Self:
        """Accepted, and changes nothing."""
        return self

    def enableWinograd(self, useWinograd: bool) -> Self:
        """Accepted, and changes nothing."""
        return self

    def predict(self, frame: ArrayLike, outs: object = None) -> tuple[Array, ...]:
        """The outputs for one image."""
        width, height = self._params.size
        if not (width and height):
            raise UsageError("the size of the input is not known", hint="call `setInputSize`")
        blob = blobFromImageWithParams(frame, self._params)
        if self._has_image_info():
            self._net.setInput([[height, width, _IMAGE_INFO_SCALE]], _IMAGE_INFO)
        self._net.setInput(blob, "data" if self._has_image_info() else "")
        return tuple(tops[0] for tops in self._net.forwardAndRetrieve(self._outputs))

    def _has_image_info(self) -> bool:
        return self._net.getLayer(0).outputNameToIndex(_IMAGE_INFO) >= 0

    def _only_output(self, frame: ArrayLike) -> Array:
        if len(self._outputs) != 1:
            raise UsageError(
                f"the net has {counted(len(self._outputs), 'output')}: {list(self._outputs)}",
                hint="choose one with `setOutputNames`",
            )
        return self.predict(frame)[0]


class ClassificationModel(Model):
    """A `Model` that gives a class."""

    _applies_softmax = False

    def setEnableSoftmaxPostProcessing(self, enable: bool) -> Self:
        """Whether `classify` turns the score into a probability."""
        self._applies_softmax = bool(enable)
        return self

    def getEnableSoftmaxPostProcessing(self) -> bool:
        """What was set; at first false."""
        return self._applies_softmax

    def classify(self, frame: ArrayLike) -> tuple[int, float]:
        """The best class and its score."""
        scores = self._only_output(frame).ravel()
        best = int(scores.argmax())
        if self._applies_softmax:
            return best, float(1 / np.exp(scores - scores[best]).sum())
        return best, float(scores[best])


class DetectionModel(Model):
    """A `Model` that gives boxes."""

    _across_classes = False

    def setNmsAcrossClasses(self, value: bool) -> Self:
        """Accepted. The net's last layer suppresses overlaps by its own settings."""
        self._across_classes = bool(value)
        return self

    def getNmsAcrossClasses(self) -> bool:
        """What was set; at first false."""
        return self._across_classes

    def detect(
        self, frame: ArrayLike, confThreshold: float = 0.5, nmsThreshold: float = 0.0
    ) -> tuple[Array, Array, Array] | tuple[tuple[()], tuple[()], tuple[()]]:
        """Classes, scores and boxes (x, y, width, height) in pixels.

        The net's last layer suppresses overlaps, so as in OpenCV `nmsThreshold` is not used.
        """
        outputs = self.predict(frame)
        if not outputs or any(x.shape != (1, 1, x.size // ROW, ROW) for x in outputs):
            raise UsageError(
                f"`detect` needs a {DETECTION_TYPE}'s rows, but {list(self._outputs)} have the "
                f"shapes {[values.shape for values in outputs]}",
                hint="`predict` gives the outputs as they are",
            )
        rows = np.concatenate([values[0, 0] for values in outputs])
        rows = rows[rows[:, 2] >= np.float32(confThreshold)]
        if not len(rows):
            return (), (), ()
        size = np.array(self._params.size if self._has_image_info() else np.shape(frame)[1::-1])
        # A box that would be at most two pixels wide or high is taken to be in fractions.
        corners = rows[:, 3:].astype(np.int32)
        is_relative = (corners[:, 2:] - corners[:, :2] < 2).any(axis=1)
        corners[is_relative] = rows[is_relative, 3:] * np.tile(size, 2).astype(np.float32)
        start = corners[:, :2].clip(0, size - 1)
        extent = (corners[:, 2:] - corners[:, :2] + 1).clip(1, size - start)
        boxes = np.hstack([start, extent]).astype(np.int32)
        return rows[:, 1].astype(np.int32), rows[:, 2].copy(), boxes


class SegmentationModel(Model):
    """A `Model` that gives a class for each pixel."""

    def segment(self, frame: ArrayLike, mask: object = None) -> Array:
        """The best class of each pixel of the last output, as bytes."""
        scores = self.predict(frame)[-1]
        if scores.ndim != 4 or scores.shape[1] > 256:
            raise UsageError(f"`segment` needs maps of at most 256 classes, not {scores.shape}")
        return np.asarray(scores[0].argmax(axis=0), np.uint8)


class KeypointsModel(Model):
    """A `Model` that gives a point for each of its maps."""

    def estimate(self, frame: ArrayLike, thresh: float = 0.5) -> Array:
        """The peak (x, y) of each map but the last, the background. Weak ones are (-1, -1)."""
        output = self._only_output(frame)
        if output.ndim == 3:  # the net gives the points themselves
            return np.array(output[0, :, :2])
        if output.ndim != 4:
            raise UsageError(f"`estimate` needs maps or points, not the shape {output.shape}")
        maps = output[0, :-1]
        height, width = maps.shape[1:]
        peaks = np.divmod(maps.reshape(len(maps), height * width).argmax(axis=1), width)
        zoom = np.divide(np.shape(frame)[1::-1], (width, height), dtype=np.float32)
        points = np.column_stack(peaks[::-1]).astype(np.float32) * zoom
        return np.where(maps.max(axis=(1, 2))[:, None] > thresh, points, np.float32(-1))
