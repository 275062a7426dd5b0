"""Telling a net from a solver, and prototxt from YAML."""

from __future__ import annotations

import re
from typing import Literal

from caffelike.diagnostics import ConfigError, Source, Span
from caffelike.proto import pb

YAML_SUFFIXES = (".yaml", ".yml", ".json")
_KEY = re.compile(r"""\#[^\n]*+|["']?\b(\w++)["']?\s*+[:{<=]|"[^"\n]*+"|'[^'\n]*+'""")
_NET_KEYS = {"layer", "layers", "input", "input_dim", "input_shape"}
# Without the few names that a net's blocks have too.
_SOLVER_KEYS = {field.name for field in pb.SolverParameter.DESCRIPTOR.fields} - {
    "type", "power", "momentum", "weight_decay", "debug_info", "gamma", "delta", "weights",
}  # fmt: skip


def is_yaml(source: Source) -> bool:
    return source.name.lower().endswith(YAML_SUFFIXES)


def kind_of(source: Source) -> Literal["net", "solver"] | None:
    """What a file declares, going by its keys alone so that it need not be free of errors."""
    keys = set(_KEY.findall(source.text))
    if "import" in keys or (keys & _SOLVER_KEYS and keys & {"variables", "block"}):
        from caffelike.config.expansion import outline_of  # which reads files through this module

        # Variables and arguments may have any name, and imports bring further fields.
        if outline := outline_of(source):
            keys = set(outline.keys) or keys & _NET_KEYS  # a file of blocks alone is a net's
    of_solver = keys & _SOLVER_KEYS
    if not keys & _NET_KEYS:
        return "solver" if of_solver else None
    holds_net = any(key.endswith("net_param") for key in of_solver)
    return "solver" if holds_net or len(of_solver) > 2 else "net"


def refuse_other_syntax(source: Source) -> None:
    """Spare a YAML file under another name an error on each of its lines."""
    start = r"\A\s*\{\s*\"\w+\"\s*:|^layers?:[ \t]*\n[ \t]*- "
    if match := re.search(start, source.text, re.MULTILINE):
        raise ConfigError(
            "this is YAML or JSON, but the file's name says prototxt",
            code="syntax",
            at=Span(source, match.start()),
            hint="let the name end in `.yaml`",
        )
