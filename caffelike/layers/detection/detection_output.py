"""The last layer of SSD: decoding boxes and suppressing those that overlap."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register
from caffelike.layers.traits import Role
from caffelike.proto import pb

BLOCK = "detection_output_param"
ROW = 7  # image, class, score, left, top, right, bottom


def decode(offsets: Array, priors: Array, code_type: int) -> Array:
    """Corners from offsets, already scaled by their variances. The last axis has four values."""
    if code_type == pb.PriorBoxParameter.CORNER:
        return np.asarray(priors + offsets)
    start, size = priors[..., :2], priors[..., 2:] - priors[..., :2]
    if code_type == pb.PriorBoxParameter.CORNER_SIZE:
        return np.asarray(priors + offsets * np.concatenate([size, size], axis=-1))
    centre, half = start + size * (offsets[..., :2] + 0.5), np.exp(offsets[..., 2:]) * size / 2
    return np.concatenate([centre - half, centre + half], axis=-1)


def suppress(boxes: Array, threshold: float, eta: float) -> list[int]:
    """Of boxes from best to worst, those that overlap no kept one by more than the threshold."""
    areas = (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(axis=1)
    kept: list[int] = []
    left, worst = np.arange(len(boxes)), np.zeros(len(boxes), boxes.dtype)
    while left.size:
        best, left = left[0], left[1:]
        kept.append(best)
        ends = np.minimum(boxes[left, 2:], boxes[best, 2:])
        common = (ends - np.maximum(boxes[left, :2], boxes[best, :2])).clip(0).prod(axis=1)
        worst[left] = np.fmax(worst[left], common / (areas[left] + areas[best] - common))
        if threshold > 0.5:
            threshold *= eta
        left = left[worst[left] <= threshold]
    return kept


def _best_first(scores: Array, limit: int) -> Array:
    return np.argsort(-scores, kind="stable")[: limit if limit >= 0 else None]


@register("DetectionOutput", bottoms=(3, 4), tops=1)
class DetectionOutput(Builtin):
    """Turns offsets, class scores and priors into a list of boxes.

    The top is (1, 1, boxes, 7), with rows (image, class, score, left, top, right, bottom) in order
    of image, class and falling score. If nothing is found, each image gets a row that ends in -1s.
    A fourth bottom, the pictures that the fork draws on, is not used.
    """

    role = Role.DETECTION
    comes_from = "SSD"
    blocks = (BLOCK,)
    eager = True
    backward_reads = ()

    def configure(self) -> None:
        self.settings = settings = self.layer_param.detection_output_param
        self.classes = self.positive(BLOCK, "num_classes")
        self.boxes_per_prior = 1 if settings.share_location else self.classes
        nms = settings.nms_param
        if not nms.nms_threshold >= 0:
            raise self.error(
                "needs an `nms_threshold` of 0 or more", BLOCK, "nms_param", "nms_threshold"
            )
        if not 0 < nms.eta <= 1:
            raise self.error("needs an `eta` above 0 and at most 1", BLOCK, "nms_param", "eta")
        self.top_k = nms.top_k if nms.HasField("top_k") else -1
        stated = settings.HasField("confidence_threshold")
        self.least_score = settings.confidence_threshold if stated else -math.inf

    def has_gradient(self, index: int) -> bool:
        return False

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        offsets, _, priors = bottom[:3]
        planes = (1, 2) if self.settings.variance_encoded_in_target else (2,)
        if priors.ndim < 3 or priors.shape[1] not in planes or math.prod(priors.shape[2:]) % 4:
            raise self.shape_error(
                f"needs priors (1, 2, 4 * boxes), but `{priors.name}` is {priors.shape}",
                *("bottom", 2),
            )
        self.priors = math.prod(priors.shape[2:]) // 4
        for index, per_prior in enumerate((4 * self.boxes_per_prior, self.classes)):
            blob, wanted = bottom[index], (offsets.batch, self.priors * per_prior)
            if (blob.batch, math.prod(blob.shape[1:])) != wanted:
                raise self.shape_error(
                    f"needs {per_prior} values for each of {self.priors} priors, as in {wanted}, "
                    f"but `{blob.name}` is {blob.shape}",
                    *("bottom", index),
                )
        top[0].reshape(1, 1, 1, ROW)

    def _detect(self, image: int, boxes: Array, scores: Array) -> Array:
        """One image's rows, from boxes (priors, 1 or classes, 4) and scores (priors, classes)."""
        nms, found = self.settings.nms_param, [np.empty((0, ROW))]
        for label, column in enumerate(scores.T):
            if label == self.settings.background_label_id:
                continue
            picked = np.flatnonzero(column > self.least_score)
            picked = picked[_best_first(column[picked], self.top_k)]
            corners = boxes[picked, label % self.boxes_per_prior]
            kept = suppress(corners, nms.nms_threshold, nms.eta)
            owner = np.full((len(kept), 2), (image, label))
            found.append(np.column_stack([owner, column[picked[kept]], corners[kept]]))
        rows = np.concatenate(found)
        return np.asarray(rows[np.sort(_best_first(rows[:, 2], self.settings.keep_top_k))])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        settings, batch = self.settings, bottom[0].batch
        offsets, scores, priors = (blob.tensor().fetch() for blob in bottom[:3])
        offsets = offsets.reshape(batch, self.priors, self.boxes_per_prior, 4)
        scores = scores.reshape(batch, self.priors, self.classes)
        corners, variances = priors[0, [0, -1]].reshape(2, self.priors, 1, 4)
        with np.errstate(all="ignore"):
            scaled = offsets if settings.variance_encoded_in_target else offsets * variances
            boxes = decode(scaled, corners, settings.code_type)
            if settings.clip:
                boxes = boxes.clip(0, 1)
            found = list(map(self._detect, range(batch), boxes, scores))
        if any(map(len, found)):
            rows = np.concatenate(found)
        else:
            rows = np.column_stack([np.arange(batch), np.full((batch, ROW - 1), -1)])
        top[0].reshape(1, 1, *rows.shape)
        top[0].tensor().assign(rows)
