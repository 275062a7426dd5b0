"""From a net that trains to one that only predicts."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from caffelike.config import Config, Origin
from caffelike.diagnostics import ConfigError, Report, did_you_mean
from caffelike.engines.tensor import Shape
from caffelike.graph.declarations import Declaration, active_layers, compared_blobs
from caffelike.layers.data.input import declare_input
from caffelike.layers.traits import Role
from caffelike.process.alias import caffe_for_python_layers
from caffelike.proto import pb

_Layers = list[Declaration]
_PROBABILITIES = "prob"  # the name of what a loss makes of its prediction


@dataclass
class Feed:
    """An input of the deploy net, and the top of the input or data layer that it stands for."""

    source: Declaration
    index: int

    @property
    def name(self) -> str:
        return self.source.param.top[self.index]


@dataclass
class DeployConfig:
    """The layers that lead from the inputs to the outputs."""

    whole: Config[pb.NetParameter]
    feeds: list[Feed]
    layers: _Layers
    outputs: list[str]
    state: pb.NetState

    def with_shapes(self, shapes: Sequence[Shape]) -> Config[pb.NetParameter]:
        """A net with an input layer of the given shape for each feed."""
        net, origins = pb.NetParameter(name=self.whole.message.name), []
        for feed, shape in zip(self.feeds, shapes, strict=True):
            net.layer.append(declare_input(feed.name, [feed.name], [shape]))
            origins.append(Origin(feed.source.origin.where("top", feed.index)))
        origins += [declaration.origin for declaration in self.layers]
        net.layer.extend(self.plain_layers())
        return Config(net, Origin(self.whole.origin.span, {"layer": origins}))

    def plain_layers(self) -> list[pb.LayerParameter]:
        """Copies that take the phase of whichever net they join, and so can train again."""
        copies = [copy.copy(declaration.param) for declaration in self.layers]
        for layer in copies:
            for field in ("include", "exclude", "loss_weight", "frozen"):
                layer.ClearField(field)
            if layer.phase == pb.TEST:
                layer.ClearField("phase")
        return copies


def derive(
    config: Config[pb.NetParameter],
    level: int = 0,
    stages: Iterable[str] = (),
    outputs: Sequence[str] = (),
    raw: bool = False,
) -> DeployConfig:
    """Cut a net down to what predicts. A deploy net only loses inputs that nothing reads.

    With `raw`, the outputs are what the losses read, and not the probabilities that they make.
    """
    report, stages = Report(), [*config.message.state.stage, *stages]
    with caffe_for_python_layers(config.message):
        layers, training = (
            active_layers(
                config,
                pb.NetState(phase=phase, level=level, stage=stages),
                report,
                import_python=True,
            )
            for phase in (pb.TEST, pb.TRAIN)
        )
    report.raise_errors()
    layers = _borrowed_sources(layers, config) + layers
    sources = [
        layer
        for layer in layers
        if not layer.bottoms and layer.role not in (Role.CONSTANT, Role.DUMMY)
    ]
    sources = sources or [layer for layer in layers if layer.role is Role.DUMMY]
    unsilenced = [layer for layer in layers if layer.role is not Role.SINK]
    found = _unread(layers, sources) or _unread(unsilenced, sources)
    if any(map(_is_judge, layers)) or any(layer.role is not Role.INPUT for layer in sources):
        layers, found = _without_judges(layers, training, sources, raw)
    written = [name for layer in layers for name in layer.param.top]
    for name in outputs:
        if name not in written:
            raise ConfigError(
                f"the net has no blob `{name}` that can be worked out from its input",
                code="unknown-blob",
                hint=did_you_mean(name, written),
            )
    chosen = list(dict.fromkeys(outputs or found))
    needed = _ancestors(layers, chosen)
    body = [layer for layer in needed if not _among(layer, sources)]
    read = {*chosen, *(name for layer in body for name in layer.bottoms)}
    feeds = [
        Feed(source, index)
        for source in sources
        for index, name in enumerate(source.param.top)
        if name in read
    ]
    if not chosen:
        raise ConfigError("the net has no output", code="no-output", at=config.origin.span)
    return DeployConfig(config, feeds, body, chosen, pb.NetState(level=level, stage=stages))


def _among(layer: Declaration, layers: _Layers) -> bool:
    return any(layer is other for other in layers)


def _borrowed_sources(layers: _Layers, config: Config[pb.NetParameter]) -> _Layers:
    """The data layers of another phase or stage, for blobs that nothing in this state writes."""
    missing: set[str] = set()
    for layer in reversed(layers):
        missing = (missing - set(layer.param.top)) | set(layer.bottoms)
    borrowed = []
    candidates = [pair for pair in enumerate(config.message.layer) if not pair[1].bottom]
    candidates.sort(key=lambda pair: not any(rule.phase == pb.TEST for rule in pair[1].include))
    for index, param in candidates:
        if missing & set(param.top):
            missing -= set(param.top)
            origin = config.origin.child("layer", index)
            borrowed.append(Declaration(param, origin, [], [0.0] * len(param.top)))
    return borrowed


def _is_judge(layer: Declaration) -> bool:
    return layer.role.is_scoring or any(layer.loss_weights)


def _unread(layers: _Layers, sources: _Layers) -> list[str]:
    """The computed blobs that nothing reads, in the order of their layers."""
    unread: dict[str, None] = {}
    for layer in layers:
        for name in layer.bottoms:
            unread.pop(name, None)
        if not _among(layer, sources):
            unread.update(dict.fromkeys(layer.param.top))
    return list(unread)


def _ancestors(layers: _Layers, blobs: Iterable[str]) -> _Layers:
    wanted, needed = set(blobs), []
    for layer in reversed(layers):
        if wanted & set(layer.param.top):
            wanted = (wanted - set(layer.param.top)) | set(layer.bottoms)
            needed.append(layer)
    return needed[::-1]


def _main_judges(layers: _Layers, training: _Layers) -> list[tuple[str, Declaration]]:
    """Each prediction with its loss. Of several losses on one label, the heaviest and last wins."""
    written = {name for layer in layers for name in layer.param.top}
    by_label: dict[str, tuple[str, Declaration]] = {}
    judges = [layer for layer in (*training, *layers) if len(layer.bottoms) > 1]
    for judge in sorted(filter(_is_judge, judges), key=lambda layer: sum(layer.loss_weights)):
        prediction, label = compared_blobs(judge, [*training, *layers])
        if judge.traits.is_symmetric or not judge.role.is_scoring:
            label, prediction = sorted(
                (label, prediction), key=lambda name: len(_ancestors(layers, [name]))
            )
        if prediction in written and (judge.role.is_scoring or judge.traits.runs_user_code):
            by_label[label] = prediction, judge
    judged = dict(by_label.values())
    for layer in layers:
        if layer.role is Role.DETECTION and judged.keys() & set(layer.param.top):
            for name in layer.bottoms:  # a detector's loss reads what the boxes are made of
                judged.pop(name, None)
    return list(judged.items())


def _without_judges(
    layers: _Layers, training: _Layers, sources: _Layers, raw: bool
) -> tuple[_Layers, list[str]]:
    """The layers that need no label, and their outputs."""
    for layer in layers:
        if (count := layer.traits.deployed_blobs) is not None:
            del layer.bottoms[count:], layer.param.bottom[count:]
            del layer.loss_weights[count:], layer.param.top[count:]
            del layer.param.propagate_down[count:]
    judged = _main_judges(layers, training)
    if judged:
        upstream = _ancestors(layers, [prediction for prediction, _ in judged])
        read = {name for layer in upstream for name in layer.bottoms}
        labels = {name for source in sources for name in source.param.top} - read
    elif any(map(_is_judge, layers)):
        labels = {name for source in sources for name in source.param.top} - {
            name for source in sources[:1] for name in source.param.top[:1]
        }
    else:
        labels = set()
    kept = []
    for layer in layers:
        is_python_loss = layer.traits.runs_user_code and _is_judge(layer)
        if layer.role.is_scoring or is_python_loss or labels & set(layer.bottoms):
            labels.update(layer.param.top)
        else:
            kept.append(layer)
    if not judged:
        return kept, _unread(kept, sources)
    penalties = {name for layer in kept if _is_judge(layer) for name in layer.param.top}
    settled = labels | penalties | {prediction for prediction, _ in judged}
    others = [name for name in _unread(layers, sources) if name not in settled]
    return kept, [*(pair[0] if raw else _activated(kept, *pair) for pair in judged), *others]


def _activated(layers: _Layers, prediction: str, loss: Declaration) -> str:
    """The blob that holds what the loss makes of a prediction. A layer is added if need be."""
    param = loss.traits.deployed_as(loss.param)
    if param is None:
        return prediction
    for layer in layers:
        if layer.param.type == param.type and layer.bottoms == [prediction]:
            return layer.param.top[0]
    taken = {name for layer in layers for name in (layer.param.name, *layer.param.top)}
    name = _PROBABILITIES
    while name in taken:
        name = f"{prediction}_{name}"
    param.MergeFrom(pb.LayerParameter(name=name, bottom=[prediction], top=[name]))
    layers.append(Declaration(param, Origin(loss.origin.span), [prediction], [0.0]))
    return name
