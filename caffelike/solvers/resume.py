"""From a run to a solver state, and back."""

from __future__ import annotations

import dataclasses
import logging
import os
from pathlib import Path
from typing import Any

from caffelike.diagnostics import CaffelikeError, FileError, ShapeError
from caffelike.formats.solver_state import SolverState, read_solver_state
from caffelike.formats.weights import read_weights
from caffelike.solvers.metrics import latest_run
from caffelike.solvers.monitor import Standing
from caffelike.solvers.run import Run
from caffelike.solvers.snapshots import weights_of

log = logging.getLogger("caffelike")

_RESUME_PARTS = {"run": str, "history_blobs": int, "losses": list, "workers": list, "tests": list}


def capture(run: Run, tag: int | str) -> SolverState:
    """The state of this moment. Its history is read only while it is written."""
    train, *tests = run.positions
    resume = {
        "run": run.name,
        "history_blobs": len(run.updater.history),
        "tested_at": run.tested_at,
        "losses": list(run.losses),
        "monitor": dataclasses.asdict(run.monitor.standing) if run.monitor else None,
        "monitored": run.monitor.name if run.monitor else None,
        "workers": run.workers.gather(train.save()),
        "tests": [position.save() for position in tests],
    }
    history = (blob.tensor().fetch() for blob in run.updater.history)
    weights = str(run.snapshots.weights_path(tag))
    return SolverState(run.iter, weights, run.schedule.drops, history, resume)


def restore(run: Run, path: Path) -> None:
    """Rank 0 reads the files. A file that cannot be used changes nothing."""
    state = None
    with run.workers.together():
        if run.workers.rank == 0:
            state = _load(run, path)
    _adopt(run, path, run.workers.broadcast(state))


def restore_newest(run: Run) -> bool:
    """Restore the newest whole snapshot under the run's prefix, if there is one."""
    found = None
    with run.workers.together():
        if run.workers.rank == 0:
            found = _load_newest(run)
    found = run.workers.broadcast(found)
    if found is not None:
        _adopt(run, *found)
    return found is not None


def _load_newest(run: Run) -> tuple[Path, SolverState] | None:
    paths = [path for _, path in run.snapshots.saved()]
    # An earlier run under this prefix may have got further than the one to continue.
    latest = latest_run(run.snapshots.prefix)
    start = next((i for i, path in enumerate(paths) if _may_be_of(path, latest)), 0)
    for path in paths[start:]:
        try:
            return path, _load(run, path)
        except FileError as error:
            if error.diagnostics[0].code in ("newer-format", "state-mismatch"):
                raise  # it is whole, and starting afresh would overwrite it
            log.warning("Passing over %s: %s", path, error.diagnostics[0].message)
    return None


def _may_be_of(path: Path, run: str | None) -> bool:
    try:
        return run is None or (read_solver_state(path).resume or {}).get("run", run) == run
    except CaffelikeError:
        return True


def _load(run: Run, path: Path) -> SolverState:
    """Check a snapshot against the run and, as the last step, copy its weights in."""
    state = read_solver_state(path)
    state.history = history = list(state.history)
    wanted, parts = run.updater.history, _RESUME_PARTS.items()
    if state.resume and not all(isinstance(state.resume.get(key), kind) for key, kind in parts):
        raise FileError(f"the solver state `{path}` is damaged in its resume part")
    if len(history) < (state.resume or {}).get("history_blobs", min(1, len(wanted))):
        raise FileError(f"the solver state `{path}` is cut short in its history")
    if len(history) != len(wanted):
        raise FileError(
            f"the solver state `{path}` has {len(history)} history blobs, but "
            f"{run.config.message.type} on this net needs {len(wanted)}",
            code="state-mismatch",
            hint="it is of another net or `type`; `--weights` takes weights alone",
        )
    for blob, values in zip(wanted, history, strict=True):
        if [n for n in values.shape if n != 1] != [n for n in blob.shape if n != 1]:
            raise ShapeError(
                f"the {blob.name} has the shape {blob.shape}, but {values.shape} in `{path}`",
                code="state-mismatch",
                hint="the solver state is of another net",
            )
    weights = weights_of(path, state.learned_net)
    stored = {layer.name for layer in read_weights(weights)}
    if missing := [n.name for n in run.graph.nodes if n.params and n.name not in stored]:
        raise FileError(
            f"the snapshot's weights `{weights}` lack the layer `{missing[0]}`",
            hint="the file is cut short or of another net; `--weights` takes a part of a net",
        )
    log.info("Resuming from %s", path)
    run.model.copy_from(weights)
    return state


def _adopt(run: Run, path: Path, state: SolverState | None) -> None:
    assert state is not None
    run.workers.copy_weights(run.graph)
    for blob, values in zip(run.updater.history, state.history, strict=True):
        blob.tensor().assign(values.reshape(blob.shape))
    run.iter, run.schedule.drops = state.iter, state.current_step
    is_ours = os.path.realpath(path) == os.path.realpath(run.snapshots.state_path(state.iter))
    run.saved_at = run.workers.broadcast(state.iter if is_ours else None)
    run.tested_at = None
    run.losses.clear()
    if run.monitor:
        run.monitor.standing = Standing()
    with run.workers.together():
        if not state.resume:
            log.warning("%s was saved by Caffe, so the data starts again from the beginning", path)
        else:
            try:
                _adopt_resume_part(run, state.resume)
            except (LookupError, TypeError) as error:
                raise FileError(
                    f"the solver state `{path}` does not fit this net's layers ({error!r})",
                    code="state-mismatch",
                ) from error
    run.has_given_up = run.workers.broadcast(run.monitor is not None and run.monitor.has_given_up)


def _adopt_resume_part(run: Run, resume: dict[str, Any]) -> None:
    run.name, run.tested_at = resume["run"], resume["tested_at"]
    run.losses.extend(resume["losses"])
    if run.monitor and resume.get("monitored") == run.monitor.name:
        run.monitor.standing = Standing(**resume["monitor"])
    train, *tests = run.positions
    saved, rank = resume["workers"], run.workers.rank
    if len(saved) != run.workers.size:
        log.warning(
            "The snapshot is of %d worker(s) and this run has %d, so it does not continue exactly",
            *(len(saved), run.workers.size),
        )
    train.restore(saved[rank] if rank < len(saved) else _for_a_new_worker(saved[0]))
    for position, state in zip(tests, resume["tests"], strict=False):
        position.restore(state)
    for node in run.graph.nodes:
        if not (node.builtin or node.bottom or hasattr(node.layer, "set_state")):
            log.warning("`%s` has no `get_state` and `set_state`, so it starts afresh", node.name)


def _for_a_new_worker(saved: dict[str, Any]) -> dict[str, Any]:
    """Another worker's place in the data, without its random numbers."""
    layers = {
        name: {key: value for key, value in state.items() if key != "random"}
        for name, state in saved["layers"].items()
    }
    return saved | {"layers": layers}
