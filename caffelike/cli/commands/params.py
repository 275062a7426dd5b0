"""`caffelike params`: the layout of the flat parameter vector."""

from __future__ import annotations

import click
import numpy as np

from caffelike.cli.options import PHASE, level_option, stage_option, variables_option
from caffelike.cli.output import echo
from caffelike.cli.tables import print_table
from caffelike.config import Config, load_net
from caffelike.diagnostics import ConfigError, UsageError
from caffelike.engines import create_engine
from caffelike.engines.recorder import Ops
from caffelike.graph import Graph, Node
from caffelike.interop.torch.flat_params import Segment, flat_length, segments
from caffelike.layers.base import Context
from caffelike.layers.data.input import INPUT_TYPE
from caffelike.model.folder import net_file_of
from caffelike.process.alias import caffe_for_python_layers
from caffelike.proto import pb


@click.command("params")
@click.option("--model", required=True, metavar="NET", help="The net, or a model folder.")
@click.option("--index", type=int, metavar="N", help="Say what number N is, counting from 0.")
@click.option(
    "--phase",
    type=PHASE,
    default="TRAIN",
    help="The net's phase; TRAIN by default.",
)
@level_option
@stage_option
@variables_option
def command(
    model: str,
    index: int | None,
    phase: str,
    level: int,
    stages: list[str],
    variables: tuple[str, ...],
) -> None:
    """Show which layer and blob each range of the flat parameter vector belongs to."""
    state = pb.NetState(phase=phase.upper(), level=level, stage=stages)
    graph = _shaped_graph(load_net(net_file_of(model), variables=variables), state)
    parts, length = segments(graph.parameters), flat_length(graph.parameters)
    if index is None:
        _print_segments(parts)
        echo(f"{length} parameters")
    elif 0 <= index < length:
        echo(_describe(next(part for part in parts if index < part.stop), index))
    else:
        raise UsageError(
            f"there is no parameter {index}: the net has {length}, counted from 0",
            code="flat-vector",
        )


def _shaped_graph(config: Config[pb.NetParameter], state: pb.NetState) -> Graph:
    context = Context(Ops(create_engine("numpy")), seed=0, probing=True)
    with caffe_for_python_layers(config.message):
        graph = Graph(config, state, context)
    for node in graph.nodes:
        if node.builtin:
            node.builtin.close()
    context.report.raise_errors()
    if unknown := next((node for node in graph.nodes if not node.is_ready), None):
        raise ConfigError(
            f"the parameters' shapes depend on the data of `{unknown.name}`, which is not there",
            code="missing-file",
            at=unknown.declaration.origin.where("name"),
            hint=f"use the net's deploy form, whose `{INPUT_TYPE}` layer states the shapes",
        )
    return graph


def _print_segments(parts: list[Segment]) -> None:
    rows = []
    for part in parts:
        (node, position), *others = part.parameter.users
        blob, span = part.parameter.blob, f"{part.start}:{part.stop}"
        shared = ", ".join(other.name for other, _ in others)
        role = f"{position} {_role(node, position)}"
        rows.append((span, str(blob.count), node.name, role, str(blob.shape), shared))
    sharing = "shared with" if any(row[-1] for row in rows) else ""
    print_table(("range", "count", "layer", "blob", "shape", sharing), rows, numbers=["count"])


def _role(node: Node, position: int) -> str:
    """What the blob is to its layer, where that is known."""
    names = node.builtin.param_names() if node.builtin else ()
    return names[position] if position < len(names) else ""


def _describe(part: Segment, index: int) -> str:
    (node, position), blob = part.parameter.users[0], part.parameter.blob
    element = [int(i) for i in np.unravel_index(index - part.start, blob.shape)]
    role = _role(node, position)
    text = (
        f"parameter {index} is element {element} of blob {position}{role and f' ({role})'} of "
        f"`{node.name}`, whose shape is {blob.shape}"
    )
    meaning = node.builtin.describe_weight(element) if node.builtin and position == 0 else None
    return f"{text}:\n{meaning}" if meaning else text
