"""Warnings about a net that runs, but that will not learn what it is meant to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from caffelike.blobs.fillers import FILLERS
from caffelike.graph import Node
from caffelike.layers.losses.loss import CLASSIFIER_LOSS
from caffelike.layers.registry import traits_of
from caffelike.layers.traits import Role
from caffelike.proto import pb
from caffelike.validation.view import NetView, fillers_of, learns, names

_FILLER_READS = {
    "constant": ("value",),
    "uniform": ("min", "max"),
    "gaussian": ("mean", "std", "sparse"),
    "xavier": ("variance_norm",),
    "msra": ("variance_norm",),
}


def looks_like_python_loss(param: pb.LayerParameter) -> bool:
    words = " ".join([param.name, param.python_param.layer, *param.top]).lower()
    return traits_of(param.type).runs_user_code and bool(param.bottom) and "loss" in words


def fresh_layers(view: NetView, pretrained: bool | Collection[str]) -> list[Node]:
    """The layers that start from their fillers."""
    if pretrained is True:
        return []
    unloaded = (node for node in view.nodes if node.name not in (pretrained or ()))
    return [node for node in unloaded if not node.declaration.param.blobs and not node.failure]


def check_training(view: NetView, fresh: list[Node]) -> None:
    _weight_fillers(view, fresh)
    _ignored_filler_fields(view, fresh)
    if view.graph.is_whole and not any(map(_hides_wiring, view.nodes)):
        _losses(view)


def _hides_wiring(node: Node) -> bool:
    """Whether a failed layer leaves it open what the loss depends on. A data layer does not."""
    if node.failure is None:
        return False
    return bool(node.bottom) or node.failure.diagnostics[0].code == "blob-count"


def _weight_fillers(view: NetView, nodes: list[Node]) -> None:
    unfilled, alike = [], []
    fresh, shared = set(nodes), set[str]()
    feeds_weights: set[Node] = set()
    for node in reversed(view.nodes):
        if node in feeds_weights or node.traits.weight_block():
            feeds_weights.update(
                filter(None, (view.writer(node, i) for i in range(len(node.bottom))))
            )
    for node in view.nodes:
        param, block = node.declaration.param, node.traits.weight_block()
        name = param.param[0].name if param.param else ""
        is_borrowed = name in shared
        shared.update([name] if name else [])
        if block is None or is_borrowed or node not in fresh or not learns(node):
            continue
        settings = getattr(param, block)
        filler = settings.weight_filler
        if not filler.HasField("type") and not filler.HasField("value"):
            if not filler.ListFields():
                unfilled.append((node, (block,)))
        elif filler.type == "constant" and node in feeds_weights:
            is_one_per_input = getattr(settings, "group", 1) >= getattr(settings, "num_output", 0)
            if not is_one_per_input:
                alike.append((node, (block, "weight_filler")))
    hint = 'add `weight_filler { type: "xavier" }`, or "msra" before a rectifier'
    message = "has no `weight_filler`, so its weights all start at 0 unless they are loaded"
    view.warn_each(unfilled, "no-filler", message, hint)
    message = "has a constant `weight_filler`, so its outputs start alike unless weights are loaded"
    view.warn_each(
        alike, "no-filler", message, 'use the type "xavier", or "msra" before a rectifier'
    )


def _ignored_filler_fields(view: NetView, nodes: list[Node]) -> None:
    found = defaultdict(list)
    for node in nodes:
        for path, filler in fillers_of(node):
            read = ("type", *_FILLER_READS.get(filler.type, ()))
            for field, value in filler.ListFields() if filler.type in FILLERS else ():
                if field.name not in read and value != field.default_value:
                    found[path[1], filler.type, field.name].append((node, (*path, field.name)))
    for (filler_name, kind, name), places in found.items():
        reader = next(key for key, read in _FILLER_READS.items() if name in read)
        message = f'has a `{filler_name}` of type "{kind}", which ignores `{name}`'
        view.warn_each(places, "ignored-setting", message, f'`{name}` goes with `type: "{reader}"`')


def _losses(view: NetView) -> None:
    unweighted = [
        node
        for node in view.nodes
        if node.traits.runs_user_code
        and (node.role is Role.LOSS or looks_like_python_loss(node.declaration.param))
        and not any(top.loss_weight for top in node.top)
        and not node.declaration.param.loss_weight
        and not any(view.readers[top] for top in node.top)
    ]
    if not (
        unweighted or view.under_loss
    ):  # then any last layer of the user's is likely to be the loss
        last = view.nodes[-1:]
        unweighted = [node for node in last if node.traits.runs_user_code and len(node.bottom) > 1]
    for node in unweighted:
        message = (
            f"is a {node.type} layer with no `loss_weight`, so it is no loss and gives no gradient"
        )
        view.warn(node, "no-loss-weight", message, hint="add `loss_weight: 1`")
    if unweighted or not view.nodes:
        return
    if not view.under_loss:
        muted = [node for node in view.nodes if node.role is Role.LOSS]
        view.warn(
            (muted or view.nodes)[-1],
            "no-loss",
            "has a `loss_weight` of 0, so the net has no loss and learns nothing"
            if muted
            else "ends a net that has no loss in the TRAIN phase, so nothing is learned",
            hint=None if muted else f"add a loss layer, such as `{CLASSIFIER_LOSS}`",
        )
        return
    weighted = [node for node in view.nodes if node.traits.weight_block()]
    may_learn = (learns(n) or n.traits.runs_user_code for n in view.nodes)
    if weighted and not any(may_learn):
        message = "and every other layer are frozen or have `lr_mult: 0`, so nothing is learned"
        view.warn(weighted[-1], "nothing-learns", message, "param")
    idle = [node for node in weighted if learns(node) and node not in view.under_loss]
    if idle:
        others = f"; the same holds for {names(idle[1:])}" if idle[1:] else ""
        message = f"has weights, but no loss depends on it, so they are never trained{others}"
        view.warn(
            idle[0], "unused-layer", message, hint="check the `bottom` of the layers after it"
        )
