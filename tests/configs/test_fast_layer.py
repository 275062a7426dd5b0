"""configs/fast_layer, as its user runs it: from another folder, with nothing prepared."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffelike
from tests.support import assert_close, normal

EXAMPLE = Path(__file__).parents[2] / "configs/fast_layer"
NET, SOLVER = EXAMPLE / "net.yaml", EXAMPLE / "solver.yaml"


def test_the_python_is_short():
    assert sum(len(file.read_text().splitlines()) for file in EXAMPLE.glob("*.py")) <= 70


def test_the_gradients_are_right_despite_holes():
    layers, x = runpy.run_path(str(EXAMPLE / "depth_layers.py")), normal(2, 1, 4, 5)
    caffelike.check_gradients(layers["Hinge"], [normal(2, 3, 4)], params=[normal(3)])
    truth = np.exp(normal(*x.shape, seed=1))
    truth[0, 0, 1, :4] = 0, np.nan, np.inf, -1
    loss, settings = layers["DepthGradientLoss"], {"steps": [1, 2]}
    caffelike.check_gradients(loss, [x, truth], settings=settings, check_bottoms=[0])


def test_it_learns_on_every_engine_and_resumes_exactly(engine):
    solver = caffelike.Solver(SOLVER, engine=engine)
    solver.step(1)
    first = float(solver.net.blobs["loss"].data)
    solver.step(19)
    solver.snapshot()
    solver.step(5)
    assert solver.net.blobs["loss"].data < first / 2
    resumed = caffelike.Solver(SOLVER, engine=engine)
    resumed.restore("fast_layer_iter_20.solverstate")
    resumed.step(5)
    np.testing.assert_array_equal(resumed.net.get_flat_params(), solver.net.get_flat_params())


def command(*args):
    done = subprocess.run(
        [sys.executable, "-m", "caffelike", *args], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "warning[" not in done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_commands_take_it_from_training_to_onnx():
    runtime = pytest.importorskip("onnxruntime")
    assert caffelike.validate(SOLVER) == caffelike.validate(SOLVER, import_python=True) == []
    command("train", "--solver", SOLVER)
    records = map(json.loads, Path("fast_layer_metrics.jsonl").read_text().splitlines())
    losses = [record["loss"] for record in records if "loss" in record]
    assert losses[-1] < losses[0] / 10

    weights = "fast_layer_iter_500.caffemodel"
    command("export", "--model", NET, "--weights", weights, "--output", "depth.onnx")
    pictures = normal(5, 3, 24, 32)
    (exported,) = runtime.InferenceSession("depth.onnx").run(None, {"picture": pictures})
    net = caffelike.Net(NET, weights, caffelike.TEST)
    net.blobs["picture"].reshape(pictures.shape)
    assert_close(exported, net.forward(picture=pictures)["log_depth"])

    Image.new("RGB", (32, 24)).save("scene.png")
    assert "scene.png" in command("predict", "--model", NET, "--weights", weights, "scene.png")
