"""Trying each pattern on each node."""

from __future__ import annotations

import contextlib

from caffelike.interop.onnx.importer.graph import MISFITS, Graph, NotFree, Unsupported
from caffelike.interop.onnx.importer.patterns import structures
from caffelike.interop.onnx.importer.patterns.activations import activation
from caffelike.interop.onnx.importer.patterns.attention import attention

_PATTERNS = (
    activation,
    attention,
    structures.layer_norm,
    structures.group_norm,
    structures.linear,
    structures.shuffle_channels,
)


def recognize(graph: Graph) -> None:
    """The last node of a pattern becomes the whole. The others stay only if more read them."""
    needed = set(graph.outputs.values())
    for node in reversed(graph.nodes):
        if needed.isdisjoint(node.outputs):
            continue
        if node.output.shapes and not node.output.values:
            with contextlib.suppress(NotFree, Unsupported, *MISFITS):  # its conversion will say so
                any(pattern(node) for pattern in _PATTERNS)
        needed.update(node.inputs)
    graph.prune()
