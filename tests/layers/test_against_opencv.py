import cv2
import numpy as np
import pytest

import caffelike
from caffelike import dnn
from tests.layers.random_cases import MAKERS, axpy, write_net
from tests.support import assert_close


def run(library, bottoms, *files):
    net = library.readNetFromCaffe(*map(str, files))
    for index, values in enumerate(bottoms):
        net.setInput(values, f"x{index}")
    return net.forward()


def test_axpy_agrees_with_opencv_whose_last_two_bottoms_are_swapped(tmp_path):
    for seed in range(12):
        layer, bottoms = axpy(np.random.default_rng(seed))
        a, x, y = (values[:1] for values in bottoms)  # and which takes one image only
        model = write_net(tmp_path, layer, [a.shape, x.shape, y.shape])
        assert_close(run(dnn, [a, x, y], model), run(cv2.dnn, [a, y, x], model))


@pytest.mark.parametrize("make", [make for make in MAKERS if make is not axpy])
def test_a_fork_layer_agrees_with_opencv(make, tmp_path):
    for seed in range(12):
        layer, bottoms = make(np.random.default_rng(seed))
        model = write_net(tmp_path, layer, [values.shape for values in bottoms])
        weights = tmp_path / "weights.caffemodel"
        net = caffelike.Net(model, caffelike.TEST)
        net.save(weights)
        # OpenCV cannot read a blob of shape (), such as Normalize's shared scale, which is 1.
        has_scalar = any(not blob.data.ndim for blob in net.params.get("layer", ()))
        files = [model] if has_scalar else [model, weights]
        assert_close(*(run(library, bottoms, *files) for library in (dnn, cv2.dnn)))
