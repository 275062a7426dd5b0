"""`caffelike draw`."""

from __future__ import annotations

import click

from caffelike.cli.output import echo
from caffelike.config import load_net
from caffelike.drawing.render import DIRECTIONS, draw_net_to_file
from caffelike.proto import pb


@click.command("draw")
@click.argument("net")
@click.argument("picture")
@click.option(
    "--rankdir",
    type=click.Choice(DIRECTIONS, case_sensitive=False),
    default="LR",
    help="The direction: left to right (the default), top to bottom, or their reverses.",
)
@click.option(
    "--phase",
    type=click.Choice(["TRAIN", "TEST", "ALL"], case_sensitive=False),
    default="ALL",
    help="Draw only the layers of one phase.",
)
@click.option("--display_lrm", is_flag=True, help="Show the learning rate multipliers.")
def command(net: str, picture: str, rankdir: str, phase: str, display_lrm: bool) -> None:
    """Draw a net as a picture.

    The name of PICTURE gives the format: png, svg, pdf, jpg, or dot for Graphviz source.
    """
    chosen = None if phase == "ALL" else pb.Phase.Value(phase)
    draw_net_to_file(load_net(net).message, picture, rankdir, chosen, display_lrm)
    echo(f"Drew {net} in {picture}")
