"""Fillers, by the statistics of a convolution's first weights."""

import math

import numpy as np
import pytest

import caffelike
from tests.support import assert_close, net_from_text

OUTPUTS, INPUTS = 100, 40
FANS = {"FAN_IN": INPUTS * 9, "FAN_OUT": OUTPUTS * 9, "AVERAGE": (INPUTS + OUTPUTS) * 9 / 2}


def weights(filler, kernel="kernel_size: 3", layers=1):
    text = f"""layer {{ name: "in" type: "Input" top: "x"
                        input_param {{ shape {{ dim: [1, {INPUTS}, 4, 4] }} }} }}"""
    for index in range(layers):
        text += f"""layer {{ name: "conv{index}" type: "Convolution" bottom: "x" top: "y{index}"
            convolution_param {{ num_output: {OUTPUTS} {kernel}
                                 weight_filler {{ {filler} }} }} }}"""
    return np.concatenate([blobs[0].data for blobs in net_from_text(text).params.values()])


def assert_moments(values, mean, std, kurtosis):
    error = 4 / math.sqrt(values.size)  # four standard errors
    assert values.mean() == pytest.approx(mean, abs=error * std)
    assert values.std() == pytest.approx(std, rel=error)
    assert np.mean(((values - mean) / std) ** 4) == pytest.approx(kurtosis, abs=10 * error)


def test_constant():
    assert np.unique(weights("value: -0.5")).tolist() == [-0.5]
    assert not weights("").any()


def test_uniform():
    values = weights('type: "uniform" min: -1 max: 3')
    assert_moments(values, 1, 4 / math.sqrt(12), kurtosis=1.8)
    assert -1 <= values.min() < values.max() <= 3


def test_gaussian():
    assert_moments(weights('type: "gaussian" mean: 2 std: 0.5'), 2, 0.5, kurtosis=3)


def test_sparse_gaussian_keeps_that_many_weights_per_input():
    values = weights('type: "gaussian" sparse: 15')
    assert np.count_nonzero(values, axis=0).mean() == pytest.approx(15, abs=0.8)
    assert_moments(values[values != 0], 0, 1, kurtosis=3)


@pytest.mark.parametrize("norm", FANS)
def test_xavier(norm):
    values = weights(f'type: "xavier" variance_norm: {norm}')
    assert_moments(values, 0, math.sqrt(1 / FANS[norm]), kurtosis=1.8)
    assert np.abs(values).max() == pytest.approx(math.sqrt(3 / FANS[norm]), rel=1e-3)


@pytest.mark.parametrize("norm", FANS)
def test_msra(norm):
    values = weights(f'type: "msra" variance_norm: {norm}')
    assert_moments(values, 0, math.sqrt(2 / FANS[norm]), kurtosis=3)


def test_positive_unitball_sums_to_one_per_output():
    values = weights('type: "positive_unitball"')
    assert_close(values.sum((1, 2, 3)), np.ones(OUTPUTS))
    assert values.min() >= 0
    assert values.std() / values.mean() == pytest.approx(1 / math.sqrt(3), rel=0.02)


@pytest.mark.parametrize("profile", [[0.5, 1, 0.5], [0.25, 0.75, 0.75, 0.25]])
def test_bilinear_is_centred(profile):
    values = weights('type: "bilinear"', f"kernel_size: {len(profile)}")
    assert_close(values, np.broadcast_to(np.outer(profile, profile), values.shape))


def test_the_seed_decides_and_layers_differ():
    def draw(seed):
        caffelike.set_random_seed(seed)
        return weights('type: "gaussian"', layers=2)

    np.testing.assert_array_equal(draw(1), draw(1))
    for a, b in ((draw(1), draw(2)), np.split(draw(1), 2)):
        assert abs(np.mean(a * b)) < 4 / math.sqrt(a.size)


@pytest.mark.parametrize(
    ("filler", "part"),
    [
        ('type: "gausian"', "did you mean `gaussian`"),
        ('type: "gaussian" std: 0', "`std` must be above 0"),
        ('type: "uniform" min: 2', r"`min` \(2\) is above `max` \(1\)"),
        ('type: "xavier" sparse: 3', "goes with the `gaussian` filler"),
        ('type: "bilinear"', "square 2-D kernels"),
    ],
)
def test_a_wrong_filler_is_refused(filler, part):
    with pytest.raises(caffelike.CaffelikeError, match=part):
        weights(filler, "kernel_h: 2 kernel_w: 3")
