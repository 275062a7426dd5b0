"""Snapshots cross between caffelike and real Caffe, which CAFFELIKE_REAL_CAFFE points to."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import caffelike
from tests.solvers.project import weights, write_project

PREFIX = os.environ.get("CAFFELIKE_REAL_CAFFE")
pytestmark = pytest.mark.skipif(not PREFIX, reason="CAFFELIKE_REAL_CAFFE is not set")

# Constant data, because Caffe starts its data again when it resumes.
SOURCE = """type: "DummyData" dummy_data_param {
  shape { dim: 4 dim: 5 } shape { dim: 4 } data_filler { value: 0.7 } data_filler { value: 2 } }"""
SCALE = 'layer { name: "scale" type: "Scale" bottom: "hidden" top: "hidden" }'


def caffe_train(*arguments):
    command = [Path(PREFIX, "bin", "caffe"), "train", "-solver", "solver.prototxt", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("first", ["caffe", "caffelike"])
@pytest.mark.parametrize(
    ("kind", "format", "end"), [("SGD", "BINARYPROTO", ""), ("Adam", "HDF5", ".h5")]
)
def test_one_finishes_what_the_other_began(tmp_path, monkeypatch, first, kind, format, end):
    monkeypatch.chdir(tmp_path)
    schedule = {"lr_policy": '"multistep"', "gamma": 0.5, "stepvalue": "[2, 4, 13]"}
    settings = {"type": f'"{kind}"', "snapshot_format": format, "solver_mode": "CPU"}
    write_project(SCALE, source=SOURCE, base_lr=0.005, weight_decay=0.1, **schedule, **settings)
    Path("out").mkdir()
    state, last = f"out/run_iter_10.solverstate{end}", Path(f"out/run_iter_20.caffemodel{end}")
    if first == "caffe":
        caffe_train()
        unbroken = weights(last.rename("unbroken"))
        caffelike.get_solver("solver.prototxt").solve(state)
    else:
        caffelike.get_solver("solver.prototxt").solve()
        unbroken = weights(last.rename("unbroken"))
        caffe_train("-snapshot", state)
    for key, values in weights(last).items():
        np.testing.assert_allclose(values, unbroken[key], rtol=0, atol=1e-5)
