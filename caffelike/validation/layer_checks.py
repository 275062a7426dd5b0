"""Warnings that hold for any net, trained or deployed."""

from __future__ import annotations

from collections import defaultdict

from caffelike.blobs.fillers import check_filler
from caffelike.diagnostics import ConfigError, counted
from caffelike.graph import Node
from caffelike.validation.view import NetView, fillers_of, has_parameters


def check_layers(view: NetView, training: bool) -> None:
    _duplicate_names(view)
    _ignored_blocks(view)
    for node in view.nodes:
        if node.failure is None:
            _fillers_without_shapes(view, node)
            _params_without_shapes(view, node)
        if view.graph.is_whole:
            _bypassed(view, node, training)


def _duplicate_names(view: NetView) -> None:
    first: dict[str, Node] = {}
    for node in view.nodes:
        if node.declaration.origin.is_damaged or not (node.name or has_parameters(node)):
            continue
        earlier = first.setdefault(node.name, node)
        origin, hint = node.declaration.origin, "weights are saved and loaded by layer name"
        if not node.name:
            message = f"this {node.type} layer has parameters but no `name`"
            view.report.warn("duplicate-name", message, at=origin.span, hint=hint)
        elif earlier is not node and _may_mix_weights(earlier, node) and not _clash(earlier, node):
            span = earlier.declaration.origin.span
            place = f" on line {span.line}" if span else ""
            hint = f"rename one: {hint}, and shared through `param {{ name: ... }}`"
            view.warn(node, "duplicate-name", f"is also the name of the layer{place}", hint=hint)


def _may_mix_weights(*nodes: Node) -> bool:
    return any(has_parameters(node) or node.traits.runs_user_code for node in nodes)


def _clash(earlier: Node, node: Node) -> bool:
    """Whether both write one blob, which is an error with the same cause."""
    first, second = earlier.declaration.param, node.declaration.param
    return bool(set(first.top) & set(second.top) - set(second.bottom))


def _ignored_blocks(view: NetView) -> None:
    found = defaultdict(list)
    for node in view.nodes:
        if node.builtin is None or node.traits.runs_user_code or node.failure:
            continue
        for field, value in node.declaration.param.ListFields():
            is_block = field.name.endswith("_param") and value.ListFields()
            if is_block and field.name not in node.builtin.blocks:
                found[node.type, field.name, node.builtin.blocks].append((node, (field.name,)))
    for (kind, block, read), places in found.items():
        hint = f"{kind} reads {' and '.join(f'`{name}`' for name in read) or 'no settings'}"
        if block == "transform_param":
            hint = "scale and shift the values before they reach this layer"
        message = f"is of type {kind}, which ignores `{block}`"
        view.warn_each(places, "ignored-setting", message, hint)


def _fillers_without_shapes(view: NetView, node: Node) -> None:
    """A layer checks its fillers when it is set up, which needs shapes."""
    for path, filler in () if node.is_ready else fillers_of(node):
        try:
            check_filler(filler, None, node.declaration.origin.child(*path))
        except ConfigError as error:
            view.report.add(error)


def _params_without_shapes(view: NetView, node: Node) -> None:
    """The graph counts `param` blocks against parameter blobs, which exist only with shapes."""
    param, names = node.declaration.param, node.builtin.param_names() if node.builtin else ()
    if node.is_ready or not names:
        return
    blobs = len(names)
    if len(param.param) > blobs:
        view.report.add(
            ConfigError(
                f"`{node.name}` has {len(param.param)} `param` blocks but "
                f"{counted(blobs, 'parameter blob')}",
                code="param-count",
                at=node.declaration.origin.where("param", blobs),
                hint=f"give at most one for each of them: {', '.join(names)}",
            )
        )


def _bypassed(view: NetView, node: Node, training: bool) -> None:
    """A layer whose result nobody reads, while a later one reads its bottom instead."""
    is_pointless = node.traits.is_hidden in (("always", "in training") if training else ("always",))
    if not is_pointless or len(node.top) != 1 or not node.bottom:
        return
    top, bottom = node.top[0], view.bottoms(node)[0]
    reader = view.readers[bottom][-1]
    if not (view.readers[top] or node in view.under_loss or reader is node or not reader.top):
        view.warn(
            node,
            "unused-layer",
            f"writes `{top.name}`, which nothing reads, while `{reader.name}` reads "
            f"`{bottom.name}` from before it",
            "top",
            hint=f"let `{reader.name}` read `{top.name}`",
        )
