"""Checks of nets and solvers, shared by `validate`, `Net` and the solvers."""

from __future__ import annotations

from collections.abc import Collection

from caffelike.graph import Graph
from caffelike.validation.memory import check_memory
from caffelike.validation.solver_checks import check_solver

__all__ = ["check_graph", "check_solver"]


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
    check_memory(graph, training, reuses_memory)
