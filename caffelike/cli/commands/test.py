"""`caffelike test`."""

from __future__ import annotations

import logging
from collections.abc import Iterable

import click

from caffelike.cli.deploy_options import trained_files
from caffelike.cli.display import is_terminal, logging_to_stderr
from caffelike.cli.options import choose_engine, engine_options, variables_option
from caffelike.model import Model
from caffelike.proto import pb
from caffelike.solvers.scores import Scores, Tally

log = logging.getLogger("caffelike")


@click.command()
@click.option("--model", required=True, metavar="FILE", help="The net, or a model folder.")
@click.option("--weights", default="", metavar="FILES", help="Its weights, by commas.")
@click.option(
    "--iterations", type=click.IntRange(1), default=50, show_default=True, help="Batches to score."
)
@click.option("--stage", default="", metavar="NAMES", help="The net's stages, by commas.")
@click.option(
    "--level",
    type=click.IntRange(-(2**31), 2**31 - 1),
    default=0,
    metavar="N",
    help="The net's level.",
)
@variables_option
@engine_options
def command(
    model: str,
    weights: str,
    iterations: int,
    stage: str,
    level: int,
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Score a net: the means of its outputs over batches of its TEST data."""
    choose_engine(engine, "0" if gpu == "all" else (gpu or "").partition(",")[0] or None)
    with logging_to_stderr():
        stages = [name for name in stage.split(",") if name]
        file, weights_files = trained_files(model, *weights.split(","), with_data=True)
        net = Model.load(
            file,
            pb.NetState(phase=pb.TEST, level=level, stage=stages),
            keep=(),
            variables=variables,
        )
        for path in weights_files:
            net.copy_from(path)
        log.info("Running for %d iterations.", iterations)
        tally = Tally()
        for batch in _batches(iterations):
            scores = Scores.read(net.graph, net.forward())
            tally.add(scores)
            for name, values in () if is_terminal() else scores.outputs.items():
                for value in values.tolist():
                    log.info("Batch %d, %s = %g", batch, name, value)
        mean = tally.mean()
        log.info("Loss: %g", mean.loss)
        for line in mean.describe(net.graph):
            log.info("%s", line)


def _batches(count: int) -> Iterable[int]:
    if not is_terminal():
        return range(count)
    from rich.console import Console
    from rich.progress import track

    return track(range(count), "Testing", console=Console(stderr=True), transient=True)
