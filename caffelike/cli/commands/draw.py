"""`caffelike draw`."""

from __future__ import annotations

import click

from caffelike.cli.options import folding_options, overrides_option
from caffelike.cli.output import echo
from caffelike.config.solver_nets import trained_net
from caffelike.drawing.render import DIRECTIONS, draw_net_to_file
from caffelike.model.folder import net_file_of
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
@folding_options
@overrides_option
def command(
    net: str,
    picture: str,
    rankdir: str,
    phase: str,
    display_lrm: bool,
    depth: int,
    unfold: bool,
    overrides: tuple[str, ...],
) -> None:
    """Draw a net as a picture, with its shapes, to fit a page.

    NET may also be a solver or a model folder. The name of PICTURE gives the format: png, svg,
    pdf, jpg, or dot for Graphviz source.
    """
    chosen = None if phase == "ALL" else pb.Phase.Value(phase)
    config, _ = trained_net(net_file_of(net), overrides)
    draw_net_to_file(config, picture, rankdir, chosen, display_lrm, depth=None if unfold else depth)
    echo(f"Drew {net} in {picture}")
