"""SSD's priors and detections, in standard operators only."""

from __future__ import annotations

import math

import numpy as np

from caffelike.interop.onnx.builder import FLOAT, Builder, converts
from caffelike.interop.onnx.resampling import item_numbers
from caffelike.layers.detection.detection_output import BLOCK, ROW, DetectionOutput
from caffelike.layers.detection.prior_box import PriorBox
from caffelike.proto import pb

_DROPPED = -math.inf  # the score of a box that is out of the running


@converts("PriorBox")
def prior_box(onnx: Builder, layer: PriorBox, features: str, image: str) -> str:
    return onnx.constant(layer.boxes())


def _decode(onnx: Builder, layer: DetectionOutput, offsets: str, priors: str) -> str:
    """Corners (N, 1 or classes, priors, 4)."""
    settings = layer.settings
    offsets = onnx.reshape(offsets, (-1, layer.priors, layer.boxes_per_prior, 4))
    offsets = onnx.op("Transpose", offsets, perm=(0, 2, 1, 3))
    priors = onnx.reshape(onnx.slice(priors, {0: (0, 1)}), (-1, layer.priors, 4))
    corners = onnx.slice(priors, {0: (0, 1)})
    if not settings.variance_encoded_in_target:
        offsets = onnx.op("Mul", offsets, onnx.slice(priors, {0: (1, 2)}))
    start, end = onnx.ops("Split", 2, corners, axis=-1)
    size = onnx.op("Sub", end, start)
    if settings.code_type == pb.PriorBoxParameter.CENTER_SIZE:
        shift, growth = onnx.ops("Split", 2, offsets, axis=-1)
        centre = onnx.op("Add", start, onnx.op("Mul", size, onnx.op("Add", shift, 0.5)))
        half = onnx.scaled(onnx.op("Mul", onnx.op("Exp", growth), size), 0.5)
        boxes = onnx.op(
            "Concat", onnx.op("Sub", centre, half), onnx.op("Add", centre, half), axis=-1
        )
    else:
        if settings.code_type == pb.PriorBoxParameter.CORNER_SIZE:
            offsets = onnx.op("Mul", offsets, onnx.op("Concat", size, size, axis=-1))
        boxes = onnx.op("Add", corners, offsets)
    return onnx.op("Clip", boxes, 0, 1) if settings.clip else boxes


def _suppress(onnx: Builder, layer: DetectionOutput, boxes: str, scores: str, count: int) -> str:
    """The scores as (N, classes * count), with those of the losing boxes dropped."""
    # ONNX would turn an inside-out box around, where SSD lets it overlap nothing.
    start, end = onnx.ops("Split", 2, onnx.reshape(boxes, (-1, count, 4)), axis=-1)
    boxes = onnx.op("Concat", start, onnx.op("Max", start, end), axis=-1)
    scores = onnx.reshape(scores, (-1, 1, count))  # each class of each image is a batch item
    overlap = min(1, layer.settings.nms_param.nms_threshold)
    limits = [count], np.array([overlap]), np.array([layer.least_score])
    kept = onnx.op("NonMaxSuppression", boxes, scores, *limits)
    survivors = onnx.op("GatherND", scores, kept)
    scores = onnx.op("ScatterND", onnx.filled(_DROPPED, scores), kept, survivors)
    scores = onnx.reshape(scores, (-1, layer.classes * count))
    if 0 <= layer.settings.keep_top_k < layer.classes * count:
        best, places = onnx.ops("TopK", 2, scores, [layer.settings.keep_top_k])
        scores = onnx.op("ScatterElements", onnx.filled(_DROPPED, scores), places, best, axis=1)
    return scores


@converts("DetectionOutput")
def detection_output(
    onnx: Builder, layer: DetectionOutput, offsets: str, scores: str, priors: str, *pictures: str
) -> str:
    """Every class keeps a fixed number of candidates, best first, until rows are picked."""
    nms, classes = layer.settings.nms_param, layer.classes
    if nms.eta < 1 and nms.nms_threshold > 0.5:
        raise onnx.refuse("ONNX's suppression has no `eta`", BLOCK, "nms_param", "eta")
    if layer.top_k == 0:
        raise onnx.refuse("with a `top_k` of 0 it finds nothing", BLOCK, "nms_param", "top_k")
    count = layer.priors if layer.top_k < 0 else min(layer.top_k, layer.priors)
    labels = np.arange(classes)[:, None]
    scores = onnx.op("Transpose", onnx.reshape(scores, (-1, layer.priors, classes)), perm=(0, 2, 1))
    is_background = onnx.constant(labels == layer.settings.background_label_id, bool)
    scores = onnx.op("Where", is_background, _DROPPED, scores)
    scores, places = onnx.ops("TopK", 2, scores, [count])
    boxes = onnx.op("Expand", _decode(onnx, layer, offsets, priors), (1, classes, 1, 1))
    boxes = onnx.op("GatherND", boxes, onnx.op("Unsqueeze", places, [3]), batch_dims=2)
    is_kept = onnx.op("Greater", _suppress(onnx, layer, boxes, scores, count), _DROPPED)

    images, column = item_numbers(onnx, offsets), onnx.op("Unsqueeze", scores, [3])
    owners = onnx.op("Unsqueeze", images, [1, 2, 3]), labels[:, None]
    columns = [onnx.op("Expand", owner, onnx.op("Shape", column)) for owner in owners]
    rows = onnx.reshape(onnx.op("Concat", *columns, column, boxes, axis=3), (-1, ROW))
    fillers = onnx.op("Pad", onnx.op("Unsqueeze", images, [1]), (0, 0, 0, ROW - 1), -1)
    none_kept = onnx.op(
        "Equal", onnx.op("ReduceMax", onnx.op("Cast", is_kept, to=FLOAT), keepdims=0), 0
    )
    chosen = onnx.reshape(is_kept, [-1]), onnx.op("Expand", none_kept, onnx.op("Shape", images))
    rows = onnx.op("Concat", rows, fillers, axis=0)
    rows = onnx.op("Compress", rows, onnx.op("Concat", *chosen, axis=0), axis=0)
    onnx.axes.set_free(onnx.node.top[0], 2, f"{layer.name}_count")
    onnx.value_dependent.add(onnx.node.top[0])
    return onnx.op("Unsqueeze", rows, [0, 1])
