"""The forks' training layers against their definitions, written out in float64 or by hand."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.diagnostics import ConfigError, DataError
from tests.support import LayerCase, assert_close, net_from_text, normal

LOG2 = math.log(2)


def margin(settings):
    return f'type: "MarginInnerProduct" margin_inner_product_param {{ {settings} }}'


def test_center_loss_moves_centres_whatever_its_weight(engine):
    layer = 'type: "CenterLoss" loss_weight: 0.5 center_loss_param { num_output: 3 }'
    case = LayerCase(engine, layer, [[[1], [4], [8]], [0, 2, 0]], params=[[[2], [9], [3]]])
    assert_close(case.forward(), (1 + 1 + 36) / 6)
    assert_close(case.backward()[0], np.array([[-1], [1], [6]]) * 0.5 / 3)
    assert_close(case.blobs[0].diff, [[(1 - 6) / 3], [0], [-1 / 2]])


@pytest.mark.parametrize(
    ("m", "name"), [(1, "SINGLE"), (2, "DOUBLE"), (3, "TRIPLE"), (4, "QUADRUPLE")]
)
def test_a_margin_follows_the_paper_at_every_angle(engine, m, name):
    angles, lengths = np.linspace(0.05, 3.1, 14), np.linspace(0.5, 4, 14)
    x = np.column_stack([np.cos(angles), np.sin(angles)]) * lengths[:, None]
    layer = margin(f"num_output: 2 type: {name} base: 8 gamma: 1 power: 2 iteration: 2")
    case = LayerCase(engine, layer, [x, np.zeros(14)], params=[[[3, 0], [0, 0.5]]])
    blend, turns = 8 / 4**2, np.floor(m * angles / np.pi)
    psi = (-1) ** turns * np.cos(m * angles) - 2 * turns
    scores = (lengths * psi + blend * x[:, 0]) / (1 + blend)
    assert_close(case.forward(), np.column_stack([scores, x[:, 1]]))
    assert_close(case.blobs[0].data, np.eye(2))

    a = (-1) ** turns * m * np.sin(m * angles) / np.sin(angles)
    b = (psi - a * np.cos(angles)) / lengths
    slope = (np.outer(a, [1, 0]) + b[:, None] * x) / np.hypot(a, b)[:, None]
    dy = normal(14, 2)
    dx = dy[:, :1] * (slope + np.array([blend, 0])) / (1 + blend) + np.outer(dy[:, 1], [0, 1])
    assert_close(case.backward(dy)[0], dx)
    assert_close(case.blobs[0].diff, dy.T @ x)


def test_features_and_weights_of_length_zero_give_no_nan(engine):
    layer = margin("num_output: 2 type: QUADRUPLE")
    case = LayerCase(engine, layer, [[[0, 0], [2, 0]], [0, 0]], params=[[[1, 0], [0, 0]]])
    assert_close(case.forward(), [[0, 0], [2, 0]])
    assert np.isfinite(case.backward(np.ones((2, 2)))[0]).all()


SPHERE = """
layer { name: "data" type: "DummyData" top: "x" top: "label" dummy_data_param {
        shape { dim: [4, 3] } data_filler { type: "gaussian" }
        shape { dim: 4 } data_filler { value: 1 } } }
layer { name: "feature" type: "InnerProduct" bottom: "x" top: "feature"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "score" bottom: "feature" bottom: "label" top: "score" top: "lambda"
        type: "MarginInnerProduct" margin_inner_product_param {
            num_output: 3 type: TRIPLE base: 9 gamma: 1 iteration: 2
            weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "score" bottom: "label" top: "loss" }
"""


def write_sphere():
    Path("net.prototxt").write_text(SPHERE)
    Path("solver.prototxt").write_text(
        'net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed" random_seed: 1 snapshot_prefix: "run" '
        "test_iter: 2 test_interval: 2"
    )


def test_a_stored_snapshot_keeps_the_count_of_passes():
    """The files are those of `write_sphere` after three steps, and never change."""
    write_sphere()
    solver = caffelike.get_solver("solver.prototxt", engine="numpy")
    solver.restore(Path(__file__).parent / "stored" / "v2_margin_iter_3.solverstate")
    solver.step(3)
    for net in (solver.net, *solver.test_nets):
        assert_close(net.blobs["lambda"].data, [9 / (1 + 2 + 6)])


def test_lambda_goes_on_falling_after_a_resume(engine):
    write_sphere()
    unbroken, resumed = (caffelike.get_solver("solver.prototxt", engine=engine) for _ in range(2))
    unbroken.step(3)
    unbroken.snapshot()
    resumed.restore("run_iter_3.solverstate")
    for solver in (unbroken, resumed):
        solver.step(3)
        assert_close(solver.net.blobs["lambda"].data, [9 / (1 + 2 + 6)])
        assert_close(solver.test_nets[0].blobs["lambda"].data, [9 / (1 + 2 + 6)])
    assert np.array_equal(*(solver.net.params["score"][0].data for solver in (unbroken, resumed)))


@pytest.mark.parametrize(
    ("layer", "code"),
    [
        ('type: "Accuracy" bottom: "score"', "odd-loss-input"),
        ('type: "CenterLoss" bottom: "feature" center_loss_param { num_output: 3 }',
         "no-loss-weight"),
    ],
)  # fmt: skip
def test_a_figure_that_would_mislead_gets_a_warning(layer, code):
    text = f'{SPHERE} layer {{ name: "y" {layer} bottom: "label" top: "y" }}'
    Path("net.prototxt").write_text(text)
    assert [found.code for found in caffelike.validate("net.prototxt")] == [code]


def test_lambda_goes_on_falling_when_the_batch_changes(engine):
    case = LayerCase(engine, margin("num_output: 2 gamma: 1"), [normal(2, 2), [0, 1]], tops=2)
    for done, batch in enumerate((2, 3, 5, 4, 2, 6), 1):
        case.net.blobs["bottom0"].reshape(batch, 2)
        case.net.blobs["bottom1"].reshape(batch)
        assert_close(case.net.forward()["top1"], [1 / (1 + done)])


def test_a_pass_that_fails_is_not_counted():
    Path("net.prototxt").write_text(SPHERE)
    Path("solver.prototxt").write_text('net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed"')
    solver = caffelike.get_solver("solver.prototxt", engine="numpy")
    for done in (3, 4):
        solver.net.blobs["label"].data[...] = 9
        with pytest.raises(DataError):
            solver.step(1)
        solver.net.blobs["label"].data[...] = 1
        solver.step(1)
        assert_close(solver.net.blobs["lambda"].data, [9 / (1 + done)])


def test_a_deploy_net_scores_without_labels():
    Path("net.prototxt").write_text(SPHERE)
    deploy = derive(load_net("net.prototxt"))
    assert ([feed.name for feed in deploy.feeds], deploy.outputs) == (["x"], ["prob"])
    assert list(deploy.layers[1].param.top) == ["score"]


@pytest.mark.parametrize("kind", ["SmoothL1LossOHEM", "SmoothL1Loss"])
@pytest.mark.parametrize(
    ("settings", "divisor"),
    [
        ("", 4), ("normalization: FULL", 4), ("normalize: false", 2), ("normalization: NONE", 1),
        ("normalization: PRE_FIXED pre_fixed_normalizer: 8", 8),
        ("normalization: PRE_FIXED pre_fixed_normalizer: 0.5", 1),
    ],
)  # fmt: skip
def test_rfcns_box_loss_has_two_names(kind, settings, divisor):
    x, weights = np.reshape([1, 2, 6, -8, 0, 0, -1, 0], (2, 2, 1, 2)), np.full((2, 2, 1, 2), 0.5)
    layer = f'type: "{kind}" loss_weight: [3, 0] loss_param {{ {settings} }}'
    case = LayerCase("numpy", layer, [x, 0 * x, weights], tops=2)
    loss, each = case.forward()
    assert_close(each, [[[[0.125 + 2.5, 0.5 + 3.5]]], [[[0.125, 0]]]])
    assert_close(loss, 6.75 / divisor)
    dx, dtarget, _ = case.backward()
    assert_close(dx, (x / 2).clip(-1, 1) * 3 / divisor)
    assert_close(dtarget, -dx)


def test_a_third_top_holds_each_labels_weighted_cost(engine):
    layer = """type: "SoftmaxWithLossOHEM"
        loss_param { ignore_label: -1 weight_by_label_freqs: true class_weighting: [3, 5] }"""
    loss, _, each = LayerCase(engine, layer, [np.zeros((3, 2)), [1, -1, 0]], tops=3).forward()
    assert_close(each, [5 * LOG2, 0, 3 * LOG2])
    assert_close(loss, 4 * LOG2)


def test_each_image_keeps_its_hardest_regions(engine):
    rois = np.outer([0, 1, 0, 0, 2, 0, 1], [1, 0, 0, 0, 0])
    bottoms = [rois, [5, 1, 9, 5, 0, 2, 1], np.arange(7), np.full((7, 2), 3)]
    layer = 'type: "BoxAnnotatorOHEM" box_annotator_ohem_param { roi_per_img: 2 }'
    labels, weights = LayerCase(engine, layer, bottoms, tops=2).forward()
    assert labels.tolist() == [0, 1, 2, -1, 4, -1, 6]
    assert weights.tolist() == [[3 * (label >= 0)] * 2 for label in labels]


def test_heds_loss_balances_each_picture_and_passes_over_other_targets(engine):
    layer = 'type: "SigmoidCrossEntropyLoss" loss_param { balanced: true }'
    targets = [[1, 0, 0, 0, 0.5], [0] * 5, [0.5] * 5]
    case = LayerCase(engine, layer, [np.zeros((3, 5)), targets])
    assert_close(case.forward(), (0.75 + 3 * 0.25) * LOG2 / 3)
    assert_close(case.backward()[0] * 6, [[-0.75, 0.25, 0.25, 0.25, 0], [0] * 5, [0] * 5])


ALIGN = 'type: "ROIAlign" roi_pooling_param { pooled_h: 2 pooled_w: 4 spatial_scale: 0.5 %s }'


@pytest.mark.parametrize("pad", [0, 0.25])
def test_roi_align_reads_a_ramp_at_the_corners_of_the_bins(engine, pad):
    ramp = np.arange(2 * 4 * 6).reshape(2, 1, 4, 6)
    rois = np.array([[1, 0, 0, 12, 8], [0, 3, 1, 6, 4], [1, -4, 5, 20, 9], [0, 5, 5, 2, 7]])
    expected = np.zeros((4, 1, 3, 5))
    for (index, (image, *box)), i, j in itertools.product(enumerate(rois), range(3), range(5)):
        first, last = np.reshape(box, (2, 2))
        first, last = first - pad * (last - first + 1), last + pad * (last - first + 1)
        x, y = (first + (last - first) * [j / 4, i / 2]) / 2 - 0.5
        if all(last > first) and -0.5 <= x <= 5.5 and -0.5 <= y <= 3.5:
            expected[index, 0, i, j] = 24 * image + 6 * y.clip(0, 3) + x.clip(0, 5)
    assert_close(LayerCase(engine, ALIGN % f"pad_ratio: {pad}", [ramp, rois]).forward(), expected)


@pytest.mark.parametrize(
    ("layer", "second", "message"),
    [
        (ALIGN % "", [[1, 0, 0, 1, 1]], "holds 1: it needs an image number below 1"),
        (ALIGN % "", [[0, 0, math.nan, 1, 1]], "holds nan"),
        (margin("num_output: 2"), [2], "label 2"),
        ('type: "CenterLoss" center_loss_param { num_output: 2 }', [-1], "label -1"),
    ],
)
def test_a_number_that_stands_for_nothing_is_refused(engine, layer, second, message):
    with pytest.raises(DataError, match=message):
        LayerCase(engine, layer, [normal(1, 2, 3, 3), second]).forward()


def softmax(settings):
    return f'type: "SoftmaxWithLoss" loss_param {{ {settings} }}'


MISTAKES = {
    softmax("normalization: PRE_FIXED"): "belongs to SmoothL1LossOHEM",
    softmax("balanced: true"): "belongs to SigmoidCrossEntropyLoss",
    softmax("weight_by_label_freqs: true"): "needs a `class_weighting`",
    softmax("weight_by_label_freqs: true class_weighting: [1, 2]"): "2 values of `class_weighting`",
    softmax("weight_by_label_freqs: true class_weight: 1"): "not both",
    'type: "SmoothL1Loss" smooth_l1_loss_param { } loss_param { normalization: PRE_FIXED }': "mix",
    'type: "ROIAlign" roi_align_param { pooled_h: 7 }': "ROIAlign is not Cascade R-CNN's",
    'type: "ROIPooling" roi_pooling_param { pooled_h: 1 pooled_w: 1 pad_ratio: 1 }': "to ROIAlign",
    'type: "L1Loss" l1_loss_param { l2_per_location: true }': "FlowNet",
    'type: "CenterLoss"': "`num_output` above 0",
    margin("num_output: 2 gamma: -1"): "`gamma` of 0 or more",
    margin("num_output: 2 axis: 0"): "needs 1 labels",
}


@pytest.mark.parametrize("layer", MISTAKES)
def test_a_mistake_is_named(layer):
    with pytest.raises(ConfigError, match=MISTAKES[layer]):
        LayerCase("numpy", layer, [normal(2, 3), [0, 1]])


def test_bilinear_upsampling_keeps_caffe_1s_off_centre_kernel():
    net = net_from_text("""input: "x" input_dim: [1, 1, 2, 2]
        layer { name: "up" type: "Deconvolution" bottom: "x" top: "y" convolution_param {
            num_output: 1 kernel_size: [3, 4] weight_filler { type: "bilinear_upsampling" } } }""")
    assert_close(net.params["up"][0].data[0, 0], np.outer([1, 3, 3], [1, 3, 3, 1]) / 16)
