"""What to say about a layer type that does not exist."""

from __future__ import annotations

from caffelike.config import Origin
from caffelike.config.forks import FORK_OF_LAYER, UNKNOWN_LAYER_HINT, fork_layer_error
from caffelike.config.other_names import OTHER_NAMES
from caffelike.diagnostics import ConfigError, Report, shown
from caffelike.diagnostics.wording import mistyped, plain_name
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
    meant = mistyped(kind, layer_types())
    if meant is None:
        report.withdraw(origin.foreign)  # of course an unknown layer has unknown settings
    advice = f"`{meant}`" if meant else OTHER_NAMES.get(plain_name(kind))
    report.add(
        ConfigError(
            f"`{name}` has the unknown layer type {shown(kind)}",
            code="unknown-layer",
            at=at,
            hint=f"did you mean {advice}?" if advice else UNKNOWN_LAYER_HINT,
        )
    )
    param.type = meant or kind
    return meant is not None
