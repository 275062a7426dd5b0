"""`caffelike extract_features`."""

from __future__ import annotations

import contextlib
import itertools
from pathlib import Path

import click

from caffelike.blobs.blob import Blob, tensor_of
from caffelike.cli.data_tools import BACKEND, with_progress
from caffelike.cli.options import Whole, choose_engine, engine_options, variables_option
from caffelike.cli.output import echo
from caffelike.diagnostics import UsageError, did_you_mean
from caffelike.engines.tensor import Array
from caffelike.formats.database_writer import create_database
from caffelike.formats.databases import Backend
from caffelike.formats.datums import datum_bytes
from caffelike.model import Model
from caffelike.process.interrupts import uninterrupted
from caffelike.proto import pb


def _records(blob: Blob) -> Array:
    """The blob with exactly four axes: padded with ones, or with the last ones joined."""
    leading = (*blob.shape, 1, 1, 1)[:3]
    return tensor_of(blob).fetch().reshape(*leading, -1)


@click.command()
@click.argument("weights", type=click.Path(path_type=Path))
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("blobs")
@click.argument("databases")
@click.argument("batches", type=Whole(1))
@click.argument("backend", type=BACKEND)
@click.argument("mode", type=click.Choice(["CPU", "GPU"], case_sensitive=False), default="CPU")
@click.argument("device", type=Whole(0), default=0)
@variables_option
@engine_options
def command(
    weights: Path,
    model: Path,
    blobs: str,
    databases: str,
    batches: int,
    backend: Backend,
    mode: str,
    device: int,
    variables: tuple[str, ...],
    engine: str | None,
    gpu: str | None,
) -> None:
    """Run a trained net over its data, and store blobs in databases.

    BLOBS and DATABASES are lists with commas, a new database for each blob. The net runs in the
    TEST phase for BATCHES batches, and each record becomes a datum of floats.
    """
    names, paths = blobs.split(","), [Path(path) for path in databases.split(",")]
    if len(names) != len({path.resolve() for path in paths}) or len(names) != len(paths):
        raise click.UsageError(f"give a database of its own for each of the {len(names)} blobs")
    choose_engine(engine, gpu or (str(device) if mode == "GPU" else None))
    net = Model.load(model, pb.NetState(phase=pb.TEST), variables=variables)
    for name in names:
        if name not in net.graph.blobs:
            raise UsageError(
                f"`{model}` has no blob `{name}` in its TEST phase",
                code="unknown-blob",
                hint=did_you_mean(name, net.graph.blobs),
            )
    net.copy_from(weights)
    counters = [itertools.count() for _ in names]
    with contextlib.ExitStack() as stack:
        puts = [stack.enter_context(create_database(path, backend)) for path in paths]
        for _ in with_progress(range(batches), batches, "batches"):
            net.forward()
            for name, put, counter in zip(names, puts, counters, strict=True):
                for record in _records(net.graph.blobs[name]):
                    put(b"%010d" % next(counter), datum_bytes(record))
        with uninterrupted():  # all the databases, or none
            stack.close()
    for name, path, counter in zip(names, paths, counters, strict=True):
        echo(f"Extracted {next(counter)} records of {name} into {path}.")
