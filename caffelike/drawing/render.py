"""Pictures of nets. Graphviz lays them out where it is installed; it is not required."""

from __future__ import annotations

import importlib.util
import os
import shutil
from pathlib import Path
from typing import Any

from caffelike.config import Config, StrPath
from caffelike.config.upgrade import upgrade_net
from caffelike.diagnostics import EngineError, UsageError
from caffelike.drawing.chart import Chart, chart_of, choose_color_by_layertype
from caffelike.drawing.sketch import FORMATS, sketch
from caffelike.formats.atomic import atomic_write
from caffelike.process.extras import require
from caffelike.proto import pb

__all__ = ["choose_color_by_layertype", "draw_net", "draw_net_to_file", "get_pydot_graph"]

DIRECTIONS = ("LR", "TB", "BT", "RL")
_SOURCE_FORMATS = ("dot", "gv", "raw")


def draw_net(
    caffe_net: pb.NetParameter,
    rankdir: str = "LR",
    ext: str = "png",
    phase: int | None = None,
    display_lrm: bool = False,
) -> bytes:
    """The content of an image file; `ext="dot"` gives Graphviz source.

    Without a `phase` the layers of both are drawn. `display_lrm` adds each one's `lr_mult`.
    """
    chart, ext = _chart(caffe_net, rankdir, phase, display_lrm), ext.lower()
    has_graphviz = shutil.which("dot") and importlib.util.find_spec("graphviz")
    if ext in FORMATS and not has_graphviz:
        return sketch(chart, rankdir, ext)
    graphviz = require("graphviz", "draw", f"drawing as `{ext}`")
    graph = _digraph(chart, rankdir)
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
    caffe_net: pb.NetParameter,
    filename: StrPath,
    rankdir: str = "LR",
    phase: int | None = None,
    display_lrm: bool = False,
) -> None:
    """`draw_net`, in the format that the file's name ends in."""
    ext = Path(os.fspath(filename)).suffix[1:] or "png"
    content = draw_net(caffe_net, rankdir, ext, phase, display_lrm)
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
    graph = _digraph(_chart(caffe_net, rankdir, phase, display_lrm, label_edges), rankdir)
    return importlib.import_module("pydot").graph_from_dot_data(graph.source)[0]


def _chart(
    net: pb.NetParameter, rankdir: str, phase: int | None, rates: bool, label_edges: bool = True
) -> Chart:
    if not isinstance(net, pb.NetParameter):
        raise UsageError(f"a drawing is made of a NetParameter, not a {type(net).__name__}")
    if rankdir not in DIRECTIONS:
        raise UsageError(f"`rankdir` must be one of {', '.join(DIRECTIONS)}, not {rankdir!r}")
    config = Config(pb.NetParameter())
    config.message.CopyFrom(net)
    upgrade_net(config)
    return chart_of(config.message, phase, label_edges, rates)


def _digraph(chart: Chart, rankdir: str) -> Any:
    graphviz = require("graphviz", "draw", "writing Graphviz source")
    font = {"fontname": "Helvetica", "fontsize": "11"}
    graph = graphviz.Digraph(
        graphviz.escape(chart.name),
        graph_attr={"rankdir": rankdir},
        node_attr={"shape": "box", "style": "filled,rounded", **font},
        edge_attr=font,
    )
    for index, box in enumerate(chart.boxes):
        label = graphviz.nohtml("\\n".join(map(graphviz.escape, box.lines)))
        graph.node(str(index), label, fillcolor=box.colour)
    for arrow in chart.arrows:
        label = graphviz.escape(arrow.label) if arrow.label else None
        graph.edge(str(arrow.source), str(arrow.target), label)
    return graph
