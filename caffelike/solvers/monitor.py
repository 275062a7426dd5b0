"""The test output that the best snapshot, early stopping and the plateau policy watch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from caffelike.config import Config
from caffelike.diagnostics import ConfigError, did_you_mean
from caffelike.engines.tensor import Array
from caffelike.graph import Graph, Node
from caffelike.layers.metrics.metric import Metric
from caffelike.layers.traits import Role
from caffelike.proto import pb
from caffelike.solvers.metrics import Event
from caffelike.solvers.scores import Scores, writers_of


@dataclass
class Standing:
    """How the watched value has fared. The counts are of tests without improvement."""

    best: float | None = None
    best_iter: int = 0
    since_best: int = 0
    since_drop: int = 0


class Monitor:
    """Watches the output named by `monitor`; by default the first metric, or else the test loss."""

    def __init__(self, solver: Config[pb.SolverParameter], test_graphs: Sequence[Graph]) -> None:
        self._param, self._origin = solver.message, solver.origin
        self.standing = Standing()
        self.net, self._output = self._find(test_graphs)
        self.name = self._output or "the test loss"
        self._sign = 1 if self._is_better_higher(test_graphs[self.net]) else -1
        writer, _ = writers_of(test_graphs[self.net]).get(self._output or "", (None, 0))
        self._skips_nan = writer is not None and isinstance(writer.layer, Metric)

    @staticmethod
    def is_wanted(param: pb.SolverParameter) -> bool:
        return param.snapshot_best or param.early_stop_patience > 0 or param.lr_policy == "plateau"

    def observe(self, tests: Sequence[Scores], iteration: int, tries_patience: bool = True) -> bool:
        """Take in a round of tests, and say whether it is the best so far."""
        scores, standing = tests[self.net], self.standing
        value = scores.loss if self._output is None else self._mean_of(scores.outputs[self._output])
        gain = math.inf if standing.best is None else self._sign * (value - standing.best)
        if math.isfinite(value) and gain > self._param.min_delta:
            self.standing = Standing(value, iteration)
            return True
        standing.since_best += tries_patience
        standing.since_drop += tries_patience
        return False

    def best_of(self, tests: Sequence[Event]) -> Event | None:
        """The first of the best among the test events of a metrics file."""
        ranks = []
        for event in tests:
            stored = event["outputs"].get(self._output) if self._output else event["loss"]
            value = self._sign * self._mean_of(np.array(stored, float, ndmin=1))
            if event.get("net") == self.net and math.isfinite(value):
                ranks.append((value, event))
        return max(ranks, key=lambda pair: pair[0])[1] if ranks else None

    def _mean_of(self, values: Array) -> float:
        """In a metric for each class, NaN stands for a class that does not occur."""
        if self._skips_nan and not np.isnan(values).all():
            values = values[~np.isnan(values)]
        return float(values.mean())

    def take_plateau(self) -> bool:
        """Whether the rate should drop now. If so, the wait starts again."""
        patience = max(1, self._param.plateau_patience)
        if self._param.lr_policy != "plateau" or self.standing.since_drop < patience:
            return False
        self.standing.since_drop = 0
        return True

    @property
    def has_given_up(self) -> bool:
        return 0 < self._param.early_stop_patience <= self.standing.since_best

    def describe(self) -> str:
        standing = self.standing
        if standing.best is None:
            return f"{self.name} was not finite in {standing.since_best} test(s)"
        return (
            f"{self.name} has not improved on {standing.best:g} (iteration {standing.best_iter}) "
            f"in {standing.since_best} test(s)"
        )

    def _find(self, graphs: Sequence[Graph]) -> tuple[int, str | None]:
        wanted = self._param.monitor
        names = [name for graph in graphs for name in graph.outputs]
        hint = f"`monitor` takes one of {', '.join(f'`{name}`' for name in dict.fromkeys(names))}"
        if wanted:
            for index, graph in enumerate(graphs):
                if wanted in graph.outputs:
                    return index, wanted
            raise ConfigError(
                f"`monitor` names `{wanted}`, which is no output of a test net",
                code="unknown-blob",
                at=self._origin.where("monitor"),
                hint=did_you_mean(wanted, names) or hint,
            )
        for node in graphs[0].nodes:
            for name in node.declaration.param.top[:1]:
                if _is_better_higher(node, 0) is not None and name in graphs[0].outputs:
                    return 0, name
        if any(value.loss_weight for node in graphs[0].nodes for value in node.top):
            return 0, None
        raise ConfigError(
            "the test net has no accuracy and no loss to watch",
            code="missing-field",
            at=self._origin.where("test_iter"),
            hint=hint,
        )

    def _is_better_higher(self, graph: Graph) -> bool:
        if self._param.monitor_mode != self._param.AUTO:
            return self._param.monitor_mode == self._param.MAX
        if self._output is None:
            return False
        (writer, top), name = writers_of(graph)[self._output], self._output.lower()
        if (is_higher := _is_better_higher(writer, top)) is not None:
            return is_higher
        if any(value.loss_weight for value in writer.top) or "loss" in name or "err" in name:
            return False
        if "acc" in name:
            return True
        raise ConfigError(
            f"cannot tell whether a higher or a lower `{self._output}` is better",
            code="missing-field",
            at=self._origin.where("monitor"),
            hint="add `monitor_mode: MAX` or `monitor_mode: MIN`",
        )


def _is_better_higher(node: Node, top: int) -> bool | None:
    """None unless that top is a metric."""
    if isinstance(node.layer, Metric):
        return node.layer.is_better_higher(top)
    return True if node.role is Role.METRIC else None
