"""Kinks, extremes, and the places where Caffe is wrong or aborts."""

import math

import numpy as np
import pytest

import caffelike
from caffelike.formats.blobs import blob_from_array
from tests.support import LayerCase, assert_close, net_from_text, normal


@pytest.mark.parametrize(
    ("layer", "x", "y", "slope"),
    [
        ('"AbsVal"', [-2, 0, 2], [2, 0, 2], [-1, 0, 1]),
        ('"BNLL"', [-200, 0, 200], [0, math.log(2), 200], [0, 0.5, 1]),
        ('"Clip" clip_param { min: -1 max: 2 }', [-2, -1, 2, 3], [-1, -1, 2, 2], [0, 1, 1, 0]),
        ('"ELU" elu_param { alpha: 2 }', [-200, 0, 200], [-2, 0, 200], [0, 2, 1]),
        ('"Power" power_param { power: 3 }', [-2, 0, 1], [-8, 0, 1], [12, 0, 3]),
        ('"Power" power_param { power: 0 }', [-2, 0, np.inf], [1, 1, 1], [0, 0, 0]),
        ('"PReLU"', [-4, 0, 4], [-1, 0, 4], [0.25, 0.25, 1]),
        ('"Sigmoid"', [-200, 0, 200], [0, 0.5, 1], [0, 0.25, 0]),
        ('"Swish"', [-200, 0, 200], [0, 0, 200], [0, 0.5, 1]),
        (
            '"Swish" swish_param { beta: 2 }',
            [math.log(3) / 2],
            [0.75 * math.log(3) / 2],
            [0.75 + 0.75 * 0.25 * math.log(3)],
        ),
        ('"TanH"', [-200, 0, 200], [-1, 0, 1], [0, 1, 0]),
        ('"Threshold"', [-1, 0, 1], [0, 0, 1], [0, 0, 0]),
    ],
)
def test_activations_at_kinks_and_extremes(engine, layer, x, y, slope):
    case = LayerCase(engine, f"type: {layer}", [[x]])
    assert_close(case.forward(), [y])
    assert_close(case.backward(1)[0], [slope])


def test_argmax_ranks_nan_first_and_infinities_like_any_value(engine):
    layer = 'type: "ArgMax" argmax_param { top_k: 4 out_max_val: true }'
    places, values = LayerCase(engine, layer, [[[-np.inf, np.nan, 2, -np.inf]]]).forward()[0]
    assert places.tolist() == [1, 2, 3, 0]
    np.testing.assert_array_equal(values, [np.nan, 2, -np.inf, -np.inf])


def test_mvn_of_a_constant_is_zero_and_has_a_finite_gradient(engine):
    case = LayerCase(engine, 'type: "MVN"', [np.full((1, 2, 2, 2), 3)])
    assert not case.forward().any()
    assert np.isfinite(case.backward(normal(1, 2, 2, 2))[0]).all()


def test_spp_gives_every_bin_some_cells(engine):
    x = np.arange(25).reshape(1, 1, 5, 5)
    y = LayerCase(engine, 'type: "SPP" spp_param { pyramid_height: 3 }', [x]).forward()
    # The four bins of an axis cover the cells 0-1, 1-2, 2-3 and 3-4.
    assert_close(y[0, 5:], x[0, 0, 1:, 1:].ravel())


def test_spp_keeps_its_size_when_the_image_changes(engine):
    case = LayerCase(engine, 'type: "SPP" spp_param { pyramid_height: 3 }', [normal(1, 2, 8, 8)])
    for height, width in [(4, 9), (5, 5), (13, 6)]:
        case.bottoms = [normal(1, 2, height, width)]
        case.net.blobs["bottom0"].reshape(1, 2, height, width)
        y = case.forward()
        assert_close(y[:, 10:].reshape(1, 2, 16).max(2), case.bottoms[0].max((2, 3)))
        assert case.backward(1)[0].sum() == y.size


def test_a_filter_may_keep_nothing(engine):
    net = net_from_text(
        """force_backward: true
        layer { name: "in" type: "Input" top: ["x", "keep"]
                input_param { shape { dim: [3, 2, 2] } shape { dim: 3 } } }
        layer { name: "filter" type: "Filter" bottom: ["x", "keep"] top: "kept" }
        layer { name: "rows" type: "Reshape" bottom: "kept" top: "rows"
                reshape_param { shape { dim: [0, -1] } } }
        layer { name: "sum" type: "Reduction" bottom: "rows" top: "sum" loss_weight: 1 }""",
        engine=engine,
    )
    assert net.blobs["rows"].shape == (3, 4)
    x = normal(3, 2, 2)
    for keep in map(np.array, ([1, 0, 1], [0, 0, 0], [1, 1, 1], [0, 1, 0])):
        assert net.forward(x=x, keep=keep)["sum"] == pytest.approx(x[keep == 1].sum(), abs=1e-5)
        assert net.blobs["rows"].shape == (keep.sum(), 4)
        net.backward()
        assert_close(net.blobs["x"].diff, np.ones_like(x) * keep[:, None, None])


def test_a_parameter_adds_to_its_diff(engine):
    case = LayerCase(engine, 'type: "Parameter" parameter_param { shape { dim: 2 } }', [], [[1, 2]])
    assert case.forward().tolist() == [1, 2]
    case.backward([3, 4])
    case.backward([3, 4])
    assert case.blobs[0].diff.tolist() == [6, 8]


def test_hinge_loss_gives_the_same_gradient_twice(engine):
    case = LayerCase(engine, 'type: "HingeLoss"', [[[0.5, -2, 0]], [0]])
    assert case.forward() == pytest.approx(0.5 + 0 + 1)
    assert case.backward()[0].tolist() == case.backward()[0].tolist() == [[-1, 0, 1]]


def test_a_probability_of_zero_has_a_finite_cost(engine):
    case = LayerCase(engine, 'type: "MultinomialLogisticLoss"', [[[0, 1]], [0]])
    assert case.forward() == pytest.approx(20 * math.log(10))


def test_sigmoid_loss_is_exact_for_large_scores(engine):
    case = LayerCase(engine, 'type: "SigmoidCrossEntropyLoss"', [[[-200, 200, 200]], [[1, 1, 0]]])
    assert case.forward() == pytest.approx(400)
    assert_close(case.backward()[0], [[-1, 0, 1]])


def test_class_weights_scale_each_label_but_not_the_divisor(engine):
    layer = 'type: "SoftmaxWithLoss" loss_param { class_weight: [2, 0.5] ignore_label: 9 }'
    case = LayerCase(engine, layer, [np.log([[1, 3]] * 3), [0, 1, 9]])
    assert case.forward() == pytest.approx((2 * math.log(4) + 0.5 * math.log(4 / 3)) / 2)
    assert_close(case.backward()[0], np.array([[-1.5, 1.5], [0.125, -0.125], [0, 0]]) / 2)


def test_infogain_with_an_identity_file_is_the_softmax_loss(engine, tmp_path):
    path = tmp_path / "gain.binaryproto"
    path.write_bytes(blob_from_array(np.eye(3)[None, None]).SerializeToString())
    bottoms = [normal(2, 3, 2), [[0, 2], [1, 1]]]
    layer = f'type: "InfogainLoss" infogain_loss_param {{ source: "{path}" }}'
    infogain = LayerCase(engine, layer, bottoms, tops=2)
    softmax = LayerCase(engine, 'type: "SoftmaxWithLoss"', bottoms, tops=2)
    for got, expected in zip(infogain.forward(), softmax.forward(), strict=True):
        assert_close(got, expected)
    assert_close(infogain.backward()[0], softmax.backward()[0])
    exponentials = np.exp(bottoms[0])
    assert_close(softmax.forward()[1], exponentials / exponentials.sum(1, keepdims=True))


def test_accuracy_counts_ties_against_the_label_and_is_zero_without_labels(engine):
    layer = 'type: "Accuracy" accuracy_param { ignore_label: 9 }'
    assert LayerCase(engine, layer, [[[1, 1], [0, 1]], [0, 1]]).forward() == 0.5
    assert LayerCase(engine, layer, [[[1, 0], [0, 1]], [9, 9]]).forward() == 0


@pytest.mark.parametrize("ratio", [0.2, 0.5])
def test_dropout_zeroes_its_share_independently_and_scales_the_rest(engine, ratio):
    layer = f'type: "Dropout" dropout_param {{ dropout_ratio: {ratio} }}'
    case = LayerCase(engine, layer, [np.ones((100, 20, 10))])
    y = case.forward()
    assert_close(case.backward(1)[0], y)
    assert_close(np.unique(y), [0, 1 / (1 - ratio)])
    dropped, next_dropped, margin = y == 0, case.forward() == 0, 4 * 0.5 / math.sqrt(y.size)
    assert dropped.mean() == pytest.approx(ratio, abs=margin)
    for other in (next_dropped, *(np.roll(dropped, 1, axis) for axis in range(3))):
        assert np.mean(dropped & other) == pytest.approx(ratio**2, abs=margin)
    copying = LayerCase(engine, layer, [y], phase=caffelike.TEST)
    np.testing.assert_array_equal(copying.forward(), y)
