"""`caffelike test`."""

from __future__ import annotations

import itertools
import logging

import click

from caffelike.cli.deploy_options import require_weights
from caffelike.cli.display import counting, is_terminal, logging_to_stderr
from caffelike.cli.options import (
    Whole,
    choose_engine,
    engine_options,
    level_option,
    stage_option,
    variables_option,
)
from caffelike.model import Model
from caffelike.model.folder import files_of
from caffelike.proto import pb
from caffelike.solvers.scores import Scores
from caffelike.solvers.testing import Test

log = logging.getLogger("caffelike")

_ALL = "all"


def _iterations(context: click.Context, option: click.Option, text: str) -> int | None:
    return None if text == _ALL else Whole(1)(text, option, context)


@click.command()
@click.option("--model", required=True, metavar="FILE", help="The net, or a model folder.")
@click.option("--weights", default="", metavar="FILES", help="Its weights, by commas.")
@click.option(
    "--iterations",
    default="50",
    callback=_iterations,
    metavar=f"N|{_ALL}",
    show_default=True,
    help=f"Batches to score, or `{_ALL}` for every record once.",
)
@stage_option
@level_option
@variables_option
@engine_options
def command(
    model: str,
    weights: str,
    iterations: int | None,
    stages: list[str],
    level: int,
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Score a net: its outputs over some batches of its TEST data, or over all of it."""
    choose_engine(engine, "0" if gpu == "all" else (gpu or "").partition(",")[0] or None)
    with logging_to_stderr():
        require_weights(model, weights)
        given = [name.strip() for name in weights.split(",") if name]
        file, weights_files = files_of(model, given, with_data=True)
        net = Model.load(
            file,
            pb.NetState(phase=pb.TEST, level=level, stage=stages),
            keep=(),
            variables=variables,
        )
        for path in weights_files:
            net.copy_from(path)
        _score(net, iterations)


def _score(net: Model, iterations: int | None) -> None:
    test = Test(net, iterations, hint="give `--iterations` a number of batches")
    log.info("Running for %d iterations.", test.passes)
    batches = itertools.count()
    with counting("Testing") as progress:

        def show(scores: Scores, records: range) -> None:
            batch = next(batches)
            progress(batch + 1, test.passes)
            for name, values in () if is_terminal() else scores.outputs.items():
                for value in values.tolist():
                    log.info("Batch %d, %s = %g", batch, name, value)

        mean = test.run(show)
    if coverage := test.uneven_coverage():
        log.warning("These scores count %s; `--iterations %s` counts each once", coverage, _ALL)
    for caution in mean.cautions(net.graph):
        log.warning("%s", caution)
    log.info("Loss: %g", mean.loss)
    for line in mean.describe(net.graph):
        log.info("%s", line)
