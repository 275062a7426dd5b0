"""Running a solver for a command: workers, device, signals and what the user sees."""

from __future__ import annotations

import contextlib
import logging
import sys
import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from caffelike.cli.display import copying_log, logging_to_stderr, showing_progress
from caffelike.cli.options import choose_engine
from caffelike.cli.output import echo
from caffelike.config import Config, StrPath
from caffelike.diagnostics import CaffelikeError, Diagnostic, EngineError, FileError
from caffelike.engines import choice
from caffelike.engines.cuda.device import device_count
from caffelike.engines.threads import get_num_threads
from caffelike.proto import pb
from caffelike.solvers.metrics import SUFFIX, Event
from caffelike.solvers.run import read_solver
from caffelike.solvers.signals import listening
from caffelike.solvers.trainer import Trainer
from caffelike.solvers.workers import MpiWorkers, Workers, find_workers

log = logging.getLogger("caffelike")


@dataclass
class Outcome:
    """The trainer after training, and the events of this process's part of the run."""

    trainer: Trainer
    events: list[Event]


def train(
    solver_file: StrPath,
    *,
    overrides: Iterable[str] = (),
    weights: Sequence[str] = (),
    snapshot: StrPath | None = None,
    resume: bool = False,
    stages: Sequence[str] = (),
    level: int | None = None,
    engine: str | None = None,
    gpus: Sequence[str] = (),
    sigint_effect: str = "stop",
    sighup_effect: str = "snapshot",
    log_dir: str | None = None,
) -> Outcome:
    """Train as `caffelike train` does, with a progress bar or Caffe's log."""
    workers = find_workers()
    with (
        _failing_together(workers),
        listening(sigint_effect, sighup_effect) as requests,
        logging_to_stderr(is_silent=workers.rank > 0),
        copying_log(log_dir if workers.rank == 0 else None),
    ):
        with workers.together():
            config = read_solver(solver_file, overrides, stages, level, weights)
            _choose_device(config, engine, gpus, workers)
        param = config.message
        keep, pretrained = None if param.debug_info else (), bool(param.weights or snapshot)
        trainer = Trainer(config, None, workers, keep, pretrained)
        trainer.requests = requests
        events: list[Event] = []
        trainer.journal.listeners.append(events.append)
        with contextlib.closing(trainer):
            _start(trainer, snapshot, resume)
            with showing_progress(trainer) if workers.rank == 0 else contextlib.nullcontext():
                trainer.solve()
    return Outcome(trainer, events)


def _start(trainer: Trainer, snapshot: StrPath | None, resume: bool) -> None:
    run = trainer.run
    prefix = run.snapshots.prefix
    if run.workers.size > 1:
        log.info("Training with %d workers; every `batch_size` is per worker", run.workers.size)
    if snapshot is not None:
        trainer.restore(snapshot)
    elif not (resume and trainer.resume()):
        if resume:
            log.info("There is no snapshot %s_iter_* to resume from, so starting afresh", prefix)
        run.load_weights()
    try:
        trainer.prepare()
    except FileError as error:
        if trainer.writes_on_the_way or trainer.param.snapshot_after_train:
            raise
        log.warning("No metrics are written: %s", error.diagnostics[0].message)
    else:
        log.info("Writing metrics to %s", prefix + SUFFIX)


def _choose_device(
    config: Config[pb.SolverParameter], engine: str | None, gpus: Sequence[str], workers: Workers
) -> None:
    """`--gpu` or `--engine` decides, and else `solver_mode`, whose default is the GPU."""
    param = config.message
    gpu = gpus[workers.local_rank % len(gpus)] if gpus else None
    if gpu is None and engine is None and param.solver_mode == param.GPU:
        try:
            first = max(0, param.device_id)
            number = (first + workers.local_rank) % max(device_count(), first + 1)
            choice.use_gpu(number)
            gpu = str(number)
        except EngineError as error:
            if param.HasField("solver_mode"):
                message = "no GPU can be used, so training runs on the CPU"
                at, cause = config.origin.where("solver_mode"), error.diagnostics[0].message
                log.warning("%s", Diagnostic("warning", "no-gpu", message, at, hint=cause))
    choose_engine(engine, gpu)
    if gpu is None:
        log.info("Using the %s engine with %d thread(s)", choice.chosen_engine(), get_num_threads())
    else:
        log.info("Using GPU %s", gpu)


@contextlib.contextmanager
def _failing_together(workers: Workers) -> Iterator[None]:
    """Rank 0 reports an error that all workers know of. Any other error must end them all."""
    try:
        yield
    except BaseException as error:
        if not isinstance(workers, MpiWorkers):
            raise
        if not workers.all_know_of(error):
            text = str(error) if isinstance(error, CaffelikeError) else traceback.format_exc()
            echo(f"worker {workers.rank} failed:\n{text}", err=True)
            workers.abort()
        if workers.rank:
            sys.exit(1)
        raise
