"""A model's scores over its whole TEST set, with its classes and its worst samples."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from caffelike.config import Config
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.diagnostics import Report
from caffelike.engines.tensor import Array, Shape
from caffelike.graph import Graph, Node
from caffelike.graph.declarations import Declaration, active_layers, compared_blobs
from caffelike.graph.sources import label_source
from caffelike.layers.data.base import DataLayer
from caffelike.layers.metrics.metric import Comparison, PooledMetrics, Totals
from caffelike.layers.registry import traits_of
from caffelike.layers.traits import Role
from caffelike.model import Model
from caffelike.proto import pb
from caffelike.solvers.scores import Scores
from caffelike.solvers.testing import Test


@dataclass(frozen=True)
class Sample:
    """One record. `predicted` and `truth` are class numbers, depths or numbers, in data's terms.

    A detector's are rows of (class, score, corners) and (class, corners), as shares of the input.
    """

    number: int
    name: str
    picture: str | None
    badness: float
    predicted: Array
    truth: Array
    pixels: Array | None = field(default=None, repr=False)  # of a picture with boxes


@dataclass
class Evaluation:
    """What a test of the whole set found. A figure that is undefined is None.

    `samples` is how many were scored, and `metrics` has the figures by name. `definitions` spells
    out those whose name leaves a doubt, and `warnings` say where one may mislead.
    `classes` has each class's precision, recall, f1 and support (its number of labels), and for
    label maps its iou; a detector has ap in place of f1.
    `confusion[label, prediction]` counts in the order of `class_names`.
    `worst` starts with the sample whose `badness` is greatest; `badness` says what that is.
    """

    samples: int
    metrics: dict[str, float | None] = field(default_factory=dict)
    classes: dict[str, dict[str, float | None]] = field(default_factory=dict)
    class_names: list[str] = field(default_factory=list)
    confusion: Array | None = field(default=None, repr=False)
    worst: list[Sample] = field(default_factory=list, repr=False)
    badness: str = field(default="", repr=False)
    warnings: list[str] = field(default_factory=list)
    definitions: dict[str, str] = field(default_factory=dict, repr=False)

    def to_json(self) -> dict[str, Any]:
        """The figures as `evaluate --json` prints them."""
        found = {"samples": self.samples, "metrics": self.metrics, "classes": self.classes}
        return found | ({"definitions": self.definitions} if self.definitions else {})


def evaluate(
    model: Model, worst: int = 16, progress: Callable[[int, int], object] | None = None
) -> Evaluation:
    """Score every record once. `progress` is told how many are done, and of how many.

    The classes and samples are those of the net's first layer of pooled metrics (`add_metrics`).
    Maps are scored at each picture's own size, where the data layer has them at that size.
    """
    graph, test = model.graph, Test(model)
    source = test.layers[0]
    judges = [_Judge(graph, n, source, worst) for n in graph.nodes if _is_pooled(type(n.layer))]

    def observe(scores: Scores, records: range) -> None:
        for judge in judges:
            judge.observe(records)
        if progress:
            progress(records.stop, source.record_count)

    scores, found = test.run(observe), Evaluation(source.record_count)
    scores.totals = {graph.nodes.index(judge.node): judge.totals for judge in judges}
    found.warnings = list(scores.cautions(graph))
    for judge in judges:
        judge.report(found, is_first=judge is judges[0])
    judged = {name for judge in judges for name in judge.node.declaration.param.top}
    for name, values in scores.outputs.items():
        if name not in judged and not graph.blobs[name].shape:
            found.metrics.setdefault(name, _number(values[0]))
    return found


def add_metrics(config: Config[pb.NetParameter], state: pb.NetState) -> None:
    """Give a net that has no pooled metrics those that fit its accuracy, or else its main loss."""
    layers = active_layers(config, state, Report())
    direct = [x for x in layers if x.role.is_scoring and compared_blobs(x, layers) == x.bottoms[:2]]
    fitting = [(x, param) for x in direct if (param := x.traits.measured_by(x.param)) is not None]
    if not fitting or any(_is_pooled(layer.traits) for layer in layers):
        return
    judge, param = max(
        reversed(fitting),  # of equals, the last is the net's real head
        key=lambda pair: (pair[0].role is Role.METRIC, sum(pair[0].loss_weights)),
    )
    kind, bottoms = traits_of(param.type), list(judge.param.bottom)
    assert issubclass(kind, PooledMetrics)
    if judge.traits.is_symmetric:
        learned = _learned_blobs(layers)
        bottoms[:2] = sorted(bottoms[:2], key=lambda name: name not in learned)
    param.name = f"{judge.param.name}/metrics"
    param.bottom.extend(bottoms)
    param.top.append(param.name)
    param.metrics_param.metric.append(next(iter(kind.offers)))
    origins = config.origin.fields.get("layer", [])
    if len(origins) == len(config.message.layer):
        origins.append(judge.origin)
    config.message.layer.append(param)


def _learned_blobs(layers: list[Declaration]) -> set[str]:
    """Those that depend on weights."""
    learned: set[str] = set()
    for layer in layers:
        if layer.traits.weight_block() or learned.intersection(layer.param.bottom):
            learned.update(layer.param.top)
    return learned


def _is_pooled(cls: type) -> bool:
    return issubclass(cls, PooledMetrics)


class _Judge:
    """Follows one layer of pooled metrics through a test."""

    def __init__(self, graph: Graph, node: Node, source: DataLayer, worst: int) -> None:
        assert isinstance(node.layer, PooledMetrics)
        self.node, self.layer, self._most = node, node.layer, worst
        labeller = label_source(graph.nodes, node)
        self._source = labeller or source
        self._preparation = labeller.preparation() if labeller else None
        self.totals: Totals = {}
        self._worst: list[Sample] = []

    def observe(self, records: range) -> None:
        outputs = None
        for index, number in enumerate(records):
            if self._preparation is None or (truth := self._source.truth(number)) is None:
                return self._add(self.layer.last, records)
            outputs = self.node.bottom[0].tensor().fetch() if outputs is None else outputs
            predicted = _restored(self._preparation, outputs[index], truth.shape)
            predicted = self.layer.unless_lost(predicted, outputs[index])
            self._add(self.layer.compare(predicted[None], truth[None]), records[index : index + 1])

    def _add(self, found: Comparison, records: range) -> None:
        self.totals = self.layer.merged(self.totals, found.totals) if self.totals else found.totals
        if len(found.badness) != len(records):  # the net has regrouped its items
            return
        ranked = np.argsort(-found.badness, kind="stable")[: self._most]
        for index in ranked[~np.isnan(found.badness[ranked])]:
            record, badness = self._source.record(records[index]), float(found.badness[index])
            values = np.array(found.predicted[index]), np.array(found.truth[index])
            self._worst.append(
                Sample(records[index], record.name, record.picture, badness, *values)
            )
        self._worst.sort(key=lambda sample: -sample.badness)
        del self._worst[self._most :]

    def report(self, found: Evaluation, is_first: bool) -> None:
        layer, figures = self.layer, self.layer.figures(self.totals)
        for name in layer.reported():
            found.metrics[name if is_first else f"{layer.name}/{name}"] = _number(figures[name])
        if not is_first:
            return
        found.worst, found.badness = self._worst, layer.badness
        found.definitions = layer.definitions()
        if table := layer.class_table(self.totals):
            counts = self.totals["count"]
            found.class_names = layer.class_names(len(counts))
            for k, shown in table.items():
                row = {metric: _number(figures[metric][k]) for metric in shown}
                found.classes[found.class_names[k]] = row | {"support": int(counts[k])}
        if "confusion" in figures:
            found.confusion = figures["confusion"].astype(np.int64)


def _restored(preparation: Preparation, output: Array, shape: Shape) -> Array:
    """An item's output as `predict` gives it, for a record whose truth has that shape."""
    inputs = preparation.inputs
    view = inputs.view((shape[-2], shape[-1])) if isinstance(inputs, PictureInput) else None
    return preparation.target.restore(output, view).reshape(shape)


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None
