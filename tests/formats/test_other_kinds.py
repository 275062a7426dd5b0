"""A sound file in the wrong place is named for what it is."""

import gzip
import io
import json
import pickle
import struct
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from onnx import helper

import caffelike
from caffelike.config import load_net
from caffelike.formats import wire
from caffelike.formats.mean import mean_bytes, read_mean
from caffelike.formats.solver_state import read_solver_state
from caffelike.formats.weights import read_weights
from caffelike.proto import pb
from tests.interop.torch.t7_writer import dumps, tensor

VALUES = np.arange(12, dtype=np.float32).reshape(3, 2, 2)
BLOB = pb.BlobProto(shape={"dim": [2]}, data=[1, 2])


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def zipped(*names):
    def write(stream):
        with zipfile.ZipFile(stream, "w") as archive:
            for name in names:
                archive.writestr(name, b"\0")

    return written(write)


def hdf5(*names):
    def write(stream):
        with h5py.File(stream, "w") as file:
            file.update(dict.fromkeys(names, VALUES))

    return written(write)


def field(number, *content):
    return b"".join(wire.delimited(number, content))


def onnx_model(**fields):
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "g", [], [])
    return helper.make_model(graph, **fields).SerializeToString()


TABLE = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}}).encode()
STATE = pb.SolverState(iter=5, learned_net="a.caffemodel", history=[BLOB], current_step=0)
FILES = [
    ("an ONNX model", onnx_model()),
    ("an ONNX model", onnx_model(producer_name="")),
    ("an ONNX model", onnx_model(producer_name="pytorch", producer_version="2.1", model_version=1)),
    ("a PyTorch file", zipped("model/data.pkl", "model/data/0")),
    ("a PyTorch file", pickle.dumps(0x1950A86A20F9469CFC6C, 2) + pickle.dumps(1001, 2)),
    ("a Python pickle", pickle.dumps({"w": [1.0]})),
    ("a Python pickle", pickle.dumps({"w": VALUES}, 1)),
    ("a Python pickle", pickle.dumps([VALUES], 1)),
    ("an MXNet file", struct.pack("<QQQI", 0x112, 0, 1, 0xF993FAC9) + VALUES.tobytes()),
    ("a Core ML model", b"\x08\x04" + field(2, field(1, b"\0")) + field(500, field(1, b"\0"))),
    ("a model in ONNX Runtime's own format", b"\x14\0\0\0ORTM" + bytes(20)),
    ("a safetensors file", struct.pack("<Q", len(TABLE)) + TABLE + bytes(4)),
    ("a TensorFlow file", field(1, field(1, b"x"), field(2, b"Placeholder")) + field(4, b"\x08\1")),
    ("a TensorFlow file", b"\x08\x01" + field(2, field(2, b"\0"))),
    ("a TensorFlow file", b"\x1c\0\0\0TFL3" + bytes(20)),
    ("a Keras file", hdf5("model_weights/dense/kernel")),
    ("a Keras file", zipped("config.json", "model.weights.h5")),
    ("a Darknet weights file", struct.pack("<iiiq", 0, 2, 0, 64) + VALUES.tobytes()),
    ("a Torch7 file", dumps(tensor(VALUES))),
    ("a NumPy archive", written(lambda stream: np.savez(stream, w=VALUES))),
    ("an HDF5 file of other data", hdf5("data", "label")),
    ("a solver state", STATE.SerializeToString()),
    ("a solver state", hdf5("iter", "history/0")),
    ("a Caffe weights file", pb.NetParameter(layer=[{"blobs": [BLOB]}]).SerializeToString()),
    ("a Caffe weights file", pb.NetParameter(layers=[{"blobs": [BLOB]}]).SerializeToString()),
    ("a Caffe weights file", hdf5("data/fc/0")),
    ("one Caffe blob", mean_bytes(VALUES)),
    ("one Caffe blob", BLOB.SerializeToString()),
    ("a net's declaration", b'name: "n"\nlayer { name: "a" type: "ReLU" }\n'),
    ("a solver's declaration", b'net: "n.prototxt"\nbase_lr: 0.1\n'),
    ("an archive", gzip.compress(b"weights")),
    ("an archive", zipped("net.prototxt", "net.caffemodel")),
    ("a Git LFS pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
    ("a web page", b"\n<!DOCTYPE html><html></html>"),
]
READERS = {
    "a weights file": (read_weights, "a Caffe weights file"),
    "a mean file": (read_mean, "one Caffe blob"),
    "a solver state": (read_solver_state, "a solver state"),
    "a net or solver": (load_net, "declaration"),
}


@pytest.mark.parametrize("wanted", READERS)
def test_each_reader_names_what_it_was_given(wanted):
    read, own = READERS[wanted]
    for kind, content in FILES:
        if own not in kind:
            Path("file").write_bytes(content)
            with pytest.raises(
                caffelike.FileError, match=f"`file` is {kind}.*, not {wanted}\n.*hint"
            ):
                read(Path("file"))


@pytest.mark.parametrize("name", ["w.t7", "w.npy"])
def test_the_content_counts_and_not_the_name(name):
    Path(name).write_bytes(zipped("model/data.pkl"))
    Path("n.prototxt").write_text('input: "x" input_shape { dim: 1 }')
    with pytest.raises(caffelike.FileError, match="is a PyTorch file"):
        caffelike.Net("n.prototxt", caffelike.TEST).copy_from(name)


def test_a_pickle_in_the_text_form_of_python_2_is_named():
    Path("w.pkl").write_bytes(pickle.dumps({"w": VALUES}, 0))
    with pytest.raises(caffelike.FileError, match="is a Python pickle"):
        read_weights("w.pkl")
