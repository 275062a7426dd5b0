"""From an ONNX file to a net with weights."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import onnx

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, UsageError, counted, printable, shown
from caffelike.interop.imported import ImportedNet, Shape
from caffelike.interop.onnx.free_axes import BATCH
from caffelike.interop.onnx.importer import writing
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.check import Check, scores_of
from caffelike.interop.onnx.importer.folding import ConstantFolder
from caffelike.interop.onnx.importer.graph import FLOATS, Graph, Invalid, Node, NotFree, Unsupported
from caffelike.interop.onnx.importer.inputs import Inputs
from caffelike.interop.onnx.importer.library import has_body
from caffelike.interop.onnx.importer.naming import name_all
from caffelike.interop.onnx.importer.operators import CONVERTERS
from caffelike.interop.onnx.importer.patterns import recognize
from caffelike.interop.onnx.importer.reading import read_model

# Behind an unsupported node nothing can be worked out, so these would be blamed without cause.
_USUALLY_FOLDED = ("Identity", "CastLike", "Shape", "Size", "Mod", "ReduceProd")


def read_onnx(path: StrPath, shapes: Mapping[str, Shape]) -> ImportedNet:
    name = os.fspath(path)
    return convert(read_model(name), name, shapes)


def convert(model: onnx.ModelProto, file: str, shapes: Mapping[str, Shape]) -> ImportedNet:
    """All axes that may be free are tried so. One that a node cannot leave free is given up."""
    inputs = Inputs(model.graph, shapes)
    obstacles: dict[str, Node | None] = {}
    while True:
        try:
            graph = ConstantFolder(model, inputs, CONVERTERS).fold()
            recognize(graph)
            net, outputs = _build(graph, inputs, file)
            break
        except NotFree as stop:
            obstacles[inputs.retreat(stop.trials).name] = stop.node
        except Invalid as error:
            raise _invalid(file, error, inputs.flags()) from None
    notes = _notes(inputs, obstacles)
    scores = {x: net.blob(x) for x in map(scores_of, graph.outputs.values()) if x}
    layers, ends = writing.finished_layers(net, outputs)
    name_all(layers)
    check = Check(
        *(model, inputs, graph),
        outputs={name: blob.name for name, blob in zip(outputs, ends, strict=True)},
        scores={tensor: blob.name for tensor, blob in scores.items() if blob.name},
    )
    try:
        text = writing.net_text(Path(file).stem, layers, inputs)
    except (TypeError, ValueError) as error:  # protobuf's, for a setting that is out of range
        raise FileError(
            f"`{file}` is no valid model: a node has a wrong setting ({error})"
        ) from None
    return ImportedNet(text, writing.stored_layers(layers), notes=notes, check=check)


def _build(graph: Graph, inputs: Inputs, file: str) -> tuple[Builder, dict[str, Blob]]:
    net = Builder(graph.inputs, 1 + len(inputs.free), CONVERTERS)
    refused: dict[str, list[str]] = {}
    for node in graph.nodes:
        if node.outputs and node.output.values:
            continue
        is_blind = not all(tensor.shapes for tensor in node.inputs)
        try:
            if node.op not in CONVERTERS:
                if not (is_blind and (node.op in _USUALLY_FOLDED or has_body(node.op))):
                    raise Unsupported
            elif not is_blind:
                net.convert(node)
                continue
        except Unsupported as reason:
            what = f"{printable(node.op)} {reason}".strip()
            what = f"{printable(node.within)}, which needs {what}" if node.within else what
            refused.setdefault(what, []).append(node.name)
        net.skip(node)
    if refused:
        raise _unsupported(file, refused)
    if lost := [name for name, tensor in graph.outputs.items() if not tensor.shapes]:
        raise FileError(f"the shape of {shown(lost[0])} cannot be told", code="not-importable")
    return net, {name: net.blob(tensor) for name, tensor in graph.outputs.items()}


def _invalid(file: str, error: Invalid, flags: str) -> FileError:
    if not flags:
        return FileError(f"`{file}` is no valid model: {error}")
    return FileError(
        f"`{file}` is not valid at the sizes that were guessed for it: {error}",
        hint=f"give the right ones in `{flags}`",
    )


def _unsupported(file: str, refused: Mapping[str, list[str]]) -> FileError:
    listed = "".join(
        f"\n  {what}: "
        + (f"{len(names)} nodes, such as " if names[1:] else "the node ")
        + shown(names[0])
        for what, names in refused.items()
    )
    return FileError(
        f"`{file}` has {counted(len(refused), 'operator')} that no layer computes:{listed}",
        code="not-importable",
        hint="if they only prepare the input or finish the output, export the model without them",
    )


def _notes(inputs: Inputs, obstacles: Mapping[str, Node | None]) -> list[str]:
    notes = []
    for axis in inputs.axes.values():
        if axis.trials:
            continue
        node = obstacles[axis.name]
        cause = f"the {node.op} node {shown(node.name)}" if node else "an output"
        if axis.is_guess and axis.name != BATCH:
            raise UsageError(
                f"the size of `{axis.name}` is open, but {cause} needs one",
                hint=f"give it, as in `{inputs.flags()}`",
            )
        if axis.name == BATCH and inputs.batch:
            raise UsageError(f"the batch size must stay {axis.size}, because of {cause}")
        notes.append(f"Keep `{axis.name}` at {axis.size}: {cause} is right for no other size.")
    if names := [f"`{axis.name}`" for axis in inputs.free]:
        notes.append(f"Free sizes, to change in the file or with --set: {', '.join(names)}.")
    if whole := [shown(name) for name, kind in inputs.kinds.items() if kind not in FLOATS]:
        notes.append(f"Give the whole numbers of {', '.join(whole)} as floats.")
    if any(len(dims) == 4 for dims in inputs.dims.values()):
        notes.append("The file does not say how pictures are prepared: see the model's own notes.")
    return notes
