"""Caffe's data layers give no wrong targets unnoticed, and go through their whole set."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import caffelike
from caffelike import TEST
from tests.data.files import SOURCES, layer, make_net, pixels, take, write_image, write_source

SCORED = """
layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "label" top: "loss" }"""
COMPARED = 'layer { name: "loss" type: "EuclideanLoss" bottom: "data" bottom: "%s" top: "loss" }'


def folders(root, names, phase=None):
    for name in names:
        write_image(f"{root}/{name}/0.png", pixels(3, 2, 2))
    text = layer("ImageData", f'source: "{root}" batch_size: {len(names)}')
    return text.replace("\n", f" include {{ phase: {phase} }}\n", 1) if phase else text


def findings(text):
    Path("net.prototxt").write_text(text)
    return {item.code: item for item in caffelike.validate("net.prototxt")}


@pytest.mark.parametrize("source", SOURCES)
def test_the_whole_set_comes_once_in_order_and_the_stream_goes_on(source):
    images = pixels(10, 3, 4, 4)
    kind, settings = write_source(source, images)
    text = layer(
        kind, f"{settings} batch_size: 4 shuffle: true", "mirror: true" * (kind != "HDF5Data")
    )
    net, undisturbed = make_net(text, TEST), make_net(text, TEST)
    net.forward()
    with net.layers[0].whole_set() as batches:
        assert batches == [range(4), range(4, 8), range(8, 10)]
        assert_array_equal(take(net, 3)[0], images)
    assert_array_equal(take(net, 2)[0], take(undisturbed, 3)[0][4:])


def test_a_preparation_gives_what_the_layer_gives():
    write_image("set/a/0.png", pixels(3, 20, 30))
    transform = "crop_size: 6 mean_value: [1, 2, 3] std_value: [4, 5, 6] scale: 0.3"
    net = make_net(layer("ImageData", 'source: "set" new_height: 9 new_width: 8', transform), TEST)
    prepared = net.layers[0].preparation().inputs("set/a/0.png")
    assert_array_equal(prepared.values, net.forward()["data"][0])


@pytest.mark.parametrize(
    ("names", "labels", "is_warned"),
    [("ac", [0, 2], False), ("cd", [2, 3], True), ("abd", [0, 1, 2], True), ("xy", [0, 1], True)],
)
def test_a_test_folder_takes_the_numbers_of_training(names, labels, is_warned):
    text = folders("train", "abc", "TRAIN") + folders("val", names, "TEST")
    assert make_net(text, TEST).forward()["label"].tolist() == labels
    assert ("unseen-class" in findings(text)) == is_warned


def test_a_test_net_in_a_file_of_its_own_takes_them_too():
    nets = f"train_net_param {{ {folders('train', 'ab')} {SCORED} }}"
    nets += f"test_net_param {{ {folders('val', 'b')} {SCORED} }}"
    Path("s.prototxt").write_text(
        f'{nets} base_lr: 1 lr_policy: "fixed" test_iter: 1 test_interval: 1'
    )
    tested = caffelike.get_solver("s.prototxt").test_nets[0]
    assert tested.forward(blobs=["label"])["label"].tolist() == [1]


def test_more_classes_than_outputs():
    found = findings(folders("train", "abc") + SCORED)["bad-label"]
    assert (found.severity, "train/c/0.png" in found.message) == ("error", True)
    assert "`num_output` of 3" in found.hint


@pytest.mark.parametrize("setting", ["mirror: true", "max_rotation: 5", "crop_pad: 1"])
def test_a_picture_that_moves_without_its_map(setting):
    np.savez("set.npz", data=pixels(2, 1, 4, 4), label=pixels(2, 1, 4, 4))
    moved = layer("ArrayData", 'source: "set.npz" batch_size: 2', setting)
    assert setting.split(":")[0] in findings(moved + COMPARED % "label")["unaligned-maps"].message
    assert "unaligned-maps" not in findings(moved + COMPARED % "data")


def test_sixteen_bits_that_are_cut():
    write_image("set/a/0.png", np.full((1, 2, 2), 4000, np.uint16))
    assert "set/a/0.png" in findings(layer("ImageData", 'source: "set"'))["cut-to-8-bits"].message
