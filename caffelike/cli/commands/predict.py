"""`caffelike predict`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from caffelike.cli.deploy_options import model_options, parse_size, require_weights
from caffelike.cli.options import Whole, choose_engine, engine_options, variables_option


def _number(text: str) -> float:
    """A finite number, which may be written as a fraction."""
    above, slash, below = text.partition("/")
    try:
        value = float(above) / (float(below) if slash else 1)
    except ZeroDivisionError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"`{text}` is not a finite number")
    return value


def _mean(text: str) -> tuple[float, ...] | Path:
    try:
        return tuple(map(_number, text.split(",")))
    except ValueError:
        return Path(text)


@click.command(short_help="Run a trained model on pictures or a table.")
@model_options
@click.option("--weights", type=click.Path(path_type=Path), help="The weights of a net's file.")
@click.option("--labels", type=click.Path(), help="Class names: one per line, or an SSD label map.")
@click.option("--top", type=Whole(1), default=5, show_default=True, help="Classes to show.")
@click.option(
    "--threshold", default=0.5, show_default=True, help="The least score of a box that is shown."
)
@click.option(
    "--arrays", is_flag=True, help="Give the outputs as they are, not as classes or boxes."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--output",
    type=click.Path(path_type=Path),
    metavar="FOLDER|FILE.csv",
    help="A folder for maps (STEM.png), drawn boxes and arrays; or a table for all but maps.",
)
@click.option(
    "--mean", metavar="B,G,R|FILE", help="Subtract one value, one per channel, or an image."
)
@click.option(
    "--scale", type=_number, metavar="NUMBER", help="Then multiply by this, such as 1/255."
)
@click.option("--size", metavar="HxW|own", help="The size for pictures; `own` keeps each one's.")
@click.option("--crop", type=Whole(0, 2**15), metavar="N", help="Then take the central NxN.")
@click.option(
    "--channel-order",
    type=click.Choice(["bgr", "rgb"], case_sensitive=False),
    help="The order that the net and the mean expect; a deploy net gets bgr.",
)
@variables_option
@engine_options
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(files: tuple[Path, ...], model: Path, weights: Path | None, **options: Any) -> None:
    """Run a trained model on pictures, folders of them, or a table.

    A model folder, or the net that was trained, prepares them as it did its test data. For a deploy
    net, say how with --mean, --scale, --size, --crop and --channel-order; pixels start as 0 to 255.
    """
    from caffelike.cli.predictions import Job
    from caffelike.deploy.labels import read_labels
    from caffelike.deploy.predictor import Runner
    from caffelike.deploy.preparing import Overrides
    from caffelike.deploy.reading import Reader
    from caffelike.deploy.trained import Trained

    require_weights(model, weights)
    mean, size, order, labels = map(options.get, ("mean", "size", "channel_order", "labels"))
    overrides = Overrides(
        mean=_mean(mean) if mean else None,
        scale=options["scale"],
        size=None if size is None else "own" if size == "own" else parse_size(size),
        crop=options["crop"],
        rgb=order == "rgb" if order else None,
    )
    names = read_labels(labels) if labels else None
    choose_engine(options["engine"], options["gpu"])
    trained = Trained.open(
        model,
        weights,
        level=options["level"],
        stages=options["stages"],
        blobs=options["blobs"],
        variables=options["variables"],
    )
    runner = Runner(trained, overrides)
    names = names or dict(enumerate(runner.target.classes))
    reader = Reader(runner.writers, names, options["top"], options["threshold"])
    job = Job(runner, None if options["arrays"] else reader, options["output"], options["as_json"])
    job.run(files)
    if job.has_failed:
        raise SystemExit(1)
