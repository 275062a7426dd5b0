"""What `caffelike train` ends with: how it went, where the weights are, and what to run next."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from caffelike.cli.output import echo
from caffelike.cli.program import suggest
from caffelike.config.solver_paths import model_folder_of
from caffelike.diagnostics import ConfigError, counted
from caffelike.solvers.metrics import Event, moment_in_words, scores_in_words
from caffelike.solvers.monitor import Monitor
from caffelike.solvers.newest import Found
from caffelike.solvers.run import Run
from caffelike.solvers.snapshots import BEST
from caffelike.solvers.trainer import Trainer

Steps = dict[str, Iterable[object]]


def summarize(trainer: Trainer, again: Iterable[object]) -> None:
    """`again` are the arguments that would train with the same settings."""
    run, tests = trainer.run, trainer.journal.tests
    echo(f"\n{_ending(trainer)}")
    for line in (*_scores(run, tests), *_coverage(run)):
        echo(f"  {line}")
    weights = _weights(run)
    for kind, path in weights.items():
        echo(f"  {kind}: {path}")
    if trainer.requests.stop and run.iter < run.timetable.max_iter:
        suggest({"Go on training": (*again, "--resume")})
    elif weights:
        suggest(_next_steps(run, next(iter(weights.values()))))


def _ending(trainer: Trainer) -> str:
    run = trainer.run
    length = counted(run.iter, "iteration")
    if (epoch := run.timetable.epoch_at(run.iter)) is not None:
        length += f" ({round(float(epoch), 1):.10g} epochs)"
    if run.iter >= run.timetable.max_iter:
        return f"Trained for {length}."
    return f"Stopped{' early' * run.has_given_up} after {length}."


def _scores(run: Run, tests: list[Event]) -> Iterator[str]:
    last = [event for event in tests if event["iter"] == tests[-1]["iter"]]
    best = _best(run, tests)
    if best and best not in last:
        yield _in_words("Best", best)
    for event in last:
        kind = "Final" if event["iter"] == run.iter else "Last"
        yield _in_words(f"{kind} and best" if event == best else kind, event)
    if run.losses and not tests:
        yield f"Training loss: {run.smoothed_loss:.4g}; no test was run"


def _in_words(kind: str, event: Event) -> str:
    net = f" of net #{event['net']}" if event.get("net") else ""
    return f"{kind} test{net} ({moment_in_words(event)}): {scores_in_words(event)}"


def _best(run: Run, tests: list[Event]) -> Event | None:
    """The monitor's choice. If the solver has none, that which the default one would make."""
    if run.monitor:
        standing = run.monitor.standing
        moment = None if standing.best is None else (run.monitor.net, standing.best_iter)
        return next((event for event in tests if (event.get("net"), event["iter"]) == moment), None)
    if len(tests) > len(run.tests) > 0:
        with contextlib.suppress(ConfigError):  # there may be nothing to go by
            return Monitor(run.config, [test.model.graph for test in run.tests]).best_of(tests)
    return None


def _coverage(run: Run) -> Iterator[str]:
    for test in run.tests:
        if coverage := test.uneven_coverage():
            yield f"With `test_iter: {test.passes}`, a test counts {coverage}"


def _weights(run: Run) -> dict[str, Path]:
    """The files that this run saved, the better first."""
    found, snapshots = {}, run.snapshots
    best = Found.at(snapshots.state_path(BEST))
    is_own = best.run == run.name or snapshots.ledger.vouches_for(best.path)
    if run.config.message.snapshot_best and best.is_readable and is_own:
        found[f"Best weights (iteration {best.iteration})"] = snapshots.weights_path(BEST)
    if run.saved_at is not None:
        kind = "Final" if run.saved_at == run.iter else "Last"
        found[f"{kind} weights"] = snapshots.weights_path(run.saved_at)
    return found


def _next_steps(run: Run, weights: Path) -> Steps:
    if (folder := model_folder_of(run.config)) and run.tests:
        return {"Score the model": ("evaluate", "--model", folder)}
    steps: Steps = {}
    for test in run.tests[:1]:
        graph = test.model.graph
        span, solver = graph.config.origin.span, run.config.origin.span
        # Otherwise the net's file alone would give another net than the one that was tested.
        is_varied = graph.config.is_expanded and run.config.handed_down
        is_plain = not (graph.state.stage or graph.state.level or is_varied)
        if span and solver and span.source.name != solver.source.name and is_plain:
            count = "all" if test.layers or test.uneven_coverage() else test.passes
            files = "--model", span.source.name, "--weights", weights
            steps["Score the weights"] = "test", *files, "--iterations", count
    return steps or {"Draw the run": ("plot", run.snapshots.prefix)}
