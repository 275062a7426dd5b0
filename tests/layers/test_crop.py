"""Crop layers without offsets, as in HED."""

import re

import pytest

import caffelike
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
def test_a_crop_that_shifts_the_picture_is_given_its_offset(
    caplog, tmp_path, pad, settings, offsets
):
    (path := tmp_path / "net.prototxt").write_text(NET % (pad, settings))
    hint = r"add `crop_param \{ offset: (\d+) \}`"
    assert re.findall(hint, " ".join(item.hint for item in caffelike.validate(path))) == offsets
    for build in (dnn.readNetFromCaffe, lambda path: caffelike.Net(path, caffelike.TEST)):
        caplog.clear()
        build(str(path))
        assert re.findall(hint, caplog.text) == offsets
