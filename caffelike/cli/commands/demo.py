"""`caffelike demo`."""

from __future__ import annotations

import contextlib
from pathlib import Path

import click

from caffelike import demo
from caffelike.cli.options import engine_options
from caffelike.cli.output import echo
from caffelike.cli.program import suggest
from caffelike.cli.training import Outcome, train
from caffelike.solvers.metrics import scalars_of


@click.command()
@click.argument(
    "folder", default="caffelike-demo", type=click.Path(file_okay=False, path_type=Path)
)
@click.option("--reset", is_flag=True, help="Restore the demo's files, discarding your edits.")
@engine_options
def command(folder: Path, reset: bool, engine: str | None, gpu: str | None) -> None:
    """Train LeNet on pictures of clothes that come with caffelike.

    The net, the solver, the data and the weights stay in FOLDER (by default caffelike-demo). Edit
    them and run the demo again: it keeps your changes and trains with them.
    """
    for path in demo.unpack(folder, reset):
        echo(f"Keeping your {path}; `--reset` would restore the demo's own.", err=True)
    echo(f"Training in {folder}, on Fashion-MNIST by Zalando Research.", err=True)
    # A config's paths are tried from the working directory first, where namesakes may lie.
    with contextlib.chdir(folder):
        outcome = train(demo.SOLVER, engine=engine, gpus=[gpu] if gpu else [])
    if outcome.trainer.workers.rank == 0:
        _report(outcome, folder)


def _report(outcome: Outcome, folder: Path) -> None:
    run = outcome.trainer.run
    tests = [event for event in outcome.events if event["event"] == "test"]
    if tests and (accuracy := scalars_of(tests[-1]).get("accuracy")) is not None:
        echo(f"\nTest accuracy after {tests[-1]['iter']} iterations: {accuracy:.1%}")
    if run.saved_at is None:
        return
    weights = folder / run.snapshots.weights_path(run.saved_at)
    model = "--model", folder / (outcome.trainer.param.net or demo.NET), "--weights", weights
    pictures = [folder / name for name in demo.PICTURES]
    steps = {
        "Classify two pictures": ("predict", *model, "--labels", folder / demo.LABELS, *pictures),
        "Export to ONNX": ("export", *model, "--output", folder / "lenet.onnx"),
        "Edit the net or the solver, and train again": ("train", "--solver", folder / demo.SOLVER),
    }
    echo(f"The weights are in {weights}")
    suggest(steps)
