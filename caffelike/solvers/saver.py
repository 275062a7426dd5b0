"""`Saver`: a run's hold on its prefix, and the writing and pruning of its snapshots."""

from __future__ import annotations

import logging

from caffelike.diagnostics import CaffelikeError
from caffelike.process.interrupts import uninterrupted
from caffelike.solvers.divergence import DivergenceError, check_weights
from caffelike.solvers.metrics import Journal, Start
from caffelike.solvers.newest import Found
from caffelike.solvers.resume import capture
from caffelike.solvers.run import Run
from caffelike.solvers.snapshots import BEST

log = logging.getLogger("caffelike")


class Saver:
    """Every worker makes each call, and rank 0 writes."""

    def __init__(self, run: Run, journal: Journal) -> None:
        self._run, self._workers, self._journal = run, run.workers, journal
        self._is_prepared = False
        self.unpruned: int | None = None  # a snapshot that older ones have yet to make way for

    def prepare(self) -> None:
        """Take the prefix, and open the metrics file under it."""
        if self._is_prepared:
            return
        with self._workers.together(), uninterrupted():
            if self._workers.rank == 0:
                self._run.snapshots.prepare()
                self._open_journal()
        self._is_prepared = True

    def _open_journal(self) -> None:
        run, snapshots = self._run, self._run.snapshots
        parent = run.name if run.is_continued else None
        further = [path for number, path in snapshots.saved() if number > run.iter]
        if run.is_continued:
            further = [path for path in further if Found.at(path).may_be_of(run.name)]
        if further:
            log.warning(
                "%s, though there are snapshots up to %s. Any that this run may overwrite is first "
                "moved to %s",
                f"Going back to iteration {run.iter}" if run.is_continued else "Starting afresh",
                *(further[0], snapshots.earlier_folder),
            )
            run.branch_off()
        is_tested = run.tested_at == run.iter
        start = Start(snapshots.prefix, run.name, run.iter, is_tested, parent, repeats=not further)
        self._journal.open(start, tensorboard=run.config.message.tensorboard)
        run.is_continued = True

    def close_files(self) -> None:
        self._journal.close()
        self._is_prepared = False

    def snapshot(self) -> None:
        """On request. A run that is not prepared takes the prefix for just this long."""
        try:
            if not self._is_prepared:
                with self._workers.together():
                    self._run.snapshots.prepare()
            self.save(self._run.iter)
            self.prune()
        finally:
            if not self._is_prepared:
                self._run.snapshots.unlock()

    def save(self, tag: int | str) -> None:
        run = self._run
        with uninterrupted():
            state = capture(run, tag)
            with self._workers.together():
                if self._workers.rank == 0:
                    check_weights(run.graph, run.iter)
                    run.snapshots.write(tag, state)
                    run.publish(tag)
            if tag != BEST:
                run.saved_at = self.unpruned = run.iter

    def prune(self) -> None:
        if self.unpruned is not None and self._workers.rank == 0:
            self._run.snapshots.prune(self.unpruned)
        self.unpruned = None

    def save_once(self) -> None:
        if self._run.saved_at != self._run.iter:
            self.save(self._run.iter)

    def rescue(self, cause: BaseException) -> None:
        """Save what was learned before an error ends the run. That error is the one to raise."""
        is_fault = isinstance(cause, Exception) and not isinstance(cause, DivergenceError)
        if is_fault and self._is_prepared and self._run.iter and self._workers.all_know_of(cause):
            try:
                self.save_once()
            except CaffelikeError as error:
                log.warning("No snapshot was saved: %s", error.diagnostics[0].message)
