"""From a run to a solver state, and back."""

from __future__ import annotations

import dataclasses
import logging
import os
from fractions import Fraction
from pathlib import Path
from typing import Any

from caffelike.diagnostics import FileError
from caffelike.formats.solver_state import SolverState, read_solver_state
from caffelike.formats.weights import read_weights
from caffelike.solvers import fit
from caffelike.solvers.ledger import Ledger, checksum
from caffelike.solvers.monitor import Standing
from caffelike.solvers.newest import Found, candidates
from caffelike.solvers.run import Run
from caffelike.solvers.snapshots import BEST, weights_of

log = logging.getLogger("caffelike")

_PARTS = {"run": str, "history_blobs": int, "losses": list, "workers": list, "tests": list}
_PARTS_SINCE_VERSION_2 = {"parameters": list, "layers": dict, "files": dict, "weights": str}
_DAMAGE = ("bad-file", "missing-file", "bad-data")


def capture(run: Run, tag: int | str) -> SolverState:
    """The state of this moment. Its history is read only while it is written."""
    train, *tests = run.positions
    resume = fit.describe(run) | {
        "run": run.name,
        "recipe": run.recipe(),
        "history_blobs": len(run.updater.history),
        "tested_at": run.tested_at,
        "losses": list(run.losses),
        "monitor": dataclasses.asdict(run.monitor.standing) if run.monitor else None,
        "monitored": run.monitor.name if run.monitor else None,
        "workers": run.workers.gather(train.save()),
        "tests": [position.save() for position in tests],
    }
    if (epoch := run.timetable.epoch_at(run.iter)) is not None:
        resume["epoch"] = epoch.as_integer_ratio()
    history = (blob.tensor().fetch() for blob in run.updater.history)
    weights = str(run.snapshots.weights_path(tag))
    return SolverState(run.iter, weights, run.schedule.drops, history, resume)


def restore(run: Run, path: Path) -> None:
    """Rank 0 reads the files. A file that cannot be used changes nothing."""
    state = None
    with run.workers.together():
        if run.workers.rank == 0:
            state = _load(run, path, may_be_edited=True)
    _adopt(run, path, run.workers.broadcast(state))


def restore_newest(run: Run) -> bool:
    """Restore the newest whole snapshot under the run's prefix. False if there is none at all."""
    found = None
    with run.workers.together():
        if run.workers.rank == 0:
            found = _load_newest(run)
    found = run.workers.broadcast(found)
    if found is not None:
        _adopt(run, *found)
    return found is not None


def _load_newest(run: Run) -> tuple[Path, SolverState] | None:
    snapshots = run.snapshots
    snapshots.lock_if_present()
    paths = candidates(snapshots)
    for path in paths:
        try:
            return path, _load(run, path, may_be_edited=False)
        except FileError as error:
            if not _is_damage(error):
                raise
            log.warning("Passing over %s: %s", path, error.diagnostics[0].message)
    # One weights file alone is what a kill in the middle of the first snapshot leaves.
    if paths or len(snapshots.saved("caffemodel")) > 1:
        raise FileError(
            f"there are snapshots under `{snapshots.prefix}`, but the last run has no whole pair "
            "of weights and solver state to resume from",
            code="no-whole-snapshot",
            hint="name one with `--snapshot`, or leave out `--resume` to begin a new run",
        )
    return None


def _is_damage(error: FileError) -> bool:
    """A file that the system would not let us read may well be whole."""
    cause = error.__context__
    is_unread = isinstance(cause, OSError) and cause.errno is not None
    return error.diagnostics[0].code in _DAMAGE and (
        not is_unread or isinstance(cause, FileNotFoundError)
    )


def _load(run: Run, path: Path, may_be_edited: bool) -> SolverState:
    """Check a snapshot against the run and, as the last step, copy its weights in."""
    state = read_solver_state(path)
    state.history, resume = list(state.history), state.resume or {}
    parts = _PARTS | (_PARTS_SINCE_VERSION_2 if "parameters" in resume else {})
    damaged = FileError(f"the solver state `{path}` is damaged in its resume part")
    if resume and not all(isinstance(resume.get(key), kind) for key, kind in parts.items()):
        raise damaged
    if len(state.history) < resume.get("history_blobs", min(1, len(run.updater.history))):
        raise FileError(f"the solver state `{path}` is cut short in its history")
    weights = weights_of(path, state.learned_net)
    stored = read_weights(weights)
    if is_edited := "weights" in resume and resume["weights"] != checksum(weights):
        _check_edited_weights(run, weights, {layer.name for layer in stored}, may_be_edited)
    try:
        _epoch_of(resume)
        state.history = fit.fitted_history(run, path, state, weights, stored)
    except (LookupError, TypeError, ZeroDivisionError) as error:
        raise damaged from error
    del stored
    log.info("Resuming from %s", path)
    run.load_test_weights()
    run.model.copy_from(weights)
    run.snapshots.ledger = _ledger_of(run, path, state, is_edited)
    return state


def _epoch_of(resume: dict[str, Any]) -> Fraction | None:
    return Fraction(resume["epoch"][0], resume["epoch"][1]) if "epoch" in resume else None


def _check_edited_weights(run: Run, weights: Path, names: set[str], is_allowed: bool) -> None:
    """Surgery on a snapshot cannot be told from damage, so only `--snapshot` takes its result."""
    change = f"`{weights}` has changed since it was saved"
    if not is_allowed:
        raise FileError(f"{change}; `--snapshot` takes it as it is")
    if lost := [node.name for node in run.graph.nodes if node.params and node.name not in names]:
        raise FileError(
            f"{change}, and lacks the layer `{lost[0]}`",
            hint="the file is cut short or of another net; `--weights` takes a part of a net",
        )
    log.warning("%s, so the run does not continue exactly", change)


def _ledger_of(run: Run, path: Path, state: SolverState, is_edited: bool) -> Ledger:
    """The snapshot's forebears, and itself if it lies under the prefix."""
    snapshots, resume = run.snapshots, state.resume or {}
    ledger = Ledger(resume.get("files"))
    tags: list[int | str] = [state.iter, BEST]
    own = [snapshots.state_path(tag) for tag in tags if _is_state_of(run, tag, path)]
    if own and resume and "files" not in resume and run.config.message.snapshot_keep:
        earlier = (Found.at(other) for number, other in snapshots.saved() if number < state.iter)
        own += [found.path for found in earlier if found.run == resume["run"]]  # of version 1
    for state_path in own:
        for file in () if is_edited else snapshots.pair(state_path):
            ledger.enter(file)
    return ledger


def _is_state_of(run: Run, tag: int | str, path: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(run.snapshots.state_path(tag))


def _adopt(run: Run, path: Path, state: SolverState | None) -> None:
    assert state is not None
    resume = state.resume or {}
    run.workers.copy_weights(run.graph)
    run.updater.restore(list(state.history))
    run.iter, run.is_continued = state.iter, True
    run.timetable.restore(state.iter, _epoch_of(resume))
    run.schedule.restore(state.iter, state.current_step, resume.get("lr_policy"))
    run.saved_at = run.workers.broadcast(
        state.iter if _is_state_of(run, state.iter, path) else None
    )
    run.tested_at, run.restored_recipe = None, resume.get("recipe")
    run.losses.clear()
    if run.monitor:
        run.monitor.standing = Standing()
    run.positions[0].changed_source = None
    with run.workers.together():
        if not resume:
            log.warning("%s was saved by Caffe, so the data starts again from the beginning", path)
        else:
            try:
                _adopt_resume_part(run, resume)
            except (LookupError, TypeError) as error:
                raise FileError(
                    f"the solver state `{path}` does not fit this net's layers ({error!r})",
                    code="state-mismatch",
                ) from error
    # Each worker has looked at its own share of the data.
    if changed := next(filter(None, run.workers.gather(run.positions[0].changed_source)), None):
        _restart_data(run, 0, changed)
    run.has_given_up = run.workers.broadcast(run.monitor is not None and run.monitor.has_given_up)


def _adopt_resume_part(run: Run, resume: dict[str, Any]) -> None:
    run.name, run.tested_at = resume["run"], resume["tested_at"]
    run.losses.extend(resume["losses"])
    fit.report_edits(run.graph, resume)
    train, *tests = run.positions
    saved, rank = resume["workers"], run.workers.rank
    if len(saved) != run.workers.size:
        log.warning(
            "The snapshot is of %d worker(s) and this run has %d, so it does not continue exactly",
            *(len(saved), run.workers.size),
        )
    train.restore(saved[rank] if rank < len(saved) else _for_a_new_worker(saved[0]))
    for number, (position, state) in enumerate(zip(tests, resume["tests"], strict=False), 1):
        position.restore(state)
        if position.changed_source:
            _restart_data(run, number, position.changed_source)
    if run.monitor:
        has_new_test = tests[run.monitor.net].changed_source is not None
        if resume.get("monitored") == run.monitor.name and not has_new_test:
            run.monitor.standing = Standing(**resume["monitor"])
            _check_best_snapshot(run, run.monitor.standing)
        else:
            log.warning(
                "Earlier tests do not compare, so the best %s is sought anew", run.monitor.name
            )
            run.snapshots.disown(BEST)
    for node in run.graph.nodes:
        if not (node.builtin or node.bottom or hasattr(node.layer, "set_state")):
            log.warning("`%s` has no `get_state` and `set_state`, so it starts afresh", node.name)


def _check_best_snapshot(run: Run, standing: Standing) -> None:
    """Nothing rewrites it until the score improves, so another run's could pass for this one's."""
    path = run.snapshots.state_path(BEST)
    is_due = run.config.message.snapshot_best and standing.best is not None and path.exists()
    if is_due and not (run.snapshots.ledger.vouches_for(path) or Found.at(path).run == run.name):
        log.warning(
            "%s is not of this run, whose best so far was at iteration %d; look for that in %s",
            *(path, standing.best_iter, run.snapshots.earlier_folder),
        )


def _restart_data(run: Run, net: int, changed: str) -> None:
    log.warning(
        "`%s` does not give the data that it gave before the snapshot, so the data of %s starts "
        "again from the beginning",
        *(changed, f"test net #{net - 1}" if net else "the train net"),
    )
    run.positions[net].restart_data()
    run.restored_recipe = "other data"


def _for_a_new_worker(saved: dict[str, Any]) -> dict[str, Any]:
    """Another worker's place in the data, without its random numbers."""
    layers = {
        name: {key: value for key, value in state.items() if key != "random"}
        for name, state in saved["layers"].items()
    }
    return saved | {"layers": layers}
