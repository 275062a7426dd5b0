"""An absurd size is refused at its line, before anything of that size is made."""

import cv2
import numpy as np
import pytest

import caffelike

HUGE = 1_000_000_000
INPUT = 'layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [1, 2, 4, 4] } } }\n'
CONV = 'type: "Convolution" bottom: "x" convolution_param { num_output: 2 kernel_size: 3'
WINDOWS = 'type: "WindowData" top: "z" window_data_param { source: "windows.txt" fg_fraction: 1'
LAYERS = [
    f"{CONV} pad: {HUGE} }}",
    f"{CONV} pad: {HUGE} stride: {HUGE} }}",
    f"{CONV} pad: {HUGE} dilation: {HUGE} }}",
    f'type: "Im2col" bottom: "x" convolution_param {{ kernel_size: 1 pad: {HUGE} stride: {HUGE} }}',
    f'type: "InnerProduct" bottom: "x" inner_product_param {{ num_output: {HUGE} }}',
    f'type: "Tile" bottom: "x" tile_param {{ tiles: {HUGE} }}',
    f'type: "LRN" bottom: "x" lrn_param {{ local_size: {HUGE + 1} }}',
    f'type: "LRN" bottom: "x" lrn_param {{ local_size: {HUGE + 1} norm_region: WITHIN_CHANNEL }}',
    f'type: "Pooling" bottom: "x" pooling_param {{ kernel_size: {HUGE} stride: {HUGE} }}',
    f'type: "ImageData" transform_param {{ crop_size: 2 }} image_data_param {{ source: "list.txt" '
    f"new_height: {HUGE} new_width: {HUGE} }}",
    f"{WINDOWS} batch_size: {HUGE} }} transform_param {{ crop_size: 8 }}",
    f"{WINDOWS} batch_size: 1 }} transform_param {{ crop_size: {HUGE} }}",
]


@pytest.mark.parametrize("settings", LAYERS)
def test_validate_and_net_refuse(settings, write, monkeypatch):
    monkeypatch.setattr("caffelike.validation.memory.machine_memory", lambda: 8 << 30)
    cv2.imwrite("p.png", np.zeros((8, 8, 3), np.uint8))
    write("list.txt", "p.png 0\n")
    write("windows.txt", "# 0\np.png\n3\n8\n8\n1\n1 1.0 0 0 5 5\n")
    path = write("n.prototxt", f'{INPUT}layer {{ name: "l" top: "y" {settings} }}')
    (finding,) = [item for item in caffelike.validate(path) if item.severity == "error"]
    assert (finding.line, finding.code in ("too-large", "out-of-memory")) == (2, True)
    with pytest.raises(caffelike.ConfigError, match=r"^n\.prototxt:2:"):
        caffelike.Net(path, caffelike.TEST)


@pytest.mark.parametrize("shape", [(-1,), (2.5,), (HUGE, HUGE)])
def test_a_blob_that_cannot_have_a_shape_is_named(shape, write):
    with pytest.raises(caffelike.ShapeError, match="`x`"):
        caffelike.Net(write("n.prototxt", INPUT), caffelike.TEST).blobs["x"].reshape(*shape)
