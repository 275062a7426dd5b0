"""`caffelike predict`."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from caffelike.cli.deploy_options import model_options, parse_size, split_stages
from caffelike.cli.options import choose_engine, engine_options, variables_option
from caffelike.cli.output import echo
from caffelike.diagnostics import CaffelikeError, MissingFileError

if TYPE_CHECKING:
    from caffelike.deploy.predictor import Finding, Prediction
    from caffelike.engines.tensor import Array

_VALUES_IN_A_ROW = 10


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


@click.command(short_help="Run a trained net on pictures.")
@model_options
@click.option("--weights", required=True, type=click.Path(path_type=Path), help="The weights file.")
@click.option("--labels", type=click.Path(), help="Class names: one per line, or an SSD label map.")
@click.option(
    "--top", type=click.IntRange(1), default=5, show_default=True, help="Classes to show."
)
@click.option(
    "--threshold", default=0.5, show_default=True, help="The least score of a box that is shown."
)
@click.option(
    "--arrays", is_flag=True, help="Give the outputs as they are, not as classes or boxes."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option(
    "--output",
    type=click.Path(path_type=Path, file_okay=False),
    metavar="FOLDER",
    help="Save each picture with its boxes, and arrays as .npz, in this folder.",
)
@click.option(
    "--mean", metavar="B,G,R|FILE", help="Subtract one value, one per channel, or an image."
)
@click.option(
    "--scale", type=_number, metavar="NUMBER", help="Then multiply by this, such as 1/255."
)
@click.option("--size", metavar="HxW|own", help="The size for pictures; `own` keeps each one's.")
@click.option(
    "--crop", type=click.IntRange(0, 2**15), metavar="N", help="Then take the central NxN."
)
@click.option(
    "--channel-order",
    type=click.Choice(["bgr", "rgb"], case_sensitive=False),
    help="The order that the net and the mean expect; bgr unless the net was trained on arrays.",
)
@variables_option
@engine_options
@click.argument("images", nargs=-1, required=True, type=click.Path(path_type=Path))
def command(images: tuple[Path, ...], model: Path, weights: Path, **options: Any) -> None:
    """Run a trained net on pictures, or folders of them, and show classes, boxes or arrays.

    Given the net that was trained, pictures are prepared as its test data was. For a deploy net,
    say how with --mean, --scale, --size, --crop and --channel-order; pixels start as 0 to 255.
    """
    from caffelike.config import load_net
    from caffelike.deploy import derive
    from caffelike.deploy.labels import read_labels
    from caffelike.deploy.pictures import Overrides
    from caffelike.deploy.predictor import Predictor, Reading
    from caffelike.deploy.saving import Saver

    mean, size, order, labels = map(options.get, ("mean", "size", "channel_order", "labels"))
    overrides = Overrides(
        mean=_mean(mean) if mean else None,
        scale=options["scale"],
        size=None if size is None else "own" if size == "own" else parse_size(size),
        crop=options["crop"],
        rgb=order == "rgb" if order else None,
    )
    names = read_labels(labels) if labels else {}
    reading = Reading(names, options["top"], options["threshold"], options["arrays"])
    choose_engine(options["engine"], options["gpu"])
    stages = split_stages(options["stages"])
    deploy = derive(
        load_net(model, variables=options["variables"]), options["level"], stages, options["blobs"]
    )
    predictor, paths = Predictor(deploy, weights, overrides, reading), list(_pictures(images))
    saver = Saver(options["output"], paths) if options["output"] else None

    records, failed = [], False
    for path in paths:
        try:
            prepared = predictor.preprocess(path)
        except CaffelikeError as error:  # one bad file does not cost the others their results
            echo(str(error), err=True)
            records.append({"image": str(path), "error": error.diagnostics[0].message})
            failed = True
            continue
        prediction = predictor(path, prepared)
        files = saver.save(prediction) if saver else []
        if options["as_json"]:
            records.append(_record(prediction, files))
        else:
            lines = list(_table(prediction, files, reading.threshold))
            echo("\n".join(lines), bold=lines[0])
    if options["as_json"]:
        echo("[\n" + ",\n".join(map(json.dumps, records)) + "\n]")
    if failed:
        raise SystemExit(1)


def _pictures(paths: tuple[Path, ...]) -> Iterator[Path]:
    from caffelike.formats.images import has_image_suffix, is_image_file

    def is_picture(path: Path) -> bool:
        return (has_image_suffix(path.name) and path.name[0] != ".") or is_image_file(path)

    for path in paths:
        if not path.is_dir():
            yield path
        elif found := sorted(filter(is_picture, path.glob("*"))):
            yield from found
        else:
            raise MissingFileError(f"the folder `{path}` holds no pictures")


def _table(prediction: Prediction, files: list[Path], threshold: float) -> Iterator[str]:
    yield str(prediction.image)
    listed = prediction.classes | prediction.boxes
    for name, findings in listed.items():
        if len(listed) + len(prediction.arrays) > 1:
            yield f"  {name}:"
        if not findings:
            yield f"  no box scores {threshold:g} or more"
            continue
        sides = ("left", "top", "right", "bottom") if name in prediction.boxes else ()
        label = "  label" if any(found.label for found in findings) else ""
        yield f"  {'score':>9} {'class':>6}" + "".join(f"{side:>8}" for side in sides) + label
        for found in findings:
            box = "".join(f"{side:8.0f}" for side in found.box or ())
            yield f"  {found.score:9.4f} {found.index:6}{box}  {found.label or ''}".rstrip()
    for name, values in prediction.arrays.items():
        if values.size <= _VALUES_IN_A_ROW:
            summary = " ".join(f"{value:.5g}" for value in values.ravel())
        else:
            summary = f"min {values.min():.5g}, mean {values.mean():.5g}, max {values.max():.5g}"
        yield f"  {name} {values.shape}: {summary}"
    yield from (f"  saved {path}" for path in files)


def _record(prediction: Prediction, files: list[Path]) -> dict[str, Any]:
    outputs: dict[str, Any] = {}
    for kind, listed in (("classes", prediction.classes), ("boxes", prediction.boxes)):
        outputs |= {name: {kind: list(map(_finding, found))} for name, found in listed.items()}
    for name, values in prediction.arrays.items():
        outputs[name] = {"shape": values.shape} | ({} if files else {"values": _lists(values)})
    record: dict[str, Any] = {"image": str(prediction.image), "outputs": outputs}
    return record | ({"files": list(map(str, files))} if files else {})


def _finding(found: Finding) -> dict[str, Any]:
    score = found.score if math.isfinite(found.score) else None
    record: dict[str, Any] = {"class": found.index, "label": found.label, "score": score}
    return record | ({"box": _lists(found.box)} if found.box else {})


def _lists(values: Array | tuple[float, ...]) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    import numpy as np

    return np.where(np.isfinite(values), np.asarray(values, object), np.array(None)).tolist()
