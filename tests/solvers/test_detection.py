"""DetectionEvaluate's verdicts, and the mean average precision that a solver makes of them."""

import json
import logging

import numpy as np
import pytest

import caffelike
from caffelike.layers.detection.average_precision import average_precision
from tests.support import LayerCase, net_from_text

A, B, ELSEWHERE = [0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1], [0, 0.6, 0.2, 1]
LABELS = [[0, 1, 0, *A, 0], [0, 1, 1, *B, 0], [1, 1, 0, *A, 0], [1, 2, 0, *B, 1]]
# Class 1 in order of score: true, false (a second claim), false, true, true.
FOUND = [
    [0, 1, 0.8, *A],
    [0, 1, 0.9, *A],
    [0, 1, 0.5, *B],
    [1, 2, 0.3, *B],
    [1, 1, 0.7, *ELSEWHERE],
    [1, 1, 0.6, *A],
]
AP = {"Integral": (1 + 2 / 4 + 3 / 5) / 3, "MaxIntegral": 2.2 / 3, "11point": (4 + 7 * 0.6) / 11}


def verdicts(settings="", found=FOUND, labels=LABELS):
    text = f'type: "DetectionEvaluate" detection_evaluate_param {{ num_classes: 3 {settings} }}'
    return LayerCase("numpy", text, [[[found]], [[labels]]]).forward()[0, 0]


def test_each_box_is_claimed_once_and_a_difficult_one_counts_for_nothing():
    expected = [
        *([-1, 1, 3, -1, -1], [-1, 2, 0, -1, -1]),
        *([0, 1, 0.9, 1, 0], [0, 1, 0.8, 0, 1], [0, 1, 0.5, 1, 0]),
        *([1, 1, 0.7, 0, 1], [1, 1, 0.6, 1, 0], [1, 2, 0.3, 0, 0]),
    ]
    np.testing.assert_allclose(verdicts("evaluate_difficult_gt: false"), expected, 1e-6)


def test_a_crowd_excuses_what_lies_within_it_and_takes_no_true_box_away():
    labels = [[0, 1, 0, 0, 0, 0.5, 0.6, 1], [0, 1, 1, *A, 0]]
    found = [
        [0, 1, 0.9, 0, 0, 0.5, 0.6],  # more like the crowd than like the box
        [0, 1, 0.8, 0.1, 0.1, 0.2, 0.2],
        [0, 1, 0.7, 0.45, 0.1, 0.6, 0.2],  # a third of it is within
        [0, 2, 0.6, 0.1, 0.1, 0.2, 0.2],
    ]
    rows = verdicts("evaluate_difficult_gt: false difficult_is_crowd: true", found, labels)
    assert rows[2:, 3:].tolist() == [[1, 0], [0, 0], [0, 1], [0, 1]]
    with pytest.raises(caffelike.ConfigError, match="evaluate_difficult_gt: false"):
        verdicts("difficult_is_crowd: true")


def test_a_detection_of_an_unknown_class_is_refused():
    with pytest.raises(caffelike.DataError, match="detection of class 3"):
        verdicts(found=[[0, 3, 0.5, *A]])


@pytest.mark.parametrize("text", ["a 10\n", "a 0 10\n", "a 10 wide\n", ""])
def test_a_bad_file_of_sizes_is_refused(write, text):
    with pytest.raises(caffelike.CaffelikeError, match=r"sizes\.txt"):
        verdicts(f'name_size_file: "{write("sizes.txt", text)}"')


def test_padding_is_undone_before_boxes_are_clipped(write):
    """A picture twice as wide as high fills the middle half; the boxes differ only outside it."""
    sizes = f'name_size_file: "{write("sizes.txt", "a 100 200")}" overlap_threshold: 0.9'
    padded = "resize_param { resize_mode: FIT_LARGE_SIZE_AND_PAD height: 30 width: 30 }"
    boxes = {"found": [[0, 1, 1, 0, 0, 1, 1]], "labels": [[0, 1, 0, 0, 0.25, 1, 0.75, 0]]}
    assert [verdicts(sizes + more, **boxes)[-1, 3] for more in ("", f" {padded}")] == [0, 1]


def test_pictures_without_detections_take_their_line_of_sizes(write):
    """In 2 x 2 pixels the boxes overlap by 2 / 3, and in 100 x 100 by about 1 / 3."""
    write("sizes.txt", "a 100 100\nb 100 100\nc 2 2\nd 100 100\n")
    net = net_from_text(
        """layer { name: "in" type: "Input" top: ["loc", "conf", "priors", "label"] input_param {
          shape { dim: [2, 4] } shape { dim: [2, 2] } shape { dim: [1, 2, 4] }
          shape { dim: [1, 1, 1, 8] } } }
        layer { name: "out" type: "DetectionOutput" bottom: ["loc", "conf", "priors"] top: "out"
          detection_output_param { num_classes: 2 confidence_threshold: 0.5 } }
        layer { name: "eval" type: "DetectionEvaluate" bottom: ["out", "label"] top: "eval"
          detection_evaluate_param { num_classes: 2 name_size_file: "sizes.txt" } }"""
    )
    net.blobs["conf"].data[0, 1] = 1
    net.blobs["priors"].data[0, 0] = [0, 0, 1, 1]
    net.blobs["label"].data[...] = [0, 1, 0, 0, 0, 0.34, 1, 0]
    assert [net.forward()["eval"][0, 0, -1, 3] for _ in range(3)] == [0, 1, 0]


@pytest.mark.parametrize("version", AP)
def test_average_precision_is_that_worked_out_by_hand(version):
    scores, is_true = np.array([0.8, 0.9, 0.5, 0.7, 0.6]), np.array([0, 1, 1, 0, 1], bool)
    assert average_precision(scores, is_true, 3, version) == pytest.approx(AP[version])
    assert average_precision(scores[:0], is_true[:0], 3, version) == 0


SOURCE = f"""
import caffe
class Pictures(caffe.Layer):
    turn = 0
    def reshape(self, bottom, top):
        self.rows = [[[0, *x[1:]] for x in rows if x[0] == self.turn] for rows in {FOUND, LABELS}]
        for blob, rows in zip(top, self.rows):
            blob.reshape(1, 1, len(rows), len(rows[0]))
    def forward(self, bottom, top):
        top[0].data[...], top[1].data[...] = self.rows
        self.turn = 1 - self.turn
"""
SOLVER = """
net_param {
  layer { name: "in" type: "Python" top: ["found", "label"] include { phase: TEST }
    python_param { module: "scored_pictures" layer: "Pictures" } }
  layer { name: "eval" type: "DetectionEvaluate" bottom: ["found", "label"] top: "detection_eval"
    include { phase: TEST } detection_evaluate_param { num_classes: 4 } }
  layer { name: "w" type: "Parameter" top: "w" parameter_param { shape { dim: 1 } } loss_weight: 1 }
}
test_iter: 2 test_interval: 1 max_iter: 1 base_lr: 0.1 lr_policy: "fixed" snapshot_prefix: "run"
eval_type: "detection" show_per_class_result: true snapshot_best: true solver_mode: CPU
"""


@pytest.mark.parametrize("version", AP)
def test_a_solver_pools_its_batches_into_one_figure(write, caplog, tmp_path, version):
    write("scored_pictures.py", SOURCE)
    solver = caffelike.get_solver(write("solver.prototxt", f'{SOLVER} ap_version: "{version}"'))
    with caplog.at_level(logging.INFO, "caffelike"):
        solver.solve()
    expected = (AP[version] + 1 + 0) / 3
    assert f"detection_eval = {expected:g}" in caplog.text
    assert f"class1: {AP[version]:g}" in caplog.text
    assert "seen no box of class 3" in caplog.text.replace("`", "")
    events = map(json.loads, (tmp_path / "run_metrics.jsonl").read_text().splitlines())
    scores = [event["outputs"]["detection_eval"] for event in events if event["event"] == "test"]
    assert scores == pytest.approx([expected] * 2)
    assert list(tmp_path.glob("run*best*.caffemodel"))


@pytest.mark.parametrize("setting", ['ap_version: "11Point"', 'eval_type: "detect"'])
def test_an_unknown_kind_of_evaluation_is_refused(write, setting):
    text = SOLVER.replace('eval_type: "detection"', setting)
    with pytest.raises(caffelike.ConfigError, match="the solver has the unknown"):
        caffelike.get_solver(write("solver.prototxt", text))


@pytest.mark.parametrize("coding", ["CORNER", "CENTER_SIZE"])
def test_a_test_net_that_decodes_otherwise_than_training_encodes_is_pointed_out(write, coding):
    solver = f"""test_iter: 1 test_interval: 1 max_iter: 1 base_lr: 1 lr_policy: "fixed"
    net_param {{
      layer {{ name: "in" type: "Input" top: ["x", "priors", "label"] input_param {{
        shape {{ dim: [1, 4] }} shape {{ dim: [1, 2, 4] }} shape {{ dim: [1, 1, 1, 8] }} }} }}
      layer {{ name: "loss" type: "MultiBoxLoss" bottom: ["x", "x", "priors", "label"] top: "loss"
        multibox_loss_param {{ num_classes: 4 code_type: {coding} }} include {{ phase: TRAIN }} }}
      layer {{ name: "out" type: "DetectionOutput" bottom: ["x", "x", "priors"] top: "out"
        detection_output_param {{ num_classes: 4 }} include {{ phase: TEST }} }} }}"""
    found = str(caffelike.validate(write("solver.prototxt", solver)))
    assert ("`out` reads boxes with `code_type: CORNER`" in found) == (coding != "CORNER")
