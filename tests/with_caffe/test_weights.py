"""Weights cross between caffelike and real Caffe, which CAFFELIKE_REAL_CAFFE points to."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format

import caffelike
from caffelike.proto import pb
from tests.formats.test_upgrade import NETS
from tests.support import assert_close, normal

PREFIX = os.environ.get("CAFFELIKE_REAL_CAFFE")
pytestmark = pytest.mark.skipif(not PREFIX, reason="CAFFELIKE_REAL_CAFFE is not set")

NET = """
input: "x" input_shape { dim: [2, 3, 5, 5] }
layer { name: "conv" type: "Deconvolution" bottom: "x" top: "a"
        convolution_param { num_output: 4 kernel_size: 3 %s } }
layer { name: "norm" type: "BatchNorm" bottom: "a" top: "a" }
layer { name: "slope" type: "PReLU" bottom: "a" top: "a" prelu_param { channel_shared: true } }
layer { name: "left" type: "InnerProduct" bottom: "a" top: "left" param { name: "w" }
        inner_product_param { num_output: 2 } }
layer { name: "right" type: "InnerProduct" bottom: "a" top: "right" param { name: "w" }
        inner_product_param { num_output: 2 } }
layer { name: "y" type: "Eltwise" bottom: "left" bottom: "right" top: "y" }
"""
IN_CAFFE = """
import caffe, numpy as np
for name in ("caffemodel", "h5"):
    net = caffe.Net("plain.prototxt", caffe.TEST, weights="ours." + name)
    np.save(name, net.forward(x=np.load("x.npy"))["y"])
net.save("theirs.caffemodel")
net.save_hdf5("theirs.h5")
"""


def run(tool, *arguments):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(
        [Path(PREFIX, "bin", tool), *arguments], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-2000:]


def test_weights_cross_in_both_directions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("plain.prototxt").write_text(NET % "")
    Path("extended.prototxt").write_text(NET % "output_padding: 0")  # a field that Caffe lacks
    net = caffelike.Net("extended.prototxt", caffelike.TEST)
    for blobs in net.params.values():
        for index, blob in enumerate(blobs):
            blob.data[...] = 0.1 + abs(normal(*blob.shape, seed=index))
    np.save("x", x := normal(2, 3, 5, 5))
    wanted = net.forward(x=x)["y"]
    net.save("ours.caffemodel")
    net.save_hdf5("ours.h5")
    run("python", "-c", IN_CAFFE)
    for name in ("caffemodel", "h5"):
        assert_close(np.load(f"{name}.npy"), wanted)
        again = caffelike.Net("plain.prototxt", f"theirs.{name}", caffelike.TEST)
        assert_close(again.forward(x=x)["y"], wanted)


@pytest.mark.parametrize(("old", "new"), NETS, ids=["v0", "v1"])
def test_the_expected_upgrades_are_caffes(old, new, tmp_path):
    (tmp_path / "old").write_text(old)
    run("upgrade_net_proto_text", tmp_path / "old", tmp_path / "new")
    written = text_format.Parse((tmp_path / "new").read_text(), pb.NetParameter())
    assert written == text_format.Parse(new, pb.NetParameter())
