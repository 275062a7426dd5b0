"""Noticing NaN and infinity, and finding the layer that they came from."""

from __future__ import annotations

import numpy as np

from caffelike.blobs.value import Value
from caffelike.config import Config, Origin
from caffelike.diagnostics import CaffelikeError
from caffelike.engines.formula import Expr, formula
from caffelike.engines.recorder import Ops
from caffelike.graph import Graph, LearnableParam, Node
from caffelike.layers.base import Context
from caffelike.layers.data.input import declare_input
from caffelike.layers.traits import Role
from caffelike.plan import Plan
from caffelike.plan.program import record
from caffelike.proto import pb
from caffelike.solvers.position import LayerStates, is_table, stateful_layers

_CALM_DOWN = "try a lower `base_lr`, a `warmup_iter` or `clip_gradients`"


class DivergenceError(CaffelikeError):
    """The loss or the weights are NaN or infinite."""

    default_code = "not-finite"


def check_weights(graph: Graph, iteration: int, tables: bool = True) -> None:
    """A finite loss proves nothing about the update that follows, and a maximum can hide NaN.

    A step touches little of a lookup table, so reading all of it is for snapshots only.
    """
    moving = [item for item in graph.parameters if item.lr_mult or not item.is_learned]
    for parameter in _not_finite(graph, [p for p in moving if tables or not is_table(p)]):
        if fault := _fault(parameter.blob):
            node, index = parameter.users[0]
            raise DivergenceError(
                f"the parameter {index} of `{node.name}` is {fault} at iteration {iteration}",
                at=node.declaration.origin.where("name"),
                hint=f"look for such values in the data, or {_CALM_DOWN}",
            )


@formula
def magnitude(x: Expr) -> Expr:
    return abs(x)


def _not_finite(graph: Graph, parameters: list[LearnableParam]) -> list[LearnableParam]:
    """Found by the engine, so that a GPU sends back one number for each parameter."""
    engine = graph.context.ops.engine
    peaks = engine.empty((len(parameters),))

    def body(ops: Ops) -> None:
        for index, parameter in enumerate(parameters):
            ops.max(magnitude, parameter.blob.tensor(), out=peaks[index])

    record(engine, body)()
    return [parameters[index] for index in np.flatnonzero(~np.isfinite(peaks.fetch()))]


def explain_loss(graph: Graph, states: LayerStates, loss: float, iteration: int) -> DivergenceError:
    """The error for a pass that began in `states` and gave a loss that is not finite."""
    message = f"the loss is {'NaN' if np.isnan(loss) else 'infinite'} at iteration {iteration}"
    try:
        found = _first_fault(graph, states)
    except (CaffelikeError, MemoryError):
        found = None
    if found is None:
        return DivergenceError(message, hint=_CALM_DOWN)
    node, top, fault = found
    cause, hint = f"its top `{top}` is {fault}, though its bottoms are finite", _CALM_DOWN
    if _is_source(node):
        cause, hint = f"its top `{top}` is {fault}", "check the data that it reads"
    elif faults := list(filter(None, map(_fault, node.params))):
        cause = f"its parameters were already {faults[0]}"
    return DivergenceError(
        f"{message}, and the first layer to produce such a value is `{node.name}`",
        at=node.declaration.origin.where("name"),
        label=cause,
        hint=hint,
    )


def _first_fault(graph: Graph, states: LayerStates) -> tuple[Node, str, str] | None:
    """Run the pass again layer by layer, since fusion and memory reuse hide what lay between."""
    twin = _twin_of(graph)
    for name, layer in stateful_layers(twin).items():
        if name in states:
            layer.set_state(states[name])
    plan = Plan(twin, fuse=False)
    for index, (node, copy) in enumerate(zip(graph.nodes, twin.nodes, strict=True)):
        pairs = zip(node.params, copy.params, strict=True)
        for value, target in zip(node.top, copy.top, strict=True) if _is_source(node) else pairs:
            target.tensor().assign(value.tensor().fetch())
        with np.errstate(all="ignore"):
            plan.forward(index, index)
        for value in () if node.role is Role.METRIC else copy.top:  # NaN may mean "undefined" there
            if fault := _fault(value):
                return node, value.name, fault
    return None


def _twin_of(graph: Graph) -> Graph:
    """The same layers, with inputs in place of those that bring the batch."""
    nodes = [node for node in graph.nodes if not node.declaration.is_automatic]
    net = pb.NetParameter(force_backward=graph.config.message.force_backward)
    for node in nodes:
        param = node.declaration.param
        if _is_source(node):
            weights = param.loss_weight
            param = declare_input(node.name, param.top, [value.shape for value in node.top])
            param.loss_weight.extend(weights)
        net.layer.append(param)
    origin = Origin(graph.config.origin.span, {"layer": [n.declaration.origin for n in nodes]})
    context = Context(Ops(graph.context.ops.engine), graph.context.seed, rank=graph.context.rank)
    twin = Graph(Config(net, origin), graph.state, context)
    context.report.raise_errors()
    return twin


def _is_source(node: Node) -> bool:
    return bool(node.top) and not node.bottom and not node.params and node.top[0].set_from_outside


def _fault(value: Value) -> str | None:
    values = value.tensor().fetch()
    if np.isfinite(values).all():
        return None
    return "NaN" if np.isnan(values).any() else "infinite"
