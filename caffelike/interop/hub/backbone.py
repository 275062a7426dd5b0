"""`Backbone`: a pretrained net as lines of YAML, with its weights and its preparation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from caffelike.config import StrPath, load_net
from caffelike.config.entries import input_entry
from caffelike.data.preparation import Preparation
from caffelike.diagnostics import FileError, ShapeError, Source, printable
from caffelike.engines import create_engine
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.weights import StoredLayer, write_caffemodel
from caffelike.graph import Graph
from caffelike.interop.imported import ImportedNet
from caffelike.interop.torch.state_dict import layers_from_tensors
from caffelike.layers.base import Context
from caffelike.model.weights import check_fit
from caffelike.proto import pb

INPUT = "data"


class FeatureMap(NamedTuple):
    """A blob (batch, `width`, height / `stride`, width / `stride`)."""

    blob: str
    width: int
    stride: int


@dataclass(frozen=True)
class Layers:
    """Entries of a net's `layer` list, one a line, which use the blocks of `library`.

    `body` reads the layer before it. The published model goes on with `head`. A new head goes
    on with `to_vector`, which gives a vector for each picture, or with `to_maps`, after which
    the blobs of `maps` are there, from the finest to the coarsest.
    """

    library: str
    body: Sequence[str]
    head: Sequence[str]
    to_vector: Sequence[str]
    to_maps: Sequence[str]
    maps: Sequence[FeatureMap]


@dataclass(frozen=True)
class Backbone:
    """`tensors` are for the body and the head, which take an input of `shape` (C, H, W).

    There is no `preparation` if the model does not say how its pictures are prepared.
    """

    source: str
    layers: Layers
    tensors: Mapping[str, Array]
    shape: Shape
    preparation: Preparation | None
    notes: Sequence[str] = ()

    def imported(self, batch: int = 1) -> ImportedNet:
        """The model as it was published."""
        text = self._net(batch, self.layers.head)
        preparation = self.preparation.to_json() if self.preparation else None
        weights = [stored for _, stored in self._weights()]
        return ImportedNet(text, weights, notes=self.notes, preparation=preparation)

    def save_body(self, path: StrPath) -> None:
        """Write the weights of the body alone, for a net that has a new head."""
        body = {layer.name for layer in load_net(self._source(head=())).message.layer}
        write_caffemodel(path, "", (pair for pair in self._weights() if pair[0].name in body))

    def _net(self, batch: int, head: Sequence[str]) -> str:
        lines = [
            f"# Imported from {printable(ascii(self.source)[1:-1])}",
            f"import: {self.layers.library}",
            f"variables: {{batch: {batch}}}",
            "layer:",
            f"  - {input_entry(INPUT, ['$batch', *self.shape])}",
            *(f"  - {line}" for line in self.layers.body),
            *["  # The head. A layer that is to start afresh needs a new name."] * bool(head),
            *(f"  - {line}" for line in head),
        ]
        return "\n".join(lines) + "\n"

    def _source(self, head: Sequence[str]) -> Source:
        return Source("net.yaml", self._net(1, head))

    def _weights(self) -> list[tuple[pb.LayerParameter, StoredLayer]]:
        """Unless the tensors and the layers match one to one, it is some other architecture."""
        context = Context(Ops(create_engine("numpy")), 0)
        try:
            graph = Graph(load_net(self._source(self.layers.head)), pb.NetState(), context)
            context.report.raise_errors()
            found = layers_from_tensors(graph.nodes, self.tensors, "the checkpoint")
            stored, pairs = {layer.name: layer for layer in found}, []
            for node in (node for node in graph.nodes if node.params):
                layer = stored.pop(node.name, StoredLayer(node.name))
                check_fit(node, layer.blobs, "the checkpoint", set(), None)
                pairs.append((node.declaration.param, layer))
        except ShapeError as error:
            raise misfit(self.source, error.diagnostics[0].message) from None
        if stored:
            raise misfit(self.source, f"no layer takes `{next(iter(stored))}`")
        return pairs


def misfit(source: str, cause: str) -> FileError:
    return FileError(
        f"the weights of `{source}` are not those of the net that its config.json names: {cause}",
        code="not-importable",
        hint="if it is a variant of that net, export it to ONNX, and import that",
    )
