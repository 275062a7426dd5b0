"""Checks of nets and solvers, shared by `validate`, `Net` and the solvers."""

from caffelike.validation.files import raising_all_errors, validate
from caffelike.validation.graph_checks import check_graph
from caffelike.validation.solver_checks import check_solver

__all__ = ["check_graph", "check_solver", "raising_all_errors", "validate"]
