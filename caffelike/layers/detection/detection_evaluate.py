"""Scoring a detector: which detections are true, and the mean average precision of a test."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from caffelike.data.boxes import LABEL_ROW, areas, intersections
from caffelike.diagnostics import DataError, MissingFileError, counted, printable, shown
from caffelike.diagnostics.wording import listed
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.lists import Locator, read_sizes
from caffelike.layers.base import Blobs
from caffelike.layers.data.base import DataLayer
from caffelike.layers.detection.average_precision import AP_VERSIONS, average_precision
from caffelike.layers.detection.bottoms import (
    NOTHING,
    Truth,
    check_rows,
    is_index,
    read_truth,
)
from caffelike.layers.detection.detection_output import ROW
from caffelike.layers.detection.geometry import overlaps
from caffelike.layers.metrics.metric import HIGHER, Comparison, PooledMetrics, Totals, ratio
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.proto import pb

BLOCK = "detection_evaluate_param"
CONFIDENT = 0.5  # the score from which a detection counts in precision, recall and badness
_VERDICT_ROW = 5  # picture, class, score, true, false
_AP_WORDS = {
    "Integral": "over all points, not interpolated",
    "MaxIntegral": "interpolated over all points, as in Pascal VOC since 2010",
    "11point": "interpolated at 11 points, as in Pascal VOC 2007",
}


@register("DetectionEvaluate", bottoms=2, tops=1)
class DetectionEvaluate(PooledMetrics):
    """Holds the rows of `DetectionOutput` against the labels of `AnnotatedData`.

    The top is (1, 1, rows, 5): a row (-1, class, true boxes, -1, -1) for each class but the
    background, then (picture, class, score, true, false) for each detection. A solver, `test` and
    `evaluate` pool these rows, and report the [mean average precision](metrics.md#detection).
    """

    comes_from = "SSD"
    blocks = (BLOCK,)
    offers = MappingProxyType(dict.fromkeys(["map", "ap", "precision", "recall"], HIGHER))
    badness = "missed and false boxes"
    unread = ()
    tops_hold_figures = False
    _has_solver = False
    shows_classes = False  # whether a test logs each class's average precision
    eval_type = "detection"

    def configure(self) -> None:
        self.settings = settings = self.layer_param.detection_evaluate_param
        self.metrics, self.ap_version = ["map"], settings.ap_version
        self.classes = self.positive(BLOCK, "num_classes")
        self.positive(BLOCK, "overlap_threshold")
        self.background = settings.background_label_id
        if not -1 <= self.background < self.classes:
            message = f"needs a `background_label_id` from -1 to {self.classes - 1}"
            raise self.error(message, BLOCK, "background_label_id")
        if self.ap_version not in AP_VERSIONS:
            message = f"knows no `ap_version` {shown(self.ap_version)}"
            raise self.error(message, BLOCK, "ap_version", hint=f"choose {', '.join(AP_VERSIONS)}")
        if settings.difficult_is_crowd and settings.evaluate_difficult_gt:
            message = "needs `evaluate_difficult_gt: false`, since a crowd cannot be found"
            raise self.error(message, BLOCK, "difficult_is_crowd")
        resize = settings.resize_param
        self._is_padded = resize.resize_mode == pb.ResizeParameter.FIT_LARGE_SIZE_AND_PAD
        if self._is_padded and not (resize.height and resize.width):
            raise self.error("needs the padded `height` and `width`", BLOCK, "resize_param")
        self._sizes: Array = np.zeros((0, 2))
        self._seen = 0  # pictures so far, as a place in the file of sizes

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        if name := self.settings.name_size_file:
            at, locator = self.where(BLOCK, "name_size_file"), Locator(self.origin.folders())
            try:
                self._sizes = read_sizes(Path(locator.require(name, "file of sizes", at)))
            except MissingFileError:
                if not self.context.probing:
                    raise

    def follow_solver(self, solver: pb.SolverParameter) -> None:
        self._has_solver = True
        self.shows_classes = solver.show_per_class_result
        if solver.HasField("ap_version"):
            self.ap_version = solver.ap_version

    @property
    def foreground(self) -> list[int]:
        return [label for label in range(self.classes) if label != self.background]

    def get_state(self) -> dict[str, Any]:
        return {"seen": self._seen} if len(self._sizes) else {}

    def set_state(self, state: dict[str, Any]) -> None:
        self._seen = state.get("seen", 0)

    def value_names(self, top: int) -> Sequence[str]:
        """Without its solver, a net may be scored by another definition than in training."""
        return () if self._has_solver else [f"mean average precision, {self.ap_version}"]

    def shape_of(self, metric: str) -> Shape:
        return () if metric == "map" else (self.classes,)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        check_rows(self, bottom[0], 0, ROW, "detections")
        check_rows(self, bottom[1], 1, LABEL_ROW, "labels")
        rows = self.classes - (self.background >= 0) + bottom[0].count // ROW
        top[0].reshape(1, 1, rows, _VERDICT_ROW)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        rows, labels = (blob.tensor().fetch() for blob in bottom)
        rows = rows.reshape(-1, ROW)
        known = math.inf if self.pictures is None else self.pictures.batch
        truth = read_truth(self, 1, labels, known, self.classes, self.background)
        found = self._checked(rows[(rows[:, 0] != NOTHING) & (rows[:, 1] != NOTHING)])
        batch = int(max([-1, *rows[:, 0], *truth.pictures]) + 1 if known == math.inf else known)
        pairs = [(found[found[:, 0] == i], truth[truth.pictures == i]) for i in range(batch)]
        verdicts = [self._judge(*pair, self._seen + i) for i, pair in enumerate(pairs)]
        self._seen = (self._seen + batch) % max(1, len(self._sizes))
        counts = np.bincount(truth.classes[self._counts(truth)], minlength=self.classes)
        header = np.full((len(self.foreground), _VERDICT_ROW), -1.0)
        header[:, 1], header[:, 2] = self.foreground, counts[self.foreground]
        table = np.concatenate([header, *verdicts])
        top[0].reshape(1, 1, *table.shape)
        top[0].tensor().assign(table)

        decided = table[len(header) :][table[len(header) :, 3:].any(1), 1:4].astype(np.float32)
        lost = np.count_nonzero(~np.isfinite(found).all(1))
        self.last = Comparison(
            {"count": counts.astype(float), "lost": np.asarray(lost), "rows": _ragged([decided])},
            np.array([self._mistakes(x, own) for x, (_, own) in zip(verdicts, pairs, strict=True)]),
            _ragged([own[own[:, 2] >= CONFIDENT, 1:] for own, _ in pairs]),
            _ragged([np.column_stack([own.classes, own.corners]) for _, own in pairs]),
        )

    def _checked(self, found: Array) -> Array:
        labels = found[:, 1]
        for label in labels[~is_index(labels, self.classes) | (labels == self.background)][:1]:
            raise DataError(
                f"`{self.name}` got a detection of class {label:g}, but has {self.classes} classes "
                f"with the background {self.background}",
                code="bad-label",
                at=self.where(BLOCK, "num_classes"),
                hint="give it the detector's `num_classes` and `background_label_id`",
            )
        return found

    def _counts(self, truth: Truth) -> Array:
        return np.asarray(~truth.is_difficult | self.settings.evaluate_difficult_gt)

    def _judge(self, found: Array, truth: Truth, number: int) -> Array:
        """The verdicts on one picture's detections."""
        has_box = np.isin(found[:, 1], truth.classes)
        found = found[np.lexsort((np.where(has_box, -found[:, 2], 0), found[:, 1]))]
        is_true, is_excused = np.zeros((2, len(found)), bool)
        if len(truth):
            ours, true = (self._in_pixels(x, number) for x in (found[:, 3:], truth.corners))
            table = overlaps(ours, true, extra=int(len(self._sizes) > 0))
            is_crowd = truth.is_difficult & self.settings.difficult_is_crowd
            table[(found[:, 1:2] != truth.classes) | is_crowd] = 0
            nearest, hits = table.argmax(1), table.max(1) >= self.settings.overlap_threshold
            is_excused = hits & ~self._counts(truth)[nearest]
            claims = np.flatnonzero(hits & ~is_excused)
            is_true[claims[np.unique(nearest[claims], return_index=True)[1]]] = True
            is_excused |= ~is_true & self._lies_in(found, truth[is_crowd])
        return np.column_stack([found[:, :3], is_true, ~is_true & ~is_excused])

    def _lies_in(self, found: Array, crowds: Truth) -> Array:
        corners = found[:, None, 3:]
        common = intersections(corners, crowds.corners) * (found[:, 1:2] == crowds.classes)
        is_within = (common > 0) & (common >= self.settings.overlap_threshold * areas(corners))
        return np.asarray(is_within.any(1))

    def _in_pixels(self, corners: Array, number: int) -> Array:
        if not len(self._sizes):
            return corners
        extent = np.tile(self._sizes[number % len(self._sizes), ::-1], 2).astype(corners.dtype)
        if self._is_padded:
            resize = self.settings.resize_param
            share = extent / np.tile([resize.width, resize.height], 2)
            corners = (corners - 0.5) * (share.max() / share) + 0.5
        return np.asarray(corners.clip(0, 1) * extent)

    def _mistakes(self, verdicts: Array, truth: Truth) -> float:
        true, false = verdicts[verdicts[:, 2] >= CONFIDENT, 3:].sum(0)
        return float(np.count_nonzero(self._counts(truth)) - true + false)

    def merged(self, totals: Totals, more: Totals) -> Totals:
        sums = {name: totals[name] + more[name] for name in ("count", "lost")}
        return sums | {"rows": np.concatenate([totals["rows"], more["rows"]])}

    def figures(self, totals: Totals) -> dict[str, Array]:
        labels, scores, is_true = np.concatenate(list(totals["rows"])).T
        labels, counts = labels.astype(int), totals["count"]
        precisions = np.full(self.classes, np.nan)
        for label in self.foreground:
            own = np.flatnonzero(labels == label)
            hits = is_true[own] > 0
            precisions[label] = average_precision(scores[own], hits, counts[label], self.ap_version)
        sure = scores >= CONFIDENT
        hits = np.bincount(labels[sure], is_true[sure], self.classes)
        return {
            "map": ratio(np.nansum(precisions), np.asarray(len(self.foreground))),
            "ap": precisions,
            "precision": ratio(hits, np.bincount(labels[sure], minlength=self.classes)),
            "recall": ratio(hits, counts),
        }

    def definitions(self) -> dict[str, str]:
        words = (
            f"the mean over {len(self.foreground)} classes of the average precision at an IoU of "
            f"{self.settings.overlap_threshold:g}, {_AP_WORDS[self.ap_version]}"
        )
        if self.settings.difficult_is_crowd:
            words += "; crowds, and the detections within them, do not count"
        elif not self.settings.evaluate_difficult_gt:
            words += "; difficult objects do not count"
        return {"map": words, "precision and recall": f"from a score of {CONFIDENT}"}

    def class_table(self, totals: Totals) -> dict[int, list[str]]:
        return {label: ["ap", "precision", "recall"] for label in self.foreground}

    def details(self, totals: Totals) -> Iterator[str]:
        if self.shows_classes:
            precisions, names = self.figures(totals)["ap"], self.class_names(self.classes)
            for label in self.foreground:
                name = "" if names[label] == str(label) else f" ({printable(names[label])})"
                yield f"class{label}: {precisions[label]:g}{name}"

    def cautions(self, totals: Totals) -> Iterator[str]:
        yield from super().cautions(totals)
        names = self.class_names(self.classes)
        absent = [names[label] for label in self.foreground if not totals["count"][label]]
        if absent and totals["count"].any():
            yield (
                f"`{self.name}` has seen no box of class {listed(absent)}; such a class counts as "
                "0 in the mean average precision"
            )

    def lint(self, site: Site) -> None:
        super().lint(site)
        source = site.writers[1].layer if site.writers[1] else None
        if not (site.has_shapes and isinstance(source, DataLayer) and len(self._sizes)):
            return
        if source.record_count not in (0, len(self._sizes)):
            message = (
                f"has the sizes of {counted(len(self._sizes), 'picture')}, but `{source.name}` has "
                f"{counted(source.record_count, 'record')}"
            )
            hint = "the file needs a line for each record, in their order"
            site.warn("odd-setting", message, BLOCK, "name_size_file", hint=hint)


def _ragged(arrays: Sequence[Array]) -> Array:
    """An array of arrays, which may differ in length. Joining two of them copies no rows."""
    return np.fromiter(arrays, object, len(arrays))
