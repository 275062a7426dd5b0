"""Solvers: update rules, schedules and the training loop."""

from __future__ import annotations

from caffelike.config import StrPath
from caffelike.engines import Engine
from caffelike.solvers.run import read_solver
from caffelike.solvers.solver import Solver

__all__ = [
    "AdaDeltaSolver",
    "AdaGradSolver",
    "AdamSolver",
    "AdamWSolver",
    "NesterovSolver",
    "RMSPropSolver",
    "SGDSolver",
    "Solver",
    "get_solver",
]


class SGDSolver(Solver):
    """Stochastic gradient descent with momentum."""

    _type = "SGD"


class NesterovSolver(SGDSolver):
    """SGD with Nesterov's momentum."""

    _type = "Nesterov"


class AdaGradSolver(SGDSolver):
    """Steps divided by the root of the sum of squared gradients."""

    _type = "AdaGrad"


class RMSPropSolver(SGDSolver):
    """Steps divided by the root of a running mean of squared gradients."""

    _type = "RMSProp"


class AdaDeltaSolver(SGDSolver):
    """Steps scaled by running means of squared steps and of squared gradients."""

    _type = "AdaDelta"


class AdamSolver(SGDSolver):
    """Adam. `momentum` and `momentum2` are its two betas."""

    _type = "Adam"


class AdamWSolver(SGDSolver):
    """Adam with its weight decay applied apart from the gradient."""

    _type = "AdamW"


_CLASSES = {cls._type: cls for cls in SGDSolver.__subclasses__()} | {"SGD": SGDSolver}


def get_solver(path: StrPath, *, engine: str | Engine | None = None) -> Solver:
    """The solver of the class that the file's `type` names."""
    config = read_solver(path)
    solver = _CLASSES.get(config.message.type, Solver)._from_config(config, engine)
    solver._run.load_weights()
    return solver
