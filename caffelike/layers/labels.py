"""What the layers that compare scores with class labels have in common."""

from __future__ import annotations

import math

from caffelike.diagnostics import DataError
from caffelike.engines.formula import Expr, equal, floor, formula
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.softmax import without


@formula
def is_counted(label: Expr, ignored: Expr) -> Expr:
    return ~equal(label, ignored)


@formula
def is_bad_label(label: Expr, classes: Expr, ignored: Expr) -> Expr:
    return ~(
        ((label >= 0) & (label < classes) & equal(label, floor(label))) | equal(label, ignored)
    )


class Classifying(Builtin):
    """Bottom 0 holds scores with the classes along `axis`, and bottom 1 a label per position."""

    ignored = math.nan  # the label to pass over; NaN equals none

    def has_gradient(self, index: int) -> bool:
        return index != 1

    def match_labels(self, bottom: Blobs, axis: int, *path: str) -> None:
        """Set `axis`, `classes` and `label_shape`, and check the number of labels."""
        scores, labels = bottom[0], bottom[1]
        self.axis = self.axis_of(scores, axis, *path)
        self.classes = scores.shape[self.axis]
        self.label_shape = without(scores.shape, self.axis)
        wanted = math.prod(self.label_shape)
        if labels.count != wanted:
            raise self.shape_error(
                f"needs {wanted} labels for `{scores.name}` {scores.shape}, but `{labels.name}` "
                f"{labels.shape} holds {labels.count}",
                *("bottom", 1),
                hint="the scores come first, then one class number (not a one-hot row) for each",
            )

    def checked_labels(self, bottom: Blobs) -> Tensor:
        """The labels, lined up with the scores. A bad one raises an error after the pass."""
        name, at, classes, source = self.name, self.where("bottom", 1), self.classes, bottom[1].name

        def error(label: float) -> DataError:
            return DataError(
                f"`{name}` got the label {label:g} in `{source}`, but with {classes} classes "
                f"labels are whole numbers from 0 to {classes - 1}",
                code="bad-label",
                at=at,
                hint="raise the scoring layer's `num_output`, or set `ignore_label`",
            )

        labels = bottom[1].read(self.label_shape)
        self.ops.check(is_bad_label, labels, classes, self.ignored, error=error)
        return labels
