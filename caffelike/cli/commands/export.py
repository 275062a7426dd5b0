"""`caffelike export`."""

from __future__ import annotations

from pathlib import Path

import click

from caffelike.cli.deploy_options import model_options, parse_size, split_stages
from caffelike.cli.options import choose_engine, engine_options, variables_option
from caffelike.cli.output import echo
from caffelike.process.extras import require


@click.command(short_help="Write a trained net as an ONNX model.")
@model_options
@click.option(
    "--weights",
    type=click.Path(path_type=Path),
    help="The weights file; without one, the fillers' values are exported.",
)
@click.option(
    "--output",
    required=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="The .onnx file to write.",
)
@click.option("--size", metavar="HxW", help="The input's height and width; by default the net's.")
@click.option("--check/--no-check", default=True, help="Compare with ONNX Runtime, if installed.")
@variables_option
@engine_options
def command(
    model: Path,
    weights: Path | None,
    output: Path,
    size: str | None,
    check: bool,
    blobs: tuple[str, ...],
    level: int,
    stages: str,
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Write a trained net as an ONNX model, with a free batch size and the net's own names.

    Given the net that was trained, its data, loss and accuracy layers are left out.
    """
    space = None if size is None else parse_size(size)
    for given in (model, weights):
        if given and given.exists() and output.exists() and output.samefile(given):
            raise click.BadParameter(f"it would overwrite `{given}`", param_hint="--output")
    require("onnx", "onnx", "`export`")
    from caffelike.config import load_net
    from caffelike.deploy import derive
    from caffelike.interop.onnx.export import export

    choose_engine(engine, gpu)
    deploy = derive(load_net(model, variables=variables), level, split_stages(stages), blobs)
    summary = export(deploy, weights, output, space, check)
    echo(f"Wrote {output}")
    for kind, shapes in (("input", summary.inputs), ("output", summary.outputs)):
        for name, dims in shapes.items():
            echo(f"  {kind:6}  {name} ({', '.join(map(str, dims))})")
    for note in summary.notes:
        echo(note)
