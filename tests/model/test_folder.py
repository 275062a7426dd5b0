"""A solver's `model_folder`, and such a folder in the place of a net."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.cli import main
from caffelike.model.folder import ModelFolder
from tests.solvers.project import TRAIN, records, write_project


def train(*settings, solver="solver.prototxt"):
    with pytest.raises(SystemExit, match="0"):
        main([*TRAIN[:2], solver, *TRAIN[3:], *(f"--set={setting}" for setting in settings)])


def scores(net):
    return net.forward(x=records()[0][:1])["prob"]


@pytest.fixture
def trained(tmp_path, monkeypatch):
    (tmp_path / "model").mkdir()
    monkeypatch.chdir(tmp_path / "model")
    write_project(model_folder='"."', snapshot_prefix=None, snapshot_best="true")
    monkeypatch.chdir(tmp_path)
    Path("net.prototxt").write_text("another net, which must not be taken")
    train(solver="model/solver.prototxt")
    return Path("model")


def test_training_writes_only_into_the_folder(trained):
    assert sorted(os.listdir()) == ["model", "net.prototxt"]
    best = trained / "snapshots/solver_best.caffemodel"
    assert ModelFolder.open(trained).weights_file.read_bytes() == best.read_bytes()


def test_a_moved_folder_needs_neither_data_nor_snapshots(trained):
    before = scores(caffelike.Net(trained, engine="numpy"))
    (trained / "data.npz").unlink()
    shutil.rmtree(trained / "snapshots")
    np.testing.assert_array_equal(
        scores(caffelike.Net(trained.rename("b"), engine="numpy")), before
    )
    assert before.sum() == pytest.approx(1)


def test_an_edited_net_is_pointed_out_and_not_followed(trained, caplog):
    net = trained / "net.prototxt"
    net.write_text(net.read_text().replace("num_output: 3", "num_output: 4"))
    assert scores(caffelike.Net(trained, engine="numpy")).shape == (1, 3)
    assert "edited since training" in caplog.text


def test_other_weights_are_refused_unless_they_are_asked_for(trained, caplog):
    net, file = caffelike.Net(trained, engine="numpy"), ModelFolder.read(trained).weights_file
    net.params["last"][1].data[...] += 1
    net.save(file)
    with pytest.raises(caffelike.FileError, match="is not the file that"):
        caffelike.Net(trained, engine="numpy")
    caffelike.Net(trained, weights=file, engine="numpy")
    assert "takes the place of the weights" in caplog.text


def test_another_run_sets_the_model_aside(trained):
    before = scores(caffelike.Net(trained, engine="numpy"))
    train("base_lr=0.01", solver="model/solver.prototxt")
    assert not np.array_equal(scores(caffelike.Net(trained, engine="numpy")), before)
    assert np.array_equal(scores(caffelike.Net(trained / "earlier/1", engine="numpy")), before)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "of version 2"),
        ({"format": "other"}, "does not describe"),
        ({"weights": "../secret"}, "`weights` is missing or wrong"),
        ({"net": None}, "`net` is missing or wrong"),
        ({"checksums": {"/etc/passwd": ""}}, "outside the folder"),
    ],
)
def test_a_wrong_description_is_refused(trained, change, words):
    file = trained / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(caffelike.FileError, match=words):
        caffelike.Net(trained)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("summary moved", "prob"),
        ("params --model moved", "75 parameters"),
        ("draw moved net.dot", "Drew"),
        ("time --model moved --iterations 1 --engine numpy", "Average Forward"),
        ("validate moved", "0 errors"),
    ],
)
def test_commands_take_a_moved_folder_without_its_data(trained, capsys, command, words):
    (trained.rename("moved") / "data.npz").unlink()
    with pytest.raises(SystemExit, match="0"):
        main(command.split())
    assert words in capsys.readouterr().out


def test_test_finds_the_data_from_any_working_directory(trained, capsys, monkeypatch):
    monkeypatch.chdir(trained.rename("moved") / "snapshots")
    with pytest.raises(SystemExit, match="0"):
        main(["test", "--model", "..", "--iterations", "1", "--engine", "numpy"])
    assert "accuracy = " in capsys.readouterr().err


def test_validate_reports_lost_weights(trained):
    ModelFolder.read(trained).weights_file.unlink()
    assert [item.code for item in caffelike.validate(trained)] == ["missing-file"]


def test_resuming_makes_up_for_a_kill_before_the_description(trained):
    best = ModelFolder.read(trained).weights_file.read_bytes()
    (trained / "model.json").unlink()
    # So large a `min_delta` lets no later test be the best.
    caffelike.train(trained / "solver.prototxt", resume=True, max_iter=21, min_delta=1)
    assert ModelFolder.open(trained).weights_file.read_bytes() == best
