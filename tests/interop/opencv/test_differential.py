"""Scripts that must give the same with `caffelike.dnn` as with `cv2.dnn`, on random input."""

import random
from pathlib import Path

import cv2
import numpy as np
import pytest

import caffelike
from caffelike import dnn
from tests.interop.opencv.comparing import compare, describe
from tests.support import normal

FILES = "net.prototxt", "net.caffemodel"
DATA = 'input: "data" input_shape { dim: [1, 3, 12, 10] }\n'
LAYERS = [
    ("Convolution", "convolution_param { num_output: 4 kernel_size: 3 pad: 1 }"),
    ("Convolution", "convolution_param { num_output: 4 kernel_size: 1 group: 2 bias_term: false }"),
    ("Deconvolution", "convolution_param { num_output: 4 kernel_size: 2 }"),
    ("Pooling", "pooling_param { pool: MAX kernel_size: 3 stride: 2 pad: 1 }"),
    ("Pooling", "pooling_param { pool: AVE kernel_size: 3 pad: 1 }"),
    ("LRN", "lrn_param { local_size: 3 alpha: 1 }"),
    ("LRN", "lrn_param { local_size: 3 alpha: 1 norm_region: WITHIN_CHANNEL }"),
    ("Scale", "scale_param { bias_term: true }"),
    ("Power", "power_param { power: 2 scale: 0.2 }"),
    *((kind, "") for kind in ["BatchNorm", "ReLU", "PReLU", "ELU", "TanH", "Sigmoid", "AbsVal"]),
    *((kind, "") for kind in ["BNLL", "Dropout", "Softmax", "Eltwise", "Concat"]),
]
IN_PLACE = ("BatchNorm", "Scale", "ReLU", "PReLU", "Dropout", "TanH")


def layer(kind, name, bottoms, tops=None, settings=""):
    ends = [f'bottom: "{x}"' for x in bottoms] + [f'top: "{x}"' for x in tops or [name]]
    return f'layer {{ name: "{name}" type: "{kind}" {" ".join(ends)} {settings} }}\n'


def dense(name, bottom, outputs=5):
    settings = f"inner_product_param {{ num_output: {outputs} }}"
    return layer("InnerProduct", name, [bottom], None, settings)


def convolution(name, bottom="data", outputs=4):
    settings = f"convolution_param {{ num_output: {outputs} kernel_size: 3 }}"
    return layer("Convolution", name, [bottom], None, settings)


def save(text):
    Path(FILES[0]).write_text(text)
    net, values = caffelike.Net(FILES[0], caffelike.TEST), np.random.default_rng(0)
    for item in net.layers:
        for blob in item.blobs:
            blob.data[...] = values.uniform(
                0.5 if item.type == "BatchNorm" else -0.6, 0.6, blob.shape
            )
    net.save(FILES[1])


def random_net(seed):
    chance, text, last = random.Random(seed), DATA + convolution("first"), "first"
    for number in range(8):
        kind, settings = chance.choice(LAYERS)
        name = f"{kind.lower()}{number}"
        top = last if kind in IN_PLACE and chance.random() < 0.6 else f"top{number}"
        bottoms = [last]
        if kind in ("Eltwise", "Concat"):
            bottoms = [f"left{number}", f"right{number}"]
            text += layer("Slice" if kind == "Concat" else "Split", f"two{number}", [last], bottoms)
        text, last = text + layer(kind, name, bottoms, [top], settings), top
    text += layer("TanH", "side", [last])
    text += layer(
        "Pooling", "mean", [last], None, "pooling_param { pool: AVE global_pooling: true }"
    )
    return text + dense("fc", "mean") + layer("Softmax", "prob", ["fc"])


@pytest.mark.parametrize("seed", range(12))
def test_a_random_net(seed):
    save(random_net(seed))
    shape = [1 + seed % 3, 3, 9 + seed, 11]

    def script(library):
        net = library.readNetFromCaffe(*FILES)
        names = net.getLayerNames()
        answers = [describe(net), net.getLayersShapes(shape), net.getMemoryConsumption(shape)]
        net.enableFusion(False)
        net.setInput(normal(*shape))
        for name in names[seed % 3 :: 3]:
            answers += [net.forward(name), net.forward(None, name), net.forwardAndRetrieve([name])]
        answers += [net.forward(), net.forward([]), net.forward(names[-4:]), net.forward("side")]
        answers += [net.getFLOPS(id, shape) for id in range(len(names) + 1)] + [net.getFLOPS(shape)]
        return [*answers, net.getPerfProfile()[1].shape]

    compare(script)


@pytest.mark.parametrize(
    "declared",
    [
        'input: "data"',
        'input: "data" input_dim: [10, 3, 224, 224]',
        'input: "data" input_shape { dim: [1, 1, 12, 10] }',
        'input: "data" input_shape { dim: [1, 3, 1, 1] }',
        'input: "data" input_shape { dim: [0, 3, 0, 0] }',
        'input: "data" input_shape { dim: [1, 3, -1, -1] }',
        'layer { name: "in" type: "Input" top: "data" }',
        'layer { name: "in" type: "Input" top: "data" input_param { shape { dim: [1, 3] } } }',
    ],
)
def test_the_declared_shape_is_only_a_placeholder(declared):
    body = convolution("conv") + dense("fc", "conv")

    def script(library):
        save(DATA + body)
        Path(FILES[0]).write_text(f"{declared}\n{body}")
        net = library.readNetFromCaffe(*FILES)
        Path(FILES[1]).unlink()
        net.setParam("conv", 0, normal(4, 3, 3, 3))
        before = describe(net)
        net.setInput(normal(2, 3, 12, 10))
        return before, net.forward(), net.getParam(net.getLayerId("fc"), 1)

    compare(script)


def test_an_input_that_fits_no_better_than_the_placeholder_is_refused():
    save(DATA + dense("fc", "data"))
    net = dnn.readNetFromCaffe(Path(FILES[0]).read_bytes().replace(b"12", b"7"), FILES[1])
    net.setInput(normal(1, 3, 8, 8))
    with pytest.raises(caffelike.ShapeError, match="fc"):
        net.forward()
    net.setInput(normal(1, 3, 12, 10))
    assert net.forward().shape == (1, 5)


def buffer(name):
    return np.fromfile(name, np.uint8)


@pytest.mark.parametrize(
    "read",
    [
        lambda dnn: dnn.readNet(*FILES),
        lambda dnn: dnn.readNet(*FILES[::-1]),
        lambda dnn: dnn.readNet("net.txt", FILES[1]),
        lambda dnn: dnn.readNet("net", FILES[1]),
        lambda dnn: dnn.readNet(FILES[1], "net"),
        lambda dnn: dnn.readNet(FILES[0], "weights"),
        lambda dnn: dnn.readNet("weights", "net", "Caffe"),
        lambda dnn: dnn.readNet(model=FILES[1], config=FILES[0], framework="caffe"),
        lambda dnn: dnn.readNet("caffe", buffer("weights"), buffer("net")),
        lambda dnn: dnn.readNet("caffe", bufferModel=buffer("weights"), bufferConfig=buffer("net")),
        lambda dnn: dnn.readNet(
            framework="caffe", bufferModel=buffer("weights"), bufferConfig=buffer("net")
        ),
        lambda dnn: dnn.readNetFromCaffe(buffer("net"), buffer("weights")),
        lambda dnn: dnn.readNetFromCaffe(bufferProto=buffer("net"), bufferModel=buffer("weights")),
        lambda dnn: dnn.readNetFromCaffe(prototxt=Path("net"), caffeModel=Path("weights")),
    ],
)
def test_the_ways_to_read_a_net(read):
    save(DATA + dense("fc", "data"))
    for link, file in {"net": FILES[0], "net.txt": FILES[0], "weights": FILES[1]}.items():
        Path(link).hardlink_to(file)
    compare(lambda library: describe(read(library)))


def test_inputs_and_repeated_names():
    second = layer("Input", "in", [], ["b"], "input_param { shape { dim: [1, 1] } }")
    twice = layer("ReLU", "same", ["y"], ["y"]) + layer("TanH", "same", ["y"], ["y"])
    save(DATA + dense("fc", "data") + second + layer("Concat", "y", ["fc", "b"]) + twice)

    def script(library):
        net = library.readNet(*FILES)
        net.setInputsNames(["u", "v"])
        net.setInput(normal(2, 3, 12, 10), "u")
        net.setInput(normal(2), "v")
        places = [net.getLayer(0).outputNameToIndex(name) for name in ("u", "v", "data")]
        shapes = net.getLayersShapes([[3, 3, 12, 10], [3, 1]])
        return describe(net), places, shapes, net.forward("same_1"), describe(library.Net())[0]

    compare(script)
    net = dnn.readNet(*FILES)
    net.setInput(normal(1, 3, 12, 10))
    with pytest.raises(caffelike.UsageError, match="`b` has not been set"):
        net.forward()


def test_constants():
    names = [name for name in dir(cv2.dnn) if name.startswith(("DNN_", "SOFT_", "SoftNMS"))]
    compare(lambda library: [getattr(library, name) for name in names])
    compare(lambda library: [library.getAvailableTargets(backend) for backend in (0, 3, 5)])
    for name in ("Net", "Layer", "Model", "DetectionModel", "ClassificationModel"):
        assert getattr(caffelike, f"dnn_{name}") is getattr(dnn, name)


def test_blobs_with_params():
    chance = np.random.default_rng(0)
    for case in range(300):
        shape = (*chance.integers(8, 40, 2), chance.choice([1, 3, 4]))
        images = [chance.uniform(0, 255, shape).astype("f4" if case % 2 else "u1") for _ in "ab"]
        size, box = chance.integers(8, 40, 2).tolist(), chance.integers(0, 30, 4).tolist()
        scale, mean, border = (tuple(chance.uniform(0, 200, chance.integers(1, 5))) for _ in "abc")
        layout = dnn.DNN_LAYOUT_NHWC if case % 7 < 3 else dnn.DNN_LAYOUT_NCHW
        swaps = case % 5 < 2 and (layout, shape[2]) != (dnn.DNN_LAYOUT_NHWC, 4)  # OpenCV fails
        settings = scale, size, mean, swaps, cv2.CV_32F, layout, case % 3

        def script(library, images=images, settings=settings, border=border, box=box):
            params = library.Image2BlobParams(*settings)
            params.borderValue = border
            return (
                library.blobFromImagesWithParams([x.copy() for x in images], params),
                library.blobFromImageWithParams(
                    images[0].copy(), params
                ),  # OpenCV may overwrite it
                library.blobFromImageWithParams(images[0]),
                (params.scalefactor, params.mean, params.paddingmode),
                params.blobRectToImageRect(box, (57, 43)),
                params.blobRectsToImageRects([box, box[::-1]], (31, 77)),
            )

        compare(script)


@pytest.mark.parametrize("seed", range(25))
def test_suppression(seed):
    chance = np.random.default_rng(seed)
    boxes = chance.integers(0, 9, (2 * seed, 4)).tolist()  # with ties, and boxes of no size
    scores = (chance.integers(0, 11, 2 * seed) / 10).tolist()
    classes = chance.integers(0, 3, 2 * seed).tolist()
    turned = [((x, y), (w, h), 9 * a) for x, y, w, h, a in chance.uniform(2, 20, (2 * seed, 5))]
    limits, top_k = (0.2, seed % 9 / 10), seed % 3 * 7
    eta = 0.9 if seed % 2 else 1
    sized = [[x, y, w + 1, h + 1] for x, y, w, h in boxes]
    compare(lambda library: library.NMSBoxes(boxes, scores, *limits, eta, top_k))
    compare(lambda library: library.NMSBoxesBatched(sized, scores, classes, *limits, eta, top_k))
    compare(lambda library: library.NMSBoxesRotated(turned, scores, *limits, eta, top_k))
    for method in (1, 2):
        compare(lambda lib, m=method: lib.softNMSBoxes(boxes, scores, *limits, top_k, 0.4, m))


FRAME = np.random.default_rng(0).integers(256, size=(90, 140, 3), dtype=np.uint8)


def test_a_classification_model():
    save(DATA + convolution("conv") + dense("fc", "conv"))

    def script(library):
        model = library.ClassificationModel(*FILES)
        answers = [model.classify(FRAME), model.setInputScale(0.01).predict(FRAME)]
        model.setInputScale((0.01, 0.02, 0.03)).setInputMean(99).setInputSwapRB(True)
        model.setInputCrop(True)
        answers.append(model.classify(FRAME))
        model.setInputParams(scale=0.002, size=(10, 12), mean=(1, 2, 3))
        model.setEnableSoftmaxPostProcessing(True)
        answers.append(model.classify(FRAME))
        model.setOutputNames(["conv", "fc"]).setInputSize(10, 12)
        return answers, model.predict(FRAME), model.getEnableSoftmaxPostProcessing()

    compare(script)
    model = dnn.Model(*FILES)
    model.setInputParams(scale=2)
    with pytest.raises(caffelike.UsageError, match="setInputSize"):
        model.predict(FRAME)
    with pytest.raises(caffelike.UsageError, match="DetectionOutput"):
        dnn.DetectionModel(*FILES).detect(FRAME)


def test_models_of_maps():
    save(DATA + convolution("conv"))
    compare(lambda library: library.SegmentationModel(*FILES).segment(FRAME))
    for least in (0.5, 200):
        compare(lambda library, t=least: library.KeypointsModel(*FILES).estimate(FRAME, t))


@pytest.mark.parametrize("image_info", ["", 'input: "im_info" input_shape { dim: [1, 3] }\n'])
def test_a_detection_model(image_info):
    text = DATA + image_info + convolution("maps")
    if image_info:
        text += dense("zoom", "im_info", 4) + layer("TanH", "tame", ["zoom"], ["zoom"])
        text += layer("Scale", "zoomed", ["maps", "zoom"], ["maps"], "scale_param { axis: 0 }")
    for name, outputs in [("offsets", 4), ("logits", 3)]:
        text += convolution(f"{name}0", "maps", outputs)
        text += layer("Permute", f"{name}1", [f"{name}0"], None, "permute_param {order: [0,2,3,1]}")
        text += layer("Flatten", name, [f"{name}1"])
    text += layer("Sigmoid", "scores", ["logits"])
    priors = "prior_box_param { min_size: 3 variance: [0.1, 0.1, 0.2, 0.2] }"
    text += layer("PriorBox", "priors", ["offsets0", "data"], None, priors)
    settings = """detection_output_param { num_classes: 3 share_location: true keep_top_k: 30
        background_label_id: 0 code_type: CENTER_SIZE confidence_threshold: 0.1
        nms_param { nms_threshold: 0.4 top_k: 50 } }"""
    save(text + layer("DetectionOutput", "found", ["offsets", "scores", "priors"], None, settings))

    def script(library):
        net = library.readNet(*FILES)
        model = library.DetectionModel(net)
        model.setInputParams(1 / 128, (14, 16), (128, 128, 128))
        found = [model.detect(FRAME, *limits) for limits in [(), (0.8, 0.1), (1.5,)]]
        shapes = [[1, 3, 16, 14], [1, 3]][: 1 + bool(image_info)]
        return found, net.getLayersShapes(shapes), net.getFLOPS(shapes)

    assert len(compare(script)[0][0][0]) > 5
