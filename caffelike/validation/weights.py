"""Checks of weights files against a net."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from caffelike.diagnostics import FileError, ShapeError
from caffelike.engines.tensor import Array
from caffelike.formats.weights import StoredLayer
from caffelike.graph import Graph, Node
from caffelike.interop.torch.flat_params import load_torch_weights
from caffelike.model.weights import StoredWeights, check_fit, pair_by_name
from caffelike.validation.view import NetView, has_parameters


class WeightsFile:
    """A file that is read once, and held against each of a config's nets."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.stored = None if name.lower().endswith((".t7", ".npy")) else StoredWeights(name)
        self.layers: list[StoredLayer] = []  # as the latest net takes them

    def check(self, view: NetView) -> set[str]:
        """Report what does not fit, and return the names of the layers that get weights."""
        if self.stored is None:
            if all(node.is_ready for node in view.nodes):
                load_torch_weights(view.graph, self.name)
            return {node.name for node in view.nodes}
        self.layers = [layer for layer in self.stored.layers(view.nodes) if layer.blobs]
        shared = {user for item in view.graph.parameters if item.users[1:] for user in item.users}
        pairs = pair_by_name(view.nodes, [(layer.name, layer.blobs) for layer in self.layers])
        for node, blobs in pairs:
            self._check_layer(view, node, blobs, shared)
        loaded = {node.name for node, _ in pairs}
        if not loaded and view.graph.is_whole and any(map(has_parameters, view.nodes)):
            examples = ", ".join(f"`{layer.name}`" for layer in self.layers[:3]) or "no layer"
            raise FileError(
                f"no layer in the weights file `{self.name}` matches the net",
                code="no-matching-weights",
                hint=f"layers are matched by name, and the file starts with {examples}",
            )
        return loaded

    def _check_layer(
        self, view: NetView, node: Node, blobs: Mapping[int, Array], shared: set[tuple[Node, int]]
    ) -> None:
        at = node.declaration.origin.where("name")
        try:
            if node.is_ready:
                check_fit(node, blobs, f"`{self.name}`", shared, at)
        except ShapeError as error:
            view.report.add(error)
        if not all(np.isfinite(values).all() for values in blobs.values()):
            message = f"gets NaN or infinite weights from `{self.name}`"
            view.warn(node, "bad-weights", message, hint="use a snapshot from before they diverged")
        if lint := node.traits.lint_stored(list(blobs.values())):
            view.warn(node, lint.code, lint.message, hint=lint.hint)


def check_coverage(
    graph: Graph, loaded: set[str], files: Sequence[WeightsFile], training: bool
) -> None:
    """Point out the layers that the files leave at their initial values, but for a new head."""
    view = NetView(graph)
    borrowed = {node for item in graph.parameters for node, _ in item.users[1:]}
    left = [
        (node, ("name",))
        for node in filter(has_parameters, view.nodes)
        if node.name not in loaded and node not in borrowed
    ]
    known = {node.name for node in view.nodes}
    spare = [layer.name for file in files for layer in file.layers if layer.name not in known]
    last = max((index for index, node in enumerate(view.nodes) if node.name in loaded), default=0)
    if training and not spare and all(view.nodes.index(node) > last for node, _ in left):
        return  # every stored layer was taken, so no name is a slip
    hint = "layers are matched by name"
    if spare:
        hint += f", and no layer takes those of {', '.join(f'`{name}`' for name in spare[:3])}"
    view.warn_each(left, "missing-weights", "gets no weights, and keeps its initial ones", hint)
