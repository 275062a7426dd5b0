"""`caffelike.dnn` beside OpenCV 4's."""

import cv2
import numpy as np
import pytest

import caffelike
from caffelike import dnn
from tests.support import assert_close, normal

NET = """
input: "data" input_shape { dim: 1 dim: 3 dim: 8 dim: 8 }
layer { name: "conv" type: "Convolution" bottom: "data" top: "maps"
        convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "xavier" } } }
layer { name: "relu" type: "ReLU" bottom: "maps" top: "maps" }
layer { name: "side" type: "Sigmoid" bottom: "maps" top: "a" }
layer { name: "pool" type: "Pooling" bottom: "maps" top: "pool"
        pooling_param { pool: AVE global_pooling: true } }
layer { name: "prob" type: "Softmax" bottom: "pool" top: "prob" }
"""


@pytest.fixture
def files(tmp_path):
    model, weights = tmp_path / "net.prototxt", tmp_path / "net.caffemodel"
    model.write_text(NET)
    caffelike.Net(model, caffelike.TEST).save(weights)
    return model, weights


@pytest.fixture
def nets(files):
    return [library.readNetFromCaffe(*map(str, files)) for library in (dnn, cv2.dnn)]


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("crop", [False, True])
def test_blobs_match_opencv(dtype, crop):
    random = np.random.default_rng(0)
    for case in range(150):
        size, channels = random.integers(1, 40, 2).tolist(), random.choice([1, 3, 4])
        shape = random.integers(1, 60, 2) if case % 3 else 2 * np.array(size[::-1]) + (0, case % 4)
        images = [random.uniform(0, 255, (*shape, channels)).astype(dtype) for _ in range(2)]
        mean = tuple(random.uniform(0, 128, random.integers(1, 5)))
        arguments = images, random.uniform(), size, mean, bool(case % 2), crop
        assert_close(dnn.blobFromImages(*arguments), cv2.dnn.blobFromImages(*arguments), 1e-5)


@pytest.mark.parametrize("options", [{}, {"mean": 100}, {"ddepth": cv2.CV_8U, "swapRB": True}])
@pytest.mark.parametrize("shape", [(5, 7), (5, 7, 3)])
def test_blob_defaults_match_opencv(options, shape):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    ours, theirs = (library.blobFromImage(image, **options) for library in (dnn, cv2.dnn))
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert ours.flags.c_contiguous
    blob = ours.astype(np.float32)
    np.testing.assert_array_equal(dnn.imagesFromBlob(blob), cv2.dnn.imagesFromBlob(blob))


def test_suppression_matches_opencv():
    random = np.random.default_rng(0)
    for case in range(30):
        boxes, scores = random.uniform(1, 30, (case, 4)).tolist(), random.random(case).tolist()
        arguments = boxes, scores, 0.2, random.uniform(), random.choice([1, 0.8]), case % 4 * 5
        np.testing.assert_array_equal(dnn.NMSBoxes(*arguments), cv2.dnn.NMSBoxes(*arguments))


@pytest.mark.parametrize("names", [(), ("maps",), ("relu",), ("side",)])
def test_forward_names_layers_and_follows_the_shape_of_the_input(nets, names):
    for x in (normal(2, 3, 5, 9), normal(1, 3, 8, 8)):
        for net in nets:
            net.setInput(x, "data", 0.5, (1, 2, -3))
        assert_close(*(net.forward(*names) for net in nets))


def test_a_list_of_names_gives_a_tuple(nets):
    for net in nets:
        net.setInput(normal(1, 3, 6, 6))
    ours, theirs = (net.forward(["prob", "side"]) for net in nets)
    assert isinstance(ours, tuple)
    for pair in zip(ours, theirs, strict=True):
        assert_close(*pair)


def test_layers_are_listed_as_in_opencv(nets):
    def describe(net):
        conv = net.getLayer(net.getLayerId("maps"))
        outputs = net.getUnconnectedOutLayersNames(), net.getUnconnectedOutLayers().tolist()
        return net.getLayerNames(), outputs, conv.type, [blob.shape for blob in conv.blobs]

    assert describe(nets[0]) == describe(nets[1])


def test_blobs_can_be_replaced(nets):
    for net in nets:
        net.getLayer(net.getLayerId("maps")).blobs = [normal(4, 3, 3, 3), normal(1, 4)]
        net.setInput(normal(1, 3, 6, 6))
    assert_close(*(net.forward() for net in nets))


def test_other_ways_to_read_a_net(files, nets):
    model, weights = files
    shapeless = NET.replace("input_shape { dim: 1 dim: 3 dim: 8 dim: 8 }", "").encode()
    others = [
        dnn.readNet(str(weights), str(model)),
        dnn.readNet(model, weights),
        dnn.readNetFromCaffe(np.fromfile(model, np.uint8), weights.read_bytes()),
        dnn.readNetFromCaffe(shapeless, weights.read_bytes()),
        dnn.readNetFromCaffe(NET.replace("dim: 8", "dim: 1").encode(), weights),
    ]
    for net in (nets[1], *others):
        net.setPreferableBackend(dnn.DNN_BACKEND_OPENCV)
        net.setInput(normal(1, 3, 4, 4))
        assert_close(net.forward(), nets[1].forward())


def test_mistakes_are_explained(nets):
    net = nets[0]
    with pytest.raises(caffelike.UsageError, match="setInput"):
        net.forward()
    with pytest.raises(caffelike.UsageError, match="did you mean `prob`"):
        net.forward("probs")
    with pytest.raises(caffelike.UsageError, match="imread"):
        dnn.blobFromImage(None)
    net.setInput(normal(1, 1, 8, 8))
    with pytest.raises(caffelike.ShapeError, match="3 channels"):
        net.forward()
