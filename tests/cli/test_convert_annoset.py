"""`convert_annoset`, and through it the readers of annotations."""

import json
from pathlib import Path

import cv2
import lmdb
import numpy as np
import pytest
from numpy.testing import assert_allclose

from caffelike.cli import main
from caffelike.proto import pb
from tests.data.annotated import voc, write_text
from tests.data.files import pixels, write_image
from tests.data.test_picture_data import save

IMAGE = pixels(3, 20, 40)
OBJECTS = [("dog", 4, 2, 20.5, 10), ("café", 0, 0, 40, 20, 1), ("dog", 8, 4, 12, 6)]
ROWS = [[2, 0, 0.1, 0.1, 0.5125, 0.5, 0], [2, 1, 0.2, 0.2, 0.3, 0.3, 0], [1, 0, 0, 0, 1, 1, 1]]
XML = voc(OBJECTS, (20, 40))
DECLARED = '<?xml version="1.0" encoding="{}"?>\n'


@pytest.fixture
def convert(capsys):
    write_image("my pictures/a.png", IMAGE)
    names = {"café": 1, "dog": 2, "11": 1, "21": 2}
    write_text("map.txt", "".join(f'item {{ name: "{x}" label: {n} }}' for x, n in names.items()))

    def convert(text, *flags, kind="xml", status=0, picture="my pictures/a.png"):
        write_text(f"a.{kind}", text)
        write_text("list.txt", f"{picture} a.{kind}\n")
        given = ["--anno_type=detection", f"--label_type={kind}", "--label_map_file=map.txt"]
        with pytest.raises(SystemExit) as stop:
            main(["convert_annoset", *given, *flags, "./", "list.txt", "db"])
        output = "".join(capsys.readouterr())
        assert stop.value.code == status and Path("db").exists() == (not status), output
        return output

    return convert


def stored():
    with lmdb.open("db", readonly=True, lock=False) as env, env.begin() as transaction:
        ((key, value),) = transaction.cursor()
    record = pb.AnnotatedDatum.FromString(value)
    rows = [
        [group.group_label, x.instance_id, box.xmin, box.ymin, box.xmax, box.ymax, box.difficult]
        for group in record.annotation_group
        for x in group.annotation
        for box in [x.bbox]
    ]
    return key, record, rows


@pytest.mark.parametrize(
    "text",
    [
        XML,
        voc(OBJECTS),
        voc(OBJECTS, (0, 0)),
        XML.replace("<annotation>", '<annotation xmlns="urn:x">').replace(">dog<", ">\n dog <"),
        XML.replace("</name>", "</name><part><name>eye</name><bndbox/></part>"),
        ("\n" + DECLARED.format("utf-8") + XML).encode("utf-16"),
        (DECLARED.format("GB2312") + XML).encode("gb2312"),
        XML.replace("\n", "\r\n").encode("cp1252"),
    ],
    ids=range(8),
)
def test_voc_objects_are_grouped_by_first_appearance(convert, text):
    assert "warning" not in convert(text)
    key, record, rows = stored()
    assert key == b"00000000_my pictures/a.png"
    assert record.HasField("type") and record.datum.label == -1
    assert record.datum.data == IMAGE.tobytes()
    assert_allclose(rows, ROWS, atol=1e-7)


def test_the_forks_json_and_txt(convert):
    crowd = {"category_id": 21, "iscrowd": 1, "bbox": [4, 2, 16.5, 8]}
    convert(json.dumps({"image": {"height": 20, "width": 40}, "annotation": [crowd]}), kind="json")
    assert_allclose(stored()[2], [[*ROWS[0][:6], 1]], atol=1e-7)
    Path("db").rename("first")
    convert("2 4 2 20.5 10\n\n", "--encoded", kind="txt")
    _, record, rows = stored()
    assert_allclose(rows, ROWS[:1], atol=1e-7)
    assert record.datum.data == cv2.imencode(".png", IMAGE.transpose(1, 2, 0))[1].tobytes()
    assert (record.datum.channels, record.datum.height, record.datum.width) == (3, 20, 40)


@pytest.mark.parametrize(("flags", "zoom"), [("--min_dim=30", 1.5), ("--max_dim=12", 0.3)])
def test_pictures_are_resized_in_proportion(convert, flags, zoom):
    convert(XML, flags)
    _, record, rows = stored()
    wanted = cv2.resize(IMAGE.transpose(1, 2, 0), None, fx=zoom, fy=zoom).transpose(2, 0, 1)
    assert_allclose(np.frombuffer(record.datum.data, np.uint8), wanted.ravel(), atol=1)
    assert_allclose(rows, ROWS, atol=1e-7)


def test_boxes_turn_with_a_picture_whose_stored_size_they_give(convert):
    save("turned.png", IMAGE.transpose(1, 2, 0), orientation=6)
    assert "warning" not in convert(voc(OBJECTS[:1], (20, 40)), picture="turned.png")
    assert_allclose(stored()[2], [[2, 0, 0.5, 0.1, 0.9, 0.5125, 0]], atol=1e-7)


def test_a_turn_that_the_size_does_not_settle_is_pointed_out(convert):
    save("turned.png", IMAGE.transpose(1, 2, 0), orientation=3)
    assert "warning[turned-picture]" in convert(XML, picture="turned.png")


def test_an_object_with_the_number_of_the_background_is_pointed_out(convert):
    write_text("map.txt", 'item { name: "café" label: 0 } item { name: "dog" label: 1 }')
    assert "warning[background-object]: object 2 (`café`) of" in convert(XML)


def test_a_box_that_reaches_outside_is_kept_with_a_warning(convert):
    output = convert(voc([("dog", 4, 2, 50, 10)]))
    assert "object 1 (`dog`) of" in output and "reaches outside its picture" in output
    assert stored()[2][0][4] == 1.25


@pytest.mark.parametrize(
    ("kind", "text", "words"),
    [
        ("xml", XML.replace("café", "dogs"), "object 2 (`dogs`) of"),
        ("xml", XML.replace("<ymin>4</ymin>", ""), "a.xml` has no `ymin`"),
        ("xml", XML.replace("20.5", "20,5"), "has `20,5` for `xmax`"),
        ("xml", XML.replace("<difficult>1", "<difficult>maybe"), "`maybe` for `difficult`"),
        ("xml", voc([("dog", 50, 2, 60, 10)]), "lies outside its picture, which is 40 wide"),
        ("xml", voc([("dog", 9, 2, 3, 10)]), "ends before it starts"),
        ("xml", XML.replace("</name>", "", 1), "a.xml:4:1: error[bad-annotation]"),
        ("xml", "", "it is empty"),
        ("xml", "<svg/>", "not Pascal VOC's XML"),
        ("xml", '<!DOCTYPE a [<!ENTITY d "dog">]>' + XML.replace("dog", "&d;"), "XML entities"),
        ("json", '{"annotation": [{"category_id": 11, "bbox": [1]}]}', "four numbers"),
        ("json", '{"annotation": [', "not well-formed JSON"),
        ("txt", "1 0.5 0.5 0.2 0.2", "as YOLO has them"),
        ("txt", "1 1 1 2 2\n7 1 1 2 2", "object 2 (`7`) of"),
        ("txt", "1 1 1 2", "a.txt:1:1"),
    ],
)
def test_a_bad_annotation_gives_the_file_and_the_object(convert, kind, text, words):
    output = convert(text, kind=kind, status=1)
    assert words in output and f"a.{kind}" in output


def test_a_missing_annotation_and_a_name_given_twice_are_errors(convert):
    output = convert(XML, status=1, picture="my pictures/a.png lost")
    assert "list.txt:1:19" in output and "cannot find the annotation" in output
    write_text("map.txt", 'item { name: "a" label: 1 }\nitem { name: "a" label: 2 }')
    assert "map.txt:2:1" in convert(XML, "--check_label", status=1)
