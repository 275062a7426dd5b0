"""For every task, `evaluate` gives the scores that follow from `predict` and from ONNX Runtime."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

import caffelike
from tests.workflow import sets


@pytest.fixture
def trained(shell, monkeypatch):
    """Trains on `train`, deletes it and moves the model. It gives the scores on `test`."""

    def run(task, *options, edit=("", ""), ending=""):
        shell(f"new {task} train{ending} --output first", *options)
        assert caffelike.validate("first") == []
        net = Path("first/net.yaml")
        net.write_text(net.read_text().replace(*edit))
        shell("train --solver first/solver.yaml --set epochs=3 --engine numpy")
        Path(f"train{ending}").unlink() if ending else shutil.rmtree("train")
        Path("first").rename("model")
        shell("export --model model --output plain.onnx --engine numpy")
        shell("export --model model --output whole.onnx --prepare --engine numpy")
        onnx.checker.check_model("whole.onnx", full_check=True)
        return shell(f"evaluate --model model --data test{ending} --json --engine numpy")

    return run


def runtime(name):
    session = onnxruntime.InferenceSession(f"{name}.onnx")
    names = [item.name for item in session.get_inputs()]
    return lambda *feeds: session.run(None, dict(zip(names, feeds, strict=True)))[0]


def metadata(key):
    return json.loads({x.key: x.value for x in onnx.load("plain.onnx").metadata_props}[key])


def by_hand(path, height, width):
    """The steps that `export` states for the nets of `new`."""
    resized = Image.open(path).convert("RGB").resize((width, height), Image.BILINEAR)
    return (np.float32(resized).transpose(2, 0, 1)[None] - 128) / 64


def enlarged(planes, path):
    size = Image.open(path).size
    return np.array([Image.fromarray(plane).resize(size, Image.BILINEAR) for plane in planes])


def raw(path):
    return np.asarray(Image.open(path).convert("RGB"))[None]


def test_classify(trained, shell, random):
    sets.classify("train", random), sets.classify("test", random, classes=sets.CLASSES[::2])
    report = trained("classify", "--size=8x12")
    paths, names = sorted(Path("test").glob("*/*")), metadata("classes")
    plain, whole = runtime("plain"), runtime("whole")
    routes = [
        [x["prediction"] for x in shell("predict --model model --json --engine numpy test")],
        [x.value for x in caffelike.predict("model", [raw(path)[0] for path in paths])],
        [names[plain(by_hand(path, 8, 12)).argmax()] for path in paths],
        [names[whole(raw(path))[0]] for path in paths],
    ]
    truth = np.array([path.parent.name for path in paths])
    assert report["samples"] == 24
    for predicted in map(np.array, routes):
        assert report["metrics"]["accuracy"] == pytest.approx(np.mean(predicted == truth))
        assert report["classes"]["red"]["recall"] == np.mean(predicted[truth == "red"] == "red")
    assert {"confusion.png", "worst.png"} <= {path.name for path in Path("model").iterdir()}


def maps_of(folder, count=12):
    return [np.asarray(Image.open(f"{folder}/{index}.png")) for index in range(count)]


@pytest.mark.parametrize(
    ("labels", "fit"), [([0, 1, 2], "STRETCH"), ([0, 1, 299], "STRETCH"), ([0, 7, 2000], "PAD")]
)
def test_segment(trained, shell, random, labels, fit):
    sets.segment("train", random, labels=labels), sets.segment("test", random, labels=labels)
    report = trained("segment", "--size=13x14", edit=("colors:", f"fit: {fit}\n      colors:"))
    shell("predict --model model --output out --engine numpy test/images")
    paths, truth = [f"test/images/{index}.png" for index in range(12)], maps_of("test/labels")
    plain, whole = runtime("plain"), runtime("whole")
    routes = [maps_of("out"), [whole(raw(path))[0] for path in paths]]
    if fit == "STRETCH":
        routes.append([enlarged(plain(by_hand(x, 13, 14))[0], x).argmax(0) for x in paths])
    for route, tolerance in zip(routes, (1e-9, 2e-3, 1e-9), strict=False):
        assert [x.shape for x in route] == [x.shape for x in truth]
        true, predicted = (np.concatenate([x[1:].ravel() for x in y]) for y in (truth, route))
        ious = [
            np.sum((true == k) & (predicted == k)) / np.sum((true == k) | (predicted == k))
            for k in np.union1d(true, predicted)
        ]
        assert report["metrics"]["mean_iou"] == pytest.approx(np.mean(ious), abs=tolerance)
    assert Image.open("out/0.view.png").mode == "RGB"


def test_depth(trained, shell, random):
    sets.depth("train", random), sets.depth("test", random)
    report = trained("depth", "--size=16")
    shell("predict --model model --output out --engine numpy test/images")
    paths, plain, whole = (
        [f"test/images/{n}.png" for n in range(12)],
        *map(runtime, ["plain", "whole"]),
    )
    true = np.concatenate([x.ravel() for x in maps_of("test/depths")])
    assert maps_of("out")[0].dtype == np.uint16
    for route in (
        maps_of("out"),
        [whole(raw(path)) for path in paths],
        [np.exp(enlarged(plain(by_hand(path, 16, 16))[0], path)) for path in paths],
    ):
        ratio = np.concatenate([x.ravel() for x in route])[true > 0] / true[true > 0]
        delta1 = np.mean(np.maximum(ratio, 1 / ratio) < 1.25)
        assert report["metrics"]["delta1"] == pytest.approx(delta1, abs=2e-3)
        assert report["metrics"]["abs_rel"] == pytest.approx(np.abs(ratio - 1).mean(), rel=1e-3)


@pytest.mark.parametrize("regress", [False, True])
def test_table(trained, shell, random, regress):
    sets.table("train.csv", random, regress=regress), sets.table("test.csv", random, 30, regress)
    report = trained("table", "--target=answer", ending=".csv")
    shell("predict --model model --output out.csv --engine numpy test.csv")
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    numbers = np.array([[float(row[name] or "nan") for name in ("size", "age")] for row in rows])
    towns = np.array([[row["town"]] for row in rows], object)
    stored = metadata("preparation")
    (size, town, age), target = stored["inputs"]["columns"], stored["target"]
    filled = np.where(np.isnan(numbers), [size["fill"], age["fill"]], numbers)
    scaled = (filled - [size["mean"], age["mean"]]) / [size["std"], age["std"]]
    parts = [scaled[:, :1], towns == town["categories"], scaled[:, 1:], np.isnan(numbers[:, 1:])]
    plain, whole = runtime("plain")(np.float32(np.hstack(parts))), runtime("whole")(numbers, towns)
    routes = [
        [row["prediction"] for row in rows],
        [x.value for x in caffelike.predict("model", rows)],
    ]
    truth = np.array([row["answer"] for row in rows])
    if regress:
        for route in (*routes, whole, plain[:, 0] * target["std"] + target["mean"]):
            rmse = np.sqrt(np.mean((np.float64(route) - np.float64(truth)) ** 2))
            assert report["metrics"]["rmse"] == pytest.approx(rmse, rel=1e-5)
    else:
        names = np.array(metadata("classes"))
        for route in (*routes, names[whole], names[plain.argmax(1)]):
            assert report["metrics"]["accuracy"] == pytest.approx(np.mean(truth == route))
