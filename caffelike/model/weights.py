"""Moving a graph's parameters to and from files and other graphs. Layers are matched by name."""

from __future__ import annotations

import itertools
import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

from caffelike.blobs.blob import tensor_of
from caffelike.config import StrPath
from caffelike.diagnostics import DataError, Diagnostic, FileError, ShapeError, Span, UsageError
from caffelike.engines.tensor import Shape
from caffelike.formats import wire
from caffelike.formats.blobs import array_from_blob
from caffelike.formats.safetensors import is_safetensors, read_tensors
from caffelike.formats.weights import (
    StoredLayer,
    read_weights,
    write_caffemodel,
    write_hdf5_weights,
)
from caffelike.graph import Graph, Node
from caffelike.interop.torch.flat_params import load_torch_weights
from caffelike.interop.torch.state_dict import layers_from_tensors
from caffelike.proto import pb

logger = logging.getLogger("caffelike")
_FRAMING_BYTES = 400  # more than the tags, lengths and shape around one blob or layer


class _Shaped(Protocol):
    @property
    def shape(self) -> Shape: ...


S = TypeVar("S", bound=_Shaped)


class StoredWeights:
    """The content of a file that holds weights by name: Caffe's layers, or PyTorch's tensors."""

    def __init__(self, path: StrPath) -> None:
        self.name = name = os.fspath(path)
        self._content = read_tensors(name) if is_safetensors(name) else read_weights(name)

    def layers(self, nodes: Sequence[Node] = ()) -> list[StoredLayer]:
        """Tensors become blobs according to the `nodes` that are to take them."""
        if isinstance(self._content, dict):
            return layers_from_tensors(nodes, self._content, f"`{self.name}`")
        return self._content


def load_weights(graph: Graph, path: StrPath) -> None:
    """Copy a file's weights in. Everything is checked before anything changes."""
    name = os.fspath(path)
    if name.lower().endswith((".t7", ".npy")):
        load_torch_weights(graph, name)
        return
    stored = StoredWeights(name).layers(graph.nodes)
    pairs, skipped = _match(graph, [(layer.name, layer.blobs) for layer in stored], f"`{name}`")
    loaded = [node.name for node, _ in pairs]
    memories = {tensor_of(node.params[i]).memory for node, blobs in pairs for i in blobs}
    left = [
        node.name
        for node in graph.nodes
        if any(tensor_of(blob).memory not in memories for blob in node.params)
    ]
    has_common_name = {layer.name for layer in stored} & {node.name for node in graph.nodes}
    if not loaded and (left or not has_common_name):
        raise FileError(
            f"no layer in the weights file `{name}` matches the net",
            code="no-matching-weights",
            label=f"the file has weights for {_listed(skipped, 5)}; the net for {_listed(left, 5)}",
            hint="layers are matched by name",
        )
    for node, blobs in pairs:
        if lint := node.traits.lint_stored(list(blobs.values())):
            at, message = node.declaration.origin.where("name"), f"`{node.name}` {lint.message}"
            logger.warning("%s", Diagnostic("warning", lint.code, message, at, hint=lint.hint))
        for index, values in blobs.items():
            tensor_of(node.params[index]).assign(values.reshape(node.params[index].shape))
    logger.log(
        logging.WARNING if skipped or left else logging.INFO,
        "Weights from %s: loaded %s%s%s",
        name,
        _listed(loaded, 20),
        f"; skipped, as the net has no such layer: {_listed(skipped)}" if skipped else "",
        f"; left at their initial values: {_listed(left)}" if left else "",
    )


def load_inline_blobs(graph: Graph) -> None:
    """Copy in the `blobs` that declarations hold."""
    for node in graph.nodes:
        param = node.declaration.param
        if not param.blobs:
            continue
        at = node.declaration.origin.where("blobs")
        try:
            arrays = dict(enumerate(map(array_from_blob, param.blobs)))
        except DataError as error:
            raise ShapeError(f"`{node.name}` {error.diagnostics[0].message}", at=at) from None
        check_fit(node, arrays, "its declaration", set(), at)
        for blob, values in zip(node.params, arrays.values(), strict=True):
            tensor_of(blob).assign(values.reshape(blob.shape))


def share_weights(graph: Graph, source: Graph) -> None:
    """Point the parameters at the memory of those of the same name. Diffs stay apart."""
    ours, theirs = graph.context.ops.engine, source.context.ops.engine
    if (ours.name, ours.dtype) != (theirs.name, theirs.dtype):
        raise UsageError(
            f"a net on `{ours.name}` cannot share weights with one on `{theirs.name}`",
            hint="use `save` and `copy_from`",
        )
    layers = [(node.name, dict(enumerate(node.params))) for node in source.nodes]
    pairs, _ = _match(graph, layers, "the other net")
    found = {(node, i): tensor_of(blob) for node, blobs in pairs for i, blob in blobs.items()}
    for parameter in graph.parameters:
        tensors = [found[user] for user in parameter.users if user in found]
        for node, index in parameter.users if tensors else ():
            blob = node.params[index]
            blob.bind(found.get((node, index), tensors[0]).reshape(blob.shape))


def _match(
    graph: Graph, layers: Sequence[tuple[str, Mapping[int, S]]], source: str
) -> tuple[list[tuple[Node, Mapping[int, S]]], list[str]]:
    """The nodes with the blobs that fit them, and the names of the blobs that no node wants."""
    shared = {user for item in graph.parameters if len(item.users) > 1 for user in item.users}
    pairs = pair_by_name(graph.nodes, layers)
    for node, blobs in pairs:
        check_fit(node, blobs, source, shared, node.declaration.origin.where("name"))
    names = {node.name for node in graph.nodes}
    skipped = [name for name, blobs in layers if blobs and name not in names]
    return [(node, blobs) for node, blobs in pairs if blobs], skipped


def pair_by_name(
    nodes: Sequence[Node], layers: Sequence[tuple[str, Mapping[int, S]]]
) -> list[tuple[Node, Mapping[int, S]]]:
    """Layers of one name pair up in order, those that have parameters first.

    Where more are stored than the net has, the last one counts, as it does in Caffe.
    """
    waiting: dict[str, list[Node]] = defaultdict(list)
    for node in sorted(nodes, key=lambda node: not _takes_weights(node)):
        waiting[node.name].append(node)
    pairs: dict[Node, Mapping[int, S]] = {}
    latest: dict[str, Node] = {}
    for name, blobs in sorted(layers, key=lambda layer: not layer[1]):
        queue = waiting[name]
        if blobs and name in latest and not (queue and _takes_weights(queue[0])):
            pairs[latest[name]] = blobs
        elif queue:
            latest[name] = queue.pop(0)
            pairs[latest[name]] = blobs
    return [(node, _in_order(node, blobs)) for node, blobs in pairs.items()]


def _takes_weights(node: Node) -> bool:
    """One whose shapes are unknown, as in a check without data, may."""
    return bool(node.params) or not node.is_ready


def _in_order(node: Node, blobs: Mapping[int, S]) -> Mapping[int, S]:
    indices = sorted(blobs)
    order = node.traits.stored_order([blobs[index].shape for index in indices])
    return {index: blobs[indices[place]] for index, place in zip(indices, order, strict=True)}


def check_fit(
    node: Node,
    blobs: Mapping[int, _Shaped],
    source: str,
    shared: set[tuple[Node, int]],
    at: Span | None,
) -> None:
    hint = "to learn this layer afresh, give it another name"
    wanted = set(range(len(node.params)))
    if blobs.keys() - wanted or any((node, i) not in shared for i in wanted - blobs.keys()):
        raise ShapeError(
            f"`{node.name}` has {len(wanted)} parameter blobs, but {source} has {len(blobs)}",
            code="weights-count",
            at=at,
            hint=node.traits.count_hint(len(blobs)) or hint,
        )
    for index, blob in blobs.items():
        shape = node.params[index].shape
        is_fork = node.traits.has_padded_vectors
        if _unpadded(shape, is_fork) != _unpadded(blob.shape, is_fork):
            raise ShapeError(
                f"blob {index} of `{node.name}` has the shape {shape}, but in {source} it has "
                f"{blob.shape}",
                code="weights-shape",
                at=at,
                hint=hint,
            )


def _unpadded(shape: Shape, is_fork: bool) -> Shape:
    """Old files pad shapes on the left with ones, and forks pad a vector on either side."""
    sizes = tuple(size for size in shape if size != 1)
    if is_fork and len(sizes) < 2:
        return sizes
    return tuple(itertools.dropwhile(lambda size: size == 1, shape))


def _listed(names: list[str], most: int | None = None) -> str:
    shown = [f"`{name}`" for name in names[:most]]
    more = len(names) - len(shown)
    return (", ".join(shown) or "no layer") + (f" and {more} more" if more else "")


def fits_protobuf(graph: Graph, diffs: bool = False) -> bool:
    """Whether the weights are small enough for a caffemodel."""
    blobs = [blob for node in graph.nodes for blob in node.params]
    size = sum(4 * (1 + diffs) * blob.count + _FRAMING_BYTES for blob in blobs)
    size += sum(_bare_declaration(node).ByteSize() + _FRAMING_BYTES for node in graph.nodes)
    return size <= wire.MAX_MESSAGE_BYTES


def save_weights(graph: Graph, path: StrPath, *, hdf5: bool = False, diffs: bool = False) -> None:
    """Write a file that Caffe can load, atomically."""
    if hdf5:
        write_hdf5_weights(path, _stored_layers(graph, diffs, owners_only=True))
    else:
        layers = _stored_layers(graph, diffs, owners_only=False)
        declarations = map(_bare_declaration, graph.nodes)
        write_caffemodel(path, graph.config.message.name, zip(declarations, layers, strict=True))


def _stored_layers(graph: Graph, diffs: bool, owners_only: bool) -> Iterator[StoredLayer]:
    borrowed = {user for item in graph.parameters for user in item.users[1:] if owners_only}
    for node in graph.nodes:
        layer = StoredLayer(node.name)
        for index, blob in enumerate(node.params):
            if (node, index) not in borrowed:
                layer.blobs[index] = tensor_of(blob).fetch()
            if diffs:
                layer.diffs[index] = tensor_of(blob, diff=True).fetch()
        yield layer


def _bare_declaration(node: Node) -> pb.LayerParameter:
    param = pb.LayerParameter()
    param.CopyFrom(node.declaration.param)
    param.ClearField("blobs")
    param.bottom[:] = node.declaration.bottoms
    weights = node.declaration.loss_weights  # an automatic split takes over its bottom's
    if param.loss_weight or (node.declaration.is_automatic and any(weights)):
        param.loss_weight[:] = weights
    return param
