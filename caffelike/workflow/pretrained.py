"""A trained net without its head, for `new --backbone`: from the hub, ONNX or a model folder."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from caffelike.config import Config, Origin, StrPath, load_net
from caffelike.config.writing import Line, lines_of, spelling_of_text, text_of
from caffelike.data.geometry import Size
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.deploy import DeployConfig, build_model, derive
from caffelike.diagnostics import Report, UsageError
from caffelike.formats.weights import read_weights, write_caffemodel
from caffelike.graph import Graph, Node
from caffelike.interop.hub import FeatureMap, is_repository, read_backbone
from caffelike.interop.hub.backbone import Layers
from caffelike.interop.importing import import_model
from caffelike.layers.traits import Role
from caffelike.model.folder import ModelFolder, is_described
from caffelike.proto import pb
from caffelike.validation.probing import probe
from caffelike.workflow.templating import fill

BODY, WEIGHTS = "backbone.yaml", "backbone.caffemodel"
_IMAGENET = PictureInput(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375))
SizeRule = Callable[[Size], Size]  # from the size that a net was made for to the one it is to have


@dataclass(frozen=True)
class Pretrained:
    """`files` are texts that its `layers` need beside the net, by name."""

    name: str
    layers: Layers
    size: Size
    inputs: PictureInput
    is_guessed: bool  # its `inputs`
    has_batch_statistics: bool  # which lets it stand a higher rate
    save_weights: Callable[[Path], None]
    files: Mapping[str, str] = field(default_factory=dict)


def read_pretrained(source: StrPath, size_for: SizeRule, needs_maps: bool) -> Pretrained:
    name = os.fspath(source)
    if is_described(source):
        found = _of_folder(name, ModelFolder.open(source), size_for)
    elif is_repository(source):
        found = _of_hub(name, size_for)
    else:
        with tempfile.TemporaryDirectory() as folder:
            import_model(source, folder, check=False)
            found = _of_folder(name, ModelFolder.read(folder), size_for)
    if needs_maps and not found.layers.maps:
        raise UsageError(f"`{name}` has no maps of features, from which a decoder could start")
    return found


def _of_hub(name: str, size_for: SizeRule) -> Pretrained:
    backbone = read_backbone(name)
    own = backbone.shape[1], backbone.shape[2]
    if (size := size_for(own)) != own:
        backbone = read_backbone(name, size)
    inputs, is_guessed = _inputs(backbone.preparation, backbone.shape[0])
    has_statistics = any(key.endswith("running_mean") for key in backbone.tensors)
    return Pretrained(
        name, backbone.layers, size, inputs, is_guessed, has_statistics, backbone.save_body
    )


def _inputs(preparation: Preparation | None, channels: int) -> tuple[PictureInput, bool]:
    known = preparation.inputs if preparation else None
    if isinstance(known, PictureInput) and known.mean_image is None:
        return known, False
    return (_IMAGENET if channels == 3 else PictureInput("grey", mean=(128,), std=(64,))), True


def _of_folder(name: str, folder: ModelFolder, size_for: SizeRule) -> Pretrained:
    config = load_net(folder.net_file)
    whole = build_model(config, folder.weights_file).graph
    shapes = [whole.blobs[blob].shape for blob in whole.inputs]
    if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][1] not in (1, 3):
        raise UsageError(f"a backbone takes pictures (N, 3, H, W), but `{name}` takes {shapes}")
    _, channels, *own = shapes[0]
    body = derive(config, outputs=[_features(whole)])
    size = size_for((own[0], own[1]))
    graph = _shaped(name, body, (2, channels, *size), own)
    params = [layer.param for layer in body.layers]
    stored = {layer.name: layer for layer in read_weights(folder.weights_file)}
    weights = [(param, stored[param.name]) for param in params if param.name in stored]
    to_vector = [fill("to_vector", {})] * _is_map(graph.blobs[body.outputs[0]].shape)
    maps = _maps(graph, size)
    to_maps = [fill("to_maps", {})] * bool(maps and maps[-1].blob != body.outputs[0])
    return Pretrained(
        name,
        Layers(BODY, ["{use: backbone}"], (), to_vector, to_maps, maps),
        size,
        *_inputs(folder.prepared_by(), channels),
        any(not item.is_learned for item in graph.parameters),
        lambda path: write_caffemodel(path, "", weights),
        {BODY: _as_block(body)},
    )


def _features(graph: Graph) -> str:
    """What the last layer with weights reads, if it is a classifier; else the net's output."""
    learning = [node for node in graph.nodes if node.role in (Role.LINEAR, Role.CONVOLUTION)]
    if learning[1:] and _is_classifier(learning[-1]):
        return learning[-1].declaration.bottoms[0]
    return graph.outputs[0]


def _is_classifier(node: Node) -> bool:
    return node.role is Role.LINEAR or node.top[0].shape[2:] == (1, 1)


def _shaped(name: str, body: DeployConfig, shape: tuple[int, ...], own: list[int]) -> Graph:
    """The body with another batch and size. Its weights must keep their shapes."""
    report, state = Report(), pb.NetState(phase=pb.TEST)
    graph = probe(body.with_shapes([shape]), state, report)
    original = probe(body.with_shapes([(1, shape[1], *own)]), state, Report())
    weights = [[item.blob.shape for item in each.parameters] for each in (graph, original)]
    if report.errors or weights[0] != weights[1]:
        cause = f": {report.errors[0].message}" if report.errors else ""
        raise UsageError(
            f"`{name}` does not take batches of pictures of {shape[2]}x{shape[3]}{cause}",
            hint=f"it was made for `--size {own[0]}x{own[1]}`",
        )
    return graph


def _is_map(shape: tuple[int, ...]) -> bool:
    return len(shape) == 4 and shape[2:] != (1, 1)


def _maps(graph: Graph, size: Size) -> list[FeatureMap]:
    """The last blob of each smaller size that has the picture's aspect."""
    latest: dict[int, FeatureMap] = {}
    for top in (x for node in graph.nodes if not node.declaration.is_automatic for x in node.top):
        for stride in (2, 4, 8, 16, 32) if _is_map(top.shape) else ():
            if all(abs(side / stride - top.shape[2 + i]) < 1 for i, side in enumerate(size)):
                latest[stride] = FeatureMap(top.name, top.shape[1], stride)
    return [latest[stride] for stride in sorted(latest)]


def _as_block(body: DeployConfig) -> str:
    net: Config[pb.NetParameter] = Config(pb.NetParameter(layer=body.plain_layers()))
    words = {"name": "backbone", "input": body.feeds[0].name, "output": body.outputs[0]}
    block = [Line(key, [spelling_of_text(word)], False) for key, word in words.items()]
    lines = [Line("block", [block + lines_of(net.message, Origin())], True, is_long=True)]
    return text_of(lines, as_yaml=True).replace("$", "$$")
