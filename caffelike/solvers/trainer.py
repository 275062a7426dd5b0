"""`Trainer`: the training loop."""

from __future__ import annotations

import contextlib
import logging
import math
import operator
from collections.abc import Callable, Collection
from pathlib import Path

from caffelike.config import Config, StrPath
from caffelike.diagnostics import CaffelikeError, ConfigError
from caffelike.engines import Engine, create_engine
from caffelike.process.interrupts import uninterrupted
from caffelike.proto import pb
from caffelike.solvers import debug_info
from caffelike.solvers.divergence import check_weights, explain_loss
from caffelike.solvers.metrics import Event, Journal
from caffelike.solvers.position import LayerStates, Position
from caffelike.solvers.resume import restore, restore_newest
from caffelike.solvers.run import Run
from caffelike.solvers.saver import Saver
from caffelike.solvers.scores import Scores
from caffelike.solvers.signals import Requests
from caffelike.solvers.snapshots import BEST
from caffelike.solvers.workers import Workers

log = logging.getLogger("caffelike")

_METRICS_INTERVAL = 100  # for a solver without `display`
_CHECK_INTERVAL = 100  # of the look at every weight, which costs about as much as an update


class Trainer:
    """What `Solver` is a face of. The solver's `weights` are loaded only by `run.load_weights()`,
    since a snapshot may take their place.

    `pretrained` is false only if no weights will come, and then poor fillers are pointed out.

    An iteration or a round of tests that is interrupted is taken back. What cannot be taken back,
    such as the update, runs `uninterrupted`.
    """

    def __init__(
        self,
        config: Config[pb.SolverParameter],
        engine: str | Engine | None = None,
        workers: Workers | None = None,
        keep: Collection[str] | None = None,
        pretrained: bool = True,
    ) -> None:
        self.param = config.message
        self.workers = workers or Workers()
        self.run = Run(config, create_engine(engine), self.workers, keep, pretrained)
        self.journal = Journal()
        self._saver = Saver(self.run, self.journal)
        self.requests = Requests()
        self.on_start: list[Callable[[], object]] = []
        self.on_gradients_ready: list[Callable[[], object]] = []
        self.own_update: Callable[[], object] | None = None  # in place of `apply_update`
        self._reported_at: int | None = None  # an iteration that is repeated reports only once
        self._cautions: set[str] = set()  # that tests have given, each once

    @property
    def lr(self) -> float:
        """The learning rate of the next update. NaN if a solver that only scores defines none."""
        try:
            return self.run.schedule.peek(self.run.iter)
        except ConfigError:
            if self.run.timetable.max_iter > 0:
                raise
            return math.nan

    def step(self, iters: int) -> None:
        """Run that many iterations, with the tests and snapshots that fall among them."""
        if self.writes_on_the_way:
            self.prepare()
        self._train_until(self.run.iter + operator.index(iters), may_give_up=False)
        self._saver.prune()

    def solve(self) -> None:
        """Train until `max_iter` or an early stop."""
        param = self.param
        if self.writes_on_the_way or param.snapshot_after_train:
            self.prepare()
        log.info("Solving %s", self.run.model.name)
        log.info("Learning Rate Policy: %s", param.lr_policy)
        try:
            is_complete = self._train_until(self.run.timetable.max_iter, may_give_up=True)
            if param.snapshot_after_train or self.requests.stop:
                self._saver.save_once()
            else:
                self._check_weights()
            if is_complete:
                self._finish()
            self._saver.prune()
        finally:
            self.close()
        log.info("Optimization Done." if is_complete else "Optimization stopped early.")

    def apply_update(self) -> None:
        """Update the weights from the diffs as they are, and count an iteration."""
        run = self.run
        with uninterrupted():
            run.updater.apply(run.schedule.advance(run.iter), run.iter)
            run.iter += 1

    def snapshot(self) -> None:
        """Save the weights and the solver state of this iteration."""
        self._saver.snapshot()

    def restore(self, state_file: StrPath) -> None:
        """Continue from a solver state and the weights that belong to it."""
        with uninterrupted():
            restore(self.run, Path(state_file))
            self._close_files()
            self._saver.unpruned = None

    def resume(self) -> bool:
        """Restore the newest whole snapshot, if there is one."""
        self._close_files()
        is_restored = restore_newest(self.run)
        self._saver.unpruned = self.run.saved_at  # the run may have been killed before it pruned
        self.run.is_continued = True  # or before its first snapshot
        return is_restored

    def close(self) -> None:
        """Leave the prefix to others, until training goes on."""
        self._close_files()
        self.run.snapshots.unlock()

    def _close_files(self) -> None:
        self._saver.close_files()
        self._reported_at = None

    @property
    def writes_on_the_way(self) -> bool:
        param = self.param
        return any((param.snapshot, param.snapshot_epochs, param.snapshot_best, param.tensorboard))

    def prepare(self) -> None:
        self._saver.prepare()

    def _train_until(self, end: int, may_give_up: bool) -> bool:
        """Whether the end was reached."""
        param, run = self.param, self.run
        while run.iter < end:
            is_due = run.timetable.is_due("test_interval", run.iter)
            if is_due and (run.iter or param.test_initialization):
                if not self._test_all():
                    return False
                if may_give_up and self._gives_up():
                    return False
            with run.graph.context.ops.engine.gathering():
                must_stop = self._iterate()
            if must_stop:
                self.requests.stop = True
                return False
        return True

    def _iterate(self) -> bool:
        """One update, and the snapshot that is due after it. Returns whether to stop."""
        param, run = self.param, self.run
        iteration, losses, is_shown = run.iter, run.losses.copy(), _is_due(param.display, run.iter)
        run.model.clear_param_diffs()
        for callback in self.on_start:
            callback()
        states = run.positions[0].mark()
        try:
            loss = self._gradients(states, is_shown and param.debug_info)
            loss, snapshot, stop = self.workers.average(run.graph, (loss, *self.requests.take()))
            run.losses.append(loss)
            if _is_due(param.display or _METRICS_INTERVAL, run.iter):
                self._report(is_shown)
            for callback in self.on_gradients_ready:
                callback()
            self._update(wants_snapshot=snapshot > 0)
        except BaseException as error:
            if run.iter == iteration:
                run.losses = losses
                _rewind(run.positions[:1])
                self._saver.rescue(error)
            raise
        return stop > 0

    def _gradients(self, states: LayerStates, is_debugged: bool) -> float:
        """The passes of one iteration, which begins in `states`. Returns their mean loss."""
        plan, passes, total = self.run.model.plan, self.param.iter_size, 0.0
        with self.workers.together():
            for number in range(passes):
                states = self.run.positions[0].layer_states() if number else states
                if plan.may_run_ahead and not is_debugged:
                    total += self._checked(plan.both_ways(), states)
                    continue
                total += self._forward(states, is_debugged)
                if is_debugged:
                    debug_info.backward(plan)
                else:
                    plan.backward(merge_fan_outs=True)
        return total / passes

    def _update(self, wants_snapshot: bool) -> None:
        run = self.run
        is_saved = wants_snapshot or run.timetable.is_due("snapshot", run.iter + 1)
        with uninterrupted() if is_saved else contextlib.nullcontext():
            (self.own_update or self.apply_update)()
            self._saver.prune()  # only now is the newest snapshot known to give a finite loss
            if is_saved:
                self._saver.save(run.iter)
        if not is_saved and _is_due(_CHECK_INTERVAL, run.iter):
            self._check_weights(tables=False)

    def _forward(self, states: LayerStates, is_debugged: bool = False) -> float:
        plan = self.run.model.plan
        return self._checked(debug_info.forward(plan) if is_debugged else plan.forward(), states)

    def _checked(self, loss: float, states: LayerStates) -> float:
        run = self.run
        if not math.isfinite(loss):
            run.positions[0].rewind_statistics()
            raise explain_loss(run.graph, states, loss, run.iter)
        return loss

    def _report(self, is_shown: bool, is_final: bool = False) -> None:
        run = self.run
        scores = self.workers.mean_scores(run.graph, Scores.read(run.graph, run.smoothed_loss))
        if is_shown:
            log.info("Iteration %d, loss = %g", run.iter, scores.loss)
        if is_shown and not is_final:
            scores.log_outputs(run.graph, "Train")
            log.info("Iteration %d, lr = %g", run.iter, self.lr)
        if self._reported_at != run.iter:
            rate = {"lr": float(f"{self.lr:.7g}")} if math.isfinite(self.lr) else {}
            with uninterrupted():
                event = self._record("train", scores, **rate)
                self._reported_at = run.iter
            self.journal.announce(event)

    def _record(self, kind: str, scores: Scores, **more: float) -> Event:
        run = self.run
        if (epoch := run.timetable.epoch_at(run.iter)) is not None:
            more = {"epoch": round(float(epoch), 6)} | more
        return self.journal.record(kind, run.name, run.iter, scores, **more)

    def _finish(self) -> None:
        """Show the loss of the last weights as Caffe does, and test them, due or not."""
        param, run = self.param, self.run
        if _is_due(param.display, run.iter):
            states = run.positions[0].mark()
            try:
                with self.workers.together():
                    loss = self._forward(states)
            except BaseException:
                _rewind(run.positions[:1])
                raise
            run.losses.append(self.workers.mean_scores(run.graph, Scores(loss)).loss)
            self._report(is_shown=True, is_final=True)
            if param.snapshot_best:  # the best snapshot must not hold a pass that made no update
                run.positions[0].rewind()
        if run.timetable.is_due("test_interval", run.iter):
            self._test_all(only_scores=run.iter == 0)
        elif run.timetable.repeats("test_interval"):  # a script may have turned tests off
            try:
                self._test_all(is_extra=True)
            except CaffelikeError as error:
                if run.tested_at == run.iter or not param.test_iter:
                    raise
                # Caffe's users keep a test net from ever running with a huge `test_interval`.
                log.warning("The final weights could not be tested: %s", error)

    def _test_all(self, only_scores: bool = False, is_extra: bool = False) -> bool:
        """Rank 0 runs every test net. Returns false if a request to stop cut that short.

        An extra test may find the best weights, but moves neither the data nor the schedule.
        """
        run = self.run
        if run.tested_at == run.iter or not run.has_tests:
            return True
        iteration, results, positions = run.iter, None, run.positions[1:]
        for position in positions:
            position.mark()
        try:
            with self.workers.together():
                results = self._score_test_nets()
            if self.workers.broadcast(results is not None):
                _rewind(positions if is_extra else [])
                for event in self._take_in(results or [], only_scores, is_extra):
                    self.journal.announce(event)
                return True
        except BaseException as error:
            if run.tested_at != iteration:
                _rewind(positions)
                self._saver.rescue(error)
            raise
        _rewind(positions)
        log.info("Test interrupted.")
        self.requests.stop = True
        return False

    def _score_test_nets(self) -> list[Scores] | None:
        run, results = self.run, []
        for number, test in enumerate(run.tests):
            log.info("Iteration %d, Testing net (#%d)", run.iter, number)
            test.model.share_with(run.model)
            if (scores := test.run_unless(lambda: self.requests.stop)) is None:
                return None
            results.append(scores)
            if self.param.test_compute_loss:
                log.info("Test loss: %g", scores.loss)
            scores.log_outputs(test.model.graph, "Test")
            for caution in scores.cautions(test.model.graph):
                if caution not in self._cautions:
                    self._cautions.add(caution)
                    log.warning("%s", caution)
        return results

    def _take_in(self, results: list[Scores], only_scores: bool, is_extra: bool) -> list[Event]:
        """Act on a whole round of tests. Weights that are only scored displace no best ones."""
        run = self.run
        with uninterrupted():
            shared = run.review_tests(results, is_extra), run.schedule.drops, run.has_given_up
            is_best, run.schedule.drops, run.has_given_up = self.workers.broadcast(shared)
            run.tested_at = run.iter
            events = [self._record("test", scores, net=net) for net, scores in enumerate(results)]
            if is_best and self.param.snapshot_best and not only_scores:
                self._saver.save(BEST)
        return events

    def _gives_up(self) -> bool:
        if self.run.has_given_up and (monitor := self.run.monitor):
            log.info("Stopping early: %s", monitor.describe())
        return self.run.has_given_up

    def _check_weights(self, tables: bool = True) -> None:
        with self.workers.together():
            check_weights(self.run.graph, self.run.iter, tables)


def _rewind(positions: list[Position]) -> None:
    with uninterrupted():
        for position in positions:
            position.rewind()


def _is_due(interval: int, iteration: int) -> bool:
    return interval > 0 and iteration % interval == 0
