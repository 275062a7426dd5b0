"""An expanded net in short: its layers gathered under the uses that they came from."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from caffelike.config.tree import Origin
from caffelike.diagnostics import Use
from caffelike.proto import pb


@dataclass
class Fold:
    """A run of layers that is shown as one, or a single layer.

    `bottoms` are the blobs that come into it, and `tops` those that leave it.
    """

    name: str
    kind: str
    positions: range
    bottoms: list[str]
    tops: list[str]


class _Level(NamedTuple):
    """A use, or all the rounds of a repeat."""

    key: Hashable
    name: str
    block: str | None
    rounds: int | None = None


def folds_of(
    layers: Sequence[pb.LayerParameter], origins: Sequence[Origin], depth: int | None
) -> list[Fold]:
    """Fold what lies `depth` uses deep. With None every layer stands alone."""
    last_readers = {name: index for index, layer in enumerate(layers) for name in layer.bottom}
    levels = [_level_at(origin, depth) if depth else None for origin in origins]
    keys = [level.key if level else index for index, level in enumerate(levels)]
    folds, start = [], 0
    for _, run in itertools.groupby(keys):
        stop = start + len(list(run))
        inside, level = layers[start:stop], levels[start]
        if level is None or len(inside) == 1:
            (layer,) = inside
            labels, wires = (layer.name, layer.type), (list(layer.bottom), list(layer.top))
        else:
            labels, wires = _labels(inside, level), _wires(inside, stop, last_readers)
        folds.append(Fold(*labels, range(start, stop), *wires))
        start = stop
    return folds


def _level_at(origin: Origin, depth: int) -> _Level | None:
    uses: list[Use] = origin.span.uses[::-1] if origin.span else []
    levels, path = [], ""
    for use in uses:
        if use.series not in ("", path):
            levels.append(_Level(use.span, use.series, use.block, use.rounds))
        if use.block or use.name != path:  # a group with no name is nothing to show
            levels.append(_Level(use, use.name * (use.name != path), use.block))
        path = use.name
    return levels[depth - 1] if depth <= len(levels) else None


def _labels(layers: Sequence[pb.LayerParameter], level: _Level) -> tuple[str, str]:
    types = {layer.type for layer in layers}
    kind = level.block or (types.pop() if len(types) == 1 and level.rounds else "group")
    name = level.name or f"{layers[0].name} .. {layers[-1].name}"
    return name, f"{level.rounds} x {kind}" if level.rounds else kind


def _wires(
    layers: Sequence[pb.LayerParameter], stop: int, last_readers: dict[str, int]
) -> tuple[list[str], list[str]]:
    bottoms: dict[str, None] = {}
    is_unread: dict[str, bool] = {}
    for layer in layers:
        for name in layer.bottom:
            if name in is_unread:
                is_unread[name] = False
            else:
                bottoms[name] = None
        is_unread.update(dict.fromkeys(layer.top, True))
    tops = [name for name, unread in is_unread.items() if unread or last_readers[name] >= stop]
    return list(bottoms), tops
