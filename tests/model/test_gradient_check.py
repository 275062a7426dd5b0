"""`check_gradients` passes a right layer and names what is wrong with another."""

import numpy as np
import pytest

import caffelike
from tests.support import normal


class Gain(caffelike.Layer):
    """`factor * weight * x`, with the factor in `param_str`."""

    def setup(self, bottom, top):
        self.factor = float(self.param_str or 1)
        self.blobs.add_blob(1)
        self.blobs[0].data[...] = 1.5

    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].shape)

    def forward(self, bottom, top):
        top[0].data[...] = self.factor * self.blobs[0].data * bottom[0].data

    def backward(self, top, propagate_down, bottom):
        self.blobs[0].diff[...] += self.factor * np.sum(top[0].diff * bottom[0].data)
        bottom[0].diff[...] = self.factor * self.blobs[0].data * top[0].diff


def spoiled(change):
    class Spoiled(Gain):
        def backward(self, top, propagate_down, bottom):
            before = self.blobs[0].diff.copy(), bottom[0].diff.copy()
            super().backward(top, propagate_down, bottom)
            change(self.blobs[0].diff, bottom[0].diff, *before)

    return Spoiled


def test_a_right_layer_passes_and_stays_unregistered():
    types = caffelike.layer_type_list()
    caffelike.check_gradients(Gain, [normal(2, 3)], param_str="-2", params=[[0.5]])
    assert caffelike.layer_type_list() == types


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda dw, dx, *_: np.add.at(dx, (1, 2), 1e-4), r"gradient of bottom 0 at \(1, 2\)"),
        (lambda dw, dx, *_: np.add.at(dx, (0, 1), np.nan), r"bottom 0 at \(0, 1\) is nan"),
        (lambda dw, dx, *_: np.negative(dw, out=dw), "gradient of parameter 0"),
        (lambda dw, dx, old_dw, _: np.subtract(dw, old_dw, out=dw), "parameter 0 .* must add to"),
        (lambda dw, dx, _, old_dx: np.add(dx, old_dx, out=dx), "bottom 0 .* must overwrite"),
    ],
)
def test_a_wrong_backward_is_named(change, message):
    with pytest.raises(AssertionError, match=message):
        caffelike.check_gradients(spoiled(change), [normal(2, 3)])


def test_bottoms_can_be_left_out():
    wrong_for_the_bottom = spoiled(lambda dw, dx, *_: dx.fill(0))
    caffelike.check_gradients(wrong_for_the_bottom, [normal(2, 3)], check_bottoms=[])


def test_a_layer_in_place_is_checked():
    caffelike.check_gradients('type: "PReLU" bottom: "x" top: "x"', [normal(2, 3)])


@pytest.mark.parametrize(
    ("layer", "options", "message"),
    [
        ('type: "ArgMax"', {}, "nothing to check"),
        (Gain, {"params": []}, "1 parameters, not 0"),
        (Gain, {"params": [[1, 2]]}, r"shape \(1,\), not \(2,\)"),
        (Gain, {"check_bottoms": [1]}, "cannot check bottom 1"),
        (int, {}, "subclass of caffelike.Layer"),
    ],
)
def test_misuse_is_refused(layer, options, message):
    with pytest.raises(caffelike.CaffelikeError, match=message):
        caffelike.check_gradients(layer, [normal(2, 3)], **options)
