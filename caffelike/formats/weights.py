"""Weights files: caffemodels of every age, and HDF5.

Forks of Caffe reuse each other's field numbers, so only names and blobs are read.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from caffelike.config import StrPath
from caffelike.diagnostics import FileError
from caffelike.diagnostics.file_kinds import Kind, expecting, refuse_other_kinds
from caffelike.formats import wire
from caffelike.formats.atomic import atomic_write
from caffelike.formats.blobs import decode_blob, encode_blob
from caffelike.formats.opened_file import read_whole, unchanged
from caffelike.proto import pb

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_LAYER_KINDS: dict[int, Any] = {
    pb.NetParameter.LAYER_FIELD_NUMBER: pb.LayerParameter,
    pb.NetParameter.LAYERS_FIELD_NUMBER: pb.V1LayerParameter,
}


@dataclass
class StoredLayer:
    """A layer's arrays by blob index. HDF5 holds a shared parameter only under its owner."""

    name: str
    blobs: dict[int, NDArray[Any]] = field(default_factory=dict)
    diffs: dict[int, NDArray[Any]] = field(default_factory=dict)  # written, never read


def read_weights(path: StrPath) -> list[StoredLayer]:
    """Every layer of a file, in whichever format its content is."""
    name = os.fspath(path)
    with expecting(name, "a weights file", Kind.WEIGHTS):
        if is_hdf5(name):
            with unchanged(name):
                return _read_hdf5(name)
        layers = _read_caffemodel(name, read_bytes(name))
    if not any(layer.blobs for layer in layers):  # another message may pass for such layers
        refuse_other_kinds(name, "a weights file", Kind.WEIGHTS)
    return layers


def _read_caffemodel(name: str, content: bytes) -> list[StoredLayer]:
    layers: list[StoredLayer] = []
    try:
        for number, kind, part in wire.fields(memoryview(content)):
            if kind == wire.DELIMITED and number in _LAYER_KINDS:
                layers.append(_read_layer(name, part, _LAYER_KINDS[number]))
    except wire.Truncated as error:
        if layers or error.number in _LAYER_KINDS:
            raise _cut_short(name, error, layers) from None
        raise _not_weights(name, "it is cut short, or in another format") from None
    except wire.Malformed as error:
        if layers:
            raise FileError(
                f"the weights file `{name}` is damaged after the layer `{layers[-1].name}`"
            ) from None
        raise _not_weights(name, str(error)) from None
    if not layers:
        raise _not_weights(name, "it holds no layers")
    return layers


def is_hdf5(path: StrPath) -> bool:
    # Looking into a pipe would eat its first bytes.
    return os.path.isfile(path) and read_bytes(path, len(HDF5_SIGNATURE)) == HDF5_SIGNATURE


def is_hdf5_name(path: StrPath) -> bool:
    return os.fspath(path).lower().endswith((".h5", ".hdf5"))


def read_bytes(path: StrPath, limit: int = -1) -> bytes:
    """The content of a weights file, which is never empty."""
    if not (content := read_whole(path, "weights file", limit)):
        raise FileError(f"the weights file `{os.fspath(path)}` is empty")
    return content


def _read_layer(file: str, encoded: memoryview, kind: Any) -> StoredLayer:
    layer = StoredLayer(_name_in(encoded, kind))
    try:
        for number, form, part in wire.fields(encoded):
            if form == wire.DELIMITED and number == kind.BLOBS_FIELD_NUMBER:
                layer.blobs[len(layer.blobs)] = decode_blob(part)
            elif form == wire.DELIMITED and _holds_v0(kind, number):
                return _read_layer(file, part, pb.V0LayerParameter)
    except wire.Malformed as error:
        raise FileError(
            f"the weights file `{file}` is damaged at blob {len(layer.blobs)} of the layer "
            f"`{layer.name}`: {error}"
        ) from None
    return layer


def _holds_v0(kind: Any, number: int) -> bool:
    return kind is pb.V1LayerParameter and number == kind.LAYER_FIELD_NUMBER


def _name_in(encoded: memoryview, kind: Any) -> str:
    """A layer's name, if what there is of the layer holds it."""
    try:
        for number, form, part in wire.fields(encoded):
            if form == wire.DELIMITED and number == kind.NAME_FIELD_NUMBER:
                return str(part, "utf-8", "replace")
            if form == wire.DELIMITED and _holds_v0(kind, number):
                return _name_in(part, pb.V0LayerParameter)
    except wire.Malformed as error:
        if isinstance(error, wire.Truncated) and _holds_v0(kind, error.number):
            return _name_in(error.content, pb.V0LayerParameter)
    return ""


def _cut_short(file: str, error: wire.Truncated, whole: list[StoredLayer]) -> FileError:
    kind = _LAYER_KINDS.get(error.number)
    if kind and (name := _name_in(error.content, kind)):
        place = f"in the layer `{name}`"
    else:
        place = f"after the layer `{whole[-1].name}`" if whole else "in its first layer"
    return FileError(
        f"the weights file `{file}` is cut short {place}: {error}",
        hint="download or copy it again",
    )


def _not_weights(file: str, reason: str) -> FileError:
    return FileError(f"`{file}` is not a weights file: {reason}")


def _read_hdf5(name: str) -> list[StoredLayer]:
    import h5py

    layers: list[StoredLayer] = []

    def visit(path: str, group: Any) -> None:
        if not isinstance(group, h5py.Group):
            return
        layer = StoredLayer(str(group.attrs.get("name", path)))
        layers.append(layer)
        for key, item in group.items():
            if isinstance(item, h5py.Dataset) and key.isdecimal():
                if item.dtype.kind not in "fiu":
                    raise ValueError(f"blob {key} holds {item.dtype}, not numbers")
                layer.blobs[int(key)] = np.asarray(item)
        if len(group) and not layer.blobs:
            layers.pop()  # only the first part of names with a slash

    try:
        with h5py.File(name, "r", locking=False) as file:
            if not isinstance(file.get("data"), h5py.Group):
                raise FileError(f"`{name}` is not a weights file: it has no HDF5 group `data`")
            file["data"].visititems(visit)
    except FileError:
        raise
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        place = f" at the layer `{layers[-1].name}`" if layers else ""
        raise FileError(
            f"the weights file `{name}` is cut short or damaged{place}: {error}"
        ) from None
    return layers


def write_caffemodel(
    path: StrPath, net_name: str, layers: Iterable[tuple[pb.LayerParameter, StoredLayer]]
) -> None:
    """Write declarations with their arrays, holding one layer at a time."""
    with atomic_write(path) as temporary, temporary.open("wb") as file:
        size = file.write(pb.NetParameter(name=net_name).SerializeToString())
        for declaration, stored in layers:
            chunks: list[wire.Chunk] = [declaration.SerializePartialToString()]
            for index, values in stored.blobs.items():
                blob = encode_blob(values, stored.diffs.get(index))
                chunks += wire.delimited(pb.LayerParameter.BLOBS_FIELD_NUMBER, blob)
            chunks = wire.delimited(pb.NetParameter.LAYER_FIELD_NUMBER, chunks)
            size += sum(map(len, chunks))
            if size > wire.MAX_MESSAGE_BYTES:
                raise FileError(
                    f"cannot write `{os.fspath(path)}`: the weights pass protobuf's 2 GB",
                    code="too-large",
                    hint="save them as HDF5, with `save_hdf5` or a name that ends in `.h5`",
                )
            file.writelines(chunks)


@contextlib.contextmanager
def new_hdf5_file(path: StrPath) -> Iterator[Any]:
    """An `h5py.File` that is written atomically."""
    import h5py

    # Through a file object a full disk is a plain OSError, and nothing stays open after it.
    with (
        atomic_write(path) as temporary,
        temporary.open("w+b") as stream,
        h5py.File(stream, "w") as file,
    ):
        yield file


def write_hdf5_weights(path: StrPath, layers: Iterable[StoredLayer]) -> None:
    """Caffe's layout: /data/LAYER/INDEX and /diff/LAYER/INDEX."""
    with new_hdf5_file(path) as file:
        file.create_group("data")
        for layer in layers:
            _write_group(file["data"], layer.name, layer.blobs)
            if layer.diffs:
                _write_group(file.require_group("diff"), layer.name, layer.diffs)


def _write_group(parent: Any, name: str, arrays: dict[int, NDArray[Any]]) -> None:
    first, *rest = name.split("/")
    is_path = not {"", "."} & {first, *rest} and not any(part.isdecimal() for part in rest)
    key = name if is_path else f"%{quote(name, safe='')}"
    while arrays and key in parent and any(item.isdecimal() for item in parent[key]):
        key += "+"  # two layers of one name
    group = parent.require_group(key)
    if key != name:
        group.attrs["name"] = name
    for index, values in arrays.items():
        group[str(index)] = values
