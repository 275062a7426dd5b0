"""`caffelike import`."""

from __future__ import annotations

import re
from pathlib import Path

import click

from caffelike.cli.options import choose_engine, engine_options
from caffelike.cli.output import echo
from caffelike.cli.program import suggest
from caffelike.diagnostics import counted, shown
from caffelike.interop.imported import WEIGHTS, SavedNet, Shape
from caffelike.interop.importing import import_model
from caffelike.model.folder import NET


@click.command(short_help="Turn another library's model into a net and its weights.")
@click.argument("source")
@click.option(
    "--output",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help=f"The folder for {NET} and {WEIGHTS}. No file in it is replaced.",
)
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="NAME=1,3,224,224",
    help="The shape of an input, where the model leaves it open.",
)
@click.option("--check/--no-check", default=True, help="Compare with ONNX Runtime, if installed.")
@engine_options
def command(
    source: str,
    output: Path,
    inputs: tuple[str, ...],
    check: bool,
    engine: str | None,
    gpu: str | None,
) -> None:
    """Turn another library's model into a net and its weights, to run or to train further.

    SOURCE is an ONNX file; or `hf:OWNER/NAME`, a ResNet, ViT or DINOv2 on the Hugging Face hub; or
    a folder with the files of one.
    """
    shapes = dict(map(_parse_input, inputs))
    if len(shapes) < len(inputs):
        raise click.BadParameter("an input is named twice", param_hint="--input")
    choose_engine(engine, gpu)
    _report(import_model(source, output, shapes, check))


def _parse_input(text: str) -> tuple[str, Shape]:
    found = re.fullmatch(r"(.+)=([1-9][0-9]{0,8}(?:[,x] ?[1-9][0-9]{0,8})*)", text)
    if found is None:
        message = f"{shown(text)} is not a name with sizes, such as `image=1,3,224,224`"
        raise click.BadParameter(message, param_hint="--input")
    return found[1], tuple(map(int, re.split("[,x]", found[2])))


def _report(saved: SavedNet) -> None:
    size = f"{counted(saved.layers, 'layer')}, {saved.parameters:,} parameters"
    echo(f"Wrote {', '.join(saved.files)} in {saved.folder}: {size}")
    for kind, shapes in (("input", saved.inputs), ("output", saved.outputs)):
        for name, dims in shapes.items():
            echo(f"  {kind:6}  {name} ({', '.join(map(str, dims))})")
    for note in saved.notes:
        echo(note)
    suggest({"Look at its layers": ("summary", saved.folder / NET)})
