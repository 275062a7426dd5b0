"""PictureData's DETECT: the layouts of VOC and COCO, and boxes that move with their pictures."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from caffelike import TEST
from caffelike.data.layouts import find_parts
from caffelike.data.picture_survey import survey_pictures
from caffelike.diagnostics import CaffelikeError
from caffelike.proto import pb
from tests.data.annotated import coco, lit_box, voc, write_text
from tests.data.files import make_net
from tests.data.test_picture_data import MOVES, declare, findings, save

PICTURE = np.zeros((40, 80, 3), np.uint8)
PICTURE[10:30, 20:44] = 255
DOG, SHARES = ("dog", 21, 11, 44, 30), [0.25, 0.25, 0.55, 0.75]
DETECT = "task: DETECT height: 60 width: 64"


def survey(path):
    return survey_pictures(path, pb.PictureDataParameter(task="DETECT"))


def write_one(text=None, picture=PICTURE, **options):
    save("set/a.png", picture, **options)
    write_text("set/a.xml", voc([DOG]) if text is None else text)


def labels(settings="", transform=""):
    net = make_net(declare(f"{DETECT} {settings}", transform, batch=1), TEST)
    return net.forward()["label"][0, 0]


@pytest.mark.parametrize(
    ("picture", "annotation", "lists"),
    [
        ("VOC/JPEGImages/{part}1.jpg", "VOC/Annotations/{part}1.xml", "VOC/ImageSets/Main"),
        ("images/{part}1.png", "labels/{part}1.xml", "."),
        ("{part}/1.png", "{part}/1.xml", None),
        ("{part}/images/1.png", "{part}/annotations/1.XML", None),
        ("images/{part}/1.png", "annotations/{part}/1.xml", None),
        ("{part}2017/1.png", "annotations/instances_{part}2017.json", None),
        ("images/{part}/1.png", "annotations/{part}.json", None),
        ("{part}/1.png", "{part}/_annotations.coco.json", None),
        ("{part}/images/1.png", "{part}/annotations/instances.json", None),
        ("images/{part}1.png", "{part}.json", None),
        ("images/{part}/1.png", "annotations/{part}/boxes.json", None),
    ],
)  # fmt: skip
def test_each_part_of_a_usual_layout_has_its_own_pictures(picture, annotation, lists):
    for part in ("train", "val", "test"):
        own, path = Path("set", picture.format(part=part)), annotation.format(part=part)
        save(own, PICTURE)
        as_coco = coco({own.name: [(part, 20, 10, 24, 20)]})
        write_text(f"set/{path}", as_coco if path.endswith("json") else voc([(part, *DOG[1:])]))
        if lists:
            write_text(f"set/{lists}/{part}.txt", f"{own.stem}\r\n")
        if "VOC" in picture:
            save(f"set/VOC/SegmentationClass/{part}1.png", PICTURE)
        if "2017" in picture:
            write_text(f"set/annotations/captions_{part}2017.json", "{}")
    parts = find_parts(Path("set"))
    assert list(parts) == ["train", "val", "test"]
    for part, source in parts.items():
        found = survey(source)
        assert not found.problems and found.class_counts == {part: 1}
        assert Path(found.entries[0].picture).samefile(f"set/{picture.format(part=part)}")
        assert_allclose(found.corners, [SHARES])
    if picture.startswith(("images/{part}/", "{part}2017")):
        assert survey(Path("set", picture.format(part="val")).parent).class_counts == {"val": 1}
    assert survey("set").count == 3


def test_a_neighbouring_set_does_not_lend_its_pictures():
    for folder in ("set/images", "train"):
        save(f"{folder}/a.png", PICTURE)
    write_text("set/train.json", coco({"a.png": [("dog", 20, 10, 24, 20)]}))
    assert Path(survey("set/train.json").entries[0].picture).samefile("set/images/a.png")


def test_a_list_may_pair_pictures_and_annotations():
    write_one()
    write_text("list.txt", "set/a.png set/a.xml\n")
    assert_allclose(survey("list.txt").corners, [SHARES])


def test_xml_counts_from_one_unless_a_corner_is_zero():
    write_one()
    assert_allclose(labels(), [[0, 1, 0, *SHARES, 0]])
    write_one(voc([("dog", 20, 10, 44, 30), ("cat", 0, 0, 8, 8, 1), ("dog", 8, 8, 16, 16)]))
    wanted = [[0, 2, 0, *SHARES, 0], [0, 1, 0, 0, 0, 0.1, 0.2, 1], [0, 2, 1, 0.1, 0.2, 0.2, 0.4, 0]]
    assert_allclose(labels(), wanted, atol=1e-6)
    assert labels("first_pixel: 1")[0, 3] == pytest.approx(19 / 80)
    assert "object 2 (`cat`) of `set/a.xml` has a corner at 0" in findings(
        declare(f"{DETECT} first_pixel: 1")
    )
    write_one(voc([DOG, ("cat", -9, 2, 8, 8)]))
    assert_allclose(labels()[0, 3:7], SHARES)


def test_crowds_are_difficult_and_pictures_may_be_empty():
    for name in "ab":
        save(f"set/images/{name}.png", PICTURE)
    pictures = {"C:\\mine\\a.png": [("dog", 20, 10, 24, 20, 1)], "b.png": []}
    write_text("set/result.json", coco(pictures))
    net = make_net(declare(DETECT, batch=1), TEST)
    assert_allclose(net.forward()["label"], [[[[0, 1, 0, *SHARES, 1]]]])
    assert net.forward()["label"].tolist() == [[[[-1] * 8]]]


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_follow_an_exif_turn(orientation):
    picture = np.roll(PICTURE, 5, axis=0)
    write_one(voc([("dog", 21, 16, 44, 35)], (40, 80)), picture, orientation=orientation)
    sizes_tell = orientation >= 5
    assert ("turned-picture" in findings(declare(DETECT))) != sizes_tell
    settings = DETECT + " map_orientation: AS_STORED" * (not sizes_tell)
    out = make_net(declare(settings, batch=1), TEST).forward()
    assert_allclose(out["label"][0, 0, 0, 3:7], lit_box(out["data"][0, 0]), atol=0.01)


@pytest.mark.parametrize(
    "transform", [MOVES, "mirror: true expand_param { max_expand_ratio: 2 } crop_pad: 5"]
)
def test_boxes_move_with_their_pictures(transform):
    write_one()
    out = make_net(declare(f"{DETECT} fit: PAD", transform, batch=24)).forward()
    rows = out["label"][0, 0]
    assert len(np.unique(rows[:, 3])) > 15
    for row in rows:
        assert_allclose(row[3:7], lit_box(out["data"][int(row[0]), 0]), atol=0.035)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("b.xml", voc([DOG]), "b.xml` has no picture"),
        ("b.png", Path, "b.png` has no annotation"),
        ("a.xml", voc([DOG, ("cat", 90, 1, 99, 5)]), "object 2 (`cat`) of `set/a.xml`, from"),
        ("a.xml", voc([("cat", 70, 1, 99, 5)]), "warning[box-outside]: object 1 (`cat`) of"),
        ("a.xml", voc([DOG], (80, 40)), "as 40 wide and 80 high, but it is 80 wide"),
        ("a.xml", voc([DOG], (80, 160)), "warning[other-size]"),
        ("a.xml", "<annotation>", "a.xml` is not well-formed"),
        ("a.xml", voc([DOG, ("puma", 1, 1, 5, 5)]), "object 2 (`puma`) of `set/a.xml` is of"),
    ],
    ids=range(8),
)  # fmt: skip
def test_a_flaw_in_voc_gives_the_file_and_the_object(name, text, words):
    write_one()
    save("set/b.png", PICTURE) if text is Path else write_text(f"set/{name}", text)
    assert words in findings(declare(f"{DETECT} class_name: ['cat', 'dog']"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"category_id": 0', '"category_id": 5', "id 100 of `.*` has the `category_id` `5`"),
        ('"image_id": 0', '"image_id": 9', "id 100 of `.*` has the `image_id` `9`"),
        ("24, 20]", "-24, 20]", r"id 100 \(`dog`\) of `.*` ends before it starts"),
        ("20, 10, 24, 20", "0.25, 0.25, 0.3, 0.5", r"id 100 \(`dog`\) of `.*` is in shares"),
        ("24, 20]", "NaN, 20]", "has `nan` for `bbox`"),
        ("a.png", "lost.png", "cannot find the picture `lost.png`"),
        ('"id": 1,', '"id": 0,', "entry 2 of `images` .* of an earlier one"),
        ('"images"', '"pictures"', "has no annotations"),
        ("]}", "]", "set.json:1:.* is not well-formed JSON"),
    ],
)
def test_a_flaw_in_coco_gives_the_file_and_the_object(old, new, words):
    for name in "ab":
        save(f"set/{name}.png", PICTURE)
    text = coco({"a.png": [("dog", 20, 10, 24, 20)], "b.png": []})
    write_text("set/set.json", text.replace(old, new))
    with pytest.raises(CaffelikeError, match=words):
        make_net(declare(DETECT))
