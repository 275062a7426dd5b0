"""What training shows: Caffe's log when piped, and a progress bar on a terminal."""

from __future__ import annotations

import contextlib
import datetime
import logging
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from caffelike.solvers.metrics import Event

if TYPE_CHECKING:
    from caffelike.solvers import Solver

log = logging.getLogger("caffelike")

# The lines that the bar and the one-line test results stand in for.
_ROUTINE = ("Iteration %d", "    %s net output", "Snapshotting solver state", "Learning Rate")


def is_terminal() -> bool:
    return sys.stdout.isatty() and sys.stderr.isatty()


def printable(text: str) -> str:
    """Text from a config, with nothing left in it that a terminal would obey."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: ascii(found[0])[1:-1], text)


class _Lines(logging.Handler):
    """When piped, every line starts as in Caffe's log, whose parsers read the time from it."""

    def __init__(self) -> None:
        super().__init__()
        self._is_piped = not is_terminal()  # asked now, before a bar takes over the streams

    def emit(self, record: logging.LogRecord) -> None:
        text = printable(record.getMessage())
        if self._is_piped:
            stamp = datetime.datetime.fromtimestamp(record.created).strftime("%m%d %H:%M:%S.%f")
            place = f"{record.process:5} {record.filename}:{record.lineno}"
            start = f"{record.levelname[0]}{stamp} {place}] "
            text = "\n".join(start + line for line in text.split("\n"))
        with contextlib.suppress(OSError):  # a closed terminal or pipe must not end the training
            sys.stderr.write(text + "\n")
            sys.stderr.flush()


@contextlib.contextmanager
def logging_to_stderr(is_silent: bool = False) -> Iterator[None]:
    before = log.handlers, log.level, log.propagate
    log.handlers, log.propagate = [logging.NullHandler() if is_silent else _Lines()], False
    log.setLevel(logging.ERROR if is_silent else logging.INFO)
    try:
        yield
    finally:
        log.handlers, level, log.propagate = before
        log.setLevel(level)


@contextlib.contextmanager
def showing_progress(solver: Solver) -> Iterator[None]:
    """On a terminal, a bar. It looks at the solver from its own thread, so a step pays nothing."""
    if not is_terminal():
        yield
        return

    def is_news(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith(_ROUTINE)

    solver.add_listener(_show_test)
    bar = _bar(solver)
    log.addFilter(is_news)
    bar.start()
    try:
        yield
    finally:
        log.removeFilter(is_news)
        with contextlib.suppress(OSError):
            bar.stop()


def _show_test(event: Event) -> None:
    if event["event"] == "test":
        scalars = {name: x for name, x in event["outputs"].items() if isinstance(x, float)}
        scores = ", ".join(f"{name} = {value:.4g}" for name, value in scalars.items())
        net = f" of net #{event['net']}" if event["net"] else ""
        log.info("Test%s at iteration %d: %s", net, event["iter"], scores or "no single numbers")


def _bar(solver: Solver) -> Any:
    from rich import progress
    from rich.console import Console

    class SolverProgress(progress.Progress):
        def get_renderables(self) -> Iterable[Any]:
            for task in self.task_ids:
                loss = f"{solver._run.smoothed_loss:.4g}" if solver._run.losses else "-"
                self.update(task, completed=solver.iter, loss=loss, lr=solver.lr)
            return super().get_renderables()

    bar = SolverProgress(
        progress.BarColumn(bar_width=None),
        progress.MofNCompleteColumn(),
        progress.TextColumn("loss {task.fields[loss]:<7} lr {task.fields[lr]:<8.3g}"),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("left"),
        console=Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True),
        refresh_per_second=4,
        expand=True,
    )
    bar.add_task("", total=solver.param.max_iter, completed=solver.iter, loss="-", lr=solver.lr)
    return bar
