import json

import numpy as np
import pytest
from PIL import Image

import caffelike
from caffelike.cli import main
from caffelike.deploy.labels import read_labels
from tests.support import assert_close

CLASSIFIER = """
layer { name: "conv" type: "Convolution" bottom: "data" top: "conv"
        convolution_param { num_output: 2 kernel_size: 3 weight_filler { type: "xavier" } } }
layer { name: "fc" type: "InnerProduct" bottom: "conv" top: "fc"
        inner_product_param { num_output: 4 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }
"""
# Shows its input as it is.
MIRROR = """input: "data" input_shape { dim: [10, %d, 4, 6] }
layer { name: "same" type: "Power" bottom: "data" top: "seen" }"""
# One prior, in the middle half of the picture, and one class beside the background.
DETECTOR = """input: "data" input_shape { dim: [1, 3, 8, 8] }
layer { name: "cell" type: "Pooling" bottom: "data" top: "cell" pooling_param { global_pooling: true } }
layer { name: "priors" type: "PriorBox" bottom: "cell" bottom: "data" top: "priors"
        prior_box_param { min_size: 4 } }
layer { name: "loc" type: "InnerProduct" bottom: "cell" top: "loc" inner_product_param { num_output: 4 } }
layer { name: "conf" type: "InnerProduct" bottom: "cell" top: "conf"
        inner_product_param { num_output: 2 bias_filler { value: 0.75 } } }
layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "conf" bottom: "priors" top: "out"
        detection_output_param { num_classes: 2 } }"""  # noqa: E501
PIXELS = np.random.default_rng(0).integers(256, size=(4, 6, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(arguments))
    return stop.value.code


@pytest.fixture
def predict(tmp_path, capsys):
    """Saves a net with its first weights, and gives a function that runs `predict` with it."""

    def prepare(text):
        (tmp_path / "net.prototxt").write_text(text)
        net = caffelike.Net("net.prototxt", caffelike.TEST)
        net.save("weights")

        def call(*arguments, status=0):
            capsys.readouterr()
            assert run("predict", "--model=net.prototxt", "--weights=weights", *arguments) == status
            out, err = capsys.readouterr()
            return json.loads(out) if "--json" in arguments else out + err

        call.net = net
        return call

    return prepare


def write_pictures(folder, shapes):
    random, names = np.random.default_rng(0), [f"{index}.png" for index in range(len(shapes))]
    for name, shape in zip(names, shapes, strict=True):
        Image.fromarray(random.integers(256, size=(*shape, 3), dtype=np.uint8)).save(folder / name)
    (folder / "list.txt").write_text("".join(f"{name} 0\n" for name in names))
    return names


def assert_scores_as_in_training(call, names, *flags):
    call.net.forward()
    exponents = np.exp(call.net.blobs["fc"].data)
    for record, row in zip(call("--json", *flags, *names), exponents, strict=True):
        classes = record["outputs"]["prob"]["classes"]
        assert [item["class"] for item in classes] == list(np.argsort(-row))
        assert_close([item["score"] for item in classes], np.sort(row)[::-1] / row.sum())


SOURCES = {
    "resized list": ('"ImageData" image_data_param { source: "list.txt" batch_size: 3 '
                     "new_height: 9 new_width: 8 }", None),
    "grey list of all sizes": ('"ImageData" image_data_param { source: "list.txt" batch_size: 3 '
                               "is_color: false }", None),
    "database": ('"Data" data_param { source: "db" batch_size: 3 }',
                 ["--resize_height=9", "--resize_width=8"]),
    "database of all sizes": ('"Data" data_param { source: "db" batch_size: 3 }', []),
}  # fmt: skip


@pytest.mark.parametrize("name", SOURCES)
def test_pictures_are_prepared_as_in_training(tmp_path, predict, name):
    source, flags = SOURCES[name]
    names = write_pictures(tmp_path, [(12, 15), (7, 20), (10, 10)])
    mean = "mean_value: 100"
    if flags is not None:
        assert run("convert_imageset", *flags, "./", "list.txt", "db") == 0
    if flags:
        assert run("compute_image_mean", "db", "mean.binaryproto") == 0
        mean = 'mean_file: "mean.binaryproto"'
    transform = f"transform_param {{ crop_size: 6 scale: 0.01 {mean} }}"
    call = predict(f'layer {{ top: "data" top: "label" type: {source} {transform} }}{CLASSIFIER}')
    assert_scores_as_in_training(call, names)


def test_arrays_are_taken_for_rgb_and_need_not_be_there(tmp_path, predict):
    names = write_pictures(tmp_path, [(5, 6)] * 2)
    images = np.stack([Image.open(name) for name in names]).transpose(0, 3, 1, 2)
    np.savez("set.npz", data=images, label=[0, 1])
    call = predict(
        """layer { type: "ArrayData" top: "data" top: "label" transform_param { scale: 0.01 }
                   array_data_param { source: "set.npz" batch_size: 2 } }"""
        + CLASSIFIER
    )
    assert_scores_as_in_training(call, names)
    (tmp_path / "set.npz").unlink()
    assert_scores_as_in_training(call, names)
    Image.new("RGB", (9, 9)).save("large.png")
    assert "`--size`" in call("large.png", status=1)
    assert "score" in call("large.png", "--size", "5x6")


def seen(call, *arguments):
    return np.array(call("--json", *arguments)[0]["outputs"]["seen"]["values"]).transpose(1, 2, 0)


def test_flags_prepare_pictures_for_a_deploy_net(predict):
    call = predict(MIRROR % 3)
    Image.fromarray(PIXELS).save("a.png")
    assert_close(seen(call, "a.png"), PIXELS[..., ::-1])
    flags = "--mean", "1,2,3", "--scale", "1/4", "--channel-order", "rgb", "--crop", "2"
    assert_close(seen(call, "a.png", *flags), (PIXELS[1:3, 2:4] - np.array([1, 2, 3])) / 4)
    assert seen(call, "a.png", "--size", "7x3").shape == (7, 3, 3)
    np.save("mean.npy", np.full((3, 9, 9), 5))
    assert_close(seen(call, "a.png", "--mean", "mean.npy"), PIXELS[..., ::-1] - 5.0)
    Image.new("RGB", (11, 5)).save("b.png")
    assert seen(call, "b.png").shape == (4, 6, 3)
    assert seen(call, "b.png", "--size", "own").shape == (5, 11, 3)


def test_grey_alpha_deep_and_rotated_pictures(predict):
    call, grey = predict(MIRROR % 3), PIXELS[..., 0]
    Image.fromarray(grey).save("grey.png")
    Image.fromarray(grey.astype(np.uint16) * 257).save("deep.png")
    Image.fromarray(np.dstack([PIXELS, grey])).save("alpha.png")
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    Image.fromarray(np.rot90(PIXELS)).save("turned.png", exif=exif)
    for name in ("grey.png", "deep.png"):
        assert_close(seen(call, name), np.dstack([grey] * 3))
    for name in ("alpha.png", "turned.png"):
        assert_close(seen(call, name), PIXELS[..., ::-1])
    assert_close(seen(predict(MIRROR % 1), "grey.png"), grey[..., None])


def test_boxes_are_in_pixels_of_the_picture_and_drawn_on_it(tmp_path, predict):
    call = predict(DETECTOR)
    Image.new("RGB", (200, 120)).save("a.png")
    (tmp_path / "labels.txt").write_text("background\ncat\n")
    (record,) = call("--json", "--labels", "labels.txt", "--output", "out", "a.png")
    box = {"class": 1, "label": "cat", "score": 0.75, "box": [50, 30, 150, 90]}
    assert record["outputs"] == {"out": {"boxes": [box]}}
    drawn = np.asarray(Image.open(record["files"][0]))
    assert drawn[60, 50].any() and not drawn[60, 100].any()
    assert "0.7500 1 50 30 150 90" in " ".join(call("a.png").split())
    assert "no box" in call("a.png", "--threshold", "0.8")
    (cropped,) = call("--json", "--size", "16", "--crop", "8", "a.png")
    assert cropped["outputs"]["out"]["boxes"][0]["box"] == [75, 45, 125, 75]


def test_a_bad_picture_costs_the_others_nothing(tmp_path, predict):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jpg").write_text("not a picture")
    for name in ("b.png", "b.bmp"):
        Image.fromarray(PIXELS).save(f"in/{name}")
    bad, *good = predict(MIRROR % 3)("--json", "--output", "out", "in", status=1)
    assert "in/a.jpg" in bad["error"]
    assert [record["files"] for record in good] == [["out/b.npz"], ["out/b-2.npz"]]
    assert_close(np.load("out/b.npz")["seen"], PIXELS[..., ::-1].transpose(2, 0, 1))


def test_an_ssd_label_map_gives_labels(tmp_path):
    path = tmp_path / "labelmap.prototxt"
    path.write_text(
        'item { name: "n0" label: 0 }\nitem { name: "n7" label: 7 display_name: "car" }'
    )
    assert read_labels(path) == {0: "n0", 7: "car"}


def test_a_declared_size_of_one_pixel_is_a_placeholder(predict, capsys):
    call = predict("""input: "data" input_shape { dim: [1, 3, 1, 1] }
        layer { name: "maps" type: "Convolution" bottom: "data" top: "maps"
                convolution_param { num_output: 2 kernel_size: 3 pad: 1 } }""")
    Image.fromarray(PIXELS).save("a.png")
    assert call("--json", "a.png")[0]["outputs"]["maps"]["shape"] == [2, 4, 6]
    assert call("--json", "--size=5", "a.png")[0]["outputs"]["maps"]["shape"] == [2, 5, 5]
    for flags in ([], ["--size=5"]):
        assert run("export", "--model=net.prototxt", "--output=net.onnx", *flags) == 0
        assert ("real size with --size" in capsys.readouterr().out) == (not flags)
