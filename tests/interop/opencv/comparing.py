"""Asking `caffelike.dnn` and `cv2.dnn` the same."""

import cv2
import numpy as np

from caffelike import dnn


def assert_same(ours, theirs, where=""):
    """In types and shapes too, since scripts index and unpack what they get."""
    assert type(ours) is type(theirs), where
    if isinstance(theirs, tuple | list):
        assert len(ours) == len(theirs), where
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(theirs, float) or getattr(theirs, "dtype", None) == np.float32:
        margin = 1e-4 * np.abs(theirs).max(initial=1e-2)
        np.testing.assert_allclose(ours, theirs, 0, margin, err_msg=where, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, err_msg=where, strict=True)


def compare(script):
    """`script` takes the library. Returns OpenCV's answer."""
    theirs = script(cv2.dnn)
    assert_same(script(dnn), theirs)
    return theirs


def describe(net):
    """All that a net tells without an input."""
    layers = [net.getLayer(id) for id in range(len(net.getLayerNames()) + 1)]
    return (
        net.getLayerNames(),
        [(net.getLayerId(layer.name), layer.name, layer.type, layer.blobs) for layer in layers],
        [(kind, net.getLayersCount(kind)) for kind in net.getLayerTypes()],
        net.getUnconnectedOutLayers(),
        net.getUnconnectedOutLayersNames(),
    )
