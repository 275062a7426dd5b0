"""Resizing, against OpenCV; and lists of images."""

import unicodedata
from pathlib import Path

import cv2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from caffelike.diagnostics import CaffelikeError, DataError
from caffelike.formats.resizing import resize
from tests.data.files import layer, make_net, pixels, probe, take, write_image, write_image_list

IMAGES = pixels(3, 3, 4, 5)


def list_net(settings="", source="list.txt"):
    return make_net(layer("ImageData", f'source: "{source}" batch_size: 3 {settings}'))


@given(*[st.integers(1, 40)] * 4)
def test_resizing_has_the_rounding_of_opencv(height, width, new_height, new_width):
    image = pixels(height, width, 3)
    want = cv2.resize(image, (new_width, new_height)).transpose(2, 0, 1)
    assert_array_equal(resize(image.transpose(2, 0, 1), new_height, new_width), want)


PLAIN = "a b 1.png 7\ncafé.png -1\nsub/c.png 0\n"


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.encode("utf-8-sig"),
        PLAIN.encode("utf-16"),
        PLAIN.encode("cp1252"),
        unicodedata.normalize("NFD", PLAIN).encode(),
        PLAIN.replace("\n", "\r\n").replace("/", "\\").encode(),
        "\n  a b 1.png \t 7  \n\t\ncafé.png\t-1\n\n\ufeffsub/c.png +0".encode(),
        '"a b 1.png" "7.0"\ncafé.png -1.000e+00\nsub/c.png 00\n'.encode(),
        "# 图片 3\n".encode("gbk") + b"#old.png 4\n" + PLAIN.encode(),
    ],
)
def test_lists_are_read_as_people_save_them(content):
    for name, image in zip(["a b 1.png", "café.png", "sub/c.png"], IMAGES, strict=True):
        write_image(name, image)
    Path("list.txt").write_bytes(content)
    data, labels = take(list_net(), 2)
    assert_array_equal(data, [*IMAGES, *IMAGES])
    assert_array_equal(labels, [7, -1, 0] * 2)


def test_a_file_whose_name_starts_like_a_comment_is_kept():
    write_image("#1.png", IMAGES[0])
    Path("list.txt").write_text("#1.png 5\n")
    assert_array_equal(take(list_net(), 1)[1], [5, 5, 5])


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ("0.png 2.7", 7, "the label `2.7` is not a whole number"),
        ("0.png  cat", 8, "the label `cat` is not a number"),
        ("0.png 1,5", 7, "the label `1,5` is not a number"),
        ("0.png nan", 7, "the label `nan` is not a number"),
        ("0.png 1_0", 7, "the label `1_0` is not a number"),
        ("0.png 4294967298", 7, "is too large"),
        ("0.png", 1, "needs a file name and a label"),
        ("0.png,1", 1, "not with commas"),
        ("0.png 1 2", 1, "set `label_size`"),
        ("9.png 1", 1, "cannot find the image `9.png`"),
        ("../list.txt 1", 1, "is not in a known image format"),
    ],
)
def test_a_bad_line_is_pointed_at(line, column, message):
    write_image_list(IMAGES)
    Path("list.txt").write_text(f"0.png 0\n\n{line}\n")
    with pytest.raises(CaffelikeError, match=rf"(?s)^list.txt:3:{column}: .*{message}"):
        list_net('root_folder: "images"').forward()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"\x89PNG")])
def test_a_bad_image_in_mid_run_is_a_data_error_that_consumes_nothing(damage):
    write_image_list(pixels(6, 3, 4, 5))
    damage(Path("images/4.png"))
    net = list_net('root_folder: "images/"')
    net.forward()
    with pytest.raises(DataError, match=r"list.txt:5:1: .*`4.png`"):
        net.forward()
    write_image("images/4.png", IMAGES[0])
    assert_array_equal(net.forward()["label"], [3, 4, 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "no images"), (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a text")],
)
def test_a_list_without_images_is_refused(content, message):
    Path("list.txt").write_bytes(content)
    with pytest.raises(CaffelikeError, match=message):
        list_net()


def test_labels_may_be_floats_and_vectors():
    write_image("a 1.png", IMAGES[0])
    Path("list.txt").write_text("a 1.png 0.5 -2\na 1.png\t1e3\t.25\n")
    labels = take(list_net("float_labels: true label_size: 2"), 1)[1]
    assert_array_equal(labels, [[0.5, -2], [1000, 0.25], [0.5, -2]])
    with pytest.raises(DataError, match=r"list.txt:1:9: .*`0.5` is not a whole number"):
        list_net("label_size: 2")


def test_images_are_also_looked_for_beside_their_list():
    write_image("set/0.png", IMAGES[0])
    Path("set/list.txt").write_text("0.png 1")
    assert_array_equal(take(list_net(source="set/list.txt"), 1)[0][0], IMAGES[0])


def test_a_probe_knows_the_shape_of_resized_images_that_are_absent():
    Path("list.txt").write_text("absent.png 1")
    text = layer("ImageData", 'source: "list.txt" new_height: 8 new_width: 9 is_color: false')
    assert probe(text) == ([(1, 1, 8, 9), (1,)], [])
