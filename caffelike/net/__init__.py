"""`Net`: pycaffe's interface to a graph."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from typing import Self

from caffelike.blob import Blob, tensor_of
from caffelike.config import Config, StrPath, load_net
from caffelike.engines import Engine, create_engine
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array
from caffelike.graph import Graph
from caffelike.layers.base import Context
from caffelike.net.weights import load_inline_blobs, load_weights, save_weights, share_weights
from caffelike.plan import Plan
from caffelike.proto import pb
from caffelike.seeds import next_seed


class Net:
    """A graph of layers and blobs, built from a prototxt or YAML file."""

    def __init__(
        self,
        network_file: StrPath,
        phase: int,
        level: int = 0,
        stages: Iterable[str] | None = None,
        weights: StrPath | None = None,
        *,
        engine: str | Engine | None = None,
        fuse: bool = True,
        keep: Collection[str] | None = None,
    ) -> None:
        if not isinstance(phase, int):
            weights, phase, level = phase, level, 0
        state = pb.NetState(phase=pb.Phase.Name(phase), level=level, stage=stages)
        context = Context(Ops(create_engine(engine)), next_seed())
        self._build(load_net(network_file), state, context, fuse, keep)
        if weights is not None:
            self.copy_from(weights)

    @classmethod
    def _from_config(
        cls,
        config: Config[pb.NetParameter],
        state: pb.NetState,
        context: Context,
        fuse: bool = True,
        keep: Collection[str] | None = None,
    ) -> Self:
        net = cls.__new__(cls)
        net._build(config, state, context, fuse, keep)
        return net

    def _build(
        self,
        config: Config[pb.NetParameter],
        state: pb.NetState,
        context: Context,
        fuse: bool,
        keep: Collection[str] | None,
    ) -> None:
        self._graph = graph = Graph(config, state, context)
        context.report.raise_errors()
        load_inline_blobs(graph)
        self._plan = Plan(graph, fuse, keep)
        self.blobs: OrderedDict[str, Blob] = OrderedDict(graph.blobs)
        self.layers = [node.layer for node in graph.nodes]
        self.params = OrderedDict((node.name, node.params) for node in graph.nodes if node.params)
        self.inputs, self.outputs = graph.inputs, graph.outputs
        self._layer_names = [node.name for node in graph.nodes]

    def forward(
        self,
        blobs: Sequence[str] | None = None,
        start: str | None = None,
        end: str | None = None,
        **inputs: Array,
    ) -> dict[str, Array]:
        for name, values in inputs.items():
            tensor_of(self.blobs[name]).assign(values)
        first = 0 if start is None else self._layer_names.index(start)
        last = None if end is None else self._layer_names.index(end)
        self._plan.forward(first, last)
        names = self.outputs if last is None else self._graph.nodes[last].declaration.param.top
        return {name: tensor_of(self.blobs[name]).fetch() for name in [*names, *(blobs or ())]}

    def backward(self, start: str | None = None, end: str | None = None) -> None:
        first = 0 if end is None else self._layer_names.index(end)
        self._plan.backward(first, None if start is None else self._layer_names.index(start))

    def reshape(self) -> None:
        for node in self._graph.nodes:
            node.reshape()

    def clear_param_diffs(self) -> None:
        for parameter in self._graph.parameters:
            parameter.clear_diff()

    def copy_from(self, filename: StrPath) -> None:
        load_weights(self._graph, filename)

    def share_with(self, other: Net) -> None:
        share_weights(self._graph, other._graph)

    def save(self, filename: StrPath) -> None:
        save_weights(self._graph, filename)

    def save_hdf5(self, filename: StrPath) -> None:
        save_weights(self._graph, filename, hdf5=True)
