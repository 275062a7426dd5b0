"""What to say about a layer type that does not exist."""

from __future__ import annotations

from caffelike.config import Origin
from caffelike.config.forks import FORK_OF_LAYER, UNKNOWN_LAYER_HINT, fork_layer_error
from caffelike.config.other_names import OTHER_NAMES
from caffelike.diagnostics import ConfigError, Report, closest, did_you_mean, shown
from caffelike.layers.registry import layer_types
from caffelike.proto import pb


def resolve_type(param: pb.LayerParameter, origin: Origin, report: Report) -> bool:
    """Report an unknown type. If it is a plain slip, put the right one in and return True."""
    name, kind, at = param.name, param.type, origin.where("type")
    if kind in layer_types() or (not kind and origin.is_damaged):
        return False
    if not kind:
        report.add(ConfigError(f"`{name}` needs a `type`", code="missing-field", at=at))
        return False
    if kind in FORK_OF_LAYER:
        report.add(fork_layer_error(name, kind, at))
        return False
    meant = None if report.is_full else closest(kind, layer_types(), likeness=0.85)
    if meant is None:
        report.withdraw(origin.foreign)  # of course an unknown layer has unknown settings
    report.add(
        ConfigError(
            f"`{name}` has the unknown layer type {shown(kind)}",
            code="unknown-layer",
            at=at,
            hint=None if report.is_full else _hint(kind, bool(origin.foreign) and not meant),
        )
    )
    param.type = meant or kind
    return meant is not None


def _hint(kind: str, has_own_settings: bool) -> str:
    plain = kind.casefold().replace("_", "")
    for ours, theirs in OTHER_NAMES.items():
        if plain in theirs.split():
            return f"did you mean `{ours}`?"
    guess = None if has_own_settings else did_you_mean(kind, layer_types())
    return guess or UNKNOWN_LAYER_HINT
