"""`caffelike export`."""

from __future__ import annotations

from pathlib import Path

import click

from caffelike.cli.deploy_options import model_options, parse_size
from caffelike.cli.options import choose_engine, engine_options, variables_option
from caffelike.cli.output import echo
from caffelike.diagnostics import UsageError


@click.command(short_help="Write a trained net as an ONNX model.")
@model_options
@click.option(
    "--weights",
    type=click.Path(path_type=Path),
    help="The weights of a net's file; without them, the fillers' values are exported.",
)
@click.option(
    "--output",
    required=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="The .onnx file to write.",
)
@click.option("--size", metavar="HxW", help="The input's height and width; by default the net's.")
@click.option(
    "--prepare",
    is_flag=True,
    help="Build the preparation in: the model takes raw pictures or cells, and gives a prediction.",
)
@click.option("--check/--no-check", default=True, help="Compare with ONNX Runtime, if installed.")
@variables_option
@engine_options
def command(
    model: Path,
    weights: Path | None,
    output: Path,
    size: str | None,
    prepare: bool,
    check: bool,
    blobs: tuple[str, ...],
    level: int,
    stages: list[str],
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Write a trained model as ONNX, with a free batch size and the net's own names.

    The data, loss and metric layers are cut off. Every step that prepares the input is stated, or
    with --prepare built in.
    """
    from caffelike.deploy.trained import Trained
    from caffelike.workflow.exporting import export_model, refuse_overwriting

    space = None if size is None else parse_size(size)
    try:
        refuse_overwriting(output, model, weights)
    except UsageError as error:
        raise click.UsageError(error.diagnostics[0].message) from None
    choose_engine(engine, gpu)
    trained = Trained.open(
        model, weights, level=level, stages=stages, blobs=blobs, variables=variables
    )
    summary = export_model(trained, output, space, check, prepare)
    echo("\n".join([f"Wrote {output}", *summary.lines()]))
