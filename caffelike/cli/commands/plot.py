"""`caffelike plot`."""

from __future__ import annotations

from pathlib import Path

import click

from caffelike.cli.output import echo
from caffelike.solvers.plot import find_metrics, plot_runs


@click.command()
@click.argument("runs", nargs=-1, required=True)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    default="metrics.png",
    show_default=True,
    help="The picture to write: PNG, SVG or PDF.",
)
def command(runs: tuple[str, ...], output: Path) -> None:
    """Draw the loss, accuracy and learning rate of training runs.

    Each of RUNS is a metrics file, a snapshot prefix, or a folder with metrics files in it.
    """
    files = [file for run in runs for file in find_metrics(run)]
    plot_runs(list(dict.fromkeys(files)), output)
    echo(f"Wrote {output}")
