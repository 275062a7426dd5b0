"""Which values whole passes may keep in another value's memory without anybody noticing."""

from __future__ import annotations

import functools
import weakref

from caffelike.blobs.buffer import Alias, Buffer, Join
from caffelike.blobs.value import Value
from caffelike.graph import Node
from caffelike.layers.base import Builtin
from caffelike.plan.backward_reads import BackwardReads


def share_memory(nodes: list[Node], reads: BackwardReads) -> list[tuple[Join, bool]]:
    """Let in-place layers overwrite their bottoms, and a join's inputs be slices of its top.

    Returns the joins, each with whether it is one of diffs.
    """
    writers = {value: node for node in nodes for value in node.top}
    since_eager: set[Value] = set()
    in_one_stretch: dict[Node, bool] = {}
    for node in nodes:
        if node.is_eager:
            since_eager.clear()
        in_one_stretch[node] = since_eager.issuperset(node.bottom)
        since_eager.update(() if node.is_eager else node.top)

    for node in filter(_works_in_place, nodes):
        if _has_own_memory(node.bottom[0]):
            node.bottom[0].data_buffer.alias = Alias(node.top[0].data_buffer, overwrites=True)
    reads.protect(nodes)

    for node in reversed(nodes):
        layer = node.builtin
        if layer is None or layer.eager or not (node.bottom and node.top):
            continue
        if layer.shares_diff:
            _share_diff(node, writers[node.bottom[0]])
        elif _works_in_place(node):
            _overwrite_diff(node, writers[node.bottom[0]])
        elif type(layer).part_of_top is not Builtin.part_of_top and in_one_stretch[node]:
            _join(node, layer)
    return [(join, diff) for diff in (False, True) for join in _note_joins(nodes, diff)]


def _note_joins(nodes: list[Node], diff: bool) -> list[Join]:
    """Give one `Join` to a top that hosts slices and to every value that lives in its memory."""
    hosts: dict[Buffer, Buffer] = {}
    joins: dict[Buffer, Join] = {}
    for value in (value for node in nodes for value in node.top):
        host, is_inside = value.buffer(diff), False
        while alias := host.alias:
            host, is_inside = alias.owner, is_inside or alias.part is not None
        hosts[value.buffer(diff)] = host
        if is_inside:
            joins.setdefault(host, Join(range(0))).inside.append(weakref.ref(value.buffer(diff)))
    for position, node in enumerate(nodes):
        for value in node.top:
            value.buffer(diff).join = joins.get(hosts[value.buffer(diff)])
        written = node.bottom if diff else [top for top in node.top if top.view_of is None]
        for value in written:
            if join := value.buffer(diff).join:
                join.layers = range(join.layers.start if join.layers else position, position + 1)
    return list(joins.values())


def _works_in_place(node: Node) -> bool:
    layer = node.builtin
    may = layer is not None and layer.in_place == "overwrite" and not layer.eager
    return may and (0, 0) in node.in_place


def _has_own_memory(value: Value) -> bool:
    return not value.set_from_outside and value.data_buffer.alias is None


def _share_diff(node: Node, writer: Node) -> None:
    source, view = node.bottom[0], node.top[0]
    overwrites_it = writer.is_eager and writer.in_place
    if node.propagate_down[0] and not view.loss_weight and not overwrites_it:
        source.diff_buffer.alias = Alias(view.diff_buffer)


def _overwrite_diff(node: Node, writer: Node) -> None:
    old, new = node.bottom[0], node.top[0]
    alias = new.diff_buffer.alias
    is_another_blobs = alias is not None and not alias.overwrites
    if not writer.declaration.is_automatic and not new.loss_weight and not is_another_blobs:
        old.diff_buffer.alias = Alias(new.diff_buffer, overwrites=True)


def _join(node: Node, layer: Builtin) -> None:
    joined = node.top[0]
    if not layer.ops.engine.channels_last or joined.data_buffer.is_overwritten or node.in_place:
        return
    for index, value in enumerate(node.bottom):
        if _has_own_memory(value):
            part = functools.partial(layer.part_of_top, index)
            value.data_buffer.alias = Alias(joined.data_buffer, part)
            if node.propagate_down[index] and not joined.loss_weight:
                value.diff_buffer.alias = Alias(joined.diff_buffer, part)
