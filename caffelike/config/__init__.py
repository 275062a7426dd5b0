"""Prototxt or YAML to one protobuf message with its source positions."""

from caffelike.config.kinds import kind_of
from caffelike.config.loading import bring_up_to_date, load_net, load_solver, parse
from caffelike.config.settings import Variables
from caffelike.config.text import StrPath, read_config_source, read_source
from caffelike.config.tree import Config, Origin

__all__ = [
    "Config",
    "Origin",
    "StrPath",
    "Variables",
    "bring_up_to_date",
    "kind_of",
    "load_net",
    "load_solver",
    "parse",
    "read_config_source",
    "read_source",
]
