"""Where the files and folders that a solver names lie."""

from __future__ import annotations

import os
from pathlib import Path

from caffelike.config.tree import Config
from caffelike.proto import pb

_Solver = Config[pb.SolverParameter]


def model_folder_of(solver: _Solver) -> Path | None:
    if not (name := solver.message.model_folder):
        return None
    return (solver.origin.child("model_folder").folder or Path()) / os.path.expanduser(name)


def find_file(solver: _Solver, name: str, field: str, index: int, what: str) -> Path:
    """A solver that keeps a model folder looks beside itself first, wherever it is run from."""
    if solver.message.model_folder and field in solver.origin.fields:
        for folder in solver.origin.folders(field, index)[:1]:
            if os.path.exists(folder / name):
                return folder / name
    return solver.origin.find(name, field, index, what=what)
