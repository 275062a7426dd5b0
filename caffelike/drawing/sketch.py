"""A plain layered drawing, for machines that have no Graphviz."""

from __future__ import annotations

import io
import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from xml.sax.saxutils import escape

from caffelike.drawing.chart import GAP, LINE, Chart

FORMATS = {"png": "PNG", "jpg": "JPEG", "jpeg": "JPEG", "pdf": "PDF", "svg": "SVG"}
_FONT, _STEP = 12, 44  # pixels
_INK = "#303030"
_LONGEST_SIDE = 65000  # of a JPEG

Point = tuple[float, float]


@dataclass
class _Sketch:
    size: Point
    boxes: list[tuple[Point, Point, str]]  # corner, size, colour
    texts: list[tuple[Point, str]]  # by their centres
    paths: list[list[Point]]


def sketch(strips: list[Chart], rankdir: str, ext: str) -> bytes:
    drawing = _side_by_side([_lay_out(strip, rankdir) for strip in strips], rankdir)
    return _as_svg(drawing).encode() if ext == "svg" else _as_pixels(drawing, FORMATS[ext])


def _side_by_side(strips: list[_Sketch], rankdir: str) -> _Sketch:
    flow = int(rankdir in ("TB", "BT"))
    length, breadth = max(strip.size[flow] for strip in strips), 0.0
    whole = _Sketch((0, 0), [], [], [])
    for strip in strips:
        along = length - strip.size[flow] if rankdir in ("RL", "BT") else 0
        dx, dy = (breadth, along) if flow else (along, breadth)
        whole.boxes += [((x + dx, y + dy), size, colour) for (x, y), size, colour in strip.boxes]
        whole.texts += [((x + dx, y + dy), text) for (x, y), text in strip.texts]
        whole.paths += [[(x + dx, y + dy) for x, y in path] for path in strip.paths]
        breadth += strip.size[1 - flow]
    whole.size = (breadth, length) if flow else (length, breadth)
    return whole


def _in_ranks(chart: Chart) -> tuple[list[int], list[list[int]]]:
    """Each node's rank and each arrow's nodes. An arrow gets a node in every rank it crosses."""
    ranks = chart.ranks()
    routes = []
    for arrow in chart.arrows:
        crossed = range(ranks[arrow.source] + 1, ranks[arrow.target])
        routes.append([arrow.source, *range(len(ranks), len(ranks) + len(crossed)), arrow.target])
        ranks += crossed
    return ranks, routes


def _lay_out(chart: Chart, rankdir: str) -> _Sketch:
    ranks, routes = _in_ranks(chart)
    sizes = [box.size for box in chart.boxes]
    flow = int(rankdir in ("TB", "BT"))  # the axis along which the ranks follow each other
    spans = [(size[flow], size[1 - flow]) for size in sizes] + [(0, 0)] * (len(ranks) - len(sizes))
    parents, rows = defaultdict(list), defaultdict(list)
    for route in routes:
        for source, target in pairwise(route):
            parents[target].append(source)
    for node, rank in enumerate(ranks):
        rows[rank].append(node)

    places: dict[int, Point] = {}
    depths: dict[int, float] = {}
    length = breadth = 0.0
    for rank in sorted(rows):
        row = sorted(rows[rank], key=lambda n: fmean([places[p][1] for p in parents[n]] or [0]))
        depths[rank] = max(spans[node][0] for node in row)
        width = sum(spans[node][1] + GAP for node in row)
        edge = -width / 2
        for node in row:
            places[node] = (length + (depths[rank] + _STEP) / 2, edge + (spans[node][1] + GAP) / 2)
            edge += spans[node][1] + GAP
        length, breadth = length + depths[rank] + _STEP, max(breadth, width + GAP)

    def on_page(node: int, ahead: float = 0) -> Point:
        along, across = places[node][0] + ahead, places[node][1] + breadth / 2
        along = length - along if rankdir in ("RL", "BT") else along
        return (across, along) if flow else (along, across)

    drawing = _Sketch((breadth, length) if flow else (length, breadth), [], [], [])
    for node, (box, size) in enumerate(zip(chart.boxes, sizes, strict=True)):
        x, y = on_page(node)
        drawing.boxes.append(((x - size[0] / 2, y - size[1] / 2), size, box.colour))
        for row_number, line in enumerate(box.lines):
            drawing.texts.append(((x, y + LINE * (row_number - (len(box.lines) - 1) / 2)), line))
    for source, *between, target in routes:
        # Arrows slant only between the ranks, where there are no boxes.
        path = [on_page(source, spans[source][0] / 2), on_page(source, depths[ranks[source]] / 2)]
        path += [on_page(n, side * depths[ranks[n]] / 2) for n in between for side in (-1, 1)]
        path.append(on_page(target, -depths[ranks[target]] / 2 - GAP / 2))
        path.append(on_page(target, -spans[target][0] / 2))
        drawing.paths += [path, _arrowhead(*path[-2:])]
    return drawing


def _arrowhead(start: Point, tip: Point) -> list[Point]:
    back = math.atan2(start[1] - tip[1], start[0] - tip[0])
    left, right = (
        (tip[0] + 7 * math.cos(back + turn), tip[1] + 7 * math.sin(back + turn))
        for turn in (-0.5, 0.5)
    )
    return [left, tip, right]


def _as_svg(drawing: _Sketch) -> str:
    width, height = drawing.size
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="sans-serif" font-size="{_FONT}" text-anchor="middle">',
        '<rect width="100%" height="100%" fill="white"/>',
    ]
    for path in drawing.paths:
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in path)
        parts.append(f'<polyline points="{points}" fill="none" stroke="{_INK}"/>')
    parts += [
        f'<rect x="{x}" y="{y}" width="{w}" height="{h}" rx="5" fill="{colour}" stroke="{_INK}"/>'
        for (x, y), (w, h), colour in drawing.boxes
    ]
    parts += [f'<text x="{x}" y="{y + 4}">{escape(text)}</text>' for (x, y), text in drawing.texts]
    return "\n".join([*parts, "</svg>\n"])


def _as_pixels(drawing: _Sketch, kind: str) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    width, height = (math.ceil(side) + 1 for side in drawing.size)
    image = Image.new("RGB", (width, height), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_FONT)
    for path in drawing.paths:
        pen.line(path, _INK)
    for (x, y), (w, h), colour in drawing.boxes:
        pen.rounded_rectangle((x, y, x + w, y + h), 5, colour, _INK)
    for centre, text in drawing.texts:
        pen.text(centre, text, "black", font, anchor="mm")
    if kind != "PNG":
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(content := io.BytesIO(), kind)
    return content.getvalue()
