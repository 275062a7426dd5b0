"""What training shows: Caffe's log when piped, and a progress bar on a terminal."""

from __future__ import annotations

import contextlib
import datetime
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from caffelike.diagnostics import CaffelikeError
from caffelike.formats.atomic import write_error
from caffelike.solvers.metrics import Event, moment_in_words, scores_in_words

if TYPE_CHECKING:
    from caffelike.solvers.trainer import Trainer

log = logging.getLogger("caffelike")

# The lines that the bar and the one-line test results stand in for.
_ROUTINE = ("Iteration %d", "    %s net output", "Snapshotting solver state", "Learning Rate")


def is_terminal() -> bool:
    return sys.stdout.isatty() and sys.stderr.isatty()


class _Lines(logging.Handler):
    """With `is_stamped`, each line starts as in Caffe's log, whose parsers read the time there."""

    def __init__(self, is_stamped: bool, file: TextIO | None = None) -> None:
        super().__init__()
        self._is_stamped, self._file = is_stamped, file

    def emit(self, record: logging.LogRecord) -> None:
        text = record.getMessage()
        if self._is_stamped:
            stamp = datetime.datetime.fromtimestamp(record.created).strftime("%m%d %H:%M:%S.%f")
            place = f"{record.process:5} {record.filename}:{record.lineno}"
            start = f"{record.levelname[0]}{stamp} {place}] "
            text = "\n".join(start + line for line in text.split("\n"))
        stream = self._file or sys.stderr  # looked up now, since a bar takes it over
        with contextlib.suppress(OSError):  # a closed pipe or a full disk must not end the training
            stream.write(text + "\n")
            stream.flush()


@contextlib.contextmanager
def logging_to_stderr(is_silent: bool = False) -> Iterator[None]:
    before = log.handlers, log.level, log.propagate
    handler = logging.NullHandler() if is_silent else _Lines(is_stamped=not is_terminal())
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.ERROR if is_silent else logging.INFO)
    try:
        yield
    finally:
        log.handlers, level, log.propagate = before
        log.setLevel(level)


@contextlib.contextmanager
def copying_log(folder: str | None) -> Iterator[None]:
    """Also write the log, and the error that ends it, to a new file in the folder."""
    if not folder:
        yield
        return
    stamp = f"{datetime.datetime.now():%Y%m%d-%H%M%S}.{os.getpid()}"
    path = Path(os.path.expanduser(folder), f"caffelike.log.INFO.{stamp}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a", encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise write_error(path, error) from None
    log.addHandler(handler := _Lines(is_stamped=True, file=file))
    try:
        yield
    except CaffelikeError as error:
        handler.emit(log.makeRecord(log.name, logging.ERROR, __file__, 0, str(error), (), None))
        raise
    finally:
        log.removeHandler(handler)
        with contextlib.suppress(OSError):
            file.close()


@contextlib.contextmanager
def counting(activity: str) -> Iterator[Callable[[int, int], object]]:
    """On a terminal, a bar that goes at the end. Tell it how many are done, and of how many."""
    if not is_terminal():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextlib.contextmanager
def showing_progress(trainer: Trainer) -> Iterator[None]:
    """On a terminal, a bar. It looks at the solver from its own thread, so a step pays nothing."""
    if not is_terminal():
        yield
        return

    def is_news(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith(_ROUTINE)

    trainer.journal.listeners.append(_show_test)
    bar = _bar(trainer)
    screen = log.handlers[0]
    screen.addFilter(is_news)
    bar.start()
    try:
        yield
    finally:
        screen.removeFilter(is_news)
        with contextlib.suppress(OSError):
            bar.stop()


def _show_test(event: Event) -> None:
    if event["event"] == "test":
        net = f" of net #{event['net']}" if event["net"] else ""
        log.info("Test%s at %s: %s", net, moment_in_words(event), scores_in_words(event))


def _bar(trainer: Trainer) -> Any:
    from rich import progress
    from rich.console import Console

    class SolverProgress(progress.Progress):
        def get_renderables(self) -> Iterable[Any]:
            for task in self.task_ids:
                loss = f"{trainer.run.smoothed_loss:.4g}" if trainer.run.losses else "-"
                self.update(task, completed=trainer.run.iter, loss=loss, lr=trainer.lr)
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
    bar.add_task(
        "",
        total=trainer.run.timetable.max_iter,
        completed=trainer.run.iter,
        loss="-",
        lr=trainer.lr,
    )
    return bar
