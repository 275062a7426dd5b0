"""Where a net stands beside its weights: the data it has consumed and the random numbers drawn."""

from __future__ import annotations

from collections import Counter
from typing import Any

from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Tensor
from caffelike.graph import Graph, Parameter
from caffelike.layers.base import Builtin
from caffelike.layers.linear.indexed import Indexed
from caffelike.plan.program import Program, record

LayerStates = dict[str, dict[str, Any]]


def is_table(parameter: Parameter) -> bool:
    """Whether it belongs to a layer that looks rows up by index."""
    return isinstance(parameter.users[0][0].layer, Indexed)


def stateful_layers(graph: Graph) -> dict[str, Any]:
    """The layers that have `get_state`, by name. Caffe lets names repeat; those are numbered."""
    seen: Counter[str] = Counter()
    layers = {}
    for node in graph.nodes:
        seen[node.name] += 1
        if hasattr(node.layer, "get_state") and hasattr(node.layer, "set_state"):
            layers[node.name + (f"#{seen[node.name]}" if seen[node.name] > 1 else "")] = node.layer
    return layers


class Position:
    """Saves and restores a net's position, in snapshots and to take back a pass that failed."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._layers = stateful_layers(graph)
        self._marked: LayerStates = {}
        # A table's state is a running maximum, which repeating a pass does not change.
        self._statistics = [p.blob for p in graph.parameters if not (p.is_learned or is_table(p))]
        self._copies: list[Tensor] = []
        self._copy: Program | None = None
        self._stamps: list[int] = []

    def layer_states(self) -> LayerStates:
        return {name: state for name, layer in self._layers.items() if (state := layer.get_state())}

    def save(self) -> dict[str, Any]:
        return {"seed": self._graph.context.seed, "layers": self.layer_states()}

    def restore(self, saved: dict[str, Any]) -> None:
        self._graph.context.seed = seed = saved["seed"]
        for node in self._graph.nodes:
            if node.builtin:
                node.builtin.seed = (seed, node.builtin.seed[1])
        self._set_states(saved["layers"])

    def mark(self) -> LayerStates:
        """Remember this moment, with the running statistics that a pass changes."""
        self._marked = self.layer_states()
        if self._statistics:
            stamps = [blob.stamp for blob in self._statistics]
            if self._copy is None or stamps != self._stamps:
                self._copy = record(self._graph.context.ops.engine, self._record_copy)
                self._stamps = stamps
            self._copy()
        return self._marked

    def rewind(self) -> None:
        """Go back to the last mark."""
        self._set_states(self._marked)
        self.rewind_statistics()

    def rewind_statistics(self) -> None:
        for blob, copy in zip(self._statistics, self._copies, strict=True):
            blob.tensor().assign(copy.fetch())

    def _record_copy(self, ops: Ops) -> None:
        self._copies = [ops.engine.empty(blob.shape) for blob in self._statistics]
        for blob, copy in zip(self._statistics, self._copies, strict=True):
            ops.copy(blob.tensor(), copy)

    def _set_states(self, states: LayerStates) -> None:
        for name, layer in self._layers.items():
            if name in states:
                layer.set_state(states[name])
            elif isinstance(layer, Builtin):
                Builtin.set_state(layer, {})  # it had drawn nothing yet
