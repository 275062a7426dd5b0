"""Calls whose results must be pycaffe's. To record them again, run this with real Caffe's Python:

$CAFFELIKE_REAL_CAFFE/bin/python tests/api/pycaffe_scenarios.py
"""

import importlib
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

RECORDED = Path(__file__).with_name("pycaffe_values.npz")

IMAGE_NET = """
name: "small" force_backward: true
layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [4, 3, 8, 8] } } }
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 2 kernel_size: 3 stride: 2 } }
layer { name: "relu" type: "ReLU" bottom: "conv" top: "conv" }
layer { name: "score" type: "InnerProduct" bottom: "conv" top: "score"
        inner_product_param { num_output: 3 } }
"""
BRANCHED_NET = """
input: "x" input_shape { dim: [2, 3] } input: "y" input_shape { dim: [2, 3] }
layer { name: "a" type: "InnerProduct" bottom: "x" top: "a" inner_product_param { num_output: 3 } }
layer { name: "relu" type: "ReLU" bottom: "a" top: "a" loss_weight: 0.25 }
layer { name: "first" type: "EuclideanLoss" bottom: "a" bottom: "y" top: "first" loss_weight: 2 }
layer { name: "second" type: "EuclideanLoss" bottom: "a" bottom: "x" }
"""


def uniform(*shape):
    return np.random.RandomState(shape).rand(*shape).astype(np.float32)


def write(folder, text):
    Path(folder, "net.prototxt").write_text(text)
    return str(Path(folder, "net.prototxt"))


def trained(caffe, folder):
    net = caffe.Net(write(folder, IMAGE_NET), caffe.TEST)
    for blobs in net.params.values():
        for blob in blobs:
            blob.data[...] = uniform(*blob.data.shape) - 0.4
    net.save(str(Path(folder, "weights.caffemodel")))
    return str(Path(folder, "net.prototxt")), str(Path(folder, "weights.caffemodel"))


def resizing(caffe, folder):
    for channels in (1, 2, 3):
        for order in range(6):
            for size in ((3, 4), (11, 5)):
                image = uniform(7, 16, channels) * 9 - 2
                yield f"{channels}/{order}/{size}", caffe.io.resize_image(image, size, order)
    for channels in (3, 4):
        image = (uniform(6, 5, channels) * 255).astype(np.uint8)
        yield f"bytes/{channels}", caffe.io.resize_image(image, (4, 8))
    yield "one row", caffe.io.resize_image(uniform(1, 40, 3), (2, 1))
    yield "constant", caffe.io.resize_image(np.full((3, 3, 1), 7.0), (2, 4))
    yield "oversample", caffe.io.oversample([uniform(5, 6, 1), uniform(5, 6, 1) * 2], (2, 3))


def loading(caffe, folder):
    rgba = Image.fromarray((uniform(3, 5, 4) * 255).astype(np.uint8))
    images = {mode: rgba.convert(mode) for mode in ("RGBA", "RGB", "L", "1")}
    images["palette"] = images["RGB"].convert("P")
    for name, image in images.items():
        image.save(Path(folder, "image.png"))
        for color in (True, False):
            yield f"{name}/{color}", caffe.io.load_image(str(Path(folder, "image.png")), color)


def transforming(caffe, folder):
    for name, mean in (("channels", uniform(3) * 99), ("pixels", uniform(3, 4, 5) * 99)):
        transformer = caffe.io.Transformer({"data": (1, 3, 4, 5)})
        transformer.set_transpose("data", (2, 0, 1))
        transformer.set_channel_swap("data", (2, 0, 1))
        transformer.set_raw_scale("data", 255)
        transformer.set_mean("data", mean)
        transformer.set_input_scale("data", 0.1)
        prepared = transformer.preprocess("data", uniform(9, 7, 3))
        yield name, prepared
        yield f"{name} undone", transformer.deprocess("data", prepared[None])


def classifying(caffe, folder):
    settings = {"mean": uniform(3), "raw_scale": 2.0, "channel_swap": (2, 1, 0)}
    net = caffe.Classifier(*trained(caffe, folder), image_dims=(11, 10), **settings)
    yield "centre", net.predict([uniform(20, 15 + n, 3) for n in range(5)], oversample=False)
    picture = str(Path(folder, "image.png"))
    Image.fromarray((uniform(30, 40, 3) * 255).astype(np.uint8)).save(picture)
    windows = np.array([[0, 0, 12, 20], [9, 11, 24, 29], [15, 22, 29, 39]])
    for pad in (None, 2):
        net = caffe.Detector(*trained(caffe, folder), context_pad=pad, **settings)
        found = net.detect_windows([(picture, windows)])
        yield f"windows/{pad}", np.array([item["prediction"] for item in found])


def passes(caffe, folder):
    net = caffe.Net(*trained(caffe, folder), caffe.TEST)
    data, top_diff = uniform(6, 3, 8, 8) - 0.5, uniform(6, 3)
    for name, values in net.forward_all(blobs=["conv"], data=data).items():
        yield f"all/{name}", values
    outputs, diffs = net.forward_backward_all(data=data, score=top_diff)
    yield "both/score", outputs["score"]
    yield "both/data", diffs["data"]
    yield "end", net.forward(end="conv", data=data[:4])["conv"].copy()
    yield "start", net.forward(start="relu")["score"].copy()
    yield "back to relu", net.backward(end="relu", score=top_diff[:4])["conv"].copy()
    yield "back from conv", net.backward(start="conv")["data"].copy()


def structure(caffe, folder):
    net = caffe.Net(write(folder, BRANCHED_NET), caffe.TRAIN)
    for name in ("_layer_names", "_blob_names", "inputs", "outputs", "_inputs", "_outputs"):
        yield name, repr(list(getattr(net, name)))
    for name in ("top_names", "bottom_names", "blob_loss_weights"):
        yield name, repr(list(getattr(net, name).items()))
    yield "types", repr([layer.type for layer in net.layers])
    calls = []
    for moment in ("before_forward", "after_forward", "before_backward", "after_backward"):
        getattr(net, moment)(lambda index, moment=moment: calls.append((moment, index)))
    net.forward()
    net.backward()
    yield "callbacks", repr(calls)


def declaring(caffe, folder):
    layers, n = caffe.layers, caffe.NetSpec()
    n.data, label = layers.DummyData(shape=[{"dim": [2, 1, 9, 9]}, {"dim": 2}], ntop=2)
    conv = layers.Convolution(n.data, kernel_size=3, pad=4, num_output=2, param={"lr_mult": 2})
    n["pool/a"] = layers.Pooling(
        layers.ReLU(conv, in_place=True), pool=caffe.params.Pooling.AVE, kernel_size=2, stride=2
    )
    n.up = layers.Deconvolution(n["pool/a"], convolution_param={"kernel_size": 4, "stride": 2})
    n.crop = importlib.import_module(f"{caffe.__name__}.coord_map").crop(n.up, n.data)
    n.quiet = layers.Silence(layers.ReLU(label, name="own"), ntop=0, include={"phase": 1})
    yield "named", np.frombuffer(n.to_proto().SerializeToString(), np.uint8)
    yield "nameless", np.frombuffer(caffe.to_proto(n.crop, label).SerializeToString(), np.uint8)


SCENARIOS = [resizing, loading, transforming, classifying, passes, structure, declaring]


def results(scenario, caffe, folder):
    return {f"{scenario.__name__}/{key}": np.array(item) for key, item in scenario(caffe, folder)}


def record():
    import caffe
    import skimage.io

    class FloatSlices(np.ndarray):
        def __getitem__(self, index):
            whole = (slice(int(i.start), int(i.stop)) for i in index)
            return np.asarray(self)[tuple(whole)]

    # Caffe 1.0 was written for a NumPy that took floats in slices, and an older scikit-image.
    crop, imread = caffe.Detector.crop, skimage.io.imread
    caffe.Detector.crop = lambda self, image, window: crop(self, image.view(FloatSlices), window)
    skimage.io.imread = lambda name, as_grey: imread(name, as_gray=as_grey)
    values = {}
    for scenario in SCENARIOS:
        with tempfile.TemporaryDirectory() as folder:
            values.update(results(scenario, caffe, folder))
    np.savez_compressed(RECORDED, **values)


if __name__ == "__main__":
    record()
