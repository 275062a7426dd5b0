"""The bases of the layers that score a prediction, and learn nothing from it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from caffelike.blobs.value import Value
from caffelike.data.targets import Target
from caffelike.diagnostics import counted, did_you_mean, shown
from caffelike.engines.tensor import Array, Shape
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.shape_checks import check_alike
from caffelike.layers.site import Site
from caffelike.layers.traits import Role
from caffelike.proto import pb

BLOCK = "metrics_param"
HIGHER, LOWER = True, False

Totals = dict[str, Array]  # counts and sums, in float64


@dataclass(frozen=True)
class Comparison:
    """Some items' predictions held against the truth, both in the data's own terms.

    `badness` ranks the items: it is infinite for a NaN prediction, and NaN if nothing counts.
    """

    totals: Totals
    badness: Array
    predicted: Array
    truth: Array


class Metric(Builtin):
    """Bottom 0 is a prediction, and bottom 1 the truth."""

    role = Role.METRIC
    target = Target()
    eval_type = "classification"  # what SSD's solver calls a test with such a layer
    pictures: Value | None = None  # if it reads a detector's rows: a blob with the batch's items

    def has_gradient(self, index: int) -> bool:
        return False

    def follow(self, target: Target) -> None:
        """Learn what the labels mean from the data layer that gives them."""
        self.target = target

    def follow_solver(self, solver: pb.SolverParameter) -> None:
        """Take up what the solver that tests this net says about scoring."""

    def is_better_higher(self, top: int) -> bool | None:
        """None if that top is no score."""
        return True

    def value_names(self, top: int) -> Sequence[str]:
        """What each of a top's values is about, if that is known."""
        return ()

    def class_names(self, count: int) -> list[str]:
        """A class that has no name goes by its number."""
        known = self.target.classes
        return [known[k] if k < len(known) else str(k) for k in range(count)]


class PooledMetrics(Metric):
    """Metrics that follow from totals, so that those of a whole test owe nothing to its batches.

    The tops choose among `offers`, and hold the figures of one batch.
    """

    eager = True
    blocks = (BLOCK,)
    offers: ClassVar[Mapping[str, bool | None]]  # each metric, and whether higher is better
    badness: str  # what an item's badness is, in words
    unread: tuple[str, ...] = ("axis", "ignore_label")  # of its block
    tops_hold_figures = True  # else a test reports the figures in their place
    last: Comparison  # of the latest pass

    def compare_batch(self, *bottoms: Array) -> Comparison:
        """Compare the bottoms' values."""
        raise NotImplementedError

    def compare(self, predicted: Array, truth: Array) -> Comparison:
        """Compare values in the data's own terms, as `Target.restore` gives them, item by item."""
        raise NotImplementedError

    def unless_lost(self, predicted: Array, output: Array) -> Array:
        """What was restored from an item's output, marked as no answer if that held NaN."""
        return predicted

    def figures(self, totals: Totals) -> dict[str, Array]:
        """Every metric. One that the totals leave undefined is NaN."""
        raise NotImplementedError

    def cautions(self, totals: Totals) -> Iterator[str]:
        """What a reader of the figures must know."""
        if not totals["count"].any():
            yield f"`{self.name}` has found nothing to score: all is ignored, masked or missing"
        if lost := int(totals["lost"]):
            yield f"`{self.name}` got NaN or infinity in {counted(lost, 'prediction')}"

    def details(self, totals: Totals) -> Iterator[str]:
        """Lines for a test's log, beside its outputs."""
        yield from ()

    def class_table(self, totals: Totals) -> dict[int, list[str]]:
        """The classes that belong in a report, each with the metrics to show for it."""
        return {}

    def definitions(self) -> dict[str, str]:
        """In words, each reported metric whose name alone leaves room for doubt."""
        return {}

    def merged(self, totals: Totals, more: Totals) -> Totals:
        return {name: values + more[name] for name, values in totals.items()}

    def reported(self) -> list[str]:
        """The single numbers that belong in a report."""
        return [name for name in self.offers if not self.shape_of(name)]

    def shape_of(self, metric: str) -> Shape:
        return ()

    def configure(self) -> None:
        param = self.layer_param
        self.metrics = list(param.metrics_param.metric or param.top)
        path = (BLOCK, "metric") if param.metrics_param.metric else ("top",)
        if len(self.metrics) != len(param.top):
            message = f"has {len(self.metrics)} `metric` for {counted(len(param.top), 'top')}"
            raise self.error(message, *path, hint="give one for each top, or none")
        for index, name in enumerate(self.metrics):
            if name not in self.offers:
                listed = f"a top's name, or its `metric`, is one of {', '.join(self.offers)}"
                hint = did_you_mean(name, self.offers) or listed
                raise self.error(f"knows no metric {shown(name)}", *path, index, hint=hint)

    def is_better_higher(self, top: int) -> bool | None:
        return self.offers[self.metrics[top]]

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.match_bottoms(bottom)
        for blob, metric in zip(top, self.metrics, strict=True):
            blob.reshape(self.shape_of(metric))

    def match_bottoms(self, bottom: Blobs) -> None:
        check_alike(self, bottom)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.last = self.compare_batch(*(np.atleast_1d(blob.tensor().fetch()) for blob in bottom))
        figures = self.figures(self.last.totals)
        for blob, metric in zip(top, self.metrics, strict=True):
            with np.errstate(over="ignore"):
                blob.tensor().assign(np.asarray(figures[metric], np.float32))

    def lint(self, site: Site) -> None:
        super().lint(site)
        first, second = (_is_learned(writer) for writer in site.writers[:2])
        if second and not first:
            message = f"takes `{site.bottom[0].name}` for the prediction, which has met no weights"
            site.warn("odd-loss-input", message, "bottom", hint="swap the first two bottoms")
        for name in self.unread:
            if self.layer_param.metrics_param.HasField(name):
                hint = "it belongs to ClassMetrics"
                site.warn("ignored-setting", f"makes no use of `{name}`", BLOCK, name, hint=hint)


def _is_learned(writer: Site | None) -> bool:
    return writer is not None and any(x.traits.weight_block() for x in (writer, *writer.upstream()))


def by_item(values: Array) -> Array:
    """A row for each item."""
    return values.reshape(len(values), values[:1].size)


def ratio(total: Array, count: Array) -> Array:
    """NaN where there was nothing to count."""
    return np.where(count > 0, total / np.where(count > 0, count, 1), np.nan)


def as_totals(**sums: ArrayLike) -> Totals:
    return {name: np.asarray(value, np.float64) for name, value in sums.items()}
