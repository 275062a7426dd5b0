"""AnnotatedData: SSD's steps, against OpenCV and against boxes that are painted into pictures."""

import re

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caffelike import TEST
from caffelike.data.distortion import distorted
from caffelike.diagnostics import CaffelikeError
from caffelike.formats.resizing import resize_with
from caffelike.proto import pb
from tests.data.annotated import lit_box, record, write_records, write_text
from tests.data.files import make_net, pixels, raw_datum, write_database
from tests.data.test_picture_data import findings

BOX = (0.25, 0.2, 0.625, 0.7)
WARP = "resize_param { height: 48 width: 64 }"
SAMPLER = "sampler { min_scale: 0.3 min_aspect_ratio: 0.5 max_aspect_ratio: 2 }"
STOCK = (
    f"{WARP} mirror: true expand_param {{ prob: 0.5 max_expand_ratio: 2 }}",
    f"batch_sampler {{ {SAMPLER} sample_constraint {{ min_jaccard_overlap: 0.2 }} max_sample: 1 }}",
)


def declare(transform="", samplers="", batch=2):
    return (
        'layer { name: "in" type: "AnnotatedData" top: "data" top: "label"\n'
        f'data_param {{ source: "db" batch_size: {batch} }}\n'
        f"transform_param {{ {transform} }}\nannotated_data_param {{ {samplers} }} }}"
    )


def write_painted():
    image = np.zeros((3, 60, 80), np.uint8)
    image[:, 12:42, 20:50] = 255
    write_records([image], [[(3, *BOX)]])


def test_labels_are_rows_of_boxes_or_one_row_of_minus_one():
    images = pixels(4, 3, 5, 6)
    write_records(images, [[], [(2, *BOX), (1, -0.5, 0, 0.5, 2)], [], []], encoded=False)
    net = make_net(declare("mean_value: [1, 2, 3] scale: 0.5"))
    first = net.forward()
    assert_allclose(first["data"], (images[:2] - np.array([1, 2, 3])[:, None, None]) / 2)
    assert_allclose(first["label"], [[[[1, 2, 0, *BOX, 0], [1, 1, 0, 0, 0, 0.5, 1, 0]]]])
    assert net.forward()["label"].tolist() == [[[[-1] * 8]]]


@pytest.mark.parametrize(
    ("box", "words"),
    [
        ((1, 1.5, 0, 2, 1), "lies outside its picture"),
        ((1, 0.5, 0, 2, 1), "reaches outside its picture"),
        ((1, 0, 0, 0, 1), "has no area"),
        ((2, *BOX), "the label map lacks"),
    ],
)
def test_a_stored_box_that_is_amiss_is_pointed_out_once(caplog, box, words):
    write_records(pixels(2, 3, 9, 9), [[(1, *BOX)], [(1, *BOX), box]], encoded=False)
    write_text("map.txt", 'item { name: "dog" label: 1 }')
    net = make_net(declare(samplers='label_map_file: "map.txt"'))
    net.forward()
    net.forward()
    (warning,) = caplog.messages
    assert re.search(rf"record `key0001` of `db` has object 2 \(class {box[0]}\).*{words}", warning)


def test_records_without_a_type_give_their_labels():
    datums = [pb.Datum.FromString(raw_datum(pixels(3, 4, 4), label)) for label in (7, 5)]
    write_database("db", [pb.AnnotatedDatum(datum=x).SerializeToString() for x in datums])
    assert make_net(declare()).forward()["label"].tolist() == [7, 5]


@pytest.mark.parametrize("method", ["nearest", "area", "cubic", "lanczos4"])
def test_each_way_to_resize_is_opencvs(method):
    random = np.random.default_rng(0)
    for own, size in [*random.integers(1, 40, (30, 2, 2)).tolist(), ((12, 18), (6, 6))]:
        image, flag = pixels(*own, 3), getattr(cv2, f"INTER_{method.upper()}")
        resized = resize_with(method, image.transpose(2, 0, 1), *size).transpose(1, 2, 0)
        assert_allclose(resized, cv2.resize(image, size[::-1], interpolation=flag), atol=1)


@pytest.mark.parametrize(
    ("mode", "border"),
    [("MIRRORED", cv2.BORDER_REFLECT_101), ("REPEAT_NEAREST", cv2.BORDER_REPLICATE),
     ("CONSTANT", cv2.BORDER_CONSTANT)],
)  # fmt: skip
def test_a_padded_picture_lies_in_the_middle(mode, border):
    image = pixels(3, 4, 10)
    write_records([image], [[(1, 0, 0, 1, 1)]])
    fit = f"resize_mode: FIT_LARGE_SIZE_AND_PAD pad_mode: {mode} pad_value: [1, 2, 3]"
    out = make_net(declare(f"resize_param {{ height: 9 width: 10 {fit} }}", batch=1)).forward()
    padded = cv2.copyMakeBorder(image.transpose(1, 2, 0), 2, 3, 0, 0, border, value=(1, 2, 3))
    assert_array_equal(out["data"][0], padded.transpose(2, 0, 1))
    assert_allclose(out["label"][0, 0, 0, 3:7], [0, 2.5 / 9, 1, 6.5 / 9], atol=1e-6)


@pytest.mark.parametrize("hue", [None, 0.1, 0.9])
def test_saturation_and_hue_change_as_in_opencvs_hsv(hue):
    class Fixed:
        def random(self):
            return hue or 0.5

    image = pixels(40, 40, 3)
    hsv = cv2.cvtColor(image, cv2.COLOR_RGB2HSV).astype(float)
    if hue:
        settings = pb.DistortionParameter(hue_prob=1, hue_delta=20)
        hsv[..., 0] += 40 * hue - 20
    else:
        settings = pb.DistortionParameter(saturation_prob=1, saturation_lower=1, saturation_upper=2)
        hsv[..., 1] *= 1.5
    wanted = cv2.cvtColor(hsv.round().clip(0, 255).astype(np.uint8), cv2.COLOR_HSV2RGB)
    assert np.abs(distorted(image, settings, Fixed()) - wanted.astype(int)).mean() < 0.8


@pytest.mark.parametrize("crop", ["", "crop_h: 30 crop_w: 40"])
def test_boxes_stay_on_their_objects(crop):
    write_painted()
    out = make_net(declare(f"{STOCK[0]} {crop}", STOCK[1], batch=40)).forward()
    rows = out["label"][0, 0]
    assert len(np.unique(rows[:, 3])) > 20
    for row in rows:
        assert_allclose(row[3:7], lit_box(out["data"][int(row[0]), 0]), atol=0.08)


def test_the_canvas_has_the_colour_of_the_mean():
    write_records([np.full((3, 8, 8), 200, np.uint8)], [[]])
    transform = "mean_value: [10, 20, 30] expand_param { max_expand_ratio: 4 }"
    data = make_net(declare(transform, batch=1)).forward()["data"][0]
    assert {tuple(x) for x in data.reshape(3, -1).T.tolist()} == {(0, 0, 0), (190, 180, 170)}


def test_a_window_meets_every_constraint_at_once():
    write_painted()
    both = "sample_constraint { min_sample_coverage: 0.25 min_object_coverage: 1 }"
    sampler = f"batch_sampler {{ {SAMPLER} {both} max_trials: 2000 }}"
    corners = make_net(declare(WARP, sampler, 30)).forward()["label"][0, 0, :, 3:7]
    assert len(corners) == 30 and (corners > 0).all() and (corners < 1).all()
    assert ((corners[:, 2:] - corners[:, :2]).prod(axis=1) >= 0.25).all()


@pytest.mark.parametrize(
    ("emit", "kept"),
    [("", [1, 2]), ("emit_constraint {}", [1]),
     ("emit_constraint { emit_type: MIN_OVERLAP emit_overlap: 0.8 }", [])],
)  # fmt: skip
def test_a_crop_keeps_the_boxes_that_the_constraint_allows(emit, kept):
    boxes = [(1, 0.2, 0.3, 0.4, 0.7), (2, 0.7, 0.3, 0.9, 0.7), (3, 0, 0, 0.2, 0.2)]
    write_records([pixels(3, 8, 8)], [boxes])
    labels = make_net(declare(f"crop_size: 4 {emit}", batch=1), TEST).forward()["label"]
    assert labels[0, 0, :, 1].tolist() == (kept or [-1])


def test_what_stands_at_a_position_owes_nothing_to_batches_or_workers():
    write_painted()
    whole = make_net(declare(*STOCK, batch=6)).forward()["data"]
    net = make_net(declare(*STOCK, batch=2), rank=1, workers=2)
    assert_array_equal(net.forward()["data"], whole[2:4])
    first, later = make_net(declare(*STOCK, batch=4)), make_net(declare(*STOCK, batch=2), seed=5)
    first.forward()
    later.layers[0].set_state(first.layers[0].get_state())
    assert later.layers[0].still_gives(first.layers[0].checksums_so_far())
    assert_array_equal(later.forward()["data"], whole[4:])


def test_a_grey_picture_among_coloured_ones_gets_three_channels():
    grey = pixels(1, 4, 4)
    write_records([grey, pixels(3, 4, 4)], [[], []])
    data = make_net(declare("mean_value: [0, 0, 0]")).forward()["data"]
    assert_array_equal(data[0], grey[[0, 0, 0]])


@pytest.mark.parametrize(
    ("transform", "samplers", "words"),
    [
        ("", "", "`key0001` of .* comes out as .* give a `resize_param`"),
        ("crop_size: 5", "", "`key0001` .* cannot crop 5x5 from a picture of 4x4"),
        ("resize_param { height: 4 width: 4 height_scale: 2 }", "", "`height_scale` is not supp"),
        ("resize_param { height: 4 }", "", "needs a `width`"),
        (
            "resize_param { height: 4 width: 4 resize_mode: FIT_SMALL_SIZE }",
            "",
            "`batch_size` of 1",
        ),
        ("noise_param { prob: 1 }", "", "`noise_param` is a field of the SSD fork"),
        ("crop_h: 2", "", "both `crop_h` and `crop_w`"),
        ("max_rotation: 5", "", "`max_rotation` does not work"),
        ("distort_param { contrast_prob: 0.5 }", "", "`contrast_upper` must be"),
        ("expand_param { max_expand_ratio: 0.5 }", "", "`max_expand_ratio` must be from 1"),
        ("", "batch_sampler { sampler { max_scale: 0.5 } }", "`min_scale` must be .* 0.5, not 1"),
    ],
)
def test_what_cannot_work_is_named(transform, samplers, words):
    write_records([pixels(3, 6, 6), pixels(3, 4, 4)], [[], []])
    with pytest.raises(CaffelikeError, match=words):
        make_net(declare(transform, samplers)).forward()


def test_a_database_of_plain_datums_is_refused():
    write_database("db", [record(pixels(3, 4, 4), []), raw_datum(pixels(3, 4, 4))])
    with pytest.raises(CaffelikeError, match=r"`key0001` of .* is not an AnnotatedDatum"):
        make_net(declare()).forward()


def test_a_test_that_waits_for_files_of_results_is_told_that_none_come():
    write_painted()
    detector = """
    layer { name: "priors" type: "PriorBox" bottom: ["data", "data"] top: "priors"
      prior_box_param { min_size: 9 } }
    layer { name: "head" type: "InnerProduct" bottom: "data" top: "head"
      inner_product_param { num_output: 4 } }
    layer { name: "found" type: "DetectionOutput" bottom: ["head", "head", "priors"] top: "found"
      detection_output_param { num_classes: 4 save_output_param { output_directory: "out" } } }"""
    text = declare("resize_param { height: 1 width: 1 }") + detector
    assert "writes no files" in findings(text)
    assert "writes no files" not in findings(text.replace('output_directory: "out"', ""))
