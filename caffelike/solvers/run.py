"""Everything that a training run consists of and that a snapshot must hold."""

from __future__ import annotations

import functools
import hashlib
import logging
import math
import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from caffelike.config import Config, StrPath, Variables, load_solver
from caffelike.config.epochs import counts_epochs
from caffelike.config.solver_nets import nets_of
from caffelike.config.solver_paths import find_file
from caffelike.deploy.publishing import Publisher
from caffelike.diagnostics import Report
from caffelike.engines import Engine
from caffelike.engines.recorder import Ops
from caffelike.layers.base import Context
from caffelike.model import Model
from caffelike.model.folder import SOLVER
from caffelike.model.weights import StoredWeights
from caffelike.process.seeds import next_seed, set_random_seed
from caffelike.proto import pb
from caffelike.solvers.ledger import checksum, set_aside
from caffelike.solvers.monitor import Monitor, Standing
from caffelike.solvers.position import Position
from caffelike.solvers.schedule import Schedule
from caffelike.solvers.scores import Scores
from caffelike.solvers.snapshots import BEST, Snapshots
from caffelike.solvers.testing import Test, follow_solver
from caffelike.solvers.timetable import Timetable
from caffelike.solvers.update import Updater
from caffelike.solvers.workers import Workers
from caffelike.validation import check_solver, raising_all_errors
from caffelike.validation.solver_data import WHOLE_SET_HINT, epoch_layer

log = logging.getLogger("caffelike")


class Run:
    """The nets, the update rule and the counters. Only rank 0 has test nets and a monitor."""

    def __init__(
        self,
        config: Config[pb.SolverParameter],
        engine: Engine,
        workers: Workers,
        keep: Collection[str] | None,
        pretrained: bool,
    ) -> None:
        self.config, self.workers = config, workers
        param = config.message
        if param.random_seed >= 0:
            set_random_seed(param.random_seed)
        seed = workers.broadcast(next_seed())
        with workers.together(), raising_all_errors(config):
            report = Report()
            check_solver(config, report)
            report.settle()
            train, tests = nets_of(config)
            context = Context(Ops(engine), seed, rank=workers.rank, workers=workers.size)
            self.model = Model(*train, context, keep=keep, training=True, pretrained=pretrained)
            tested = functools.partial(Context, training_layers=context.training_layers)
            self.test_models = [
                Model(*test, tested(Ops(engine), next_seed()), keep=keep, pretrained=True)
                for test in (() if workers.rank else tests)
            ]
            for model in self.test_models:
                model.share_with(self.model)
            follow_solver(self.test_models, config)
            counts: list[int | None] = [*param.test_iter] or [None] * len(tests)
            self.tests = [
                Test(model, count, hint=WHOLE_SET_HINT)
                for model, count in zip(self.test_models, counts, strict=False)
            ]
            self.timetable = Timetable(param, self._batches_in_epoch())
            graphs = [model.graph for model in self.test_models]
            self.monitor = Monitor(config, graphs) if graphs and Monitor.is_wanted(param) else None
            is_kept = param.model_folder and not workers.rank
            self._publisher = Publisher(config, [*graphs, self.model.graph]) if is_kept else None
        self.graph, self.has_tests = self.model.graph, bool(tests)
        self.positions = [
            Position(self.graph),
            *(Position(t.model.graph, t.layers) for t in self.tests),
        ]
        self.updater = Updater(self.graph.parameters, param, engine)
        self.schedule = Schedule(param, self.timetable)
        self.snapshots = Snapshots(config, self.graph, self.updater.history)
        # Runs that would repeat each other bit for bit have one name.
        self._net_checksum = _digest(train.config.message.SerializePartialToString())
        self.name = _digest(self.recipe(), seed)
        self.is_continued = False  # from a snapshot or from an earlier call, or meant to be
        self.restored_recipe: str | None = None
        self.iter = 0
        self.tested_at: int | None = None
        self.saved_at: int | None = None
        self.has_given_up = False
        self.losses: deque[float] = deque(maxlen=param.average_loss)

    def _batches_in_epoch(self) -> Fraction | None:
        if not counts_epochs(self.config.message):
            return None
        first = epoch_layer(self.model.graph)
        return Fraction(first.record_count, first.batch_size * self.workers.size)

    def recipe(self) -> str:
        """A checksum of the settings that decide what comes after a snapshot."""
        settings = self.config.message.SerializeToString()
        return _digest(settings, self._net_checksum, self.workers.size)

    def branch_off(self) -> None:
        """With other settings than its snapshot's, a run that has gone back is another run."""
        if self.restored_recipe not in (None, self.recipe()):
            self.name = _digest(self.name, self.iter, self.recipe())
        self.restored_recipe = None

    def publish(self, tag: int | str) -> None:
        """The `model_folder` takes the best snapshot, or the latest while there is no best."""
        publisher, iteration = self._publisher, self.iter
        if publisher is None:
            return
        standing = self.monitor.standing if self.monitor else Standing()
        if tag != BEST and self.config.message.snapshot_best and standing.best is not None:
            # It has the best already, unless a kill or the user came between.
            tag, iteration = BEST, standing.best_iter
            if publisher.holds(self.name, iteration):
                return
            if not self.snapshots.ledger.vouches_for(self.snapshots.weights_path(BEST)):
                return
        if others := publisher.files_in_the_way(self.name, iteration):
            set_aside(others, publisher.folder / "earlier")
        publisher.publish(self.snapshots.weights_path(tag), self.name, iteration)

    def load_weights(self) -> None:
        """Load the solver's `weights`, and start all workers from the same ones."""
        with self.workers.together():
            for path in self._weights_files():
                log.info("Finetuning from %s", path)
                self.model.copy_from(path)
                self._copy_to_test_nets(path)
                self.name = _digest(self.name, checksum(path))
        self.workers.copy_weights(self.graph)

    def load_test_weights(self) -> None:
        """Load the layers that only a test net has, and that so no snapshot holds."""
        if any(map(self._untrained_layers, self.test_models)):
            for path in self._weights_files():
                self._copy_to_test_nets(path)

    def _weights_files(self) -> Iterator[Path]:
        for index, names in enumerate(() if self.workers.rank else self.config.message.weights):
            for name in filter(None, map(str.strip, names.split(","))):
                yield find_file(self.config, name, "weights", index, what="weights file")

    def _copy_to_test_nets(self, path: Path) -> None:
        # Layers that only a test net has are found by name, and Torch's files hold none.
        for model in () if path.suffix in (".t7", ".npy") else self.test_models:
            own = self._untrained_layers(model)
            stored = StoredWeights(path).layers(model.graph.nodes) if own else []
            if own & {layer.name for layer in stored}:
                model.copy_from(path)

    def _untrained_layers(self, model: Model) -> set[str]:
        return _layers_with_weights(model) - _layers_with_weights(self.model)

    @property
    def smoothed_loss(self) -> float:
        losses = tuple(self.losses)  # a progress bar reads this from another thread
        return sum(losses) / len(losses) if losses else math.nan

    def review_tests(self, tests: Sequence[Scores], is_extra: bool) -> bool:
        """Let the monitor act on a round of tests, and say whether it is the best so far."""
        if self.monitor is None:
            return False
        is_best = self.monitor.observe(tests, self.iter, tries_patience=not is_extra)
        if self.monitor.take_plateau():
            self.schedule.drops += 1
            rate = self.schedule.peek(self.iter)
            log.info("The rate drops to %g: %s", rate, self.monitor.describe())
        self.has_given_up = self.monitor.has_given_up
        return is_best


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _layers_with_weights(model: Model) -> set[str]:
    return {node.name for node in model.graph.nodes if node.params}


def read_solver(
    path: StrPath,
    overrides: Iterable[str] = (),
    stages: Sequence[str] = (),
    level: int | None = None,
    weights: Sequence[str] = (),
    variables: Variables = None,
) -> Config[pb.SolverParameter]:
    """The command line's settings go in first, since they decide which errors the nets have."""
    report = Report()
    file = Path(path, SOLVER) if os.path.isdir(path) else path
    config = load_solver(file, overrides, report, variables)
    param = config.message
    if stages:  # even an empty `extend` would mark `train_state` as set
        param.train_state.stage.extend(stages)
    if level is not None:
        param.train_state.level = level
    if weights:
        param.weights[:] = weights
        config.origin.fields.pop("weights", None)
    with raising_all_errors(config):
        report.settle()
    return config
