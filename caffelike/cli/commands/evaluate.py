"""`caffelike evaluate`."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from caffelike.cli.deploy_options import require_weights
from caffelike.cli.options import choose_engine, engine_options, stage_option, variables_option
from caffelike.cli.output import echo
from caffelike.cli.program import suggest
from caffelike.cli.tables import print_table
from caffelike.diagnostics import CaffelikeError, counted

if TYPE_CHECKING:
    from caffelike.solvers.evaluation import Evaluation

_MOST_CONFUSED = 20  # classes, in a printed matrix
_WORST_SHOWN = 5


@click.command(short_help="Score a trained model on every sample of a set.")
@click.option(
    "--model",
    required=True,
    type=click.Path(path_type=Path),
    help="A model folder, or the net that was trained.",
)
@click.option("--weights", type=click.Path(path_type=Path), help="The weights of a net's file.")
@click.option(
    "--data",
    type=click.Path(path_type=Path),
    help="A set that is laid out like the training data; by default the net's own test data.",
)
@click.option("--skip-bad", is_flag=True, help="Leave out the samples of --data that are unusable.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option(
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="FOLDER",
    help="Draw confusion.png and worst.png here, and not in the model's folder.",
)
@stage_option
@variables_option
@engine_options
def command(model: Path, weights: Path | None, data: Path | None, **options: Any) -> None:
    """Score a trained model on every sample of a set, and draw where it goes wrong."""
    from caffelike.cli.display import counting
    from caffelike.workflow.evaluating import evaluate_model
    from caffelike.workflow.figures import draw

    require_weights(model, weights)
    choose_engine(options["engine"], options["gpu"])
    with counting("Evaluating") as progress:
        found, target = evaluate_model(
            model,
            weights,
            data,
            skip_bad=options["skip_bad"],
            stages=options["stages"],
            variables=options["variables"],
            progress=progress,
        )
    if options["as_json"]:
        echo(json.dumps(found.to_json(), indent=2))
    else:
        _print(found, f"`{data}`" if data else "its test data")
    for warning in found.warnings:
        echo(f"warning: {warning}", err=True)
    if folder := options["output"] or (model if os.path.isdir(model) else None):
        try:
            drawn = draw(found, target, folder)
        except CaffelikeError as error:  # the scores stand without it
            echo(f"warning: nothing is drawn: {error.diagnostics[0].message}", err=True)
        else:
            if drawn:
                echo(f"\nDrew {' and '.join(map(str, drawn))}", err=options["as_json"])
    if os.path.isdir(model) and not options["as_json"]:
        suggest({"Use it": ("predict", "--model", model, "FILE...")})


def _print(found: Evaluation, what: str) -> None:
    from caffelike.workflow.figures import verdict, worst_samples

    heading = f"Scored {counted(found.samples, 'sample')} of {what}"
    echo(f"{heading}\n", bold=heading)
    rows = [(name, _figure(value)) for name, value in found.metrics.items()]
    print_table(("metric", "value"), rows, numbers=["value"])
    if found.classes:
        echo()
        columns = list(next(iter(found.classes.values())))
        by_class = [(name, *map(_figure, x.values())) for name, x in found.classes.items()]
        print_table(("class", *columns), by_class, numbers=columns)
    if found.definitions:
        echo("\n" + "\n".join(f"{name}: {words}" for name, words in found.definitions.items()))
    if found.confusion is not None and len(found.confusion) <= _MOST_CONFUSED:
        echo()
        numbers = [f"as {number}" for number in range(len(found.confusion))]
        counts = enumerate(zip(found.class_names, found.confusion.tolist(), strict=True))
        matrix = [(str(k), name, *map(str, row)) for k, (name, row) in counts]
        print_table(("", "true class", *numbers), matrix, numbers=["", *numbers])
    if worst := worst_samples(found)[:_WORST_SHOWN]:
        echo()
        print_table(("worst samples", ""), [(x.name, ", ".join(verdict(x, found))) for x in worst])


def _figure(value: float | None) -> str:
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 100 else f"{value:.5g}"
