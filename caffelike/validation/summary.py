"""A net's layers with their shapes, parameters, arithmetic and memory."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from caffelike.engines.calls import Call
from caffelike.engines.tensor import Shape
from caffelike.graph import Graph, Node
from caffelike.validation.memory import top_values


@dataclass(frozen=True)
class LayerSummary:
    """A number is None where it depends on a shape that is unknown."""

    name: str
    type: str
    tops: dict[str, Shape | None]
    parameters: int | None  # a shared parameter counts at its first user
    flops: int | None
    top_bytes: int | None


def summarize(graph: Graph) -> list[LayerSummary]:
    owned: Counter[Node] = Counter()
    for parameter in graph.parameters:
        owned[parameter.users[0][0]] += parameter.blob.count
    itemsize = graph.context.ops.engine.dtype.itemsize
    return [
        LayerSummary(
            node.name,
            node.type,
            {top.name: top.shape if node.is_ready else None for top in node.top},
            owned[node] if node.is_ready else None,
            sum(call.flops for call in _forward_calls(node)) if node.is_ready else None,
            top_values(node) * itemsize if node.is_ready else None,
        )
        for node in graph.nodes
        if not node.declaration.is_automatic
    ]


def _forward_calls(node: Node) -> list[Call]:
    """What the layer would ask of an engine. Recording runs nothing."""
    layer = node.builtin
    if layer is None or layer.eager:
        return []
    recording = layer.ops.begin()
    layer.forward(node.bottom, node.top)
    return recording.calls
