import csv
import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import caffelike
from caffelike.workflow.recipes import class_weights, input_size
from tests.workflow import sets

STORED = Path(__file__).parent / "stored"
AWKWARD = ["$price", "$(1 + 1)", 'say "hi"', "a: b # c", "007", "null", "[x, y]", "é\\n", "<task>"]


def described(folder="model"):
    return json.loads(Path(folder, "model.json").read_text())["preparation"]


def test_it_says_what_it_found_and_leaves_out_what_is_bad(shell, random):
    sets.classify("photos", random, 30, ["a"] * 9 + ["b"])
    Path("photos/a/cut.jpg").write_bytes(b"\xff\xd8\xff")
    said = shell("new classify photos")
    for words in ("30 pictures", "27  a", "imbalanced", "cut.jpg", "train --solver model/solver"):
        assert words in said
    assert caffelike.validate("model") == []
    assert caffelike.train("model", epochs=1).test[-1]["epoch"] >= 1


@pytest.mark.parametrize("name", ["net.yaml", "solver.yaml", "model.json"])
def test_it_replaces_nothing(random, name):
    sets.classify("photos", random)
    os.mkdir("model")
    Path("model", name).write_text("mine")
    with pytest.raises(caffelike.FileError, match="already exists"):
        caffelike.new("classify", "photos")
    assert [path.read_text() for path in Path("model").iterdir()] == ["mine"]


def test_names_of_classes_and_folders_stay_text(random):
    sets.classify("$HOME: #1", random, 2 * len(AWKWARD), AWKWARD)
    caffelike.train(caffelike.new("classify", "$HOME: #1", size=8), epochs=1)
    assert caffelike.Predictor("model").classes == sorted(AWKWARD)


@pytest.mark.parametrize("target", ["$y", "two\nlines", "yes", "1e3", "a: 'b'"])
def test_names_of_columns_and_cells_stay_text(random, target):
    with open("rows.csv", "w", newline="", encoding="utf-8") as file:
        rows = [[random.random(), "same", x] for x in [*AWKWARD[:5], "up\ndown"] * 5]
        csv.writer(file).writerows([["x", "$(left: out)", target], *rows])
    caffelike.train(caffelike.new("table", "rows.csv", target=target), epochs=1)
    assert described()["target"]["classes"] == sorted([*AWKWARD[:5], "up down"])


def test_its_variables_are_set_beside_another_net_of_the_same_name(random):
    sets.classify("photos", random, 6)
    Path("net.yaml").write_text("layer: {name: x, type: Input}")
    solver = caffelike.new("classify", "photos", size=8) / "solver.yaml"
    assert caffelike.get_solver(solver, variables={"batch": 3}).net.blobs["data"].num == 3


def test_a_folder_of_parts_is_tested_on_its_validation_part(random):
    sets.classify("set/train", random), sets.classify("set/val", random, 5)
    caffelike.train(caffelike.new("classify", "set", size=8), epochs=1)
    assert caffelike.evaluate("model").samples == 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("table rows.csv", "needs `--target`"),
        ("table rows.csv --target anser", "did you mean `answer`"),
        ("table photos --target answer", "photos"),
        ("table rows.csv --target answer --size 8", "for pictures"),
        ("classify nowhere", "cannot find"),
        ("classify photos --output photos/model", "one more class"),
        ("classify single", "nothing to learn"),
        ("depth photos", "beside a folder `depths`"),
        ("classify photos --backbone nowhere.onnx", "nowhere.onnx"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(shell, random, arguments, words):
    sets.classify("photos", random, 6), sets.classify("single", random, 3, ["a"])
    sets.table("rows.csv", random)
    before = sorted(Path().rglob("*"))
    assert words in shell(f"new {arguments}", status=1)
    assert sorted(Path().rglob("*")) == before


@pytest.mark.parametrize(
    ("task", "source"), [("classify", "first"), ("segment", "first.onnx"), ("depth", "first")]
)
def test_a_backbone_keeps_its_weights_under_a_new_head(random, task, source):
    sets.classify("photos", random, 6)
    caffelike.train(caffelike.new("classify", "photos", "first", size=32), epochs=1)
    caffelike.export("first", "first.onnx")
    getattr(sets, task)("data", random, 8)
    caffelike.new(task, "data", backbone=source, size=(24, 20))
    assert caffelike.validate("model") == []
    start = caffelike.get_solver("model/solver.yaml").net.params
    first = caffelike.Net("first").params["stem.conv"][0].data
    np.testing.assert_array_equal(next(iter(start.values()))[0].data, first)
    caffelike.train("model", epochs=1)
    (found,) = caffelike.predict("model", np.zeros((9, 11, 3), np.uint8))
    assert found.value in sets.CLASSES if task == "classify" else found.value.shape == (9, 11)


@pytest.mark.parametrize("source", ["first", STORED / "v1_pictures"], ids=["fresh", "stored"])
def test_a_backbone_from_a_folder_is_in_the_phase_of_its_new_net(random, source):
    sets.classify("photos", random, 6)
    caffelike.train(caffelike.new("classify", "photos", "first", size=8), epochs=1)
    caffelike.new("classify", "photos", backbone=source)
    net = caffelike.get_solver("model/solver.yaml").net
    assert {layer.phase for layer in net.layers} == {caffelike.TRAIN}
    assert "phase" not in Path("first/trained/deploy.prototxt").read_text()


@pytest.mark.parametrize("freeze", [False, True])
def test_freezing_holds_the_whole_backbone_with_its_statistics(random, freeze):
    sets.classify("photos", random, 6)
    caffelike.train(caffelike.new("classify", "photos", "first", size=8), epochs=1)
    caffelike.train(caffelike.new("classify", "photos", backbone="first"), epochs=2, freeze=freeze)
    old, new = caffelike.Net("first").params, caffelike.Net("model").params
    kept = {name for name in new if np.array_equal(old[name][0].data, new[name][0].data)}
    assert kept == (set(new) - {"scores"} if freeze else set())
    assert "frozen" not in Path("model/trained/deploy.prototxt").read_text()


def test_pictures_of_a_small_backbones_own_size_keep_it():
    survey = SimpleNamespace(target=SimpleNamespace(task="classify"), typical_size=(28, 28))
    survey.sizes = np.full((5, 2), 28)
    assert input_size(survey, pretrained=(28, 28)) == (28, 28)
    assert input_size(survey, pretrained=(224, 224)) == (64, 64)


def test_class_weights_favour_the_rare_and_keep_the_size_of_the_loss():
    assert class_weights([100, 50]) is None
    common, rare, absent = class_weights([3200, 100, 0])
    assert rare / common == pytest.approx(4, rel=0.05) and absent < 10 * common
    assert (3200 * common + 100 * rare) / 3300 == pytest.approx(1, rel=0.05)


def test_what_is_ambiguous_in_a_table_names_the_option_that_settles_it(shell):
    rows = [f"{n % 7},{n:03};{n % 4}" for n in range(1, 40)]
    Path("rows.csv").write_text("\n".join(["weight;rooms", *(f"1{row}" for row in rows)]))
    assert "`--decimal ,`" in shell("new table rows.csv --target rooms", status=1)
    assert "`--target-kind numbers`" in shell("new table rows.csv --target rooms --decimal ,")
    shell("new table rows.csv --target rooms --decimal , --target-kind numbers --output other")
    assert "rmse" in caffelike.train("other", epochs=1).test[-1]


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_a_large_set_gets_a_larger_net_that_trains(random, monkeypatch, task):
    getattr(sets, task)("data", random)
    small = caffelike.Net(caffelike.new(task, "data", "small", size=16) / "net.yaml")
    monkeypatch.setattr("caffelike.workflow.recipes.LARGE_SET", 10)
    large = caffelike.Net(caffelike.new(task, "data", size=16) / "net.yaml")
    assert large.get_flat_params().size > small.get_flat_params().size
    assert caffelike.validate("model") == []
    assert np.isfinite(caffelike.train("model", epochs=1).test[-1]["loss"])
