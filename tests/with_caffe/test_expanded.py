"""What `convert --expand` writes runs in the Caffe in CAFFELIKE_REAL_CAFFE, to the same values."""

from pathlib import Path

import numpy as np
import pytest

import caffelike
from tests.with_caffe.test_data import ours, theirs

FORWARD = """
import caffe, numpy
net = caffe.Net("flat.prototxt", caffe.TRAIN, weights="w.caffemodel")
numpy.save("theirs.npy", net.forward(data=numpy.load("data.npy"))["out"])
"""
BODIES = [
    "{use: resnet_stem, with: {width: 8}}, "
    "{name: a, use: residual_stage, with: {width: 8, depth: 2, squeeze: 2}}, "
    "{use: bottleneck_stage, top: out, with: {width: 16, depth: 2, stride: 2, average: true}}",
    "{use: inverted_residual_stage, top: out, with: "
    "{inputs: 3, width: 4, depth: 2, activation: ELU}}",
    "{use: unet, top: out, with: {widths: [2, 4, 8]}}",
]


@pytest.mark.parametrize("body", BODIES)
def test_caffe_runs_the_library_written_out(body):
    data = "{name: data, type: Input, input_param: {shape: {dim: [2, 3, 30, 37]}}}"
    Path("net.yaml").write_text(f"import: [resnet, mobilenet, unet]\nlayer: [{data}, {body}]")
    ours("convert", "net.yaml", "flat.prototxt", "--expand")
    net = caffelike.Net("net.yaml", caffelike.TRAIN, engine="numpy")
    net.save("w.caffemodel")
    np.save("data.npy", np.random.default_rng(0).normal(size=(2, 3, 30, 37)).astype(np.float32))
    theirs("python", "-c", FORWARD)
    got = net.forward(data=np.load("data.npy"))["out"]
    np.testing.assert_allclose(got, np.load("theirs.npy"), atol=1e-3)
