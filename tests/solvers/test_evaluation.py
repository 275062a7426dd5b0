"""Metrics over a whole set, against tools/record_sklearn_values.py or worked out by hand."""

import json
import math
import statistics
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import caffelike
from caffelike.config import load_net
from caffelike.diagnostics import Report
from caffelike.model import Model
from caffelike.proto import pb
from caffelike.solvers.evaluation import add_metrics, evaluate
from caffelike.solvers.testing import Test

RECORDED = np.load(Path(__file__).with_name("sklearn_values.npz"))
BATCHES = pytest.mark.parametrize("batch", [1, 4, 64])
CLASSES = 'type: "ClassMetrics" top: "accuracy" metrics_param { ignore_label: 255 }'
DEPTHS = 'type: "DepthMetrics" top: "delta1"'
NUMBERS = 'type: "RegressionMetrics" top: "r2"'
TEST = pb.NetState(phase=pb.TEST)


def recorded(case):
    return {key.split("/")[1]: RECORDED[key][()] for key in RECORDED if key.startswith(f"{case}/")}


def write_net(layer, batch, *arrays):
    names = ["prediction", "truth", "mask"][: len(arrays)]
    np.savez("set.npz", **{n: np.array(x, np.float32) for n, x in zip(names, arrays, strict=True)})
    Path("net.prototxt").write_text(f"""
    layer {{ name: "data" type: "ArrayData" top: {names}
             array_data_param {{ source: "set.npz" batch_size: {batch} shuffle: true }} }}
    layer {{ name: "scores" bottom: {names} {layer} }}""")


def model_of(layer, batch, *arrays, engine="numpy"):
    write_net(layer, batch, *arrays)
    return Model.load("net.prototxt", TEST, engine=engine, keep=())


@BATCHES
@pytest.mark.parametrize("case", ["items", "pixels"])
def test_class_metrics_are_scikit_learns(case, batch):
    want = recorded(case)
    found = evaluate(model_of(CLASSES, batch, want["prediction"], want["truth"]))
    names = ["accuracy", "macro_precision", "macro_recall", "macro_f1"]
    names += ["mean_iou"] * (case == "pixels")
    assert found.samples == len(want["truth"])
    assert found.metrics == pytest.approx({name: want[name] for name in names}, rel=1e-12)
    np.testing.assert_array_equal(found.confusion, want["confusion"])
    for metric in ["precision", "recall", "f1"] + ["iou"] * (case == "pixels"):
        *occurring, neither = (row[metric] for row in found.classes.values())
        assert occurring == pytest.approx(want[metric], rel=1e-12)
        assert neither is None
    assert [row["support"] for row in found.classes.values()] == list(want["confusion"].sum(1))
    assert "no label of `4`, `5`" in found.warnings[0]
    json.dumps(found.to_json(), allow_nan=False)


@BATCHES
@pytest.mark.parametrize("case", ["numbers", "columns", "large", "constant"])
def test_regression_metrics_are_scikit_learns(case, batch):
    want = recorded(case)
    found = evaluate(model_of(NUMBERS, batch, want["prediction"], want["truth"]))
    assert found.metrics == pytest.approx({n: want[n] for n in ("rmse", "mae", "r2")}, rel=1e-9)
    assert bool(found.warnings) == (case == "constant")


@BATCHES
def test_depth_metrics_are_eigens(batch):
    random = np.random.default_rng(0)
    truth = random.normal(7, 1, (7, 1, 3, 4)).astype(np.float32)
    guess = (truth + random.normal(0.2, 0.4, truth.shape)).astype(np.float32)
    mask = random.random(truth.shape) < np.linspace(0, 1, 7).reshape(-1, 1, 1, 1)
    truth[~mask] = guess[~mask] = np.nan
    pictures = [
        [(math.exp(y), math.exp(t)) for y, t in zip(ys[m], ts[m], strict=True)]
        for ys, ts, m in zip(guess, truth, mask, strict=True)
    ]
    pixels, mean = [pair for picture in pictures for pair in picture], statistics.fmean
    want = {
        "abs_rel": mean(abs(y - t) / t for y, t in pixels),
        "rmse": mean((y - t) ** 2 for y, t in pixels) ** 0.5,
        "silog": mean(statistics.pstdev(math.log(y / t) for y, t in p) for p in pictures if p),
    } | {f"delta{n}": mean(max(y / t, t / y) < 1.25**n for y, t in pixels) for n in (1, 2, 3)}
    for arrays in ([guess, truth], [guess, np.nan_to_num(truth), mask]):
        found = evaluate(model_of(DEPTHS, batch, *arrays))
        assert found.metrics == pytest.approx(want, rel=1e-9)
        assert not found.warnings
        assert 0 not in [sample.number for sample in found.worst]  # its mask is empty


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("layer", "truth", "want"),
    [
        (CLASSES, [0, 0], {"accuracy": 0.5, "macro_recall": 0.5}),
        (DEPTHS, [[1, 0], [1, 0]], {"delta1": 0.75, "rmse": None, "abs_rel": None, "silog": None}),
        (NUMBERS, [[1, 0], [2, 1]], {"rmse": None, "mae": None, "r2": None}),
    ],
)
def test_a_prediction_that_is_no_number_never_scores(layer, truth, want, bad):
    found = evaluate(model_of(layer, 1, [[1, 0], [bad, 0]], truth))
    assert {name: found.metrics[name] for name in want} == want
    assert "NaN or infinity in 1 prediction" in found.warnings[0]
    assert (found.worst[0].number, found.worst[0].badness) == (1, np.inf)


@pytest.mark.parametrize(("layer", "truth"), [(CLASSES, 255), (DEPTHS, np.nan), (NUMBERS, np.nan)])
def test_with_nothing_to_score_there_is_no_figure(layer, truth):
    found = evaluate(model_of(layer, 2, [[0.0]] * 3, [truth] * 3))
    assert set(found.metrics.values()) == {None}
    assert "nothing to score" in found.warnings[0]
    assert not found.worst


def test_an_ignored_class_is_in_no_mean():
    layer = 'type: "ClassMetrics" top: "mean_iou" metrics_param { ignore_label: 2 }'
    found = evaluate(model_of(layer, 3, np.eye(3)[[0, 1, 2, 0]], [0, 1, 1, 2]))
    assert found.metrics["mean_iou"] == (1 + 0.5) / 2
    assert list(found.classes) == ["0", "1"]
    assert not found.warnings


@BATCHES
def test_the_worst_samples_are_the_most_surely_wrong(batch):
    scores = [[1, 0], [0, 3], [0, 1], [5, 0], [0, 2], [9, 0]]
    found = evaluate(model_of(CLASSES, batch, scores, [0, 0, 0, 0, 0, 255]), worst=3)
    assert [(s.number, s.badness, s.predicted, s.truth) for s in found.worst] == [
        (1, 3, 1, 0), (4, 2, 1, 0), (2, 1, 1, 0),
    ]  # fmt: skip


def test_a_label_that_is_no_class_is_refused():
    with pytest.raises(caffelike.DataError, match="got the label 2 in `truth`"):
        evaluate(model_of(CLASSES, 2, [[1, 0]] * 2, [0, 2]))


def test_a_top_must_name_a_metric():
    write_net('type: "ClassMetrics" top: "acuracy"', 2, [[1, 0]], [0])
    [error] = caffelike.validate("net.prototxt")
    assert (error.line, error.hint) == (4, "did you mean `accuracy`?")


@pytest.mark.parametrize(
    "layer",
    [
        'type: "Accuracy" top: "accuracy" accuracy_param { ignore_label: 255 }',
        'type: "SoftmaxWithLoss" top: "loss" loss_param { ignore_label: 255 }',
    ],
)
def test_a_net_without_pooled_metrics_is_given_some(layer):
    want = recorded("pixels")
    write_net(layer, 4, want["prediction"], want["truth"])
    config = load_net("net.prototxt", Report())
    add_metrics(config, TEST)
    found = evaluate(Model.load(config.message, TEST, engine="numpy", keep=()))
    for name in ("accuracy", "mean_iou"):
        assert found.metrics[name] == pytest.approx(want[name], rel=1e-12)
    assert ("loss" in found.metrics) == ("loss" in layer)


@pytest.mark.parametrize(
    "settings",
    [
        *(f"normalization: {mode}" for mode in ("VALID", "FULL", "BATCH_SIZE", "NONE")),
        "normalization: WEIGHTED class_weight: [0.1, 0.2, 3, 0, 1, 1]",
    ],
)
def test_the_loss_of_a_whole_set_is_that_of_one_batch_of_it(engine, settings):
    want = recorded("pixels")
    layer = f"""type: "SoftmaxWithLoss" top: "loss" loss_weight: 2
        loss_param {{ ignore_label: 255 {settings} }}"""
    one = model_of(layer, 11, want["prediction"], want["truth"]).forward()
    scores = Test(model_of(layer, 3, want["prediction"], want["truth"], engine=engine)).run()
    assert [scores.loss, 2 * scores.outputs["loss"][0]] == pytest.approx([one, one], rel=1e-5)


def test_a_mean_over_a_smaller_last_batch_weighs_less(engine):
    layer = 'type: "EuclideanLoss"'
    assert Test(model_of(layer, 2, [0, 0, 6], [0, 0, 0], engine=engine)).run().loss == 36 / 2 / 3


@pytest.mark.parametrize("passes", [None, 3])
def test_accuracy_is_pooled_over_the_labels_that_count(engine, passes):
    layer = 'type: "Accuracy" top: ["all", "each"] accuracy_param { ignore_label: 9 }'
    guesses, labels = np.eye(3)[[0, 0, 0, 1, 0, 0]], [0, 9, 1, 1, 9, 9]
    model = model_of(layer, 2, guesses, labels, engine=engine)
    scores = Test(model, passes).run()
    assert scores.outputs["all"] == pytest.approx([2 / 3])
    assert scores.outputs["each"] == pytest.approx([1, 0.5, 0])
    assert list(scores.cautions(model.graph)) == [
        "`each` has seen no label of `2`, and shows 0 for such a class"
    ]


def test_the_prediction_is_told_from_the_truth_by_its_weights():
    def write(judge):
        write_net('type: "Silence"', 2, [[0], [0], [0]], [[1], [2], [6]])
        Path("net.prototxt").write_text(f"""{Path("net.prototxt").read_text()}
        layer {{ name: "fc" type: "InnerProduct" bottom: "prediction" top: "fc"
                 inner_product_param {{ num_output: 1 }} }}
        layer {{ name: "judge" bottom: ["truth", "fc"] {judge} }}""")

    write(NUMBERS)
    assert "swap the first two bottoms" in [f.hint for f in caffelike.validate("net.prototxt")]
    write('type: "EuclideanLoss"')
    config = load_net("net.prototxt", Report())
    add_metrics(config, TEST)
    found = evaluate(Model.load(config.message, TEST, engine="numpy"))
    assert found.metrics["r2"] == pytest.approx(1 - (1 + 4 + 36) / (4 + 1 + 9))


def save(path, pixels, dtype=np.uint8):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.array(pixels, dtype)).save(path)


def picture_model(settings, tops, layers):
    Path("net.prototxt").write_text(f"""
    layer {{ name: "data" type: "PictureData" top: {tops} picture_data_param {{
             source: "set" batch_size: 2 colors: GREY {settings} }} }} {layers}""")
    return Model.load("net.prototxt", TEST, engine="numpy", keep=())


def test_depths_are_scored_in_their_files_unit_and_at_their_own_size():
    save("set/images/a.png", np.zeros((2, 2)))
    save("set/depths/a.png", [[1000, 1000], [0, 3000]], np.uint16)
    save("set/images/b.png", np.zeros((4, 4)))
    save("set/depths/b.png", np.full((4, 4), 1100), np.uint16)
    layer = 'layer { name: "m" type: "DepthMetrics" bottom: ["x", "depth", "mask"] top: "rmse" }'
    settings = "task: DEPTH height: 2 width: 2 depth_scale: 0.001"
    model = picture_model(settings, ["x", "depth", "mask"], layer)  # it predicts 1 m everywhere
    found = evaluate(model)
    assert found.metrics["rmse"] == pytest.approx(((2000**2 + 16 * 100**2) / 19) ** 0.5)
    assert [(s.name, s.truth.shape) for s in found.worst] == [("a.png", (2, 2)), ("b.png", (4, 4))]
    in_training = Test(model).run().outputs["rmse"]
    assert in_training == pytest.approx([((2000**2 + 4 * 100**2) / 7) ** 0.5])
    picture_model(settings, ["x", "depth", "mask"], layer.replace(', "mask"', ""))
    assert any("holes count" in finding.message for finding in caffelike.validate("net.prototxt"))


def test_label_maps_bring_their_class_names_and_their_ignore_label():
    save("set/images/a.png", [[0, 0], [9, 9]])
    save("set/labels/a.png", [[0, 1], [1, 255]])
    layers = """layer { name: "half" type: "Power" bottom: "x" top: "half"
                        power_param { scale: 0 shift: 0.5 } }
        layer { name: "score" type: "Concat" bottom: ["half", "x"] top: "score" }
        layer { name: "m" type: "ClassMetrics" bottom: ["score", "label"] top: "recall" }"""
    model = picture_model('task: SEGMENT class_name: ["sky", "road"]', ["x", "label"], layers)
    lines = Test(model).run().describe(model.graph)
    assert list(lines) == ["recall = 1 (sky)", "recall = 0.5 (road)"]
    road = {"precision": 1, "recall": 0.5, "f1": 2 / 3, "iou": 0.5, "support": 2}
    assert evaluate(model).classes["road"] == road


def test_a_tables_numbers_are_scored_in_their_columns_unit():
    Path("t.csv").write_text("x,price\n1.5,100.5\n2.5,200.5\n0.5,600.5\n")
    Path("net.prototxt").write_text("""
    layer { name: "data" type: "TableData" top: ["x", "y"]
            table_data_param { source: "t.csv" target: "price" task: REGRESS batch_size: 2 } }
    layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc"
            inner_product_param { num_output: 1 } }
    layer { name: "m" type: "RegressionMetrics" bottom: ["fc", "y"] top: "mae" }""")
    model = Model.load("net.prototxt", TEST, engine="numpy", keep=())  # it predicts the mean
    assert Test(model).run().outputs["mae"] == pytest.approx([200])
    assert evaluate(model).metrics == pytest.approx(
        {"mae": 200, "r2": 0, "rmse": statistics.pstdev([100, 200, 600])}, abs=1e-6
    )
