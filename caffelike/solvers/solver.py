"""`Solver`: the training loop."""

from __future__ import annotations

import logging
import math
import operator
from collections.abc import Callable, Collection
from pathlib import Path
from typing import ClassVar, Self

from caffelike.config import Config, StrPath
from caffelike.diagnostics import CaffelikeError
from caffelike.engines import Engine, create_engine
from caffelike.net import Net
from caffelike.proto import pb
from caffelike.solvers import debug_info
from caffelike.solvers.divergence import DivergenceError, check_weights, explain_loss
from caffelike.solvers.metrics import Event, Journal
from caffelike.solvers.position import LayerStates
from caffelike.solvers.resume import capture, restore, restore_newest
from caffelike.solvers.run import Run, read_solver
from caffelike.solvers.scores import Scores, Tally
from caffelike.solvers.signals import Requests
from caffelike.solvers.snapshots import BEST
from caffelike.solvers.workers import Workers

log = logging.getLogger("caffelike")

_METRICS_INTERVAL = 100  # for a solver without `display`
_CHECK_INTERVAL = 100  # of the look at every weight, which costs about as much as an update


class Solver:
    """Trains the net of a solver file. The file's `type` chooses the update rule.

    `net` is the net in training, `test_nets` share its weights, `param` holds the settings, and
    `iter` counts the updates made.
    """

    _type: ClassVar[str | None] = None

    def __init__(self, path: StrPath, *, engine: str | Engine | None = None) -> None:
        self._set_up(read_solver(path), engine, Workers(), keep=None, pretrained=True)
        self._run.load_weights()

    @classmethod
    def _from_config(
        cls,
        config: Config[pb.SolverParameter],
        engine: str | Engine | None = None,
        workers: Workers | None = None,
        keep: Collection[str] | None = None,
        pretrained: bool = True,
    ) -> Self:
        """A solver whose `weights` are not loaded yet, since a snapshot may take their place.

        `pretrained` is false only if none will come, and then poor fillers are pointed out.
        """
        solver = cls.__new__(cls)
        solver._set_up(config, engine, workers or Workers(), keep, pretrained)
        return solver

    def _set_up(
        self,
        config: Config[pb.SolverParameter],
        engine: str | Engine | None,
        workers: Workers,
        keep: Collection[str] | None,
        pretrained: bool,
    ) -> None:
        self.param = param = config.message
        if self._type and param.HasField("type") and param.type != self._type:
            log.warning(
                '%s ignores `type: "%s"` in the solver file; `get_solver` would follow it',
                *(type(self).__name__, param.type),
            )
        param.type = self._type or param.type
        self._run = run = Run(config, create_engine(engine), workers, keep, pretrained)
        self.net, self.test_nets = run.net, run.test_nets
        self._workers = workers
        self._journal = Journal()
        self._requests = Requests()
        self._on_start: list[Callable[[], object]] = []
        self._on_gradients_ready: list[Callable[[], object]] = []
        self._saves = False  # whether the snapshot folder has been made ready
        self._unpruned: int | None = None  # a snapshot that older ones have yet to make way for

    @property
    def iter(self) -> int:
        return self._run.iter

    @property
    def lr(self) -> float:
        """The learning rate of the next update."""
        return self._run.schedule.peek(self._run.iter)

    def add_callback(
        self, on_start: Callable[[], object], on_gradients_ready: Callable[[], object]
    ) -> None:
        """Call the first before every iteration's passes, and the second before its update."""
        self._on_start.append(on_start)
        self._on_gradients_ready.append(on_gradients_ready)

    def add_listener(self, listener: Callable[[Event], object]) -> None:
        """Call it with every event of the metrics file, as a dict."""
        self._journal.listeners.append(listener)

    def share_weights(self, net: Net) -> None:
        """Let another net use the weights in training."""
        net.share_with(self.net)

    def step(self, iters: int) -> None:
        """Run that many iterations, with the tests and snapshots that fall among them."""
        if self._writes_on_the_way:
            self._prepare()
        self._train_until(self._run.iter + operator.index(iters), may_give_up=False)
        self._prune()

    def solve(self, resume_file: StrPath | None = None) -> None:
        """Train until `max_iter` or an early stop, from a solver state if one is given."""
        param = self.param
        if resume_file is not None:
            self.restore(resume_file)
        if self._writes_on_the_way or param.snapshot_after_train:
            self._prepare()
        log.info("Solving %s", self.net._graph.config.message.name)
        log.info("Learning Rate Policy: %s", param.lr_policy)
        try:
            is_complete = self._train_until(param.max_iter, may_give_up=True)
            if param.snapshot_after_train or self._requests.stop:
                self._save_once()
            else:
                self._check_weights()
            if is_complete:
                self._finish()
            self._prune()
        finally:
            self._close_files()
        log.info("Optimization Done." if is_complete else "Optimization stopped early.")

    def apply_update(self) -> None:
        """Update the weights from the diffs as they are, and count an iteration."""
        run = self._run
        run.updater.apply(run.schedule.advance(run.iter), run.iter)
        run.iter += 1

    def snapshot(self) -> None:
        """Save the weights and the solver state of this iteration."""
        if not self._saves:
            with self._workers.together():
                self._run.snapshots.prepare()
        self._save(self._run.iter)
        self._prune()

    def restore(self, state_file: StrPath) -> None:
        """Continue from a solver state and the weights that belong to it."""
        restore(self._run, Path(state_file))
        self._close_files()
        self._unpruned = None

    def _resume(self) -> bool:
        """Restore the newest whole snapshot, if there is one."""
        self._close_files()
        is_restored = restore_newest(self._run)
        self._unpruned = self._run.saved_at  # the run may have been killed before it pruned
        return is_restored

    def _close_files(self) -> None:
        self._journal.close()
        self._saves = False

    @property
    def _writes_on_the_way(self) -> bool:
        return bool(self.param.snapshot or self.param.snapshot_best or self.param.tensorboard)

    def _prepare(self) -> None:
        if self._saves:
            return
        run = self._run
        with self._workers.together():
            if self._workers.rank == 0:
                run.snapshots.prepare()
                place = run.snapshots.prefix, run.name, run.iter, run.tested_at == run.iter
                self._journal.open(*place, tensorboard=self.param.tensorboard)
        self._saves = True

    def _train_until(self, end: int, may_give_up: bool) -> bool:
        """Whether the end was reached."""
        param, run = self.param, self._run
        while run.iter < end:
            if _is_due(param.test_interval, run.iter) and (run.iter or param.test_initialization):
                if not self._test_all():
                    return False
                if may_give_up and self._gives_up():
                    return False
            wants_snapshot, wants_stop = self._iterate()
            self._prune()  # only now is the newest snapshot known to give a finite loss
            if wants_snapshot or _is_due(param.snapshot, run.iter):
                self._save(run.iter)
            elif _is_due(_CHECK_INTERVAL, run.iter):
                self._check_weights(tables=False)
            if wants_stop:
                self._requests.stop = True
                return False
        return True

    def _iterate(self) -> tuple[bool, bool]:
        """One update. Returns whether any worker was asked to snapshot, and to stop."""
        param, run = self.param, self._run
        is_shown = _is_due(param.display, run.iter)
        self.net.clear_param_diffs()
        for callback in self._on_start:
            callback()
        loss = self._gradients(is_shown and param.debug_info)
        loss, snapshot, stop = self._workers.average(run.graph, (loss, *self._requests.take()))
        run.losses.append(loss)
        if _is_due(param.display or _METRICS_INTERVAL, run.iter):
            self._report(is_shown)
        for callback in self._on_gradients_ready:
            callback()
        self.apply_update()
        return snapshot > 0, stop > 0

    def _gradients(self, is_debugged: bool) -> float:
        """The passes of one iteration. If one fails, it is as if none had run."""
        run, plan, passes = self._run, self.net._plan, self.param.iter_size
        position, total = run.positions[0], 0.0
        states = position.mark()
        try:
            with self._workers.together():
                for number in range(passes):
                    states = position.layer_states() if number else states
                    total += self._forward(states, is_debugged)
                    if is_debugged:
                        debug_info.backward(plan)
                    else:
                        plan.backward(merge_fan_outs=True)
        except Exception as error:
            position.rewind()
            if not isinstance(error, DivergenceError):
                self._rescue()
            raise
        return total / passes

    def _forward(self, states: LayerStates, is_debugged: bool = False) -> float:
        run, plan = self._run, self.net._plan
        loss = debug_info.forward(plan) if is_debugged else plan.forward()
        if not math.isfinite(loss):
            run.positions[0].rewind_statistics()
            raise explain_loss(run.graph, states, loss, run.iter)
        return loss

    def _report(self, is_shown: bool, is_final: bool = False) -> None:
        run = self._run
        scores = self._workers.mean_scores(Scores.read(run.graph, run.smoothed_loss))
        if is_shown:
            log.info("Iteration %d, loss = %g", run.iter, scores.loss)
        if is_shown and not is_final:
            scores.log_outputs(run.graph, "Train")
            log.info("Iteration %d, lr = %g", run.iter, self.lr)
        self._journal.record("train", run.name, run.iter, scores, lr=float(f"{self.lr:.7g}"))

    def _finish(self) -> None:
        """As in Caffe, show the loss of the last weights, and test them."""
        param, run = self.param, self._run
        if _is_due(param.display, run.iter):
            states = run.positions[0].mark()
            with self._workers.together():
                loss = self._forward(states)
            run.losses.append(self._workers.mean_scores(Scores(loss)).loss)
            self._report(is_shown=True, is_final=True)
            if param.snapshot_best:  # the best snapshot must not hold a pass that made no update
                run.positions[0].rewind()
        if _is_due(param.test_interval, run.iter):
            self._test_all()

    def _test_all(self) -> bool:
        """Rank 0 runs every test net. Returns false if a request to stop cut that short."""
        run = self._run
        if run.tested_at == run.iter or not self.param.test_iter:
            return True
        results = None
        try:
            with self._workers.together():
                results = self._score_test_nets()
        except Exception:
            self._rescue()
            raise
        is_whole = results is not None
        is_best = results is not None and run.judge(results)
        shared = is_whole, is_best, run.schedule.drops, run.has_given_up
        is_whole, is_best, run.schedule.drops, run.has_given_up = self._workers.broadcast(shared)
        if not is_whole:
            log.info("Test interrupted.")
            self._requests.stop = True
            return False
        run.tested_at = run.iter
        for number, scores in enumerate(results or ()):
            self._journal.record("test", run.name, run.iter, scores, net=number)
        if is_best and self.param.snapshot_best:
            self._save(BEST)
        return True

    def _score_test_nets(self) -> list[Scores] | None:
        run, results = self._run, []
        positions = run.positions[1:]
        for position in positions:
            position.mark()
        try:
            for number, net in enumerate(self.test_nets):
                log.info("Iteration %d, Testing net (#%d)", run.iter, number)
                net.share_with(self.net)
                tally = Tally()
                for _ in range(self.param.test_iter[number]):
                    if self._requests.stop:
                        return None
                    tally.add(Scores.read(net._graph, net._plan.forward()))
                results.append(tally.mean())
                if self.param.test_compute_loss:
                    log.info("Test loss: %g", results[-1].loss)
                results[-1].log_outputs(net._graph, "Test")
        finally:
            for position in positions if len(results) < len(positions) else ():
                position.rewind()
        return results

    def _gives_up(self) -> bool:
        if self._run.has_given_up and (monitor := self._run.monitor):
            log.info("Stopping early: %s", monitor.describe())
        return self._run.has_given_up

    def _check_weights(self, tables: bool = True) -> None:
        with self._workers.together():
            check_weights(self._run.graph, self._run.iter, tables)

    def _save(self, tag: int | str) -> None:
        run = self._run
        state = capture(run, tag)
        with self._workers.together():
            if self._workers.rank == 0:
                check_weights(run.graph, run.iter)
                run.snapshots.write(tag, state)
        if tag != BEST:
            run.saved_at = self._unpruned = run.iter

    def _prune(self) -> None:
        if self._unpruned is not None and self._workers.rank == 0:
            self._run.snapshots.prune(self._unpruned)
        self._unpruned = None

    def _save_once(self) -> None:
        if self._run.saved_at != self._run.iter:
            self._save(self._run.iter)

    def _rescue(self) -> None:
        """Save what was learned before an error ends the run. That error is the one to raise."""
        if self._saves and self._run.iter:
            try:
                self._save_once()
            except CaffelikeError as error:
                log.warning("No snapshot was saved: %s", error.diagnostics[0].message)


def _is_due(interval: int, iteration: int) -> bool:
    return interval > 0 and iteration % interval == 0
