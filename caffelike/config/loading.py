"""Reading a net or a solver: parse, bind and upgrade."""

from __future__ import annotations

import re
from collections.abc import Iterable

from caffelike.config.binding import bind
from caffelike.config.kinds import is_yaml, kind_of, refuse_other_syntax
from caffelike.config.overrides import override
from caffelike.config.prototxt import parse_prototxt
from caffelike.config.text import StrPath, read_config_source
from caffelike.config.tree import Config, M, Origin
from caffelike.config.upgrade import upgrade_net, upgrade_solver
from caffelike.diagnostics import MAX_ERRORS, ConfigError, Report, Source, Span, reporting
from caffelike.proto import pb


def parse(source: Source, message: M, report: Report | None = None) -> Config[M]:
    """Fill a message from text. Errors go to the report, or are raised if there is none."""
    config = Config(message, Origin(Span(source)))
    with reporting(report) as found:
        try:
            if is_yaml(source):
                from caffelike.config.yaml_syntax import parse_yaml

                parsed = parse_yaml(source, message.DESCRIPTOR, found)
            else:
                refuse_other_syntax(source)
                parsed = parse_prototxt(source, message.DESCRIPTOR, found)
        except ConfigError as error:  # nothing of the file can be used
            found.add(error)
            config.origin.lose()
            return config
        bind(parsed.fields, message, config.origin, found)
        for span in parsed.skipped[: 2 * MAX_ERRORS]:
            _mark_lost(config.origin, span)
    return config


def load_net(file: StrPath | Source, report: Report | None = None) -> Config[pb.NetParameter]:
    """Read a net, and bring it up to the current format."""
    source = _source_of(file, "net")
    with reporting(report) as found:
        config = parse(source, pb.NetParameter(), found)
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
    file: StrPath | Source, overrides: Iterable[str] = (), report: Report | None = None
) -> Config[pb.SolverParameter]:
    """Read a solver. Each override, such as `base_lr=0.1`, replaces a field of the file."""
    source = _source_of(file, "solver")
    with reporting(report) as found:
        config = parse(source, pb.SolverParameter(), found)
        for setting in (None, *overrides):
            try:
                if setting is not None:
                    override(config, setting, found)
                upgrade_solver(config)
            except ConfigError as error:
                found.add(error)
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
