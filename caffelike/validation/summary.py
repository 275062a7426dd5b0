"""A net's layers with their shapes, parameters, arithmetic and memory."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

from caffelike.config.folding import folds_of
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


def folded(graph: Graph, layers: list[LayerSummary], depth: int) -> list[LayerSummary]:
    """What `summarize` gave, with one row for each block that lies `depth` uses deep."""
    declared = [node.declaration for node in graph.nodes if not node.declaration.is_automatic]
    rows = []
    for fold in folds_of([it.param for it in declared], [it.origin for it in declared], depth):
        inside = [layers[position] for position in fold.positions]
        shapes = {name: shape for layer in inside for name, shape in layer.tops.items()}
        counts = zip(*((it.parameters, it.flops, it.top_bytes) for it in inside), strict=True)
        sums = (None if None in column else sum(column) for column in counts)
        whole = LayerSummary(fold.name, fold.kind, {top: shapes[top] for top in fold.tops}, *sums)
        rows.append(whole if len(inside) > 1 else inside[0])
    return rows


def _forward_calls(node: Node) -> list[Call]:
    """What the layer would ask of an engine. Recording runs nothing."""
    layer = node.builtin
    if layer is None or layer.eager:
        return []
    recording = layer.ops.begin()
    layer.forward(node.bottom, node.top)
    return recording.calls
