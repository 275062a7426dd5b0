"""`caffelike time`."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable

import click

from caffelike.cli.options import (
    PHASE,
    Whole,
    choose_engine,
    engine_options,
    level_option,
    stage_option,
    tf32_option,
    variables_option,
)
from caffelike.cli.output import echo
from caffelike.cli.tables import print_table
from caffelike.model import Model
from caffelike.model.folder import is_described, net_file_of
from caffelike.plan.profile import LayerTime, profile
from caffelike.proto import pb


@click.command()
@click.option("--model", required=True, metavar="NET", help="The net, or a model folder.")
@click.option("--weights", metavar="FILE", help="Weights to load first.")
@click.option("--iterations", default=50, type=Whole(1), help="Passes to time (50).")
@click.option(
    "--phase",
    type=PHASE,
    help="The net's phase: TRAIN, but TEST for a trained model's folder.",
)
@level_option
@stage_option
@click.option("--fuse/--no-fuse", default=True, help="Fuse layers, as a real run does.")
@variables_option
@engine_options
@tf32_option
def command(
    model: str,
    weights: str | None,
    iterations: int,
    phase: str | None,
    level: int,
    stages: list[str],
    fuse: bool,
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Time each layer, and show which kernels run."""
    choose_engine(engine, gpu)
    is_trained = is_described(model)
    state = pb.NetState(
        phase=phase or ("TEST" if is_trained else "TRAIN"), level=level, stage=stages
    )
    file = model if is_trained else net_file_of(model)
    net = Model.load(file, state, [weights] if weights else (), fuse=fuse, variables=variables)
    plan = net.plan

    def backward() -> None:
        net.clear_param_diffs()
        plan.backward(merge_fan_outs=True)

    passes: dict[str, Callable[[], object]] = {"Forward": plan.forward}
    if any(node.needs_backward for node in plan.graph.nodes):
        passes["Backward"] = backward
    for run in [*passes.values()] * 2:  # compiles, and touches all memory
        run()
    totals = dict.fromkeys(passes, 0.0)
    for _ in range(iterations):
        for name, run in passes.items():
            start = time.perf_counter()
            run()
            net.engine.synchronize()
            totals[name] += (time.perf_counter() - start) * 1e3 / iterations

    for name in passes:
        _print_layers(name, profile(plan, name == "Backward", iterations))
    for name, milliseconds in totals.items():
        echo(f"Average {name} pass: {milliseconds:.4g} ms.")
    echo(f"Average Forward-Backward: {sum(totals.values()):.4g} ms.")


def _print_layers(title: str, layers: dict[str, LayerTime]) -> None:
    rows = [(name, *_cells(layer)) for name, layer in layers.items()]
    print_table((title, "ms", "GFLOP/s", "kernels"), rows, numbers=["ms", "GFLOP/s"])
    overall = sum((layer.kernels for layer in layers.values()), Counter[str]())
    echo(f"By kernel: {_shares(overall)}\n")


def _cells(layer: LayerTime) -> tuple[str, str, str]:
    if not layer.kernels:
        return "", "", "fused into a neighbour" if layer.has_work else "nothing to do"
    rate = f"{layer.flops / layer.seconds / 1e9:.0f}" if layer.flops else ""
    return f"{layer.seconds * 1e3:.3f}", rate, _shares(layer.kernels)


def _shares(kernels: Counter[str]) -> str:
    if len(kernels) == 1:
        return next(iter(kernels))
    return ", ".join(f"{name} {part / kernels.total():.0%}" for name, part in kernels.most_common())
