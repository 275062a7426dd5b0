"""Suppression of overlapping boxes."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.layers.detection.detection_output import suppress


def NMSBoxes(
    bboxes: ArrayLike,
    scores: ArrayLike,
    score_threshold: float,
    nms_threshold: float,
    eta: float = 1.0,
    top_k: int = 0,
) -> Array | tuple[()]:
    """The numbers of the boxes (x, y, width, height) that no better one overlaps, best first."""
    boxes, values = np.asarray(bboxes, np.float64), np.ravel(np.asarray(scores, np.float32))
    if boxes.size != 4 * values.size:
        raise UsageError(f"{values.size} scores need as many boxes of four, not {boxes.shape}")
    order = np.argsort(-values, kind="stable")
    order = order[values[order] > score_threshold][: top_k if top_k > 0 else None]
    start, size = np.split(boxes.reshape(-1, 4)[order], 2, axis=1)
    with np.errstate(all="ignore"):
        kept = suppress(np.hstack([start, start + size]), nms_threshold, min(eta, 1))
    return order[kept].astype(np.int32) if kept else ()
