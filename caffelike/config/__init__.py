"""Prototxt or YAML to one protobuf message with its source positions."""

from __future__ import annotations

from collections.abc import Iterable

from caffelike.config.binding import bind
from caffelike.config.overrides import override
from caffelike.config.prototxt import parse_prototxt
from caffelike.config.text import StrPath, read_source
from caffelike.config.tree import Config, M, Origin
from caffelike.config.upgrade import upgrade_net, upgrade_solver
from caffelike.diagnostics import Report, Source, Span
from caffelike.proto import pb

__all__ = ["Config", "Origin", "StrPath", "load_net", "load_solver", "parse", "read_source"]


def parse(source: Source, message: M, report: Report | None = None) -> Config[M]:
    """Fill a message from text. Errors go to the report, or are raised if there is none."""
    found = report or Report()
    if source.name.lower().endswith((".yaml", ".yml")):
        from caffelike.config.yaml_syntax import parse_yaml

        fields = parse_yaml(source, found)
    else:
        fields = parse_prototxt(source, found)
    config = Config(message, Origin(Span(source)))
    bind(fields, message, config.origin, found)
    if report is None:
        found.raise_errors()
    return config


def load_net(path: StrPath, report: Report | None = None) -> Config[pb.NetParameter]:
    config = parse(read_source(path), pb.NetParameter(), report)
    upgrade_net(config)
    return config


def load_solver(
    path: StrPath, overrides: Iterable[str] = (), report: Report | None = None
) -> Config[pb.SolverParameter]:
    """Read a solver. Each override, such as `base_lr=0.1`, replaces a field of the file."""
    found = report or Report()
    config = parse(read_source(path), pb.SolverParameter(), found)
    upgrade_solver(config)
    for setting in overrides:
        override(config, setting, found)
    if report is None:
        found.raise_errors()
    return config
