"""Reading a net or a solver: parse, bind and upgrade."""

from __future__ import annotations

import re
from collections.abc import Iterable

from caffelike.config.binding import bind
from caffelike.config.expansion import Expansion, expand
from caffelike.config.kinds import kind_of
from caffelike.config.language import opts_in
from caffelike.config.overrides import Overrides, override
from caffelike.config.reading import read_fields
from caffelike.config.settings import (
    Settings,
    Variables,
    settings_of,
    unknown_variable,
    warn_of_unread,
)
from caffelike.config.text import StrPath, read_config_source
from caffelike.config.tree import Config, M, Origin
from caffelike.config.upgrade import upgrade_net, upgrade_solver
from caffelike.diagnostics import MAX_ERRORS, ConfigError, Report, Source, Span, reporting
from caffelike.process.garbage import collector_paused
from caffelike.proto import pb


def parse(
    source: Source, message: M, report: Report | None = None, variables: Variables = None
) -> Config[M]:
    """Fill a message from text. Errors go to the report, or are raised if there is none."""
    settings = settings_of(variables)
    with reporting(report) as found:
        config, expansion = _parse(source, message, found, settings)
        _refuse_unknown(settings, expansion, source, found)
    return config


@collector_paused()
def _parse(
    source: Source, message: M, report: Report, settings: Settings, only_own: Settings | None = None
) -> tuple[Config[M], Expansion | None]:
    """The expansion is None if an error stopped it. That of a plain file is the file as it is."""
    config, expansion, syntax = Config(message, Origin(Span(source))), None, Report()
    try:
        parsed = read_fields(source, message.DESCRIPTOR, syntax)
    except ConfigError as error:  # nothing of the file can be used
        syntax.add(error)
        parsed = None
    report.extend(syntax)
    if parsed is not None and not opts_in(parsed.fields):
        expansion = Expansion(parsed.fields, {}, [])
    elif parsed is not None and not syntax.errors:
        expansion = expand(
            source, parsed.fields, message.DESCRIPTOR, settings, report, only_own or {}
        )
        config.is_expanded = True
    if parsed is None or expansion is None:
        config.origin.lose()
        return config, None
    bind(expansion.fields, message, config.origin, report)
    for span in parsed.skipped[: 2 * MAX_ERRORS]:
        _mark_lost(config.origin, span)
    return config, expansion


def _refuse_unknown(
    settings: Settings, expansion: Expansion | None, source: Source, report: Report
) -> None:
    for name, setting in settings.items():
        if expansion is None or name in expansion.declared:
            continue
        if name in pb.SolverParameter.DESCRIPTOR.fields_by_name:
            message = f"`--set` changes a solver's fields, but `{source.name}` is a net"
            hint = f"the net has no variable `{name}` either"
            report.add(ConfigError(message, code="wrong-kind", hint=hint))
        else:
            report.add(unknown_variable(setting, expansion.declared, f"`{source.name}`"))


def load_net(
    file: StrPath | Source,
    report: Report | None = None,
    variables: Variables = None,
    solver: Config[pb.SolverParameter] | None = None,
) -> Config[pb.NetParameter]:
    """Read a net, and bring it up to the current format.

    The net must declare each of `variables`. Of those that a `solver` hands down, it takes its own.
    """
    source, settings = _source_of(file, "net"), settings_of(variables)
    with reporting(report) as found:
        offered = solver.handed_down if solver else {}
        config, expansion = _parse(source, pb.NetParameter(), found, offered | settings)
        _refuse_unknown(settings, expansion, source, found)
        if expansion is not None and config.message.layer:  # or else it is there to be imported
            warn_of_unread(expansion.unread, expansion.declared, found)
        bring_up_to_date(config, found)
    return config


def bring_up_to_date(config: Config[pb.NetParameter], report: Report) -> None:
    """Upgrade a net that may be damaged. One that cannot be upgraded is left empty."""
    old_layers = {origin.span: origin for origin in config.origin.fields.get("layers", ())}
    try:
        upgrade_net(config, report)
    except ConfigError as error:
        if not config.origin.is_damaged:
            report.add(error)
        config.message.Clear()
        config.origin.lose()
    for origin in config.origin.fields.get("layer", ()):
        if old := old_layers.get(origin.span):
            origin.lost = old.lost


def load_solver(
    file: StrPath | Source,
    overrides: Iterable[str] = (),
    report: Report | None = None,
    variables: Variables = None,
) -> Config[pb.SolverParameter]:
    """Read a solver. An override, such as `base_lr=0.1`, replaces a field or else a variable.

    `variables` are those of the solver or of its nets.
    """
    source, stated = _source_of(file, "solver"), settings_of(variables)
    with reporting(report) as found:
        sorted_out = Overrides(overrides, found)
        settings = stated | sorted_out.settings
        config, expansion = _parse(
            source, pb.SolverParameter(), found, settings, sorted_out.offered
        )
        config.handed_down = settings | (expansion.values if expansion else {})
        for setting in (None, *sorted_out.of_fields(expansion.values if expansion else ())):
            try:
                if setting is not None:
                    override(config, setting, found)
                upgrade_solver(config)
            except ConfigError as error:
                found.add(error)
        if expansion is not None and (stated or sorted_out.offered or expansion.unread):
            sorted_out.check(config, stated, expansion, found)
    return config


def _source_of(file: StrPath | Source, wanted: str) -> Source:
    source = file if isinstance(file, Source) else read_config_source(file)
    if (kind := kind_of(source)) not in (wanted, None):
        raise ConfigError(
            f"`{source.name}` declares a {kind}, but a {wanted} is needed here",
            code="wrong-kind",
            at=Span(source),
            hint="a solver sets the training, and names its net in the field `net`",
        )
    return source


def _mark_lost(origin: Origin, skipped: Span) -> None:
    """Mark as damaged the blocks around a stretch of text, down to its layer."""
    end = skipped.offset + skipped.length
    origin.lose(re.findall(r"""[^\s"'\[\]{}<>:,;]+""", skipped.source.text[skipped.offset : end]))
    parts = [
        (child.span.offset, child)
        for name, children in origin.fields.items()
        if name.endswith(("layer", "layers", "net_param"))
        for child in children
        if child.span and child.span.offset <= end
    ]
    inside = [child for offset, child in parts if offset >= skipped.offset]
    for child in inside or [max(parts, key=lambda part: part[0])[1]] if parts else ():
        _mark_lost(child, skipped)
