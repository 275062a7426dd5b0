"""All checks of one graph, beyond those that building it makes."""

from __future__ import annotations

from collections.abc import Collection

from caffelike.diagnostics import ConfigError
from caffelike.graph import Graph
from caffelike.graph.wiring import describe
from caffelike.validation.in_place import check_in_place
from caffelike.validation.layer_checks import check_layers
from caffelike.validation.lints import check_lints
from caffelike.validation.memory import check_memory
from caffelike.validation.training_checks import check_training, fresh_layers
from caffelike.validation.view import NetView


def check_graph(
    graph: Graph,
    training: bool = False,
    pretrained: bool | Collection[str] = False,
    reuses_memory: bool = False,
) -> None:
    """Add to the graph's report its warnings, and an error if it cannot fit in memory.

    `training` is true for the net that a solver trains. `pretrained` names the layers whose
    weights will be loaded, or is true if any may be. `reuses_memory` goes with a net's `keep`.
    """
    if training or graph.context.probing:
        check_not_empty(graph)
    check_memory(graph, training, reuses_memory)
    view = NetView(graph)
    fresh = fresh_layers(view, pretrained) if training else []
    check_layers(view, training)
    check_lints(view, training, set(fresh))
    if graph.is_whole:
        check_in_place(view, training)
    if training:
        check_training(view, fresh)


def check_not_empty(graph: Graph) -> None:
    config = graph.config
    if not graph.nodes and not config.origin.is_damaged:
        where = f" in {describe(graph.state)}" if config.message.layer else ""
        message = f"the net has no layers{where}"
        graph.context.report.add(ConfigError(message, code="missing-field", at=config.origin.span))
