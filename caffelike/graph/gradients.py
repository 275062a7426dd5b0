"""Which layers run backward, and to which bottoms and parameters. The rules are Caffe's."""

from __future__ import annotations

from caffelike.blobs.value import Value
from caffelike.graph.node import Node
from caffelike.graph.parameters import is_state, spec_of


def mark_backward(nodes: list[Node], force: bool) -> None:
    _mark_reached_by_parameters(nodes)
    _prune_what_feeds_no_loss(nodes)
    for node in nodes:
        if force:
            node.needs_backward = True
            node.propagate_down = [True] * len(node.bottom)
        if (layer := node.builtin) is not None and node.is_ready:
            wanted = enumerate(node.propagate_down)
            node.propagate_down = [flag and layer.has_gradient(index) for index, flag in wanted]
            layer.needs_backward = node.needs_backward
            layer.param_needs_diff = [_learns(node, i, force) for i in range(len(node.params))]


def _learns(node: Node, index: int, force: bool = False) -> bool:
    return not is_state(node, index) and (force or spec_of(node, index).lr_mult != 0)


def _mark_reached_by_parameters(nodes: list[Node]) -> None:
    reached: set[Value] = set()
    for node in nodes:
        inherited = [value in reached for value in node.bottom]
        stated = list(node.declaration.param.propagate_down)
        node.propagate_down = stated if len(stated) == len(inherited) else inherited
        node.needs_backward = any(inherited) or any(
            _learns(node, index) for index in range(len(node.params))
        )
        if node.needs_backward:
            reached.update(node.top)


def _prune_what_feeds_no_loss(nodes: list[Node]) -> None:
    under_loss: set[Value] = set()
    cut_off: set[Value] = set()
    for node in reversed(nodes):
        feeds_loss = any(value.loss_weight or value in under_loss for value in node.top)
        if not feeds_loss or (node.needs_backward and cut_off.issuperset(node.top)):
            node.needs_backward = False
            node.propagate_down = [False] * len(node.bottom)
        if feeds_loss:
            under_loss.update(node.bottom)
        cut_off.update(
            v for v, flag in zip(node.bottom, node.propagate_down, strict=True) if not flag
        )
