"""The last layer of SSD: decoding boxes and suppressing those that overlap."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.detection.bottoms import coding_in_words, count_priors
from caffelike.layers.detection.geometry import (
    LAST_PIXEL,
    best_first,
    decode,
    onnx_decode,
    suppress,
)
from caffelike.layers.onnx_builder import FLOAT, OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import Role
from caffelike.proto import pb

DETECTION_TYPE = "DetectionOutput"
BLOCK = "detection_output_param"
ROW = 7  # image, class, score, left, top, right, bottom
_DROPPED = -math.inf  # the score of a box that is out of the running


@register(DETECTION_TYPE, bottoms=(3, 4), tops=1)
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
        if settings.clip and not settings.normalized_bbox:
            raise self.error("can `clip` only boxes that are normalized", BLOCK, "clip")
        # What takes a box to its outer edges. CORNER offsets do not depend on a prior's size.
        self.margin = LAST_PIXEL * (not settings.normalized_bbox)
        self.prior_margin = self.margin * (settings.code_type != pb.PriorBoxParameter.CORNER)

    @classmethod
    def box_coding(cls, param: pb.LayerParameter) -> str:
        own = param.detection_output_param
        return coding_in_words(
            own.code_type, own.variance_encoded_in_target, own.background_label_id
        )

    def has_gradient(self, index: int) -> bool:
        return False

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        planes = (1, 2) if self.settings.variance_encoded_in_target else (2,)
        self.priors = count_priors(self, bottom, self.boxes_per_prior, self.classes, planes)
        top[0].reshape(1, 1, 1, ROW)

    def _detect(self, image: int, boxes: Array, scores: Array) -> Array:
        """One image's rows, from boxes (priors, 1 or classes, 4) and scores (priors, classes)."""
        picks = []
        for label, column in enumerate(np.ascontiguousarray(scores.T)):
            counts = label != self.settings.background_label_id
            picked = np.flatnonzero((column > self.least_score) & counts)
            picks.append(picked[best_first(column[picked], self.top_k)])
        priors = np.concatenate(picks)
        labels = np.repeat(np.arange(self.classes), list(map(len, picks)))
        ranks, corners = scores[priors, labels], boxes[priors, labels % self.boxes_per_prior]
        kept = np.sort(self._survivors(labels, ranks, corners + self.margin))
        return np.column_stack(
            [np.full(len(kept), image), labels[kept], ranks[kept], corners[kept]]
        )

    def _survivors(self, labels: Array, scores: Array, boxes: Array) -> Array:
        """Among candidates in order of class and falling score."""
        nms, limit = self.settings.nms_param, self.settings.keep_top_k
        if limit >= 0 and nms.eta == 1:
            # All classes at once, best first: most candidates are then never looked at.
            order = best_first(scores)
            return order[suppress(boxes[order], nms.nms_threshold, 1, limit, labels[order])]
        classes = np.split(np.arange(len(labels)), np.flatnonzero(np.diff(labels)) + 1)
        kept = np.concatenate(
            [own[suppress(boxes[own], nms.nms_threshold, nms.eta, limit)] for own in classes]
        )
        return np.asarray(kept[best_first(scores[kept], limit)])

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        settings, batch = self.settings, bottom[0].batch
        offsets, scores, priors = (blob.tensor().fetch() for blob in bottom[:3])
        offsets = offsets.reshape(batch, self.priors, self.boxes_per_prior, 4)
        scores = scores.reshape(batch, self.priors, self.classes)
        corners, variances = priors[0, [0, -1]].reshape(2, self.priors, 1, 4)
        with np.errstate(all="ignore"):
            scaled = offsets if settings.variance_encoded_in_target else offsets * variances
            boxes = decode(scaled, corners + self.prior_margin, settings.code_type)
            if settings.clip:
                boxes = boxes.clip(0, 1)
            found = list(map(self._detect, range(batch), boxes, scores))
        if any(map(len, found)):
            rows = np.concatenate(found)
        else:
            rows = np.column_stack([np.arange(batch), np.full((batch, ROW - 1), -1)])
        top[0].reshape(1, 1, *rows.shape)
        top[0].tensor().assign(rows)

    def lint(self, site: Site) -> None:
        """Published deploy nets keep the setting too, but only a test over a set has files due."""
        is_test = any(getattr(each.layer, "gives_boxes", False) for each in site.upstream())
        if is_test and self.settings.save_output_param.output_directory:
            message = "writes no files of results into its `output_directory`"
            hint = "`caffelike predict --output boxes.csv` lists the boxes"
            site.warn("ignored-setting", message, BLOCK, "save_output_param", hint=hint)

    def to_onnx(
        self, onnx: OnnxBuilder, offsets: str, scores: str, priors: str, *pictures: str
    ) -> str:
        """Every class keeps a fixed number of candidates, best first, until rows are picked."""
        nms, classes = self.settings.nms_param, self.classes
        if nms.eta < 1 and nms.nms_threshold > 0.5:
            raise onnx.refuse("ONNX's suppression has no `eta`", BLOCK, "nms_param", "eta")
        if self.top_k == 0:
            raise onnx.refuse("with a `top_k` of 0 it finds nothing", BLOCK, "nms_param", "top_k")
        count = self.priors if self.top_k < 0 else min(self.top_k, self.priors)
        labels = np.arange(classes)[:, None]
        scores = onnx.op(
            "Transpose", onnx.reshape(scores, (-1, self.priors, classes)), perm=(0, 2, 1)
        )
        is_background = onnx.constant(labels == self.settings.background_label_id, bool)
        scores = onnx.op("Where", is_background, _DROPPED, scores)
        scores, places = onnx.ops("TopK", 2, scores, [count])
        boxes = onnx.op("Expand", self._onnx_boxes(onnx, offsets, priors), (1, classes, 1, 1))
        boxes = onnx.op("GatherND", boxes, onnx.op("Unsqueeze", places, [3]), batch_dims=2)
        is_kept = onnx.op("Greater", self._onnx_suppress(onnx, boxes, scores, count), _DROPPED)

        images, column = onnx.item_numbers(offsets), onnx.op("Unsqueeze", scores, [3])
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
        onnx.depends_on_values(onnx.top[0], 2)
        return onnx.op("Unsqueeze", rows, [0, 1])

    def _onnx_boxes(self, onnx: OnnxBuilder, offsets: str, priors: str) -> str:
        """Corners (N, 1 or classes, priors, 4)."""
        settings = self.settings
        offsets = onnx.reshape(offsets, (-1, self.priors, self.boxes_per_prior, 4))
        offsets = onnx.op("Transpose", offsets, perm=(0, 2, 1, 3))
        priors = onnx.reshape(onnx.slice(priors, {0: (0, 1)}), (-1, self.priors, 4))
        corners = onnx.slice(priors, {0: (0, 1)})
        if not settings.variance_encoded_in_target:
            offsets = onnx.op("Mul", offsets, onnx.slice(priors, {0: (1, 2)}))
        if not settings.normalized_bbox:
            corners = onnx.op("Add", corners, self.prior_margin)
        boxes = onnx_decode(onnx, offsets, corners, settings.code_type)
        return onnx.op("Clip", boxes, 0, 1) if settings.clip else boxes

    def _onnx_suppress(self, onnx: OnnxBuilder, boxes: str, scores: str, count: int) -> str:
        """The scores as (N, classes * count), with those of the losing boxes dropped."""
        if not self.settings.normalized_bbox:
            boxes = onnx.op("Add", boxes, self.margin)
        # ONNX would turn an inside-out box around, where SSD lets it overlap nothing.
        start, end = onnx.ops("Split", 2, onnx.reshape(boxes, (-1, count, 4)), axis=-1)
        boxes = onnx.op("Concat", start, onnx.op("Max", start, end), axis=-1)
        scores = onnx.reshape(scores, (-1, 1, count))  # each class of each image is a batch item
        overlap = min(1, self.settings.nms_param.nms_threshold)
        limits = [count], np.array([overlap]), np.array([self.least_score])
        kept = onnx.op("NonMaxSuppression", boxes, scores, *limits)
        survivors = onnx.op("GatherND", scores, kept)
        scores = onnx.op("ScatterND", onnx.filled(_DROPPED, scores), kept, survivors)
        scores = onnx.reshape(scores, (-1, self.classes * count))
        if 0 <= self.settings.keep_top_k < self.classes * count:
            best, places = onnx.ops("TopK", 2, scores, [self.settings.keep_top_k])
            scores = onnx.op("ScatterElements", onnx.filled(_DROPPED, scores), places, best, axis=1)
        return scores
