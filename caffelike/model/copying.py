"""A model as plain values, for `pickle` and `copy.deepcopy`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from caffelike.config import Config
from caffelike.diagnostics import UsageError
from caffelike.engines import create_engine
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array
from caffelike.graph import Node
from caffelike.layers.base import Context, Layer
from caffelike.model.model import Model
from caffelike.proto import pb

_SET_BY_THE_NET = set(Layer.__annotations__)


@dataclass(frozen=True)
class ModelCopy:
    """The declaration, weights, inputs and layers' states. What passes compute is left out."""

    config: Config[pb.NetParameter]
    state: pb.NetState
    seed: int
    engine: str
    fuse: bool
    keep: list[str] | None
    inputs: dict[str, Array]
    params: list[list[Array]]
    layer_states: list[dict[str, Any] | None]

    def build(self) -> Model:
        context = Context(Ops(create_engine(self.engine)), self.seed)
        options: dict[str, Any] = {"fuse": self.fuse, "keep": self.keep, "pretrained": True}
        model = Model(self.config, self.state, context, **options)
        for node, arrays, state in zip(
            model.graph.nodes, self.params, self.layer_states, strict=True
        ):
            for blob, array in zip(node.params, arrays, strict=True):
                blob.reshape(array.shape)
                blob.tensor().assign(array)
            if state:
                node.layer.set_state(state)  # type: ignore[attr-defined]
        for name, array in self.inputs.items():
            model.graph.blobs[name].reshape(array.shape)
            model.graph.blobs[name].data = array
        return model


def copy_of(model: Model) -> ModelCopy:
    graph, plan = model.graph, model.plan
    if plan.callbacks:
        raise UsageError(
            "a net with callbacks cannot be copied or pickled", hint="add them to the copy instead"
        )
    return ModelCopy(
        graph.config,
        graph.state,
        graph.context.seed,
        model.engine.name,
        plan.context.fuse,
        None if plan.keep is None else list(plan.keep),
        {name: model.read(name) for name in graph.inputs},
        [[blob.tensor().fetch() for blob in node.params] for node in graph.nodes],
        [_state_of(node) for node in graph.nodes],
    )


def _state_of(node: Node) -> dict[str, Any] | None:
    layer: Any = node.layer
    if hasattr(layer, "get_state") and hasattr(layer, "set_state"):
        state: dict[str, Any] = layer.get_state()
        return state
    if own := sorted(vars(layer).keys() - _SET_BY_THE_NET):
        raise UsageError(
            f"the net cannot be copied or pickled, since its layer `{node.name}` may keep state in "
            f"`self.{own[0]}`",
            at=node.declaration.origin.where("name"),
            hint="give the layer `get_state` and `set_state`, or build the net where it is used",
        )
    return None
