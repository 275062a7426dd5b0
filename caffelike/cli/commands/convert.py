"""`caffelike convert`."""

from __future__ import annotations

import os
from typing import Any

import click
from google.protobuf.message import Message

from caffelike.cli.options import overrides_option
from caffelike.cli.output import echo
from caffelike.config import Config, Origin, kind_of, load_solver, parse, read_config_source
from caffelike.config.caffe_pooling import spell_out_rounding
from caffelike.config.kinds import is_yaml
from caffelike.config.language import INLINE_NETS
from caffelike.config.rewriting import unexpanded_lines
from caffelike.config.solver_nets import with_nets_written_out
from caffelike.config.writing import Line, lines_of, text_of
from caffelike.diagnostics import FileError, Source, printable
from caffelike.formats.atomic import atomic_write
from caffelike.formats.upgrade import refuse_other_kind
from caffelike.proto import pb


@click.command()
@click.argument("source_file", metavar="IN")
@click.argument("target", metavar="OUT")
@click.option(
    "--expand", is_flag=True, help="Write out blocks, repeats, variables and imports, for Caffe."
)
@overrides_option
def command(source_file: str, target: str, expand: bool, overrides: tuple[str, ...]) -> None:
    """Write a net or solver as YAML or as prototxt.

    OUT is YAML if its name ends in .yaml or .yml, and else prototxt; `-` prints the syntax that IN
    does not have. Every field is kept, and so are blocks and variables unless you --expand them.
    Comments are not, and YAML's anchors are written out.
    """
    source = read_config_source(source_file)
    if os.path.exists(target) and os.path.samefile(source_file, target):
        raise click.BadParameter(
            "it is the file IN, whose comments would be lost", param_hint="OUT"
        )
    if target.lower().endswith(".json"):
        raise click.BadParameter("JSON is read but not written; use .yaml", param_hint="OUT")
    if overrides and not expand:
        raise click.UsageError("--set needs --expand")
    kind = kind_of(source) or "net"
    as_yaml = not is_yaml(source) if target == "-" else target.lower().endswith((".yaml", ".yml"))
    text = text_of(_lines(source, kind, expand, overrides), as_yaml)
    if target == "-":
        content = printable(text, keep="\n\t").encode()  # as UTF-8, whatever the locale
        click.echo(content, nl=False)  # noqa: TID251
        return
    refuse_other_kind(target, kind)
    with atomic_write(target) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def _lines(source: Source, kind: str, expand: bool, overrides: tuple[str, ...]) -> list[Line]:
    message: Message = pb.SolverParameter() if kind == "solver" else pb.NetParameter()
    if not expand and (lines := unexpanded_lines(source, message.DESCRIPTOR)) is not None:
        return lines
    config: Config[Any]
    if expand and kind == "solver":
        config = with_nets_written_out(load_solver(source, overrides))
    else:
        config = parse(source, message, variables=overrides)
    if not config.message.ListFields():
        raise FileError(f"`{source.name}` is empty, so there is nothing to convert")
    for net, origin in _nets_in(config) if expand else ():
        for name in spell_out_rounding(net, origin):
            echo(f"Caffe 1.0 cannot round down, so `{name}` now pools and then crops.", err=True)
    return lines_of(config.message, config.origin)


def _nets_in(config: Config[Any]) -> list[tuple[Any, Origin]]:
    if isinstance(config.message, pb.NetParameter):
        return [(config.message, config.origin)]
    return [
        (net, config.origin.child(field.name, index))
        for field, value in config.message.ListFields()
        if field.name in INLINE_NETS
        for index, net in enumerate([value] if isinstance(value, Message) else value)
    ]
