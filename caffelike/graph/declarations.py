"""From a net's config to the list of layers that run: the phase filter and automatic splits."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from caffelike.config import Config, Origin
from caffelike.diagnostics import ConfigError, Report, counted
from caffelike.graph.layer_names import resolve_type
from caffelike.layers.registry import layer_types, role_of_type, traits_of
from caffelike.layers.shaping.split import SPLIT_TYPE
from caffelike.layers.traits import Role, Traits
from caffelike.proto import pb


@dataclass
class Declaration:
    """A private copy of one layer's config. `bottoms` are the names that it reads after splits."""

    param: pb.LayerParameter
    origin: Origin
    bottoms: list[str]
    loss_weights: list[float]
    is_automatic: bool = False
    is_guessed: bool = False  # its type was misspelt, and `param` holds what was surely meant
    names_loss: bool = False  # a class of the user's

    @property
    def role(self) -> Role:
        return Role.LOSS if self.names_loss else role_of_type(self.param.type)

    @property
    def traits(self) -> type[Traits]:
        return traits_of(self.param.type)


def meets(state: pb.NetState, rule: pb.NetStateRule) -> bool:
    return (
        (not rule.HasField("phase") or rule.phase == state.phase)
        and (not rule.HasField("min_level") or state.level >= rule.min_level)
        and (not rule.HasField("max_level") or state.level <= rule.max_level)
        and all(stage in state.stage for stage in rule.stage)
        and not any(stage in state.stage for stage in rule.not_stage)
    )


def is_active(layer: pb.LayerParameter, state: pb.NetState) -> bool:
    included = not layer.include or any(meets(state, rule) for rule in layer.include)
    return included and not any(meets(state, rule) for rule in layer.exclude)


def training_layers(
    config: Config[pb.NetParameter], state: pb.NetState
) -> list[tuple[pb.LayerParameter, Origin]]:
    """Those without bottoms that are active in that state's TRAIN phase, or else the plain one."""
    for stages in (state.stage, config.message.state.stage):
        training = pb.NetState(phase=pb.TRAIN, level=state.level, stage=stages)
        found = [
            (layer, config.origin.child("layer", index))
            for index, layer in enumerate(config.message.layer)
            if not layer.bottom and is_active(layer, training)
        ]
        if found:
            break
    return found


def active_layers(
    config: Config[pb.NetParameter], state: pb.NetState, report: Report, import_python: bool = False
) -> list[Declaration]:
    active = []
    for index, layer in enumerate(config.message.layer):
        origin = config.origin.child("layer", index)
        if layer.include and layer.exclude:
            report.add(
                ConfigError(
                    f"`{layer.name}` may have `include` rules or `exclude` rules, not both",
                    at=origin.where("exclude"),
                )
            )
        if is_active(layer, state):
            param = pb.LayerParameter()
            param.CopyFrom(layer)
            if not param.HasField("phase"):
                param.phase = pb.TEST if param.frozen and param.bottom else state.phase
            is_guessed = resolve_type(param, origin, report)
            names_loss = traits_of(param.type).names_loss(param, origin, import_python)
            declared = Declaration(
                param, origin, list(param.bottom), [], is_guessed=is_guessed, names_loss=names_loss
            )
            declared.loss_weights = _loss_weights(declared, report)
            active.append(declared)
    net = [declared.param for declared in active]
    for index, declared in enumerate(active):
        if guess := declared.traits.complete(net, index):
            message, at = (
                f"`{declared.param.name}` {guess.message}",
                declared.origin.where(*guess.path),
            )
            report.warn(guess.code, message, at=at, hint=guess.hint)
    return active


def compared_blobs(loss: Declaration, layers: list[Declaration]) -> list[str]:
    """A loss's first two bottoms, or the blobs that both were only prepared from."""
    sources = {
        top: layer.bottoms[0]
        for layer in layers
        if layer.traits.prepares_loss and layer.bottoms
        for top in layer.param.top[:1]
    }
    pair = loss.bottoms[:2]
    return [sources[name] for name in pair] if sources.keys() >= set(pair) else pair


def _loss_weights(declared: Declaration, report: Report) -> list[float]:
    """One weight per top, and one for the nameless top of a loss that declares none."""
    param, origin, is_loss = declared.param, declared.origin, declared.role is Role.LOSS
    kind = layer_types().get(param.type)
    tops = max(len(param.top), is_loss)
    if param.loss_weight and len(param.loss_weight) != tops and kind and not origin.is_damaged:
        report.add(
            ConfigError(
                f"`{param.name}` has {len(param.loss_weight)} `loss_weight` for "
                f"{counted(tops, 'top')}",
                at=origin.where("loss_weight"),
                hint="give one for each top, or none",
            )
        )
    first = declared.traits.default_loss_weight if is_loss else 0.0
    return [*(param.loss_weight or [first]), *[0.0] * tops][:tops]


def with_splits(layers: list[Declaration]) -> list[Declaration]:
    """Give every reader of a blob, and its loss weight, a branch of its own, named as in Caffe."""
    writers: dict[str, tuple[int, int]] = {}
    readers: dict[tuple[int, int], list[tuple[Declaration, int]]] = defaultdict(list)
    for position, layer in enumerate(layers):
        for index, name in enumerate(layer.bottoms):
            if name in writers:
                readers[writers[name]].append((layer, index))
        writers.update({name: (position, index) for index, name in enumerate(layer.param.top)})

    result = []
    for position, layer in enumerate(layers):
        result.append(layer)
        for index, name in enumerate(layer.param.top):
            users, weight = readers[position, index], layer.loss_weights[index]
            weights = [weight] * bool(weight) + [0.0] * len(users)
            if len(weights) < 2:
                continue
            split = f"{name}_{layer.param.name}_{index}_split"
            branches = [f"{split}_{number}" for number in range(len(weights))]
            for (user, slot), branch in zip(users, branches[bool(weight) :], strict=True):
                user.bottoms[slot] = branch
            layer.loss_weights[index] = 0.0
            param = pb.LayerParameter(
                name=split, type=SPLIT_TYPE, bottom=[name], top=branches, phase=layer.param.phase
            )
            origin = Origin(layer.origin.where("top", index))
            result.append(Declaration(param, origin, [name], weights, is_automatic=True))
    return result
