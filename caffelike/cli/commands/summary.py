"""`caffelike summary`."""

from __future__ import annotations

import dataclasses
import json

import click

from caffelike.cli.options import (
    LEVEL,
    PHASE,
    folding_options,
    format_option,
    import_python_option,
    overrides_option,
)
from caffelike.cli.output import echo
from caffelike.cli.tables import print_table
from caffelike.config.solver_nets import trained_net
from caffelike.diagnostics import Report
from caffelike.graph.wiring import describe
from caffelike.model.folder import net_file_of
from caffelike.proto import pb
from caffelike.validation.graph_checks import check_not_empty
from caffelike.validation.memory import format_bytes
from caffelike.validation.probing import probe
from caffelike.validation.states import is_sized_for_deployment, states_of
from caffelike.validation.summary import LayerSummary, folded, summarize

_NUMBERS = ("Parameters", "FLOPs", "Memory")
_HEADINGS = ("Layer", "Type", "Output shape", *_NUMBERS)


@click.command()
@click.argument("file", metavar="NET")
@click.option(
    "--phase",
    type=PHASE,
    help="By default TRAIN for a net that is trained, else TEST.",
)
@click.option(
    "--stage",
    "stages",
    multiple=True,
    metavar="NAMES",
    help="The stages for the net's `include` rules, by commas.",
)
@click.option("--level", type=LEVEL, help="The level for those rules.")
@format_option
@import_python_option
@folding_options
@overrides_option
def command(
    file: str,
    phase: str | None,
    stages: tuple[str, ...],
    level: int | None,
    form: str,
    import_python: bool,
    depth: int,
    unfold: bool,
    overrides: tuple[str, ...],
) -> None:
    """Print a net's layers, shapes, parameters, FLOPs and memory.

    NET may also be a solver or a model folder. FLOPs are those of the convolutions and matrix
    products in one forward pass of the whole batch; a multiplication and an addition count as two.
    JSON has every layer.
    """
    report = Report()
    config, states = trained_net(net_file_of(file), overrides, report)
    states = states or states_of(config.message)
    wanted = [state for state in states if phase in (None, pb.Phase.Name(state.phase))]
    # A net that is sized for deployment is shown that way.
    wanted.sort(key=lambda state: is_sized_for_deployment(config.message, state))
    state = wanted[0] if wanted else pb.NetState(phase=phase)
    if stages:
        state.stage[:] = [stage for listed in stages for stage in listed.split(",")]
    if level is not None:
        state.level = level
    graph = probe(config, state, report, import_python)
    check_not_empty(graph)
    layers = summarize(graph)
    report.raise_errors()
    for warning in report.warnings:
        echo(f"{warning}\n", err=True)
    if form == "json":
        echo(json.dumps({"layers": list(map(dataclasses.asdict, layers))}, indent=2))
        return
    echo(f"{config.message.name or file}, in {describe(state)}\n")
    rows = layers if unfold else folded(graph, layers, depth)
    _print_layers(rows, layers)
    if len(rows) < len(layers):
        ways = f"--depth {depth + 1} opens them, and --unfold shows all {len(layers)} layers"
        echo(f"Blocks are folded: {ways}.")


def _print_layers(rows: list[LayerSummary], layers: list[LayerSummary]) -> None:
    known = [layer for layer in layers if layer.parameters is not None]
    parameters = sum(layer.parameters or 0 for layer in known)
    flops = sum(layer.flops or 0 for layer in known)
    top_bytes = sum(layer.top_bytes or 0 for layer in known)
    total = "Total" if len(known) == len(layers) else "Total, where known"
    totals = (total, "", "", f"{parameters:,}", _scaled(flops), format_bytes(top_bytes))
    print_table(_HEADINGS, map(_row, rows), numbers=_NUMBERS, totals=totals)
    weights, outputs = format_bytes(4 * parameters), format_bytes(top_bytes)
    echo(f"\nWeights take {weights} and outputs {outputs}.")


def _row(layer: LayerSummary) -> tuple[str, ...]:
    shapes = ", ".join(
        "?" if shape is None else " x ".join(map(str, shape)) or "scalar"
        for shape in layer.tops.values()
    )
    if layer.parameters is None:
        return layer.name, layer.type, shapes, "?", "?", "?"
    return (
        *(layer.name, layer.type, shapes),
        f"{layer.parameters:,}" if layer.parameters else "",
        _scaled(layer.flops) if layer.flops else "",
        format_bytes(layer.top_bytes) if layer.top_bytes else "",
    )


def _scaled(count: int) -> str:
    for power, prefix in ((12, "T"), (9, "G"), (6, "M"), (3, "k")):
        if count >= 10**power:
            return f"{count / 10**power:.2f} {prefix}"
    return str(count)
