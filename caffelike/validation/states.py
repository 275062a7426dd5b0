"""The states in which a net is meant to be used, told from its `include` and `exclude` rules."""

from __future__ import annotations

import functools
import itertools

from caffelike.graph.declarations import is_active
from caffelike.layers.registry import role_of_type
from caffelike.layers.traits import Role
from caffelike.proto import pb
from caffelike.validation.training_checks import looks_like_python_loss

_MAX_SETTINGS = 16
_Setting = tuple[tuple[str, ...], int]  # stages and level
_PLAIN: _Setting = ((), 0)


def states_of(net: pb.NetParameter) -> list[pb.NetState]:
    """A state for each phase, stage and level that the rules mention.

    A rule leaves open what it does not name. Of the states that meet it, the one in which the
    layers connect best is taken, so that a net is not blamed for a combination that nobody uses.
    """
    rules = [rule for layer in net.layer for rule in (*layer.include, *layer.exclude)]
    settings = list(dict.fromkeys([_PLAIN, *map(_setting_of, rules)]))[:_MAX_SETTINGS]
    phases = [pb.TRAIN, pb.TEST]
    if not any(rule.HasField("phase") for rule in rules):
        phases = [pb.TRAIN if is_for_training(net, pb.NetState(phase=pb.TRAIN)) else pb.TEST]

    def state(phase: pb.Phase, setting: _Setting) -> pb.NetState:
        stages = [*net.state.stage, *setting[0]]
        return pb.NetState(phase=phase, stage=stages, level=setting[1] or net.state.level)

    @functools.cache
    def faults(use: tuple[pb.Phase, _Setting]) -> int:
        return _loose_ends(net, state(*use))

    wanted = {(None, _PLAIN)} | {
        (rule.phase if rule.HasField("phase") else None, _setting_of(rule))
        for layer in net.layer
        for rule in layer.include
        if _setting_of(rule) in settings
    }
    uses = set()
    for phase, (stages, level) in wanted:
        wider = [(tuple(sorted({*stages, *more})), level or other) for more, other in settings]
        uses.add(min(itertools.product(phases if phase is None else [phase], wider), key=faults))
    uses |= {(phase, _PLAIN) for phase in phases if not faults((phase, _PLAIN))}
    return [state(*use) for use in sorted(uses)]


def _setting_of(rule: pb.NetStateRule) -> _Setting:
    return tuple(sorted(rule.stage)), rule.min_level or min(rule.max_level, 0)


def _loose_ends(net: pb.NetParameter, state: pb.NetState) -> int:
    """How many blobs are read unwritten or written twice. A state with no layers counts as one."""
    written: set[str] = set()
    faults = 0
    for layer in net.layer:
        if is_active(layer, state):
            bottoms, tops = set(layer.bottom), set(layer.top)
            faults += len(bottoms - written) + len((tops - bottoms) & written)
            written |= tops | bottoms
    return faults + (not written)


def is_sized_for_deployment(net: pb.NetParameter, state: pb.NetState) -> bool:
    """Whether training adds data layers to a net that otherwise runs on input layers alone.

    The sizes of those inputs are then the ones for deployment, and training has to change them.
    """
    tested = pb.NetState(phase=pb.TEST, stage=state.stage, level=state.level)
    training, testing = (
        {
            role_of_type(layer.type)
            for layer in net.layer
            if not layer.bottom and is_active(layer, each)
        }
        for each in (state, tested)
    )
    return state.phase == pb.TRAIN and testing == {Role.INPUT} and training > testing


def is_for_training(net: pb.NetParameter, state: pb.NetState) -> bool:
    """Whether a net that comes without a solver is one to train, rather than to deploy."""
    if state.phase != pb.TRAIN:
        return False
    for layer in net.layer:
        has_loss = any(layer.loss_weight) or role_of_type(layer.type) is Role.LOSS
        feeds_training = not layer.bottom and any(rule.HasField("phase") for rule in layer.include)
        is_sign = has_loss or looks_like_python_loss(layer) or feeds_training
        if is_sign and is_active(layer, state):
            return True
    return False
