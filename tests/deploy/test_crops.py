"""Crop layers without offsets, as in HED."""

import re

import pytest

from caffelike import dnn

# The padding moves the picture by 5 - 1 cells, and halving then doubling by 1 more.
NET = """input: "data" input_shape { dim: [1, 1, 8, 8] }
layer { name: "wide" type: "Convolution" bottom: "data" top: "wide"
        convolution_param { num_output: 1 kernel_size: 3 pad: %d } }
layer { name: "pool" type: "Pooling" bottom: "wide" top: "pool"
        pooling_param { kernel_size: 2 stride: 2 } }
layer { name: "up" type: "Deconvolution" bottom: "pool" top: "up"
        convolution_param { num_output: 1 kernel_size: 4 stride: 2 } }
layer { name: "fine" type: "Crop" bottom: "wide" bottom: "data" top: "fine" }
layer { name: "coarse" type: "Crop" bottom: "up" bottom: "data" top: "coarse" %s }
"""


@pytest.mark.parametrize(
    ("pad", "settings", "offsets"),
    [(5, "", ["4", "5"]), (1, "", ["1"]), (1, "crop_param { offset: 0 }", [])],
)
def test_a_crop_that_shifts_the_picture_is_given_its_offset(caplog, pad, settings, offsets):
    dnn.readNetFromCaffe((NET % (pad, settings)).encode())
    assert re.findall(r"add `crop_param \{ offset: (\d+) \}`", caplog.text) == offsets
