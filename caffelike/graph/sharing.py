"""Which values may live in another value's memory without anybody noticing."""

from __future__ import annotations

import functools
import weakref

from caffelike.blobs.value import Home, Join, Value
from caffelike.graph.node import Node
from caffelike.layers.base import Builtin


def backward_reads(node: Node, side: str) -> bool:
    return node.needs_backward and (node.builtin is None or side in node.builtin.backward_reads)


def share_memory(nodes: list[Node]) -> None:
    """Let in-place layers overwrite their bottoms, and a join's inputs be slices of its top."""
    writers = {value: node for node in nodes for value in node.top}
    since_eager: set[Value] = set()
    settled: dict[Node, bool] = {}
    for node in nodes:
        if node.is_eager:
            since_eager.clear()
        settled[node] = since_eager.issuperset(node.bottom)
        since_eager.update(() if node.is_eager else node.top)

    for node in reversed(nodes):
        layer = node.builtin
        if layer is None or layer.eager:
            continue
        if layer.in_place == "overwrite" and (0, 0) in node.in_place:
            _overwrite(node, layer, writers[node.bottom[0]])
        elif type(layer).part_of_top is not Builtin.part_of_top and settled[node]:
            _join(node, layer, writers)
    for diff in (False, True):
        _note_joins(list(writers), diff)


def _note_joins(values: list[Value], diff: bool) -> None:
    """Give one `Join` to a top that hosts slices and to every value that lives in its memory."""
    joins: dict[Value, Join] = {}
    hosts = {}
    for value in values:
        host, is_inside = value, False
        while home := host.halves[diff].home:
            host, is_inside = home.owner, is_inside or home.part is not None
        hosts[value] = host
        if is_inside:
            joins.setdefault(host, Join(diff)).inside.append(weakref.ref(value))
    for value, host in hosts.items():
        value.halves[diff].join = joins.get(host)


def _has_own_memory(value: Value, writer: Node) -> bool:
    return not value.set_from_outside and not (writer.builtin and writer.builtin.shares_data)


def _overwrite(node: Node, layer: Builtin, writer: Node) -> None:
    old, new = node.bottom[0], node.top[0]
    still_needed = backward_reads(writer, "top") or backward_reads(node, "bottom")
    if _has_own_memory(old, writer) and not layer.shares_data and not still_needed:
        old.halves[0].home = Home(new)
    new_home = new.halves[1].home
    is_slice = new_home is not None and new_home.owner.name != new.name
    if not writer.declaration.is_automatic and not new.loss_weight and not is_slice:
        old.halves[1].home = Home(new)


def _join(node: Node, layer: Builtin, writers: dict[Value, Node]) -> None:
    joined = node.top[0]
    home = joined.halves[0].home
    is_overwritten = home is not None and home.owner.name == joined.name
    if not layer.ops.engine.channels_last or is_overwritten or node.in_place:
        return
    for index, value in enumerate(node.bottom):
        if _has_own_memory(value, writers[value]):
            part = Home(joined, functools.partial(layer.part_of_top, index))
            value.halves[0].home = part
            if node.propagate_down[index] and not joined.loss_weight:
                value.halves[1].home = part
