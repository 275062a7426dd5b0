"""Cutting a long chart into strips that fill a page side by side, as lines of text do."""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from statistics import fmean

from caffelike.drawing.chart import BLOB_COLOUR, Chart

PAGE_LENGTH = 1100  # pixels along the flow, up to which a chart stays in one piece
_PAGE_SHAPE = math.sqrt(2)
_BETWEEN_RANKS = 44
_WIDEST_OVER_MEAN = 1.6  # a strip is as broad as its broadest rank, and has a margin


def strips_of(chart: Chart, is_upright: bool) -> list[Chart]:
    """An arrow that is cut ends in a box with its blob's name, and starts again from another."""
    ranks = chart.ranks()
    count = max(ranks, default=0) + 1
    depths, breadths = [0.0] * count, [0.0] * count
    for box, rank in zip(chart.boxes, ranks, strict=True):
        depth, breadth = box.size[::-1] if is_upright else box.size
        depths[rank] = max(depths[rank], depth + _BETWEEN_RANKS)
        breadths[rank] += breadth
    length = sum(depths)
    if length <= PAGE_LENGTH:
        return [chart]
    usual = _WIDEST_OVER_MEAN * fmean(breadths)
    pieces = min(
        math.ceil(math.sqrt(length / (_PAGE_SHAPE * usual))), math.ceil(length / 600), count
    )
    starts = _starts(chart, ranks, depths, max(pieces, 1))
    strip_of_rank = list(itertools.accumulate(int(rank in starts) for rank in range(count)))
    return _cut(chart, [strip_of_rank[rank] for rank in ranks])


def _starts(chart: Chart, ranks: list[int], depths: list[float], pieces: int) -> set[int]:
    """The ranks at which new strips start: near even lengths, where few blobs cross."""
    reach: dict[tuple[int, str], int] = {}
    for arrow in chart.arrows:
        key = arrow.source, arrow.blob
        reach[key] = max(reach.get(key, 0), ranks[arrow.target])
    changes = [0] * (len(depths) + 1)
    for (source, _), last in reach.items():
        changes[ranks[source] + 1] += 1
        changes[last + 1] -= 1
    crossing = list(itertools.accumulate(changes))
    offsets = [0.0, *itertools.accumulate(depths)]
    best: dict[int, tuple[float, int]] = {}
    for rank in range(1, len(depths)):
        place = offsets[rank] / offsets[-1] * pieces
        if 0 < (cut := round(place)) < pieces:
            choice = crossing[rank] + 5 * abs(place - cut), rank
            best[cut] = min(best.get(cut, choice), choice)
    return {rank for _, rank in best.values()}


def _cut(chart: Chart, strip_of_box: list[int]) -> list[Chart]:
    strips = [Chart(chart.name) for _ in range(max(strip_of_box) + 1)]
    arrows_to = {
        target: list(arrows)
        for target, arrows in itertools.groupby(chart.arrows, lambda arrow: arrow.target)
    }
    places: list[int] = []
    entries: dict[tuple[int, str], int] = {}
    exits: dict[tuple[int, str], int] = {}
    cut_sources: dict[tuple[int, str], None] = {}
    for index, (box, number) in enumerate(zip(chart.boxes, strip_of_box, strict=True)):
        strip, arrows = strips[number], []
        for arrow in arrows_to.get(index, ()):
            if strip_of_box[arrow.source] == number:
                arrows.append(replace(arrow, source=places[arrow.source]))
                continue
            cut_sources[arrow.source, arrow.blob] = None
            if (number, arrow.blob) not in entries:
                entries[number, arrow.blob] = strip.add([f"... {arrow.blob}"], BLOB_COLOUR)
            entering = replace(arrow, source=entries[number, arrow.blob])
            arrows += [entering] * (entering not in arrows)
        places.append(strip.add(box.lines, box.colour))
        for arrow in arrows:  # without labels, which would take up a third of the page
            strip.connect(arrow.source, places[index], arrow.blob)
    for source, blob in cut_sources:
        number = strip_of_box[source]
        if (number, blob) not in exits:
            exits[number, blob] = strips[number].add([f"{blob} ..."], BLOB_COLOUR)
        strips[number].connect(places[source], exits[number, blob], blob)
    return strips
