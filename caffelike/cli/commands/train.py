"""`caffelike train`."""

from __future__ import annotations

import itertools
import os
import shutil
import sys
import sysconfig

import click

from caffelike.cli.options import LEVEL, engine_options, overrides_option, stage_option, tf32_option
from caffelike.cli.training import train
from caffelike.cli.training_summary import summarize
from caffelike.diagnostics import EngineError
from caffelike.engines import create_engine
from caffelike.engines.cuda.device import device_count
from caffelike.process.extras import require
from caffelike.process.ranks import is_launched
from caffelike.solvers.signals import EFFECTS


@click.command()
@click.option("--solver", required=True, metavar="FILE", help="The solver, or a folder from `new`.")
@click.option("--weights", default="", metavar="FILES", help="Weights to start from, by commas.")
@click.option("--snapshot", metavar="STATE", help="A solver state to continue from.")
@click.option("--resume", is_flag=True, help="Continue from the newest whole snapshot, if any.")
@overrides_option
@stage_option
@click.option("--level", type=LEVEL, help="The level for those rules. Both are the train net's.")
@click.option(
    "--sigint_effect",
    type=click.Choice(EFFECTS),
    default="stop",
    help="What Ctrl-C does; by default, snapshot and stop.",
)
@click.option(
    "--sighup_effect",
    type=click.Choice(EFFECTS),
    default="snapshot",
    help="What SIGHUP does; by default, snapshot.",
)
@click.option("--log_dir", metavar="FOLDER", help="Also write the log to a new file there.")
@engine_options
@tf32_option
def command(
    solver: str,
    weights: str,
    snapshot: str | None,
    resume: bool,
    overrides: tuple[str, ...],
    stages: list[str],
    level: int | None,
    sigint_effect: str,
    sighup_effect: str,
    log_dir: str | None,
    engine: str | None,
    gpu: str | None,
) -> None:
    """Train or fine-tune a net.

    Stopping it with Ctrl-C saves a snapshot. Under `mpiexec`, or with `--gpu 0,1` or `--gpu all`,
    several workers train together.
    """
    if snapshot and (weights or resume):
        other = "--weights" if weights else "--resume"
        raise click.UsageError(f"give --snapshot or {other}, not both")
    gpus = _gpus(gpu) if gpu else []
    if len(gpus) > 1 and not is_launched():
        _start_ranks(gpus)
    outcome = train(
        solver,
        overrides=overrides,
        weights=[weights] if weights else (),
        snapshot=snapshot or None,
        resume=resume,
        stages=stages,
        level=level,
        engine=engine,
        gpus=gpus,
        sigint_effect=sigint_effect,
        sighup_effect=sighup_effect,
        log_dir=log_dir,
    )
    if outcome.trainer.workers.rank == 0:
        flags = {"--solver": solver, "--stage": ",".join(stages), "--level": level}
        flags |= {"--engine": engine, "--gpu": gpu}
        given = [pair for pair in flags.items() if pair[1] not in (None, "")]
        given += [("--set", setting) for setting in overrides]
        summarize(outcome.trainer, again=["train", *itertools.chain(*given)])


def _gpus(choice: str) -> list[str]:
    if choice == "all":
        return [str(number) for number in range(device_count())]
    gpus = [name.strip() for name in choice.split(",")]
    if not all(map(str.isdecimal, gpus)):
        message = f"`{choice}` is neither `all` nor device numbers such as `0,1`"
        raise click.BadParameter(message, param_hint="--gpu")
    return gpus


def _start_ranks(gpus: list[str]) -> None:
    """Become `mpiexec`, running this command once for each GPU."""
    for number in gpus:
        create_engine("cuda", device=int(number))
    require("mpi4py", "mpi", "training on several GPUs")
    folders = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
    if (mpiexec := shutil.which("mpiexec", path=folders)) is None:
        raise EngineError(
            "training on several GPUs needs `mpiexec`", hint="`pip install mpich` provides one"
        )
    this_command = [sys.executable, "-m", "caffelike", *sys.argv[1:]]
    os.execv(mpiexec, [mpiexec, "-n", str(len(gpus)), *this_command])
