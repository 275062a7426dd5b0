"""Options that several subcommands share."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar

import click

from caffelike.engines import choice, threads

F = TypeVar("F", bound=Callable[..., Any])


class Whole(click.ParamType):  # type: ignore[type-arg]  # not generic in click 8.1
    """`click.IntRange`, whose bounds show in an error but do not clutter the help."""

    name = "N"

    def __init__(self, least: int, most: int | None = None) -> None:
        self._range = click.IntRange(least, most)

    def convert(self, value: Any, param: Any, ctx: click.Context | None) -> int:
        return int(self._range.convert(value, param, ctx))


LEVEL = Whole(-(2**31), 2**31 - 1)
PHASE = click.Choice(["TRAIN", "TEST"], case_sensitive=False)

level_option = click.option(
    "--level", type=LEVEL, default=0, help="The level for the net's `include` rules."
)
stage_option = click.option(
    "--stage",
    "stages",
    default="",
    metavar="NAMES",
    callback=lambda context, option, text: [name for name in text.split(",") if name],
    help="The stages for the net's `include` rules, by commas.",
)
import_python_option = click.option(
    "--import-python", is_flag=True, help="Import and set up custom layers, which runs their code."
)
format_option = click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text", help="How to print."
)
variables_option = click.option(
    "--set", "variables", multiple=True, metavar="NAME=VALUE", help="Set a variable of the net."
)
overrides_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="NAME=VALUE",
    help="Set a variable of the net or solver, or a solver's field.",
)


def folding_options(function: F) -> F:
    """Adds `--depth` and `--unfold`."""
    unfold = click.option("--unfold", is_flag=True, help="Show every layer by itself.")
    depth = click.option(
        "--depth",
        type=Whole(1),
        default=1,
        help="Fold the blocks that lie N uses deep; by default the outermost.",
    )
    return depth(unfold(function))


def _set_threads(context: click.Context, option: click.Option, count: int | None) -> None:
    if count is not None:
        threads.set_num_threads(count)


def engine_options(function: F) -> F:
    """Adds `--threads`, which acts by itself, and `--engine` and `--gpu` for `choose_engine`."""
    options = [
        click.option("--gpu", metavar="ID", help="Run on this GPU."),
        click.option("--engine", type=click.Choice(["cpu", "numpy"]), help="The CPU engine."),
        click.option(
            "--threads",
            type=Whole(1),
            callback=_set_threads,
            expose_value=False,
            help="CPU threads; by default OMP_NUM_THREADS, else all that the process may use.",
        ),
    ]
    for option in options:
        function = option(function)
    return function


tf32_option = click.option(
    "--tf32/--no-tf32",
    default=None,
    callback=lambda context, option, value: choice.choose_tf32(value),
    expose_value=False,
    help="On a GPU, let products round their inputs to TF32, which is faster.",
)


def choose_engine(engine: str | None, gpu: str | None) -> None:
    """Set the default engine. A GPU that was asked for and is not there is an error."""
    if gpu is None:
        choice.use_cpu(engine)
        if choice.chosen_tf32() and choice.chosen_engine() != "cuda":
            logging.getLogger("caffelike").warning("`--tf32` has no effect on the CPU")
        return
    if not gpu.isdecimal():
        raise click.BadParameter(f"`{gpu}` is not a device number", param_hint="--gpu")
    choice.use_gpu(int(gpu))
