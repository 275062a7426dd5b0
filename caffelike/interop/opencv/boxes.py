"""Suppression of overlapping boxes."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.interop.opencv.constants import (
    SOFT_NMSMETHOD_SOFTNMS_GAUSSIAN,
    SOFT_NMSMETHOD_SOFTNMS_LINEAR,
)

Found = Array | tuple[()]  # OpenCV gives an empty tuple for an empty list
RotatedBox = tuple[tuple[float, float], tuple[float, float], float]  # centre, size, degrees
_Overlaps = Callable[[Array, Array], Array]  # of one box with each of several


def NMSBoxes(
    bboxes: ArrayLike,
    scores: ArrayLike,
    score_threshold: float,
    nms_threshold: float,
    eta: float = 1.0,
    top_k: int = 0,
) -> Found:
    """The numbers of the boxes (x, y, width, height) that no better one overlaps, best first."""
    boxes, values = _paired(bboxes, scores)
    return _suppress(boxes, values, _overlaps, score_threshold, nms_threshold, eta, top_k)


def NMSBoxesBatched(
    bboxes: ArrayLike,
    scores: ArrayLike,
    class_ids: ArrayLike,
    score_threshold: float,
    nms_threshold: float,
    eta: float = 1.0,
    top_k: int = 0,
) -> Found:
    """`NMSBoxes`, where only boxes of one class suppress each other."""
    boxes, values = _paired(bboxes, scores)
    if np.size(class_ids) != values.size:
        raise UsageError(f"{values.size} scores need as many classes, not {np.size(class_ids)}")

    def overlaps(box: Array, others: Array) -> Array:
        return np.where(others[:, 4] == box[4], _overlaps(box[:4], others[:, :4]), 0)

    boxes = np.column_stack([boxes, np.ravel(class_ids)])
    return _suppress(boxes, values, overlaps, score_threshold, nms_threshold, eta, top_k)


def NMSBoxesRotated(
    bboxes: list[RotatedBox],
    scores: ArrayLike,
    score_threshold: float,
    nms_threshold: float,
    eta: float = 1.0,
    top_k: int = 0,
) -> Found:
    """`NMSBoxes` for boxes ((x, y), (width, height), degrees) around their centres."""
    boxes, values = _paired([(*centre, *size, angle) for centre, size, angle in bboxes], scores, 5)
    centres, turns = boxes[:, 0] + 1j * boxes[:, 1], np.exp(1j * np.radians(boxes[:, 4]))
    halves = boxes[:, 2:3] * [-0.5, 0.5, 0.5, -0.5] + boxes[:, 3:4] * [-0.5j, -0.5j, 0.5j, 0.5j]
    corners = centres[:, None] + turns[:, None] * halves

    def overlaps(box: Array, others: Array) -> Array:
        return np.array([_rotated_overlap(box.tolist(), other) for other in others.tolist()])

    return _suppress(corners, values, overlaps, score_threshold, nms_threshold, eta, top_k)


def softNMSBoxes(
    bboxes: ArrayLike,
    scores: ArrayLike,
    score_threshold: float,
    nms_threshold: float,
    top_k: int = 0,
    sigma: float = 0.5,
    method: int = SOFT_NMSMETHOD_SOFTNMS_GAUSSIAN,
) -> tuple[Found, Found]:
    """Lowers the scores of overlapped boxes. Gives the new scores and the numbers, best first."""
    if method not in (SOFT_NMSMETHOD_SOFTNMS_GAUSSIAN, SOFT_NMSMETHOD_SOFTNMS_LINEAR):
        raise UsageError(f"`method` is 1 for linear or 2 for Gaussian, not {method}")
    boxes, values = _paired(bboxes, scores)
    kept: list[int] = []
    left = np.arange(len(values))
    while (left := left[values[left] >= np.float32(score_threshold)]).size:
        kept.append(best := left[values[left].argmax()])
        if len(kept) == top_k:
            break
        left = left[left != best]
        overlaps = _overlaps(boxes[best], boxes[left])
        if method == SOFT_NMSMETHOD_SOFTNMS_GAUSSIAN:
            values[left] *= np.exp(-(overlaps**2) / sigma)
        else:
            values[left] *= np.where(overlaps > np.float32(nms_threshold), 1 - overlaps, 1)
    return (values[kept], np.array(kept, np.int32)) if kept else ((), ())


def _paired(bboxes: ArrayLike, scores: ArrayLike, numbers: int = 4) -> tuple[Array, Array]:
    boxes, values = np.asarray(bboxes, np.float64), np.array(scores, np.float32).ravel()
    if boxes.size != numbers * values.size:
        raise UsageError(f"{values.size} scores need as many boxes of {numbers}, not {boxes.shape}")
    return boxes.reshape(-1, numbers), values


def _suppress(
    boxes: Array, scores: Array, overlaps: _Overlaps, least: float, most: float, eta: float, k: int
) -> Found:
    left = np.argsort(-scores, kind="stable")
    left = left[scores[left] > np.float32(least)][: k if k > 0 else None]
    kept, worst, threshold = [], np.zeros(len(boxes), np.float32), np.float32(most)
    while left.size:
        best, left = left[0], left[1:]
        kept.append(best)
        worst[left] = np.fmax(worst[left], overlaps(boxes[best], boxes[left]))
        if eta < 1 and threshold > 0.5:
            threshold *= np.float32(eta)
        left = left[worst[left] <= threshold]
    return np.array(kept, np.int32) if kept else ()


def _overlaps(box: Array, others: Array) -> Array:
    """Intersection over union. Ties are common with whole pixels, so it is rounded as in OpenCV."""
    areas = box[2:].prod() + others[:, 2:].prod(axis=1)
    ends = np.minimum(box[:2] + box[2:], others[:, :2] + others[:, 2:])
    common = (ends - np.maximum(box[:2], others[:, :2])).clip(0).prod(axis=1)
    with np.errstate(all="ignore"):
        distances = np.where(areas > np.finfo(float).eps, 1 - common / (areas - common), 0)
    return np.asarray(1 - distances.astype(np.float32))


def _rotated_overlap(first: list[complex], second: list[complex]) -> float:
    """Of two rectangles, given by their corners. One that lies inside the other counts as 1."""
    common = first
    for start, end in _edges(second):
        outline, common = common, []
        for here, there in _edges(outline):
            inside, next_inside = (_cross(end - start, point - start) for point in (here, there))
            if inside >= 0:
                common.append(here)
            if inside * next_inside < 0:
                common.append(here + (there - here) * inside / (inside - next_inside))
    shared, *areas = (sum(_cross(*edge) for edge in _edges(x)) for x in (common, first, second))
    if shared <= 0:
        return 0.0
    return 1.0 if shared > min(areas) * (1 - 1e-9) else shared / (sum(areas) - shared)


def _edges(corners: list[complex]) -> itertools.pairwise[tuple[complex, complex]]:
    return itertools.pairwise(corners + corners[:1])


def _cross(a: complex, b: complex) -> float:
    return (a.conjugate() * b).imag
