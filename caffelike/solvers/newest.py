"""Which of the snapshots under a prefix `--resume` may continue from."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from caffelike.diagnostics import FileError
from caffelike.formats.solver_state import read_solver_state
from caffelike.solvers.metrics import recent_runs
from caffelike.solvers.snapshots import Snapshots


@dataclass
class Found:
    """A solver state, by its first bytes. Caffe's belong to no run."""

    path: Path
    run: str | None = None
    iteration: int = 0
    is_readable: bool = True

    @classmethod
    def at(cls, path: Path) -> Found:
        try:
            state = read_solver_state(path, with_history=False)
        except FileError:
            return cls(path, is_readable=False)
        return cls(path, (state.resume or {}).get("run"), state.iter)

    def may_be_of(self, run: str) -> bool:
        return self.run == run or not self.is_readable


def candidates(snapshots: Snapshots) -> list[Path]:
    """The states of the last run that saved any progress, in the order in which to try them.

    An earlier run may have got further, and a later one may only have scored some weights.
    """
    paths = [path for _, path in snapshots.saved()] + snapshots.best_states()
    states = list(map(Found.at, paths))
    for run in recent_runs(snapshots.prefix):
        its = [state for state in states if state.may_be_of(run)]
        if any(state.iteration or not state.is_readable for state in its):
            last = max(map(_written_at, its))
            carried_on = [s for s in states if s.run is None and _written_at(s) > last]
            return [state.path for state in states if state in its or state in carried_on]
    return paths


def _written_at(state: Found) -> int:
    return state.path.lstat().st_mtime_ns
