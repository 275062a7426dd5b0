"""MemoryData, DummyData and WindowData."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caffelike.diagnostics import CaffelikeError, UsageError
from tests.data.files import layer, make_net, pixels, take, write_image

MEMORY = layer("MemoryData", "batch_size: 2 channels: 1 height: 2 width: 3")
DUMMY = layer(
    "DummyData",
    'shape { dim: 4000 } data_filler { type: "gaussian" mean: 3 } data_filler { value: 2 }',
)
IMAGE = pixels(3, 12, 16)


def test_memory_data_walks_live_arrays_round_and_round(engine):
    net, data = make_net(MEMORY, engine=engine), pixels(4, 1, 2, 3).astype(np.float32)
    net.layers[0].set_arrays(data, np.arange(4))
    assert_array_equal(take(net, 3)[1].ravel(), [0, 1, 2, 3, 0, 1])
    data += 1
    assert_array_equal(net.forward()["data"], data[2:])


def test_memory_data_is_shared_out_and_resumes():
    net, resumed = (make_net(MEMORY, rank=1, workers=2) for _ in range(2))
    for each in (net, resumed):
        each.layers[0].set_arrays(pixels(6, 1, 2, 3), np.arange(6))
    assert_array_equal(take(net, 2)[1].ravel(), [2, 3, 0, 1])
    resumed.layers[0].set_state(net.layers[0].get_state())
    assert_array_equal(take(resumed, 1)[1].ravel(), [4, 5])


@pytest.mark.parametrize(
    ("shape", "labels", "message"),
    [
        ((4, 2, 3), [0] * 4, r"shape \(N, 1, 2, 3\)"),
        ((4, 1, 2, 3), [0] * 3, "one label for each of 4"),
        ((3, 1, 2, 3), [0] * 3, "a multiple of its batch size 2"),
        ((2, 1, 2, 3), ["a", "b"], "needs numbers"),
    ],
)
def test_memory_data_refuses_arrays_that_do_not_fit(shape, labels, message):
    net = make_net(MEMORY)
    with pytest.raises(UsageError, match=message):
        net.layers[0].set_arrays(np.zeros(shape), labels)
    with pytest.raises(UsageError, match="set_input_arrays"):
        net.forward()


def test_dummy_data_redraws_random_tops_and_fills_constant_ones_once(engine):
    net = make_net(DUMMY, engine=engine)
    assert_array_equal(net.blobs["label"].data, 2)
    net.blobs["label"].data[...] = 5
    first, second = net.forward(), net.forward()
    assert_array_equal(second["label"], 5)
    assert_allclose([first["data"].mean(), first["data"].std()], [3, 1], atol=0.07)
    assert abs(np.corrcoef(first["data"], second["data"])[0, 1]) < 0.07


def test_dummy_data_resumes_and_differs_by_rank():
    net, resumed, other = make_net(DUMMY), make_net(DUMMY, seed=2), make_net(DUMMY, rank=1)
    assert not np.array_equal(net.forward()["data"], other.forward()["data"])
    resumed.layers[0].set_state(net.layers[0].get_state())
    assert_array_equal(resumed.forward()["data"], net.forward()["data"])


def window_net(windows, settings="", transform=""):
    write_image("my image.png", IMAGE)
    Path("windows.txt").write_text(
        f"# 0\nmy image.png\n3\n12\n16\n{len(windows)}\n" + "\n".join(windows)
    )
    settings = f'source: "windows.txt" batch_size: 4 {settings}'
    return make_net(layer("WindowData", settings, f"crop_size: 8 {transform}"))


def test_windows_are_sampled_by_overlap_with_background_first():
    windows = ["5 0.9 0 0 7 7", "6 0.5 2 1 15 5", "7 0.3 0 0 1 1", "8 0.1 8 4 15 11"]
    net = window_net(windows, "bg_threshold: 0.2", "mean_value: [1, 2, 3] scale: 0.5")
    data, labels = take(net, 200)
    assert_array_equal(labels.reshape(200, 4)[:, :3], 0)
    assert_allclose([(labels == 5).sum(), (labels == 6).sum()], 100, atol=28)
    warped = cv2.resize(IMAGE[:, 1:6, 2:].transpose(1, 2, 0), (8, 8)).transpose(2, 0, 1)
    for label, want in {0: IMAGE[:, 4:, 8:], 5: IMAGE[:, :8, :8], 6: warped}.items():
        assert (data[labels == label] == (want - [[[1]], [[2]], [[3]]]) / 2).all()


def test_context_beyond_the_image_is_zero_and_is_mirrored_too():
    # The box grows to -2..6, which is 9 pixels; 2 of them, and 2 of the 8 warped, lie outside.
    net = window_net(["1 1 0 0 3 3"], "fg_fraction: 1 context_pad: 2", "mirror: true")
    want = np.zeros((3, 8, 8))
    want[:, 2:, 2:] = cv2.resize(IMAGE[:, :7, :7].transpose(1, 2, 0), (6, 6)).transpose(2, 0, 1)
    data = take(net, 50)[0]
    plain, mirrored = ((data == way).all(axis=(1, 2, 3)).sum() for way in (want, want[..., ::-1]))
    assert plain + mirrored == 200
    assert abs(plain - 100) < 28


@pytest.mark.parametrize(
    ("window", "message"),
    [
        ("0 0.9 0 0 3 3", "windows.txt:7:1: .*its class must be above 0"),
        ("1 0.9 0 0 3.5 3", "windows.txt:7:11: .*x2 must be a whole number"),
        ("cat 0.9 0 0 3 3", "windows.txt:7:1: .*not `cat`"),
        ("1 0.9 5 0 3 3", "windows.txt:7:.*is empty"),
        ("1 0.9 0 0 3", "ends where a window's y2 should follow"),
        ("1 0.9 0 0 3 3 9", "expected the `#`"),
        ("1 0.9 20 0 23 3", "windows.txt:7:1: .*lies outside its image"),
        ("1 0.1 0 0 3 3", "no window in `windows.txt` that meets `fg_threshold`"),
    ],
)
def test_a_bad_window_is_pointed_at(window, message):
    with pytest.raises(CaffelikeError, match=message):
        window_net([window], "fg_fraction: 1").forward()
