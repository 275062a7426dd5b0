"""`caffelike schema`."""

from __future__ import annotations

import json

import click

from caffelike.blobs.fillers import FILLERS
from caffelike.cli.output import echo
from caffelike.config.json_schema import json_schema
from caffelike.layers.registry import layer_type_list
from caffelike.validation.solver_checks import POLICIES, SOLVER_TYPES


@click.command()
@click.argument("kind", type=click.Choice(["net", "solver"]), required=False)
def command(kind: str | None) -> None:
    """Print a JSON Schema with which editors complete and check YAML configs.

    It describes a net, a solver, or by default either.
    """
    choices = {
        "FillerParameter.type": list(FILLERS),
        "SolverParameter.type": list(SOLVER_TYPES),
        "SolverParameter.lr_policy": list(POLICIES),
        "SolverParameter.regularization_type": ["L1", "L2"],
    }
    echo(json.dumps(json_schema(kind, layer_type_list(), choices), indent=2))
