"""In-place layers that are right here, but that Caffe refuses or silently gets wrong.

Published weights were trained under Caffe's arithmetic, so the difference is worth knowing.
"""

from __future__ import annotations

from collections import defaultdict

from caffelike.blobs.value import Value
from caffelike.config import caffe_in_place as caffe
from caffelike.graph import Node
from caffelike.validation.view import NetView


def check_in_place(view: NetView, training: bool) -> None:
    memory = _CaffeMemory(view)
    found = defaultdict(list)
    for node in view.nodes:
        if node.in_place and node.builtin and not node.failure and not node.traits.runs_user_code:
            has_gradient = training and node in view.under_loss and node in view.after_learning
            problem = _forward_problem(view, memory, node)
            if problem is None and has_gradient:
                problem = _backward_problem(view, memory, node)
            if problem is not None:
                found[problem].append((node, ("top", node.in_place[0][1])))
    for problem, places in found.items():
        hint = "the result is right here; give the top a name of its own, and Caffe agrees"
        view.warn_each(places, "unsafe-in-place", f"works in place, {problem}", hint)


class _CaffeMemory:
    """Which values lie in one memory in Caffe, where reshaping and splitting copy nothing."""

    def __init__(self, view: NetView) -> None:
        self.order = {node: index for index, node in enumerate(view.nodes)}
        self._views: dict[Value, list[Value]] = {}
        self.viewers: set[Node] = set()
        for node in view.nodes:
            if caffe.is_view(node.declaration.param):
                self.viewers.add(node)
                source = view.bottoms(node)[0]
                group = self._views.setdefault(source, [source])
                group += node.top
                self._views.update(dict.fromkeys(node.top, group))

    def other_views(self, value: Value) -> list[Value]:
        return [other for other in self._views.get(value, ()) if other is not value]


def _forward_problem(view: NetView, memory: _CaffeMemory, node: Node) -> str | None:
    source, target = node.in_place[0]
    value = view.bottoms(node)[source]
    if node.type in caffe.REFUSED:
        return f"which Caffe refuses for {node.type}"
    if source != target:
        return "which Caffe refuses unless the top and the bottom have the same position"
    if others := [reader for reader in view.readers[value] if reader is not node]:
        return f"on a blob that `{others[0].name}` reads as well, which Caffe refuses"
    if caffe.has_wrong_result(node.declaration.param):
        return f"where Caffe computes {node.type} wrongly"
    for other in memory.other_views(value):
        for reader in view.readers[other]:
            if memory.order[reader] > memory.order[node] and caffe.reads_values(
                reader.declaration.param
            ):
                return (
                    f"and in Caffe that also changes `{other.name}`, which shares its memory and "
                    f"which `{reader.name}` reads"
                )
    return None


def _backward_problem(view: NetView, memory: _CaffeMemory, node: Node) -> str | None:
    if node.type in caffe.WRONG_GRADIENT:
        return f"where Caffe computes the gradient of {node.type} wrongly"
    victim = view.writer(node)
    # Look past layers that neither need their top nor move it.
    while victim and (
        victim in memory.viewers or (victim.in_place and victim.type in caffe.NEVER_READS_TOP)
    ):
        victim = view.writer(victim)
    if victim is None or not caffe.spoils_gradient(
        node.declaration.param, victim.declaration.param
    ):
        views = memory.other_views(view.bottoms(node)[0])
        readers = (reader for other in views for reader in view.readers[other])
        victim = next((item for item in readers if item.type in caffe.GRADIENT_READS_BOTTOM), None)
    if victim is None:
        return None
    return f"and in Caffe that spoils the gradient of `{victim.name}`, which needs the old values"
