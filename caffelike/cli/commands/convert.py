"""`caffelike convert`."""

from __future__ import annotations

import os

import click
from google.protobuf.message import Message

from caffelike.config import kind_of, parse, read_config_source
from caffelike.config.kinds import is_yaml
from caffelike.config.writing import to_prototxt, to_yaml
from caffelike.diagnostics import FileError
from caffelike.formats.atomic import atomic_write
from caffelike.formats.upgrade import refuse_other_kind
from caffelike.proto import pb


@click.command()
@click.argument("source_file", metavar="IN")
@click.argument("target", metavar="OUT")
def command(source_file: str, target: str) -> None:
    """Write a net or solver as YAML or as prototxt.

    OUT is YAML if its name ends in .yaml or .yml, and else prototxt; `-` prints the syntax that IN
    does not have. Every field is kept. Comments are not, and YAML's anchors are written out.
    """
    source = read_config_source(source_file)
    if os.path.exists(target) and os.path.samefile(source_file, target):
        raise click.BadParameter(
            "it is the file IN, whose comments would be lost", param_hint="OUT"
        )
    if target.lower().endswith(".json"):
        raise click.BadParameter("JSON is read but not written; use .yaml", param_hint="OUT")
    kind = kind_of(source) or "net"
    message: Message = pb.SolverParameter() if kind == "solver" else pb.NetParameter()
    config = parse(source, message)
    if not message.ListFields():
        raise FileError(f"`{source.name}` is empty, so there is nothing to convert")
    as_yaml = not is_yaml(source) if target == "-" else target.lower().endswith((".yaml", ".yml"))
    text = to_yaml(config) if as_yaml else to_prototxt(config)
    if target == "-":
        click.echo(text.encode(), nl=False)  # as UTF-8, whatever the locale
        return
    refuse_other_kind(target, kind)
    with atomic_write(target) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")
