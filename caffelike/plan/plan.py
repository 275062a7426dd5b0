"""`Plan`: the passes over ranges of a graph's layers."""

from __future__ import annotations

import itertools
from collections.abc import Collection

from caffelike.blobs.value import InPlaceBlob
from caffelike.graph import Graph
from caffelike.plan.reuse import mark_dropped
from caffelike.plan.steps import EagerStep, Step, StepContext, Stretch
from caffelike.plan.workspace import Workspace
from caffelike.proto import pb

# Cached ranges may together cover the net this many times.
_CACHED_COVERS = 6


class Plan:
    """Forward and backward over a range of a graph's layers; both ends are included.

    With `keep`, activations share memory, and only inputs, outputs and those blobs can be read.
    """

    def __init__(
        self, graph: Graph, fuse: bool = True, keep: Collection[str] | None = None
    ) -> None:
        self.graph = graph
        ops = graph.context.ops
        names = {
            value: blob
            for blob in graph.blobs.values()
            if isinstance(blob, InPlaceBlob)
            for value in blob.values
        }
        reusing = []
        if keep is not None:
            mark_dropped(graph, keep)
            reusing = [value for node in graph.nodes for value in node.top]
        is_inference = graph.state.phase == pb.TEST
        self.context = StepContext(ops, Workspace(ops.engine), names, fuse, is_inference, reusing)
        self._steps: dict[tuple[int, int], list[Step]] = {}

    def forward(self, first: int = 0, last: int | None = None) -> float:
        """Run the layers and return their loss."""
        loss = 0.0
        for step in self.steps(first, last):
            loss += step.forward()
        return loss

    def backward(
        self, first: int = 0, last: int | None = None, merge_fan_outs: bool = False
    ) -> None:
        """With `merge_fan_outs`, the tops of automatic splits get no diffs of their own."""
        for step in reversed(self.steps(first, last)):
            step.backward(merge_fan_outs)

    def steps(self, first: int = 0, last: int | None = None) -> list[Step]:
        nodes = self.graph.nodes
        key = (first, len(nodes) if last is None else last + 1)
        steps = self._steps.pop(key, None)
        if steps is None:
            steps = []
            for eager, run in itertools.groupby(nodes[slice(*key)], lambda node: node.is_eager):
                if eager:
                    steps += [EagerStep(node, self.context) for node in run]
                else:
                    steps.append(Stretch(list(run), self.context))
            while sum(stop - start for start, stop in self._steps) > _CACHED_COVERS * len(nodes):
                del self._steps[next(iter(self._steps))]
        self._steps[key] = steps  # the most recently used range comes last
        return steps
