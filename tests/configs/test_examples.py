"""The examples in configs/, each run in small from an empty folder."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffelike

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(script, *args):
        monkeypatch.setattr(sys, "argv", [script, *args])
        runpy.run_path(str(CONFIGS / script), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    return run


def solver_without_tests(name):
    solver = caffelike.get_solver(CONFIGS / name)
    solver.param.test_interval = 0
    return solver


def test_stereo_weights_go_from_training_to_a_picture(run):
    run("stereo/make_data.py", "--count", "8")
    solver = caffelike.get_solver(CONFIGS / "stereo/solver.yaml", variables={"batch": 2})
    solver.step(1)
    assert solver.net.blobs["scores"].shape == (2, 33)
    assert solver.net.get_flat_params().shape == (297_216,)
    solver.net.save("stereo.caffemodel")
    for name in ("left.png", "right.png"):
        Image.open(name).crop((0, 0, 24, 12)).save(name)
    run("stereo/disparity.py", "left.png", "right.png", "--weights", "stereo.caffemodel")
    assert Image.open("disparity.png").size == (24, 12)


def test_stereo_patches_match_at_their_position(run):
    run("stereo/make_data.py", "--count", "50")
    data = np.load("stereo_patches.npz")
    windows = np.lib.stride_tricks.sliding_window_view(data["right"][:, 0], 19, axis=2)
    errors = np.abs(windows - data["left"][:, 0, :, None]).sum((1, 3))
    assert np.mean(errors.argmin(1) == data["position"]) > 0.85


def test_depth_learns_from_files_despite_holes(run):
    run("depth/make_data.py", "--count", "8")
    solver = CONFIGS / "depth/solver.prototxt"
    history = caffelike.train(solver, model_folder=Path.cwd() / "model", test_interval_epochs=8)
    assert history.test[-1]["loss"] < history.test[0]["loss"] / 2
    found = caffelike.evaluate("model", output="model")
    assert found.metrics["delta1"] == pytest.approx(max(row["delta1"] for row in history.test))
    assert Path("model/worst.png").exists()


def test_clicks_beats_chance_on_unseen_rows(run):
    run("clicks/make_data.py", "--count", "10240")
    solver = solver_without_tests("clicks/solver.yaml")
    solver.step(40)
    (test_net,) = solver.test_nets
    test_net.share_with(solver.net)
    assert np.mean([test_net.forward()["accuracy"] for _ in range(10)]) > 0.65


def test_the_transformer_learns_more_than_the_last_letter_can_tell(run):
    assert len((CONFIGS / "text/solver.yaml").read_text().splitlines()) <= 40
    run("text/make_data.py", "--count", "2000", "--length", "16")
    data = np.load("text_test.npz")
    pairs = np.zeros((128, 128))
    np.add.at(pairs, (data["text"], data["next"]), 1)
    chances = pairs[data["text"], data["next"]] / pairs.sum(1)[data["text"]]
    best_without_context = -np.log(chances).mean()

    variables = {"width": 32, "depth": 1, "steps": 400}
    solver = caffelike.get_solver(CONFIGS / "text/solver.yaml", variables=variables)
    (test_net,) = solver.test_nets
    assert test_net.forward()["loss"] > 4
    solver.step(400)
    test_net.share_with(solver.net)
    loss = np.mean([test_net.forward()["loss"] for _ in range(10)])
    # Names and things are drawn at random, so only a net that sees ahead gets near 0.
    assert 0.2 < loss < 0.7 * best_without_context
