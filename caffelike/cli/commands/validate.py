"""`caffelike validate`."""

from __future__ import annotations

import contextlib
import json
import sys

import click

from caffelike.cli.options import format_option, import_python_option, overrides_option
from caffelike.cli.output import echo
from caffelike.diagnostics import counted
from caffelike.validation import validate

_COLOURS = {"error": "red", "warning": "yellow"}


@click.command()
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@click.option("--weights", multiple=True, metavar="FILE", help="Check that these fit the net.")
@format_option
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@overrides_option
@import_python_option
def command(
    files: tuple[str, ...],
    weights: tuple[str, ...],
    form: str,
    strict: bool,
    overrides: tuple[str, ...],
    import_python: bool,
) -> None:
    """Check nets and solvers, in prototxt or YAML, without running them.

    A solver is followed to its nets, and a model folder to its solver and its trained model. No
    data is needed. The exit status is 1 if there is an error.
    """
    paths = [path for listed in weights for path in listed.split(",") if path]
    # What a custom layer prints must not get into the findings.
    with contextlib.redirect_stdout(sys.stderr):
        found = validate(*files, weights=paths, overrides=overrides, import_python=import_python)
    errors = sum(item.severity == "error" for item in found)
    if form == "json":
        echo(json.dumps({"diagnostics": [item.as_dict() for item in found]}, indent=2))
    else:
        for item in found:
            tag = f"{item.severity}[{item.code}]"
            echo(f"{item}\n", bold=tag, colour=_COLOURS[item.severity])
        totals = f"{counted(errors, 'error')} and {counted(len(found) - errors, 'warning')}"
        echo(f"Checked {counted(len(files), 'file')}: {totals}.")
    sys.exit(1 if errors or (strict and found) else 0)
