"""Building the model that runs on new input."""

from __future__ import annotations

from collections.abc import Collection

from caffelike.config import Config, StrPath
from caffelike.engines import create_engine
from caffelike.engines.recorder import Ops
from caffelike.layers.base import Context
from caffelike.model import Model
from caffelike.model.weights import StoredWeights
from caffelike.process.seeds import next_seed
from caffelike.proto import pb


def build_model(
    config: Config[pb.NetParameter],
    weights: StrPath | None = None,
    keep: Collection[str] | None = None,
) -> Model:
    """A net in the TEST phase, on the default engine."""
    context = Context(Ops(create_engine(None)), next_seed())
    state = pb.NetState(phase=pb.TEST, stage=config.message.state.stage)
    model = Model(config, state, context, keep=keep, pretrained=weights is not None)
    if weights is not None and model.graph.parameters:
        model.copy_from(weights)
    elif weights is not None:
        StoredWeights(weights)  # nothing in it is needed, but a wrong path is still a mistake
    return model
