"""Reading an ONNX file, and the files of weights that lie beside it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from caffelike.diagnostics import FileError, MissingFileError, shown
from caffelike.diagnostics.file_kinds import Kind, expecting
from caffelike.formats.opened_file import read_whole

OLDEST_OPSET = 7
STANDARD_DOMAINS = ("", "ai.onnx")
DOWNLOAD_AGAIN = "download or copy it again"


def read_model(path: str) -> onnx.ModelProto:
    """A model that holds all of its tensors."""
    model = onnx.ModelProto()
    with expecting(path, "an ONNX model", Kind.ONNX):
        if not (content := read_whole(path, "model")):
            raise FileError(f"the model `{path}` is empty")
        try:
            model.ParseFromString(content)
        except DecodeError:
            raise FileError(
                f"`{path}` is cut short or damaged, or is no ONNX model", hint=DOWNLOAD_AGAIN
            ) from None
        if not (model.graph.output and model.opset_import):
            raise FileError(f"`{path}` is cut short, or is no ONNX model", hint=DOWNLOAD_AGAIN)
    _check_opset(model, path)
    for tensor in _tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            _read_external(tensor, path)
    return model


def opset_of(holder: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    return next((x.version for x in holder.opset_import if x.domain in STANDARD_DOMAINS), None)


def _check_opset(model: onnx.ModelProto, path: str) -> None:
    opset, newest = opset_of(model), onnx.defs.onnx_opset_version()
    if opset is not None and opset < OLDEST_OPSET:
        raise FileError(
            f"`{path}` has opset {opset}, and only {OLDEST_OPSET} and later can be imported",
            code="not-importable",
            hint="export it again, or convert it with `onnx.version_converter`",
        )
    if opset is not None and opset > newest:
        raise FileError(
            f"`{path}` has opset {opset}, but the `onnx` package knows none after {newest}",
            code="newer-format",
            hint="run `pip install --upgrade onnx`",
        )


def _tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    graphs = [model.graph]
    nodes = [node for function in model.functions for node in function.node]
    while graphs or nodes:
        if graphs:
            graph = graphs.pop()
            yield from graph.initializer
            for sparse in graph.sparse_initializer:
                yield from (sparse.values, sparse.indices)
            nodes += graph.node
            continue
        for attribute in nodes.pop().attribute:
            yield from (attribute.t, *attribute.tensors)
            yield from (attribute.sparse_tensor.values, attribute.sparse_tensor.indices)
            graphs += [attribute.g, *attribute.graphs]


def _read_external(tensor: onnx.TensorProto, model: str) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    file = _beside(model, str(entries.get("location", "")))
    try:
        size, offset = file.stat().st_size, int(entries.get("offset", 0))
        length = int(entries.get("length", size - offset))
        if not 0 <= offset <= offset + length <= size:
            raise FileError(
                f"`{file}` is cut short: {shown(tensor.name)} should lie at bytes {offset} to "
                f"{offset + length} of its {size}",
                hint=DOWNLOAD_AGAIN,
            )
        with file.open("rb") as stream:
            stream.seek(offset)
            tensor.raw_data = stream.read(length)
    except ValueError:
        raise FileError(f"`{model}` is damaged: {shown(str(tensor.name))} has no place") from None
    except OSError as error:
        raise FileError(f"cannot read `{file}`: {error.strerror}") from None
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")


def _beside(model: str, location: str) -> Path:
    folder, relative = Path(model).parent, Path(location.replace("\0", ""))
    leaves = relative.is_absolute() or ".." in relative.parts
    if leaves or not Path(os.path.realpath(folder / relative)).is_relative_to(folder.resolve()):
        raise FileError(
            f"`{model}` keeps weights in {shown(location)}, which leads out of its folder",
            hint="weights are read only from beside the model; copy the file there, not a link",
        )
    if not os.path.isfile(folder / relative):
        raise MissingFileError(
            f"`{model}` keeps weights in {shown(location)}, which is not beside it",
            hint="copy or download that file too",
        )
    return folder / relative
