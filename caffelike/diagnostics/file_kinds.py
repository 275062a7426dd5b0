"""Naming a sound file that was given in another's place, so that nobody takes it for damaged.

Readers ask only after they have failed, so nothing here needs to be quick.
"""

from __future__ import annotations

import contextlib
import enum
import os
import re
from collections.abc import Iterator
from typing import IO

from caffelike.diagnostics.errors import FileError
from caffelike.diagnostics.records import Span

_BY_ONNX = "export its model to ONNX, and run `caffelike import` on that"
SAFETENSORS_START = rb'.{4}\0{4}\{\s*["}]'  # the length of a JSON table, and its beginning
_HEAD_BYTES, _LARGEST_MESSAGE = 4096, 2**31
_VARINT, _DELIMITED = 0, 2  # protobuf's wire types


class Kind(enum.Enum):
    """What a file is, and what to do with one."""

    WEIGHTS = "a Caffe weights file", "it goes with `--weights`; the net is a text file of its own"
    SOLVER_STATE = "a solver state", "it goes with `--snapshot`; the weights are its `.caffemodel`"
    BLOB = "one Caffe blob, such as a mean file", "a mean goes with `mean_file` or `--mean`"
    NET = "a net's declaration", "it is text, and goes with `--model`; the weights come second"
    SOLVER = "a solver's declaration", "it is text, and goes with `caffelike train --solver`"
    TEXT = "text", "check the name and the order of the files"
    ONNX = "an ONNX model", "`caffelike import` turns it into a net and its weights"
    PYTORCH = "a PyTorch file", f"in PyTorch, {_BY_ONNX}"
    PICKLE = "a Python pickle", f"pickles are never loaded; if it is a checkpoint, {_BY_ONNX}"
    SAFETENSORS = "a safetensors file", "it goes with `--weights`; `import` takes a model's folder"
    TENSORFLOW = "a TensorFlow file", f"with tf2onnx, {_BY_ONNX}"
    KERAS = "a Keras file", f"in Keras, {_BY_ONNX}"
    MXNET = "an MXNet file", f"in MXNet, {_BY_ONNX}"
    CORE_ML = "a Core ML model", f"in the program that it came from, {_BY_ONNX}"
    ORT = "a model in ONNX Runtime's own format", "`caffelike import` takes the `.onnx` file"
    GGUF = "a GGUF model", "such models run in llama.cpp; look for an ONNX version"
    DARKNET = "a Darknet weights file", f"with a converter for Darknet, {_BY_ONNX}"
    TORCH7 = "a Torch7 file", "as weights, its name must end in `.t7`; `io.load_t7` reads any"
    NPY = "a NumPy array", "as a flat vector of weights, its name must end in `.npy`"
    NPZ = "a NumPy archive", "`ArrayData` reads it as data; copy weights from it into `net.params`"
    HDF5 = "an HDF5 file of other data", "`HDF5Data` reads data sets from a list of such files"
    MATLAB = "a MATLAB file", "read it with `scipy.io.loadmat`, and save its arrays as `.npy`"
    DATABASE = "a database", "it is the `source` of a `Data` layer"
    PICTURE = "a picture", "check the name and the order of the files"
    FOLDER = "a directory", "name a file in it"
    ARCHIVE = "an archive", "unpack it first"
    LFS_POINTER = "a Git LFS pointer", "`git lfs pull` fetches the file itself"
    WEB_PAGE = "a web page", "download the raw file, not its page"
    XML = "an XML file", "if a download ended in it, read what it says and download again"

    def __init__(self, noun: str, next_step: str) -> None:
        self.noun, self.next_step = noun, next_step

    def error(self, name: str, wanted: str, at: Span | None = None) -> FileError:
        return FileError(f"`{name}` is {self.noun}, not {wanted}", at=at, hint=self.next_step)


_SIGNATURES = {
    rb"version https://git-lfs": Kind.LFS_POINTER,
    rb"(\xef\xbb\xbf)?\s*<(?i:!doctype|html|head|\?xml.*<html)": Kind.WEB_PAGE,
    rb"(\xef\xbb\xbf)?\s*<\?xml": Kind.XML,
    rb"\x93NUMPY": Kind.NPY,
    rb"\x80\x02\x8a\x0a\x6c\xfc\x9c\x46": Kind.PYTORCH,
    rb"\x80[\x02\x03][c(}\]X]|\x80[\x04\x05]\x95": Kind.PICKLE,
    rb"(\([dl]p\d\n|[}\]]q[\0\x01][(XUc]|c(collections|copy_?reg|numpy[\w.]*)\n\w+\n)": Kind.PICKLE,
    SAFETENSORS_START: Kind.SAFETENSORS,
    rb".{4}TFL3": Kind.TENSORFLOW,
    rb".{4}ET\d\d": Kind.PYTORCH,
    rb".{4}ORTM": Kind.ORT,
    rb"\x12\x01\0{14}": Kind.MXNET,
    rb"GGUF": Kind.GGUF,
    rb"MATLAB \d": Kind.MATLAB,
    rb"[\x03\x04]\0\0\0\x01\0\0\0.\0\0\0|4\n1\n3\nV \d\n": Kind.TORCH7,
    rb"\0{4}[\x01\x02]\0\0\0[\0-\x09]\0\0\0": Kind.DARKNET,
    rb".{16}(.{8})?\xde\xc0\xef\xbe": Kind.DATABASE,
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|II\*\0|MM\0\*|RIFF.{4}WEBP|BM.{4}\0{4}": Kind.PICTURE,
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar": Kind.ARCHIVE,
}
_TEXTS = {
    rb"(?m)^\s*(base_lr|max_iter|lr_policy)\s*:": Kind.SOLVER,
    rb"(?m)^\s*(layers?|input)\s*[:{]": Kind.NET,
    rb"(?s).{20}": Kind.TEXT,
}
_ZIP_MEMBERS = {
    r"(.*/)?data\.pkl|.*/archive_format": Kind.PYTORCH,
    r"model\.weights\.h5": Kind.KERAS,
}
# The parts of a TensorFlow checkpoint have no signature at their start.
_CHECKPOINT_NAME = r"\.data-\d{5}-of-\d{5}$|ckpt.*\.(index|meta)$|variables\.index$"


@contextlib.contextmanager
def expecting(path: str | os.PathLike[str], wanted: str, *kinds: Kind) -> Iterator[None]:
    """If reading fails and the file is of none of those kinds, say what it is instead."""
    try:
        yield
    except FileError as error:
        if error.diagnostics[0].code != "changed-file":
            refuse_other_kinds(path, wanted, *kinds)
        raise


def refuse_other_kinds(path: str | os.PathLike[str], wanted: str, *kinds: Kind) -> None:
    """`wanted` is a phrase such as "a weights file"."""
    if (kind := identify(path)) and kind not in kinds:
        raise kind.error(os.fspath(path), wanted) from None


def identify(path: str | os.PathLike[str]) -> Kind | None:
    """What the content shows a file to be. Nothing in it is run."""
    if os.path.isdir(path):
        return _kind_of_folder(path)
    if not os.path.isfile(path):  # a pipe has been read already
        return None
    try:
        with open(path, "rb") as file:
            kind = _kind_of_content(file)
    except Exception:  # zipfile, h5py and protobuf each have their own, all of which mean "unknown"
        kind = None
    if kind is None and re.search(_CHECKPOINT_NAME, os.fspath(path)):
        return Kind.TENSORFLOW
    return kind


def _kind_of_folder(path: str | os.PathLike[str]) -> Kind:
    marks = {"saved_model.pb": Kind.TENSORFLOW, "data.mdb": Kind.DATABASE, "CURRENT": Kind.DATABASE}
    found = (kind for name, kind in marks.items() if os.path.isfile(os.path.join(path, name)))
    return next(found, Kind.FOLDER)


def _kind_of_content(file: IO[bytes]) -> Kind | None:
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if head.startswith(b"PK\x03\x04"):
        return _kind_of_zip(file)
    if head.startswith(b"\x89HDF\r\n\x1a\n"):
        return _kind_of_hdf5(file)
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    if not re.search(rb"[\x00-\x08\x0e-\x19]", head):
        return next((kind for mark, kind in _TEXTS.items() if re.search(mark, head)), None)
    if os.fstat(file.fileno()).st_size < _LARGEST_MESSAGE:
        return _kind_of_message(file.read())
    return None


def _kind_of_zip(file: IO[bytes]) -> Kind:
    import zipfile

    try:
        names = zipfile.ZipFile(file).namelist()
    except zipfile.BadZipFile:
        return Kind.ARCHIVE
    for member, kind in _ZIP_MEMBERS.items():
        if any(re.fullmatch(member, name) for name in names):
            return kind
    return Kind.NPZ if all(name.endswith(".npy") for name in names) else Kind.ARCHIVE


def _kind_of_hdf5(file: IO[bytes]) -> Kind:
    import h5py

    with h5py.File(file, "r") as root:
        names = {*root, *root.attrs}
        if names & {"keras_version", "layer_names", "model_weights", "vars"}:
            return Kind.KERAS
        if names >= {"iter", "history"}:
            return Kind.SOLVER_STATE
        return Kind.WEIGHTS if isinstance(root.get("data"), h5py.Group) else Kind.HDF5


def _kind_of_message(content: bytes) -> Kind | None:
    """Protobuf has no signatures, so this goes by the numbers of the outermost fields."""
    from google.protobuf.empty_pb2 import Empty
    from google.protobuf.unknown_fields import UnknownFieldSet

    fields = list(UnknownFieldSet(Empty.FromString(content)))  # type: ignore[call-overload]
    numbers = {field.field_number for field in fields if field.wire_type == _VARINT}
    parts = {field.field_number: field.data for field in fields if field.wire_type == _DELIMITED}
    if 100 in parts:  # layers
        return Kind.WEIGHTS
    if numbers >= {1, 2, 3, 4} or (parts.keys() & {5, 8, 12} and 7 in parts and 1 not in numbers):
        return Kind.BLOB  # the old sizes, or values and a shape
    if 1 in numbers:  # ONNX's version, an iteration, or a SavedModel's version
        if 7 in parts:  # a graph
            return Kind.ONNX
        if any(200 <= number < 4000 for number in parts):  # one of the types of model
            return Kind.CORE_ML
        is_state = 4 in numbers or 3 in parts or b".caffemodel" in parts.get(2, b"")[-20:]
        return Kind.SOLVER_STATE if is_state else Kind.TENSORFLOW if 2 in parts else None
    if re.match(rb"\n.[ -~]+\x12.[A-Z_]", parts.get(1, b""), re.DOTALL):  # a node's name and op
        return Kind.TENSORFLOW
    return Kind.WEIGHTS if 2 in parts else None  # the older layers
