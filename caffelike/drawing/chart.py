"""A net as boxes and arrows, whatever draws them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from caffelike.layers.registry import role_of_type
from caffelike.layers.traits import Role
from caffelike.proto import pb

_COLOURS = {Role.CONVOLUTION: "#f4a8a0", Role.LINEAR: "#d7b5f0", Role.POOLING: "#fad08a"}
_LAYER, _IN_PLACE, _BLOB = "#aecbf5", "#b9e6b4", "#e4e4e4"


@dataclass
class Box:
    lines: list[str]
    colour: str


@dataclass
class Arrow:
    source: int
    target: int  # always a later box
    label: str


@dataclass
class Chart:
    """A box for each layer and for each blob that enters or leaves the net."""

    name: str
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    def add(self, lines: list[str], colour: str) -> int:
        self.boxes.append(Box([_printable(line) for line in lines], colour))
        return len(self.boxes) - 1


def chart_of(net: pb.NetParameter, phase: int | None, label_edges: bool, rates: bool) -> Chart:
    chart = Chart(_printable(net.name) or "Net")
    writers: dict[str, list[int]] = {}  # several, when the layers of both phases are drawn
    unread: dict[str, None] = {}
    for layer in net.layer:
        if phase is not None and not _may_run(layer, phase):
            continue
        for name in layer.bottom:
            writers[name] = writers.get(name) or [chart.add([name], _BLOB)]
            unread.pop(name, None)
        is_in_place = bool(layer.top) and layer.top == layer.bottom
        colour = _IN_PLACE if is_in_place else choose_color_by_layertype(layer.type)
        lines = describe(layer)
        if rates and layer.param:
            lines.append("lr_mult " + ", ".join(f"{spec.lr_mult:g}" for spec in layer.param))
        box = chart.add(lines, colour)
        for name in layer.bottom:
            for source in writers[name]:
                is_telling = (
                    label_edges and not is_in_place and chart.boxes[source].lines[0] != name
                )
                chart.arrows.append(Arrow(source, box, _printable(name) if is_telling else ""))
        for name in layer.top:
            writers[name] = [box] if name in layer.bottom else [*writers.get(name, []), box]
            unread[name] = None
    for name in unread:
        box = chart.add([name], _BLOB)
        chart.arrows += [Arrow(source, box, "") for source in writers[name]]
    return chart


def _may_run(layer: pb.LayerParameter, phase: int) -> bool:
    """Whether the layer is in that phase at some level and stage."""
    allowed = (not rule.HasField("phase") or rule.phase == phase for rule in layer.include)
    banned = pb.NetStateRule(phase=pb.Phase.Name(phase))
    return (not layer.include or any(allowed)) and banned not in layer.exclude


def choose_color_by_layertype(layertype: str) -> str:
    return _COLOURS.get(role_of_type(layertype), _LAYER)


def describe(layer: pb.LayerParameter) -> list[str]:
    """A layer's name, type and main settings."""
    lines = [layer.name, layer.type]
    blocks = [value for schema, value in layer.ListFields() if schema.name.endswith("_param")]
    for block in blocks:
        stated = {schema.name: value for schema, value in block.ListFields()}
        if block.DESCRIPTOR is pb.PoolingParameter.DESCRIPTOR:
            lines[1] = f"{pb.PoolingParameter.PoolMethod.Name(block.pool)} {layer.type}"
        if "num_output" in stated:
            lines.append(f"{stated['num_output']} outputs")
        if "batch_size" in stated:
            lines.append(f"batch {stated['batch_size']}")
        window = [_sizes(stated, name) for name in ("kernel", "stride", "pad", "dilation", "group")]
        if any(window):
            lines.append(", ".join(filter(None, window)))
    return lines


def _sizes(stated: dict[str, Any], name: str) -> str:
    sizes = [stated[key] for key in (f"{name}_d", f"{name}_h", f"{name}_w") if key in stated]
    common = stated.get(name, stated.get(f"{name}_size", []))
    sizes = sizes or ([common] if isinstance(common, int) else common)
    return f"{name} {'x'.join(map(str, sizes))}" if sizes else ""


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
