"""From pictures with boxes to a model, through every command."""

import csv
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from PIL import Image

import caffelike
from caffelike.data.picture_survey import PictureSurvey
from caffelike.workflow import priors
from caffelike.workflow.creating import create
from tests.data.annotated import coco, voc, write_text
from tests.data.test_picture_data import save as save_turned
from tests.workflow.sets import classify, save

SMALL = {"widths": [4, 8, 8, 8], "depth": 1, "decoder": 8, "batch": 4}


def write_scenes(folder, random, count):
    """Red and green squares. It gives each picture's name and corners."""
    truths = []
    for index in range(count):
        pixels = random.integers(60, size=(40, 56, 3), dtype=np.uint8)
        (left, top), name = random.integers([34, 18]) + 1, ("red", "green")[index % 2]
        pixels[top : top + 20, left : left + 20, index % 2] = 255
        save(pixels, f"{folder}/images/{index:02}.png")
        text = voc([(name, left + 1, top + 1, left + 20, top + 20)], (40, 56))
        write_text(f"{folder}/annotations/{index:02}.xml", text)
        truths.append((name, [left, top, left + 20, top + 20]))
    return truths


def test_a_detector_is_trained_scored_used_and_exported(shell, random):
    write_scenes("set/train", random, 20)
    truths = write_scenes("set/test", random, 4)
    write_text("set/train/annotations/00.xml", "<annotation")
    said = shell("new detect set --size 32x48")
    assert "Found 19 pictures with boxes" in said and "00.xml` is not well-formed" in said
    caffelike.train("model", epochs=25, base_lr=0.02, test_interval_epochs=25, **SMALL)

    scores = caffelike.evaluate("model", "set/test", output="drawn").to_json()
    assert scores["metrics"]["map"] > 0.9 and scores["classes"]["red"]["support"] == 2
    assert "IoU of 0.5" in scores["definitions"]["map"] and Path("drawn/worst.png").exists()

    found = caffelike.predict("model", "set/test", threshold=0.2)
    for prediction, (name, corners) in zip(found, truths, strict=True):
        assert prediction.value[0].label == name
        assert_allclose(prediction.value[0].box, corners, atol=5)
    assert list(found[0].outputs) == ["detections"]
    best, picture = found[0].value[0], "set/test/images/00.png"
    (record,) = shell(f"predict --model model --threshold 0.2 --json --output drawn {picture}")
    assert record["prediction"][0]["box"] == pytest.approx(best.box)
    assert Image.open("drawn/00.boxes.png").size == (56, 40)
    shell(f"predict --model model --threshold 0.2 --output boxes.csv {picture}")
    row = next(csv.DictReader(Path("boxes.csv").read_text().splitlines()))
    assert (row["prediction"], row["left"]) == ("red", f"{best.box[0]:.1f}")

    caffelike.export("model", "model.onnx", prepare=True)
    pixels = np.asarray(Image.open(picture))[None]
    rows = onnxruntime.InferenceSession("model.onnx").run(None, {"picture": pixels})[0]
    assert_allclose(rows[rows[:, 2].argmax()], [0, best.index, best.score, *best.box], atol=0.1)


def test_what_new_guesses_of_turns_and_crowds_is_said_and_written():
    for name in range(5):
        save_turned(f"set/{name}.png", np.zeros((40, 56, 3), np.uint8), orientation=3)
    write_text("set/boxes.json", coco({f"{x}.png": [("dog", 4, 4, 20, 20)] for x in range(5)}))
    (warning,) = create("detect", "set", "model").warnings
    assert warning.code == "turned-picture" and "AS_STORED" in warning.hint
    assert "difficult_is_crowd: true" in Path("model/net.yaml").read_text()


def test_a_detector_resumes_exactly(random):
    write_scenes("set", random, 10)
    settings = {"epochs": 2, "snapshot_keep": 0, "snapshot_best": False, **SMALL}
    model = caffelike.new("detect", "set", size=32)
    caffelike.train(model, **settings)
    whole = Path("model/snapshots/solver_iter_4.caffemodel").read_bytes()
    for later in Path("model/snapshots").glob("*_4.*"):
        later.unlink()
    assert caffelike.train(model, resume=True, **settings).test[0]["iter"] == 4
    assert Path("model/snapshots/solver_iter_4.caffemodel").read_bytes() == whole


def test_a_detector_can_start_from_a_classifier(random):
    classify("classes", random, count=9)
    caffelike.train(
        caffelike.new("classify", "classes", "first", size=32), epochs=1, widths=[4] * 3
    )
    write_scenes("set", random, 10)
    model = caffelike.new("detect", "set", backbone="first", size=32)
    assert caffelike.train(model, epochs=1, decoder=4).test[-1]["map"] >= 0
    assert not caffelike.validate(model)


def survey_of(size, sides):
    corners = np.hstack([np.zeros_like(sides), sides]) / np.tile(size[::-1], 2)
    return PictureSurvey(sizes=np.array([size]), corners=corners)


@pytest.mark.parametrize(
    ("own", "side", "size"),
    [((100, 120), 25, (100, 120)), ((480, 640), 120, (112, 144)), ((64, 64), 10, (128, 128)),
     ((3000, 3000), 30, (320, 320))],
)  # fmt: skip
def test_pictures_are_as_small_as_their_objects_allow(own, side, size):
    assert priors.input_size(survey_of(own, np.full((9, 2), side))) == size


def test_each_shape_of_box_gets_a_prior_on_a_fitting_map():
    sides = np.array([[10, 40], [30, 30], [120, 90]]).repeat(20, axis=0)
    found = priors.priors_by_step(survey_of((200, 200), sides), (200, 200), [4, 8, 16, 32])
    assert {step: x.tolist() for step, x in found.items()} == {
        32: [[120, 90]],
        8: [[10, 40], [30, 30]],
    }
