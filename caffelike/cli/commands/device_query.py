"""`caffelike device_query`: what a GPU is and what it can take."""

from __future__ import annotations

import click

from caffelike.cli.output import echo
from caffelike.engines.cuda.device import Device, device_count, open_device


@click.command("device_query")
@click.option("--gpu", default="all", metavar="IDS", help="GPUs, as `0`, `0,1` or `all` (default).")
def command(gpu: str) -> None:
    """Describe the GPUs."""
    names = [str(n) for n in range(device_count())] if gpu == "all" else gpu.split(",")
    if not all(name.strip().isdecimal() for name in names):
        raise click.BadParameter(f"`{gpu}` is not a list of device numbers", param_hint="--gpu")
    echo("\n\n".join(_describe(open_device(int(name))) for name in names))


def _describe(device: Device) -> str:
    card = device.card
    free, total = device.memory()
    facts = {
        "Device id": device.number,
        "Name": device.name,
        "Compute capability": "{}.{}".format(*device.capability),
        "Total global memory": f"{total / 2**20:,.0f} MiB",
        "Free global memory": f"{free / 2**20:,.0f} MiB",
        "Number of multiprocessors": card.multiprocessor_count,
        "Shared memory per block": f"{card.max_shared_memory_per_block // 1024} KiB",
        "Registers per block": card.max_registers_per_block,
        "Warp size": card.warp_size,
        "Maximum threads per block": card.max_threads_per_block,
        "Maximum dimension of block": _triple(card, "max_block_dim"),
        "Maximum dimension of grid": _triple(card, "max_grid_dim"),
        "Kernel execution timeout": "yes" if card.kernel_exec_timeout else "no",
    }
    return "\n".join(f"{name + ':':<29}{value}" for name, value in facts.items())


def _triple(card: object, attribute: str) -> str:
    return ", ".join(str(getattr(card, f"{attribute}_{axis}")) for axis in "xyz")
