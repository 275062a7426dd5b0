"""A graph with its plan and its weights: what `Net`, the solvers and the commands run."""

from caffelike.model.model import Model

__all__ = ["Model"]
