"""Whether a snapshot fits a net and a solver that may have been edited since, and how."""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from caffelike.diagnostics import FileError, ShapeError
from caffelike.diagnostics.wording import listed
from caffelike.engines.tensor import Array
from caffelike.formats.solver_state import SolverState
from caffelike.formats.weights import HDF5_SIGNATURE, StoredLayer
from caffelike.graph import Graph
from caffelike.solvers.position import unique_names
from caffelike.solvers.run import Run

log = logging.getLogger("caffelike")

Slot = tuple[str, int]  # a layer's unique name, and the number of one of its parameters


def describe(run: Run) -> dict[str, Any]:
    """What a solver state must say of its run for `fitted_history` and `report_edits`."""
    param = run.config.message
    return {
        "type": param.type,
        "lr_policy": param.lr_policy,
        "parameters": _slots(run.graph),
        "layers": _layers(run.graph),
    }


def fitted_history(
    run: Run, path: Path, state: SolverState, weights: Path, stored: Sequence[StoredLayer]
) -> list[Array]:
    """The state's history in the order of this net's parameters, or an error that says why not."""
    history, wanted, resume = list(state.history), run.updater.history, state.resume or {}
    slots, kind = _slots(run.graph), run.config.message.type
    hint = (
        f"undo the edit, or begin a new run with `--weights {weights}` in place of `--resume` or "
        "`--snapshot`"
    )

    def refuse(cause: str) -> FileError:
        return FileError(f"the solver state `{path}` {cause}", code="state-mismatch", hint=hint)

    if "parameters" in resume:
        saved = [(name, index) for name, index in resume["parameters"]]
        if cause := _missing(saved, slots) or _retyped(run.graph, resume["layers"], slots):
            raise refuse(cause)
    if len(history) != len(wanted):
        raise refuse(
            f"has {len(history)} history blobs, but {kind} on this net needs {len(wanted)}"
        )
    if resume.get("type", kind) != kind:
        raise refuse(f"has the history of {resume['type']}, which {kind} cannot continue")
    if "parameters" not in resume:
        saved = _slots_by_weights(run.graph, weights, stored)
        if cause := _missing(saved, slots):
            raise refuse(cause)
    places = {slot: place for place, slot in enumerate(saved)}
    rounds = range(0, len(history), len(slots) or 1)
    history = [history[start + places[slot]] for start in rounds for slot in slots]
    for blob, values in zip(wanted, history, strict=True):
        if [n for n in values.shape if n != 1] != [n for n in blob.shape if n != 1]:
            raise ShapeError(
                f"the {blob.name} has the shape {blob.shape}, but {values.shape} in `{path}`",
                code="state-mismatch",
                hint=f"{hint}; a resized layer then needs a new name",
            )
    return history


def report_edits(graph: Graph, resume: dict[str, Any]) -> None:
    """An edit that leaves the parameters alone is allowed, but may be a mistake."""
    now = _layers(graph)
    then = resume.get("layers", now)
    edits = {
        "added": [name for name in now if name not in then],
        "removed": [name for name in then if name not in now],
        "changed": [name for name in now if then.get(name, now[name]) != now[name]],
    }
    if found := [f"{edit} {listed(names)}" for edit, names in edits.items() if names]:
        log.warning("The net was edited since the snapshot: %s", "; ".join(found))


def _layers(graph: Graph) -> dict[str, list[str]]:
    """Each layer's type, and a checksum of its declaration."""
    layers = {}
    for node, name in zip(graph.nodes, _names(graph), strict=True):
        if not node.declaration.is_automatic:
            declaration = node.declaration.param.SerializePartialToString(deterministic=True)
            layers[name] = [node.type, hashlib.sha256(declaration).hexdigest()[:8]]
    return layers


def _names(graph: Graph) -> list[str]:
    """Namesakes are numbered as weights are matched to them: those with parameters first."""
    nodes = sorted(graph.nodes, key=lambda node: not node.params)
    names = dict(zip(nodes, unique_names(node.name for node in nodes), strict=True))
    return [names[node] for node in graph.nodes]


def _users(graph: Graph) -> list[list[Slot]]:
    names = dict(zip(graph.nodes, _names(graph), strict=True))
    return [[(names[node], index) for node, index in item.users] for item in graph.parameters]


def _slots(graph: Graph) -> list[Slot]:
    """A shared parameter goes by the least of its names, which no reordering changes."""
    return list(map(min, _users(graph)))


def _slots_by_weights(graph: Graph, weights: Path, stored: Sequence[StoredLayer]) -> list[Slot]:
    """Caffe's states and those of version 1 name no parameters, but their weights file does."""
    layers = [layer for layer in stored if layer.blobs]
    names = unique_names(layer.name for layer in layers)
    shared = {user: min(users) for users in _users(graph) for user in users}
    found = [(name, i) for name, layer in zip(names, layers, strict=True) for i in layer.blobs]
    slots, ours = list(dict.fromkeys(shared.get(slot, slot) for slot in found)), _slots(graph)
    if set(slots) < set(ours):
        lost = next(name for name, index in ours if (name, index) not in slots)
        raise FileError(
            f"the snapshot's weights `{weights}` lack the layer `{lost}`",
            hint="the file is cut short or of another net; `--weights` takes a part of a net",
        )
    with weights.open("rb") as file:  # HDF5 keeps no order of layers, so only the shapes can tell
        is_unordered = file.read(len(HDF5_SIGNATURE)) == HDF5_SIGNATURE
    return ours if is_unordered and set(slots) == set(ours) else slots


def _missing(saved: Sequence[Slot], slots: Sequence[Slot]) -> str | None:
    then, now = set(saved), set(slots)
    gone = [name for name, _ in sorted(then - now)]
    new = [name for name, _ in sorted(now - then)]
    causes = [f"has parameters of {listed(gone)} that this net lacks"] * bool(gone)
    causes += [f"lacks parameters of {listed(new)}"] * bool(new)
    return ", and ".join(causes) or None


def _retyped(graph: Graph, then: dict[str, list[str]], slots: Sequence[Slot]) -> str | None:
    now = _layers(graph)
    for name, _ in slots:
        if then[name][0] != now[name][0]:
            return f"has `{name}` as a {then[name][0]} layer, but it is now a {now[name][0]}"
    return None
