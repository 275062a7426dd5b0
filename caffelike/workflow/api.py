"""The commands `new`, `train`, `evaluate`, `predict` and `export` as functions."""

from __future__ import annotations

import contextlib
import logging
import operator
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from caffelike.config import StrPath
from caffelike.deploy.predictor import Prediction, Predictor
from caffelike.deploy.trained import Trained
from caffelike.diagnostics import UsageError
from caffelike.proto import pb
from caffelike.solvers.evaluation import Evaluation
from caffelike.solvers.metrics import Event, scalars_of
from caffelike.solvers.run import read_solver
from caffelike.solvers.trainer import Trainer
from caffelike.workflow import figures
from caffelike.workflow.creating import create
from caffelike.workflow.evaluating import evaluate_model
from caffelike.workflow.exporting import export_model, refuse_overwriting

log = logging.getLogger("caffelike")


@dataclass
class History:
    """What a run reported, as dicts with `iter`, `epoch`, `loss` and so on.

    `train` has one for each report of training. `test` has one for each test of the first test
    net, with its outputs that are single numbers.
    """

    train: list[dict[str, float]] = field(default_factory=list)
    test: list[dict[str, float]] = field(default_factory=list)

    def _add(self, event: Event) -> None:
        if not event.get("net"):
            moment = {name: event[name] for name in ("iter", "epoch") if name in event}
            (self.test if event["event"] == "test" else self.train).append(
                moment | scalars_of(event)
            )


def new(
    task: str,
    data: StrPath,
    output: StrPath = "model",
    *,
    target: str | None = None,
    target_kind: str | None = None,
    size: int | Sequence[int] | None = None,
    backbone: StrPath | None = None,
    decimal: str | None = None,
) -> Path:
    """Write a net and a solver for the data into the folder `output`, and return that.

    `task` is "classify", "segment", "depth", "detect" or "table". What is found goes to the log.
    """
    project = create(task, data, output, target, _size(size), backbone, decimal, target_kind)
    log.info("%s", "\n".join([*project.found, *project.chosen]))
    for finding in project.warnings:
        log.warning("%s", finding)
    for problem in project.problems:
        log.warning("This sample will be left out: %s", problem)
    return project.folder


def _size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    with contextlib.suppress(TypeError, ValueError):
        height, width = map(operator.index, size if isinstance(size, Sequence) else (size, size))
        if min(height, width) > 0:
            return height, width
    raise UsageError(f"`size` is a number or (height, width), not {size!r}")


def train(solver: StrPath, *, resume: bool = False, **overrides: Any) -> History:
    """Train to the end. `solver` is its file, or a folder from `new`.

    `overrides` replace the solver's fields, or the variables of it and its nets: `epochs=5`.
    """
    fields = pb.SolverParameter.DESCRIPTOR.fields_by_name
    settings = [f"{name}={_text(x)}" for name, x in overrides.items() if name in fields]
    variables = {
        name: os.fspath(x) if isinstance(x, os.PathLike) else x
        for name, x in overrides.items()
        if name not in fields
    }
    config, history = read_solver(solver, settings, variables=variables), History()
    keep = None if config.message.debug_info else ()
    trainer = Trainer(config, keep=keep, pretrained=bool(config.message.weights))
    trainer.journal.listeners.append(history._add)
    with contextlib.closing(trainer):
        if not (resume and trainer.resume()):
            trainer.run.load_weights()
        trainer.solve()
    return history


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def evaluate(
    model: StrPath,
    data: StrPath | None = None,
    *,
    weights: StrPath | None = None,
    output: StrPath | None = None,
    skip_bad: bool = False,
) -> Evaluation:
    """Score a model on every sample of `data`, or of its own test data.

    The confusion matrix and the worst samples are drawn into the folder `output`, if it is given.
    """
    found, target = evaluate_model(model, weights, data, skip_bad=skip_bad)
    for warning in found.warnings:
        log.warning("%s", warning)
    if output is not None:
        figures.draw(found, target, Path(output))
    return found


def predict(
    model: StrPath, inputs: Any, *, weights: StrPath | None = None, threshold: float = 0.5
) -> list[Prediction]:
    """One prediction for each picture or row. `threshold` is the least score of a box.

    Pictures are files, folders, or RGB arrays (H, W, 3) from 0 to 255. A table is a file, a data
    frame, or dicts by column. `Predictor` keeps the model loaded between calls.
    """
    return Predictor(model, weights, threshold=threshold)(inputs)


def export(
    model: StrPath, output: StrPath, *, weights: StrPath | None = None, prepare: bool = False
) -> str:
    """Write an ONNX model, and return in words how to use it.

    With `prepare`, it takes raw pictures or cells, and its first output is the prediction.
    """
    refuse_overwriting(output, model, weights)
    return "\n".join(export_model(Trained.open(model, weights), output, builds_in=prepare).lines())
