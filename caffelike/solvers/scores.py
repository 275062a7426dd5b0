"""A net's outputs as scores: reading, averaging and logging them in Caffe's words."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from caffelike.blobs.blob import tensor_of
from caffelike.engines.tensor import Array
from caffelike.graph import Graph

log = logging.getLogger("caffelike")


@dataclass
class Scores:
    """The loss and the flattened outputs of one pass, or their means over several."""

    loss: float = 0.0
    outputs: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def read(cls, graph: Graph, loss: float) -> Scores:
        blobs = graph.blobs
        return cls(loss, {name: tensor_of(blobs[name]).fetch().ravel() for name in graph.outputs})

    def describe(self, graph: Graph) -> Iterator[str]:
        """One `name = value` for every value of every output."""
        weights = {
            name: value.loss_weight
            for node in graph.nodes
            for name, value in zip(node.declaration.param.top, node.top, strict=False)
        }
        for name, values in self.outputs.items():
            weight = weights[name]
            for value in values.tolist():
                share = f" (* {weight:g} = {weight * value:g} loss)" if weight else ""
                yield f"{name} = {value:g}{share}"

    def log_outputs(self, graph: Graph, phase: str) -> None:
        if log.isEnabledFor(logging.INFO):
            for number, text in enumerate(self.describe(graph)):
                log.info("    %s net output #%d: %s", phase, number, text)


class Tally:
    """Averages the scores of passes. An output that changes its size is padded with zeros."""

    def __init__(self) -> None:
        self._sums = Scores()
        self._passes = 0

    def add(self, scores: Scores) -> None:
        self._passes += 1
        self._sums.loss += scores.loss
        for name, values in scores.outputs.items():
            total = self._sums.outputs.get(name, np.zeros(0))
            if len(total) < len(values):
                total = np.concatenate([total, np.zeros(len(values) - len(total))])
            with np.errstate(invalid="ignore"):
                total[: len(values)] += values
            self._sums.outputs[name] = total

    def mean(self) -> Scores:
        passes = max(1, self._passes)
        outputs = {name: total / passes for name, total in self._sums.outputs.items()}
        return Scores(self._sums.loss / passes, outputs)
