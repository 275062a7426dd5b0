"""The `caffelike` command. Each subcommand is the `command` of the module of its name."""

from __future__ import annotations

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from caffelike import __version__
from caffelike.cli import commands
from caffelike.cli.output import echo
from caffelike.diagnostics import DISK_FULL, CaffelikeError, closest, printable
from caffelike.process import python2
from caffelike.process.interrupts import exiting_on_termination

# Scripts for Caffe pass these to see the log on standard error, where it always goes.
_GLOG_SWITCHES = ("logtostderr", "alsologtostderr", "colorlogtostderr")


class _Commands(click.Group):
    """Imports a subcommand only when it is used, and takes Caffe's `-flag` for `--flag`."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = cmd_name.replace("-", "_")
        if name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for job, names in commands.BY_JOB.items():
            listed = {name: self.get_command(ctx, name) for name in names}
            rows = [
                (name, command.get_short_help_str(200))
                for name, command in listed.items()
                if command
            ]
            with formatter.section(job):
                formatter.write_dl(rows)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        is_unknown = not (args[0].startswith("-") or self.get_command(ctx, args[0]))
        if is_unknown and (meant := closest(args[0], self.list_commands(ctx))):
            ctx.fail(f"No such command '{printable(args[0])}'. Did you mean '{meant}'?")
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None and not command.context_settings.get("ignore_unknown_options"):
            rest = _respell(rest, command)
            ctx.with_resource(exiting_on_termination())  # not for a script under `run`
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException as error:  # click prints it, with the user's words in it
            vars(error)["message"] = printable(error.message, keep="\n")
            raise


def _respell(args: list[str], command: click.Command) -> list[str]:
    """Rewrite gflags' spellings: one dash, `-switch=false` and `-noswitch`."""
    options = {
        spelling.lstrip("-").replace("-", "_"): (spelling, option)
        for option in command.params
        if isinstance(option, click.Option)
        for spelling in option.opts
    }
    short = [spelling for spelling, _ in options.values() if len(spelling) == 2]
    respelled: list[str] = []
    is_value = False
    for position, arg in enumerate(args):
        if is_value:
            respelled.append(arg)
            is_value = False
            continue
        if arg == "--":
            return respelled + args[position:]
        name, equals, value = arg.lstrip("-").partition("=")
        name = name.replace("-", "_") if arg.startswith("-") else ""
        if name.startswith("no") and name not in options and not equals:
            name, equals, value = name[2:], "=", "false"
        if name in _GLOG_SWITCHES:
            continue
        if name not in options:
            # With one dash, click would take `-model` for `-m` and complain of that.
            is_word = len(name) > 1 and name.isidentifier() and not arg.startswith((*short, "--"))
            respelled.append("--help" if name in ("help", "h") else "-" * is_word + arg)
            continue
        spelling, option = options[name]
        is_value = not (option.is_flag or equals)
        if not (option.is_flag and equals):
            respelled.append(spelling + equals + value)
        elif click.BOOL.convert(value, option, None):
            respelled.append(spelling)
        else:
            respelled += option.secondary_opts[:1]
    return respelled


@click.group(cls=_Commands)
@click.version_option(__version__)
def group() -> None:
    """Train, check, run and export Caffe nets.

    To begin, run `caffelike demo`, or `caffelike new --help` for data of your own.
    """


def _escape_what_cannot_be_printed() -> None:
    """A name may be in any script. A pipe on Windows has a code page, and `surrogateescape`."""
    stream = sys.stdout
    if isinstance(stream, io.TextIOWrapper):
        try:
            "\N{GRINNING FACE}\udcff".encode(stream.encoding, stream.errors or "strict")
        except UnicodeEncodeError:
            stream.reconfigure(errors="backslashreplace")


def main(args: list[str] | None = None) -> None:
    _escape_what_cannot_be_printed()
    try:
        group(args, prog_name="caffelike")
    except OSError as error:
        if error.errno not in DISK_FULL:
            raise
        sys.exit(str(CaffelikeError(f"the disk is full ({error.strerror})", code="disk-full")))
    except MemoryError:
        hint = "use a smaller batch or size"
        sys.exit(str(CaffelikeError("the memory ran out", code="out-of-memory", hint=hint)))
    except CaffelikeError as error:
        echo("\n".join([str(error), *getattr(error, "__notes__", ())]), err=True)
        sys.exit(1)
    except Exception as error:
        if not python2.is_noted(error):
            raise
        echo("\n".join([f"{type(error).__name__}: {error}", *error.__notes__]), err=True)
        sys.exit(1)
