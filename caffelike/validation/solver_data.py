"""Checks of a solver against the number of records that its nets have."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.config import Config
from caffelike.config.epochs import counts_epochs
from caffelike.config.solver_nets import tests_whole_set
from caffelike.diagnostics import ConfigError, Report
from caffelike.graph import Graph
from caffelike.graph.sources import counting_layers, data_layers, uneven_coverage, whole_set_layers
from caffelike.layers.data.base import DataLayer
from caffelike.proto import pb

WHOLE_SET_HINT = "give the solver a `test_iter`: the number of batches in one test"


def epoch_layer(train: Graph) -> DataLayer:
    """The data layer whose records make an epoch."""
    hint = "count in iterations, with `max_iter` and `test_interval`"
    return (data_layers(train.nodes) or counting_layers(train.nodes, "counting in epochs", hint))[0]


def check_solver_data(
    solver: Config[pb.SolverParameter], train: Graph | None, tests: Sequence[Graph], report: Report
) -> None:
    param = solver.message
    try:
        if train and counts_epochs(param) and _has_its_data(train):
            epoch_layer(train)
        for graph in filter(_has_its_data, tests) if tests_whole_set(param) else ():
            whole_set_layers(graph.nodes, WHOLE_SET_HINT)
    except ConfigError as error:
        report.add(error)
    if len(tests) != len(param.test_iter):
        return
    for index, (passes, graph) in enumerate(zip(param.test_iter, tests, strict=True)):
        for layer in data_layers(graph.nodes)[:1]:
            if 0 < passes < (needed := math.ceil(layer.record_count / layer.batch_size)):
                report.warn(
                    "partial-test",
                    f"with `test_iter: {passes}` a test sees {uneven_coverage(layer, passes)}",
                    at=solver.origin.where("test_iter", index),
                    hint=f"{needed} batches reach them all; with `test_interval_epochs` and no "
                    "`test_iter`, each counts exactly once",
                )


def _has_its_data(graph: Graph) -> bool:
    """Whether no source is missing or mistaken, which has its own report."""
    return graph.is_whole and all(node.is_ready or node.bottom for node in graph.nodes)
