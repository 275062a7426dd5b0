"""`caffelike demo`, cut short, and the LeNet of configs/."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffelike
from caffelike import demo
from caffelike.cli import main
from caffelike.config import load_net, load_solver

SHIPPED = Path(demo.__file__).parent
CONFIGS = Path(__file__).parents[2] / "configs" / "lenet"


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code, *capsys.readouterr()


def shorten(folder, iterations):
    solver = folder / demo.SOLVER
    text = re.sub(r"(max_iter|test_interval): \d+", rf"\1: {iterations}", solver.read_text())
    solver.write_text(
        re.sub(r"warmup_iter: \d+", "", re.sub(r"test_iter: \d+", "test_iter: 2", text))
    )


def test_the_demo_learns_with_the_users_edits_and_its_next_steps_work(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    Path(demo.NET).write_text("a namesake in the working directory")
    folder = Path("my demo")
    demo.unpack(folder)
    shorten(folder, 25)
    code, out, err = run(capsys, "demo", folder)
    assert code == 0
    assert f"Keeping your {folder / demo.SOLVER}" in err
    assert float(re.search(r"accuracy after 25 iterations: ([\d.]+)%", out)[1]) > 50
    Path(demo.NET).unlink()

    lines = [shlex.split(line) for line in out.splitlines() if line.startswith("  ")]
    for words, name in zip(lines, ["predict", "export", "train"], strict=True):
        more = ["--set", "max_iter=1"] * (name == "train")
        code, out, err = run(capsys, *words[words.index(name) :], *more)
        assert code == 0, err
        assert name != "predict" or ("Sneaker" in out and "Bag" in out)
    assert (folder / "lenet.onnx").exists()


def test_edits_are_kept_until_a_reset_and_missing_files_come_back(tmp_path):
    assert demo.unpack(tmp_path) == []
    (tmp_path / demo.NET).write_text("# mine")
    (tmp_path / demo.LABELS).unlink()
    assert demo.unpack(tmp_path) == [tmp_path / demo.NET]
    assert (tmp_path / demo.NET).read_text() == "# mine"
    assert len((tmp_path / demo.LABELS).read_text().splitlines()) == 10
    assert demo.unpack(tmp_path, reset=True) == []
    assert (tmp_path / demo.NET).read_bytes() == (SHIPPED / demo.NET).read_bytes()


def test_a_folder_with_somebody_elses_solver_is_left_alone(tmp_path, capsys):
    (tmp_path / demo.SOLVER).write_text("# mine")
    code, _, err = run(capsys, "demo", "--reset", tmp_path)
    assert code == 1
    assert "has its own `solver.prototxt`" in err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# mine"]


def test_a_folder_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(caffelike.CaffelikeError, match=r"cannot write `.*file/demo`"):
        demo.unpack(tmp_path / "file" / "demo")


def test_the_data_is_small_and_the_pictures_are_test_images_of_their_class(tmp_path):
    assert sum(path.stat().st_size for path in SHIPPED.glob("*.npz")) <= 3_000_000
    demo.unpack(tmp_path)
    classes = (tmp_path / demo.LABELS).read_text().splitlines()
    with np.load(tmp_path / "test.npz") as test:
        for name, kind in demo.PICTURES.items():
            with Image.open(tmp_path / name) as picture:
                is_it = (test["data"] == np.asarray(picture)).all((1, 2))
            assert [classes[label] for label in test["label"][is_it]] == [kind]


def test_configs_has_the_demos_net_in_both_syntaxes():
    paths = CONFIGS / "lenet.prototxt", CONFIGS / "lenet.yaml", SHIPPED / demo.NET
    prototxt, yaml, shipped = (load_net(path).message for path in paths)
    assert yaml == prototxt
    for layer in (*prototxt.layer, *shipped.layer):
        layer.array_data_param.ClearField("source")
    assert shipped == prototxt
    solvers = [load_solver(CONFIGS / f"solver.{end}").message for end in ("prototxt", "yaml")]
    assert [solver.net for solver in solvers] == ["lenet.prototxt", "lenet.yaml"]
    solvers[1].net = solvers[0].net
    assert solvers[1] == solvers[0]
