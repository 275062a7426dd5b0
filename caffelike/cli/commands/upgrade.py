"""`caffelike upgrade`."""

from __future__ import annotations

import click

from caffelike.cli.output import echo
from caffelike.formats.upgrade import upgrade_file


@click.command("upgrade")
@click.argument("source")
@click.argument("target")
def command(source: str, target: str) -> None:
    """Rewrite an old net, solver or weights file in today's format.

    Every command reads old files as they are; this is for editing them and for other programs.
    Comments are not carried over. A TARGET that ends in .yaml is YAML, and one in .h5 is HDF5.
    """
    echo(f"Wrote the upgraded {upgrade_file(source, target)} to {target}", err=True)
