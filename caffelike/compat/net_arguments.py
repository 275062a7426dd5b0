"""The forms in which pycaffe's `Net` can be called."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, SupportsIndex

from caffelike.config import StrPath
from caffelike.diagnostics import UsageError
from caffelike.proto import pb

_PATH_TYPES = (str, bytes, os.PathLike)
_FORMS = "call `Net(network_file, phase, weights=...)` or `Net(network_file, weights, phase)`"


def read_arguments(
    arguments: tuple[Any, ...], named: Mapping[str, Any]
) -> tuple[pb.NetState, StrPath | None]:
    """The state and the weights file, from what follows the net's file in the call."""
    is_older_form = bool(arguments) and isinstance(arguments[0], (*_PATH_TYPES, type(None)))
    if is_older_form and "weights" not in named:
        arguments, named = arguments[1:], {**named, "weights": arguments[0]}
    try:
        return _read(*arguments, **named)
    except TypeError as error:
        problem = str(error).rpartition("() ")[2]
        raise UsageError(f"`Net` was called wrongly: {problem}", hint=_FORMS) from None


def _read(
    phase: SupportsIndex = pb.TEST,
    level: SupportsIndex = 0,
    stages: Iterable[str] | None = None,
    weights: StrPath | None = None,
) -> tuple[pb.NetState, StrPath | None]:
    if phase not in (pb.TRAIN, pb.TEST):
        raise UsageError(f"the phase must be `TRAIN` or `TEST`, not {phase!r}", hint=_FORMS)
    state = pb.NetState(
        phase=pb.Phase.Name(operator.index(phase)),
        level=operator.index(level),
        stage=[stages] if isinstance(stages, str) else stages,
    )
    return state, None if weights is None else os.fsdecode(weights)
