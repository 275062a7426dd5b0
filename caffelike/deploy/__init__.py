"""Running a trained net on new input: what `predict` and `export` share."""

from __future__ import annotations

from collections.abc import Collection

from caffelike.config import Config, StrPath
from caffelike.deploy.crops import warn_of_shifted_crops
from caffelike.deploy.derive import DeployConfig, derive
from caffelike.engines import create_engine
from caffelike.engines.recorder import Ops
from caffelike.formats.weights import read_weights
from caffelike.layers.base import Context
from caffelike.net import Net
from caffelike.proto import pb
from caffelike.seeds import next_seed

__all__ = ["DeployConfig", "build_net", "derive"]


def build_net(
    config: Config[pb.NetParameter],
    weights: StrPath | None = None,
    keep: Collection[str] | None = None,
) -> Net:
    """A net in the TEST phase, on the default engine."""
    context = Context(Ops(create_engine(None)), next_seed())
    state = pb.NetState(phase=pb.TEST, stage=config.message.state.stage)
    net = Net._from_config(config, state, context, keep=keep, pretrained=weights is not None)
    warn_of_shifted_crops(net._graph.nodes)
    if weights is not None and net.params:
        net.copy_from(weights)
    elif weights is not None:
        read_weights(weights)  # nothing in it is needed, but a wrong path is still a mistake
    return net
