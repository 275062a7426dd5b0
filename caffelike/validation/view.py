"""A graph as the user wrote it, for checks that must work whether or not shapes are known."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from caffelike.blobs.value import Value
from caffelike.graph import Graph, Node

_LISTED = 3
_STATISTICS = {"mean", "variance", "count"}  # parameters of these names are measured, not learned


def _called(node: Node) -> str:
    """A layer may have no name, as HED's losses do."""
    if node.name or not node.declaration.param.top:
        return f"`{node.name}`"
    return f"the layer of `{node.declaration.param.top[0]}`"


def names(nodes: Sequence[Node]) -> str:
    more = f" and {len(nodes) - _LISTED} more" if len(nodes) > _LISTED else ""
    return ", ".join(map(_called, nodes[:_LISTED])) + more


def blocks_of(node: Node) -> Iterator[tuple[str, Any]]:
    """The blocks of settings that the layer's type reads, written or not."""
    for block in node.builtin.blocks if node.builtin else ():
        yield block, getattr(node.declaration.param, block)


def fillers_of(node: Node) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each filler that is written and will be used, with its path."""
    for block, settings in blocks_of(node):
        for field, value in settings.ListFields():
            is_unused = field.name == "bias_filler" and not getattr(settings, "bias_term", True)
            if field.name.endswith("filler") and not is_unused:
                for index, filler in enumerate([value] if hasattr(value, "std") else value):
                    yield (block, field.name, index), filler


def has_parameters(node: Node) -> bool:
    return bool(node.params or (node.builtin and node.builtin.param_names()))


def learns(node: Node) -> bool:
    """Whether a solver may change one of the layer's parameters."""
    specs = node.declaration.param.param
    if node.declaration.param.frozen:
        return False
    if node.is_ready:
        state = node.builtin.state_params if node.builtin else set()
        learned = [index for index in range(len(node.params)) if index not in state]
        return any(index >= len(specs) or specs[index].lr_mult for index in learned)
    may_have = set(node.builtin.param_names() if node.builtin else ()) - _STATISTICS
    return bool(may_have) and (not specs or any(spec.lr_mult for spec in specs))


class NetView:
    """Who writes and who reads each value, looking through the automatic splits."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.report = graph, graph.context.report
        self.nodes = [node for node in graph.nodes if not node.declaration.is_automatic]
        self.writers = {value: node for node in self.nodes for value in node.top}
        self._sources = {
            branch: node.bottom[0]
            for node in graph.nodes
            if node.declaration.is_automatic
            for branch in node.top
        }
        self.readers: dict[Value, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for value in self.bottoms(node):
                self.readers[value].append(node)

    def bottoms(self, node: Node) -> list[Value]:
        return [self._sources.get(value, value) for value in node.bottom]

    def writer(self, node: Node, index: int = 0) -> Node | None:
        """The layer that writes one of a layer's bottoms."""
        if index >= len(node.bottom):
            return None
        return self.writers.get(self._sources.get(node.bottom[index], node.bottom[index]))

    @cached_property
    def under_loss(self) -> set[Node]:
        """The layers that a loss depends on."""
        nodes: set[Node] = set()
        values: set[Value] = set()
        for node in reversed(self.graph.nodes):
            if any(top.loss_weight or top in values for top in node.top):
                nodes.add(node)
                values.update(node.bottom)
        return nodes

    @cached_property
    def after_learning(self) -> set[Node]:
        """The layers that have a learning layer before them."""
        nodes: set[Node] = set()
        values: set[Value] = set()
        for node in self.graph.nodes:
            if not values.isdisjoint(node.bottom):
                nodes.add(node)
            if node in nodes or learns(node):
                values.update(node.top)
        return nodes

    def warn(
        self, node: Node, code: str, message: str, *path: str | int, hint: str | None = None
    ) -> None:
        """The message continues the layer's name."""
        at = node.declaration.origin.where(*path or ["name"])
        self.report.warn(code, f"{_called(node)} {message}", at=at, hint=hint)

    def warn_each(
        self,
        found: Sequence[tuple[Node, tuple[str | int, ...]]],
        code: str,
        message: str,
        hint: str | None,
    ) -> None:
        """One warning for each of a few layers. Many share one, since they have one cause."""
        if len(found) > _LISTED:
            message += f"; the same holds for {names([node for node, _ in found[1:]])}"
            found = found[:1]
        for node, path in found:
            self.warn(node, code, message, *path, hint=hint)
