"""A net as boxes and arrows, whatever draws them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from caffelike.config import Config
from caffelike.config.folding import Fold, folds_of
from caffelike.drawing.shapes import Shapes
from caffelike.layers.registry import role_of_type
from caffelike.layers.traits import Role
from caffelike.proto import pb

_COLOURS = {Role.CONVOLUTION: "#f4a8a0", Role.LINEAR: "#d7b5f0", Role.POOLING: "#fad08a"}
_LAYER, _IN_PLACE, _BLOCK, BLOB_COLOUR = "#aecbf5", "#b9e6b4", "#9fdcd6", "#e4e4e4"
LETTER, LINE, GAP = 7, 15, 16  # pixels
_FEW_BOXES = 20  # up to which each activation has a box of its own
_MOST_SHAPES = 4


@dataclass
class Box:
    lines: list[str]
    colour: str

    @property
    def size(self) -> tuple[float, float]:
        return LETTER * max(map(len, self.lines)) + GAP, LINE * len(self.lines) + GAP / 2


@dataclass
class Arrow:
    source: int
    target: int  # always a later box
    blob: str
    is_labelled: bool


@dataclass
class Chart:
    """A box for each layer or fold, and for each blob that enters or leaves the net.

    The arrows are in the order of their targets.
    """

    name: str
    boxes: list[Box] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)

    def add(self, lines: list[str], colour: str) -> int:
        self.boxes.append(Box([_printable(line) for line in lines], colour))
        return len(self.boxes) - 1

    def connect(self, source: int, target: int, blob: str, is_labelled: bool = False) -> None:
        self.arrows.append(Arrow(source, target, _printable(blob), is_labelled))

    def ranks(self) -> list[int]:
        """Each box's step along the flow. One that reads nothing stands just before its readers."""
        ranks = [0] * len(self.boxes)
        for arrow in self.arrows:
            ranks[arrow.target] = max(ranks[arrow.target], ranks[arrow.source] + 1)
        first_readers: dict[int, int] = {}
        for arrow in self.arrows:
            if not ranks[arrow.source]:
                reader = ranks[arrow.target]
                first_readers[arrow.source] = min(first_readers.get(arrow.source, reader), reader)
        return [first_readers.get(box, rank + 1) - 1 for box, rank in enumerate(ranks)]


@dataclass(frozen=True)
class Contents:
    """What a chart shows. `depth` is that of the folds, and None gives each layer a box."""

    phase: int | None = None
    rates: bool = False
    depth: int | None = None
    label_edges: bool = True


def chart_of(config: Config[pb.NetParameter], contents: Contents, shapes: Shapes) -> Chart:
    net, phase = config.message, contents.phase
    drawn = [i for i, layer in enumerate(net.layer) if phase is None or _may_run(layer, phase)]
    layers = [net.layer[index] for index in drawn]
    folds = folds_of(layers, [config.origin.child("layer", i) for i in drawn], contents.depth)
    is_long = contents.depth is not None and len(folds) > _FEW_BOXES
    chart = Chart(_printable(net.name) or "Net")
    writers: dict[str, list[int]] = {}  # several, when the layers of both phases are drawn
    unread: dict[str, None] = {}
    for fold, *followers in _with_followers(folds, layers) if is_long else ([f] for f in folds):
        last = followers[-1] if followers else fold
        for name in fold.bottoms:
            writers[name] = writers.get(name) or [chart.add([name], BLOB_COLOUR)]
            unread.pop(name, None)
        lines, colour = _look_of(fold, layers, contents.rates)
        if followers:
            lines.append("+ " + ", ".join(follower.kind for follower in followers))
        box = chart.add(lines + _shape_lines(last, layers, shapes), colour)
        for name in fold.bottoms:
            for source in writers[name]:
                is_telling = colour != _IN_PLACE and chart.boxes[source].lines[0] != name
                chart.connect(source, box, name, contents.label_edges and is_telling)
        for name in last.tops:
            writers[name] = [box] if name in fold.bottoms else [*writers.get(name, []), box]
            unread[name] = None
    for name in unread:
        box = chart.add([name], BLOB_COLOUR)
        for source in writers[name]:
            chart.connect(source, box, name)
    return chart


def _with_followers(folds: list[Fold], layers: list[pb.LayerParameter]) -> list[list[Fold]]:
    """Each fold with the layers after it that only touch its result up, to share one box."""
    readers = Counter(name for fold in folds for name in fold.bottoms)
    runs: list[list[Fold]] = []
    for fold in folds:
        layer, before = layers[fold.positions[0]], runs[-1][-1] if runs else None
        is_plain = len(fold.positions) == len(fold.tops) == 1 and not (
            layer.include or layer.exclude
        )
        if is_plain and before and before.bottoms and fold.bottoms == before.tops:
            is_light = role_of_type(layer.type) in (Role.ACTIVATION, Role.NORMALIZATION)
            if fold.tops == fold.bottoms or (is_light and readers[fold.bottoms[0]] == 1):
                runs[-1].append(fold)
                continue
        runs.append([fold])
    return runs


def _look_of(fold: Fold, layers: list[pb.LayerParameter], rates: bool) -> tuple[list[str], str]:
    if len(fold.positions) > 1:
        return [fold.name, fold.kind, f"{len(fold.positions)} layers"], _BLOCK
    layer = layers[fold.positions[0]]
    lines = describe(layer)
    if rates and layer.frozen:
        lines.append("frozen")
    elif rates and layer.param:
        lines.append("lr_mult " + ", ".join(f"{spec.lr_mult:g}" for spec in layer.param))
    is_in_place = bool(layer.top) and layer.top == layer.bottom
    return lines, _IN_PLACE if is_in_place else choose_color_by_layertype(layer.type)


def _shape_lines(fold: Fold, layers: list[pb.LayerParameter], shapes: Shapes) -> list[str]:
    writers = {top: layers[index].name for index in fold.positions for top in layers[index].top}
    known = [shapes.get((writers[top], top)) for top in fold.tops[:_MOST_SHAPES]]
    return [" x ".join(map(str, shape)) for shape in known if shape]


def _may_run(layer: pb.LayerParameter, phase: int) -> bool:
    """Whether the layer is in that phase at some level and stage."""
    allowed = (not rule.HasField("phase") or rule.phase == phase for rule in layer.include)
    banned = pb.NetStateRule(phase=pb.Phase.Name(phase))
    return (not layer.include or any(allowed)) and banned not in layer.exclude


def choose_color_by_layertype(layertype: str) -> str:
    """The colour of that type's boxes."""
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
