"""Pictures of nets. Graphviz lays them out where it is installed; it is not required."""

from __future__ import annotations

import importlib.util
import os
import shutil
from pathlib import Path
from typing import Any

from caffelike.config import Config, StrPath, load_net
from caffelike.config.upgrade import upgrade_net
from caffelike.diagnostics import EngineError, UsageError
from caffelike.drawing.chart import Chart, Contents, chart_of, choose_color_by_layertype
from caffelike.drawing.paging import strips_of
from caffelike.drawing.shapes import shapes_of
from caffelike.drawing.sketch import FORMATS, sketch
from caffelike.formats.atomic import atomic_write
from caffelike.process.extras import require
from caffelike.proto import pb

__all__ = ["choose_color_by_layertype", "draw_net", "draw_net_to_file", "get_pydot_graph"]

DIRECTIONS = ("LR", "TB", "BT", "RL")
_SOURCE_FORMATS = ("dot", "gv", "raw")

Drawable = pb.NetParameter | StrPath | Config[pb.NetParameter]


def draw_net(
    caffe_net: Drawable,
    rankdir: str = "LR",
    ext: str = "png",
    phase: int | None = None,
    display_lrm: bool = False,
    *,
    depth: int | None = 1,
) -> bytes:
    """The content of an image file; `ext="dot"` gives Graphviz source.

    `caffe_net` is a NetParameter or the path of a net. Without a `phase` the layers of both are
    drawn. `display_lrm` adds each one's `lr_mult`. Blocks are folded `depth` uses deep, and with
    None every layer has a box of its own.
    """
    config, ext = _config_of(caffe_net, rankdir), ext.lower()
    chart = chart_of(config, Contents(phase, display_lrm, depth), shapes_of(config, phase))
    strips = strips_of(chart, is_upright=rankdir in ("TB", "BT"))
    has_graphviz = shutil.which("dot") and importlib.util.find_spec("graphviz")
    if ext in FORMATS and not has_graphviz:
        return sketch(strips, rankdir, ext)
    graphviz = require("graphviz", "draw", f"drawing as `{ext}`")
    graph = _digraph(strips, rankdir)
    if ext in _SOURCE_FORMATS:
        return str(graph.source).encode()
    if ext not in graphviz.FORMATS:
        raise UsageError(f"`{ext}` is not a picture format", hint="use png, svg, pdf, jpg or dot")
    try:
        return bytes(graph.pipe(format=ext, quiet=True))
    except (graphviz.ExecutableNotFound, graphviz.CalledProcessError) as error:
        raise EngineError(
            f"Graphviz cannot draw the net as `{ext}`: {error}",
            hint=None if has_graphviz else "install Graphviz, or use png, svg, pdf or jpg",
        ) from None


def draw_net_to_file(
    caffe_net: Drawable,
    filename: StrPath,
    rankdir: str = "LR",
    phase: int | None = None,
    display_lrm: bool = False,
    *,
    depth: int | None = 1,
) -> None:
    """`draw_net`, in the format that the file's name ends in."""
    ext = Path(os.fspath(filename)).suffix[1:] or "png"
    content = draw_net(caffe_net, rankdir, ext, phase, display_lrm, depth=depth)
    with atomic_write(filename) as temporary:
        temporary.write_bytes(content)


def get_pydot_graph(
    caffe_net: pb.NetParameter,
    rankdir: str,
    label_edges: bool = True,
    phase: int | None = None,
    display_lrm: bool = False,
) -> Any:
    """The drawing as a graph of the package pydot, which you install yourself."""
    if importlib.util.find_spec("pydot") is None:
        raise EngineError("`get_pydot_graph` needs pydot", hint="run `pip install pydot`")
    contents = Contents(phase, display_lrm, label_edges=label_edges)
    graph = _digraph([chart_of(_config_of(caffe_net, rankdir), contents, {})], rankdir)
    return importlib.import_module("pydot").graph_from_dot_data(graph.source)[0]


def _config_of(net: Drawable, rankdir: str) -> Config[pb.NetParameter]:
    if rankdir not in DIRECTIONS:
        raise UsageError(f"`rankdir` must be one of {', '.join(DIRECTIONS)}, not {rankdir!r}")
    if isinstance(net, str | os.PathLike):
        return load_net(net)
    if isinstance(net, Config):
        return net
    if not isinstance(net, pb.NetParameter):
        message = f"a drawing is made of a NetParameter or a path, not a {type(net).__name__}"
        raise UsageError(message)
    config = Config(pb.NetParameter())
    config.message.CopyFrom(net)
    upgrade_net(config)
    return config


def _digraph(strips: list[Chart], rankdir: str) -> Any:
    graphviz = require("graphviz", "draw", "writing Graphviz source")
    font = {"fontname": "Helvetica", "fontsize": "11"}
    graph = graphviz.Digraph(
        graphviz.escape(strips[0].name),
        graph_attr={"rankdir": rankdir, "ranksep": "0.3"},
        node_attr={"shape": "box", "style": "filled,rounded", **font},
        edge_attr=font,
    )
    first = 0
    # Graphviz sets the parts of a graph from left to right, but from the bottom up.
    for chart in strips if rankdir in ("TB", "BT") else reversed(strips):
        for index, box in enumerate(chart.boxes):
            label = graphviz.nohtml("\\n".join(map(graphviz.escape, box.lines)))
            graph.node(str(first + index), label, fillcolor=box.colour)
        for arrow in chart.arrows:
            label = graphviz.escape(arrow.blob) if arrow.is_labelled else None
            graph.edge(str(first + arrow.source), str(first + arrow.target), label)
        first += len(chart.boxes)
    return graph
