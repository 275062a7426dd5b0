"""What to say about a layer type that does not exist."""

from __future__ import annotations

import re

from caffelike.config import Origin
from caffelike.config.forks import FORK_OF_LAYER, UNKNOWN_LAYER_HINT, fork_layer_error
from caffelike.config.other_names import OTHER_NAMES
from caffelike.diagnostics import ConfigError, Report, shown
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
    meant = next((ours for ours in layer_types() if _is_slip(kind, ours)), None)
    if meant is None:
        report.withdraw(origin.foreign)  # of course an unknown layer has unknown settings
    advice = f"`{meant}`" if meant else OTHER_NAMES.get(_plain(kind))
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


def _plain(name: str) -> str:
    return re.sub(r"[_\s]", "", name.casefold())


def _common_start(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _is_slip(typed: str, known: str) -> bool:
    """Whether a name is a mistyped one. Layers that compute different things are named alike too.

    Those differ in a short name, a first letter, a capital or a digit, as Flip, CReLU, HSigmoid and
    SmoothL2Loss do from their neighbours. A slip is one small letter wrong, or two exchanged.
    """
    plain, ours = _plain(typed), _plain(known)
    if plain in (ours, f"{ours}layer"):
        return True
    start = _common_start(plain, ours)
    end = _common_start(plain[start:][::-1], ours[start:][::-1])
    wrong, right = plain[start : len(plain) - end], ours[start : len(ours) - end]
    if len(wrong) == 2 and wrong == right[::-1]:
        return True
    differing = typed[start : start + len(wrong)] + known[start : start + len(right)]
    is_one_letter = max(len(wrong), len(right)) == 1 and differing.islower() and differing.isalpha()
    return is_one_letter and start > 0 and len(ours) > 5
