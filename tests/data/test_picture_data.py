"""PictureData: sources, the split, whole samples, and what it says of bad input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import caffelike
from caffelike import TEST, TRAIN
from caffelike.data.picture_survey import survey_pictures
from caffelike.data.preparation import Preparation
from caffelike.diagnostics import CaffelikeError
from caffelike.proto import pb
from tests.data.files import layer, make_net, pixels, take

THREE = ("data", "label", "mask")
MOVES = (
    "mirror: true max_rotation: 30 min_zoom: 0.7 max_zoom: 1.4 min_area: 0.5 max_stretch: 1.3 "
    "crop_pad: 2"
)


def save(path, array, orientation=None, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    picture = array if isinstance(array, Image.Image) else Image.fromarray(array)
    if orientation:
        options["exif"] = Image.Exif()
        options["exif"][274] = orientation
    picture.save(path, **options)


def write_classes(root, counts):
    for number, (name, count) in enumerate(counts.items()):
        for index in range(count):
            save(
                f"{root}/{name}/{index}.png", pixels(9 + index % 3, 12, 3, seed=99 * number + index)
            )


def write_pairs(kind, maps, pictures=None):
    for index, values in enumerate(maps):
        save(f"set/images/{index}.png", pictures[index] if pictures else pixels(*values.shape, 3))
        save(f"set/{kind}/{index}.{'tif' if values.dtype.kind == 'f' else 'png'}", values)


def declare(settings, transform="", tops=("data", "label"), source="set", batch=4):
    size = "" if "height" in settings or "task" in settings else "height: 8 width: 8"
    settings = f'source: "{source}" batch_size: {batch} {size} {settings}'
    return layer("PictureData", settings, transform, tops)


def whole(net):
    """Each top over the whole set, and the records' names."""
    source = net.layers[0]
    with source.whole_set() as batches:
        outputs = [net.forward() for _ in batches]
    tops = {name: np.concatenate([out[name] for out in outputs]) for name in outputs[0]}
    return tops, [source.record(number).name for batch in batches for number in batch]


def findings(text):
    Path("net.prototxt").write_text(text)
    return "\n".join(map(str, caffelike.validate("net.prototxt")))


@pytest.mark.parametrize("interpolation", ["BILINEAR", "BICUBIC"])
@pytest.mark.parametrize("fit", ["STRETCH", "COVER", "PAD"])
def test_testing_equals_pillow(fit, interpolation):
    picture = Image.fromarray(pixels(50, 83, 3))
    save("set/a/0.png", picture)
    settings = f"height: 20 width: 20 fit: {fit} interpolation: {interpolation}"
    transform = "mean_value: [1, 2, 3] std_value: [2, 4, 8] mirror: true max_rotation: 9 noise: 9"
    net = make_net(declare(settings, transform), TEST)
    size = {"STRETCH": (20, 20), "COVER": (33, 20), "PAD": (20, 12)}[fit]
    corner = {"STRETCH": (0, 0), "COVER": (6, 0), "PAD": (0, -4)}[fit]
    wanted = picture.resize(size, Image.Resampling[interpolation])
    wanted = np.asarray(wanted.crop((*corner, corner[0] + 20, corner[1] + 20)))
    wanted = ((wanted - np.array([1, 2, 3])) / [2, 4, 8]).transpose(2, 0, 1)
    data = net.forward()["data"]
    assert_allclose(data, [wanted] * 4, atol=1e-5)
    stored = json.dumps(net.layers[0].preparation().to_json())
    inputs = Preparation.from_json(json.loads(stored)).inputs
    assert_array_equal(inputs("set/a/0.png").values, data[0])
    assert_array_equal(inputs(np.asarray(picture)).values, data[0])


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bits_are_kept_beside_grey_and_colour(suffix):
    deep = np.arange(64, dtype=np.uint16).reshape(8, 8) * 1000
    save(f"set/a/0.{suffix}", deep)
    save("set/a/1.png", pixels(8, 8))
    save("set/a/2.png", pixels(8, 8, 4))
    data = whole(make_net(declare("colors: BGR"), TEST))[0]["data"]
    assert_allclose(data[0], [deep / 257] * 3, rtol=1e-6)
    assert_array_equal(data[1], [pixels(8, 8)] * 3)
    assert_array_equal(data[2], pixels(8, 8, 4).transpose(2, 0, 1)[2::-1])
    grey = whole(make_net(declare("colors: GREY"), TEST))[0]["data"]
    assert_allclose(grey[2, 0], Image.open("set/a/2.png").convert("L"), atol=1)


def test_the_split_is_stratified_and_does_not_follow_the_seed():
    write_classes("set", {"a": 20, "b": 10, "rare": 1})
    text = declare("validation_fraction: 0.2")
    trained, (held, names) = whole(make_net(text))[1], whole(make_net(text, TEST, seed=7))
    assert len(set(trained + names)) == len(trained + names) == 31
    assert held["label"].tolist() == [0] * 4 + [1] * 2
    assert whole(make_net(text, TEST, seed=8))[1] == names
    assert whole(make_net(declare("validation_fraction: 0.2 split_seed: 1"), TEST))[1] != names


def test_testing_on_the_training_data_is_pointed_out():
    write_classes("set", {"a": 3, "b": 3})
    score = (
        'layer { name: "s" type: "Silence" bottom: "data" bottom: "label" include { phase: TEST } }'
    )
    assert "tests-on-training-data" in findings(declare("") + score)
    assert not findings(declare("validation_fraction: 0.4") + score)


def test_a_test_folder_takes_the_numbers_of_training():
    write_classes("set", {"a": 1, "b": 1, "c": 1})
    write_classes("other", {"c": 1})
    text = declare('test_source: "other"')
    assert make_net(text, TEST).forward()["label"].tolist() == [2] * 4
    stored = make_net(text).layers[0].preparation()
    shutil.rmtree("set")
    assert make_net(text, TEST, preparation=stored).forward()["label"].tolist() == [2] * 4
    write_classes("other", {"d": 1})
    with pytest.raises(CaffelikeError, match=r"other/d/0\.png` has the class `d`"):
        make_net(text, TEST, preparation=stored)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "# pets\nset/a/my 0.png cat\r\n\nset\\b\\0.png big dog\n"),
        ("list.txt", '"set/a/my 0.png"\tcat\nset/b/0.png\tbig dog'),
        ("list.txt", "set/a/my 0.png,cat\nset/b/0.png,big dog"),
        ("list.csv", "\ufefflabel;notes;file\ncat;x;set/a/my 0.png\nbig dog;;set/b/0.png\n;;\n"),
        ("list.csv", "photo,animal\nset/a/my 0.png,cat\nset/b/0.png,big dog\n"),
        ("list.tsv", "set/a/my 0.png\tcat\nset/b/0.png\tbig dog\n"),
    ],
)
def test_lists(name, text):
    write_classes("set", {"a": 1, "b": 1})
    Path("set/a/0.png").rename("set/a/my 0.png")
    Path(name).write_text(text)
    net = make_net(declare("", source=name), TEST)
    assert net.layers[0].preparation().target.classes == ("big dog", "cat")
    assert net.forward()["label"].tolist() == [1, 0, 1, 0]


def test_a_list_of_numbers_orders_them_by_value_and_names_a_bad_line():
    write_classes("set", {"a": 2})
    Path("list.txt").write_text("set/a/0.png 10\nset/a/1.png 9\nset/a/gone.png 9\n")
    assert "list.txt:3:1: error" in findings(declare("", source="list.txt"))
    net = make_net(declare("skip_bad: true", source="list.txt"), TEST)
    assert net.layers[0].preparation().target.classes == ("9", "10")


def test_classes_that_differ_only_in_case_are_pointed_out():
    write_classes("set", {"a": 2})
    Path("list.txt").write_text("set/a/0.png Cat\nset/a/1.png cat\n")
    assert "`Cat` and `cat` count as two" in findings(declare("", source="list.txt"))


def test_a_label_map_moves_with_its_picture_and_what_is_brought_in_is_ignored():
    labels = (pixels(4, 5) % 3).repeat(12, 0).repeat(12, 1)
    write_pairs("labels", [labels], [(np.eye(3) * 255).astype(np.uint8)[labels]])
    palette = Image.fromarray(labels)
    palette.putpalette([9, 9, 9, 200, 0, 0, 0, 99, 0])
    save("set/labels/0.png", palette)
    out = make_net(declare("task: SEGMENT height: 24 width: 36", MOVES, THREE, batch=40)).forward()
    label, data = out["label"][:, 0], out["data"].transpose(0, 2, 3, 1)
    assert set(np.unique(label)) == {0, 1, 2, 255}
    assert_array_equal(label == 255, data.sum(-1) == 0)
    assert_array_equal(label != 255, out["mask"][:, 0])
    is_pure = data.max(-1) > 200
    assert is_pure.mean() > 0.5
    assert_array_equal(data.argmax(-1)[is_pure], label[is_pure])


def test_holes_never_blend_into_depth():
    depth = np.array([[2, 0, np.nan], [np.inf, 8, -1]], np.float32).repeat(9, 0).repeat(9, 1)
    write_pairs("depths", [depth])
    out = make_net(declare("task: DEPTH height: 11 width: 40", MOVES, THREE, batch=20)).forward()
    assert_allclose(np.unique(out["label"][out["mask"] == 1]), np.log([2, 8]), rtol=1e-6)
    assert not out["label"][out["mask"] == 0].any()


@pytest.mark.parametrize("suffix", ["png", "tif", "pfm", "npy"])
def test_depth_keeps_its_values_and_comes_back(suffix):
    depth = np.arange(48, dtype=np.uint16).reshape(6, 8) * 1301
    save("set/images/a.b.jpg", pixels(6, 8, 3))
    save("set/masks/a.b.png", depth != 1301)
    Path("set/depths").mkdir()
    path = Path(f"set/depths/a.b.{suffix}")
    if suffix == "npy":
        np.save(path, depth[..., None].astype(float))
    elif suffix == "pfm":
        path.write_bytes(b"Pf\n8 6\n-1\n" + depth[::-1].astype("<f4").tobytes())
    else:
        save(path, depth if suffix == "png" else depth.astype(np.float32))
    net = make_net(declare("task: DEPTH depth_scale: 0.001", tops=THREE), TEST)
    out, source = net.forward(), net.layers[0]
    counts = depth > 1301
    assert_array_equal(out["mask"][0, 0], counts)
    assert_allclose(out["label"][0, 0][counts], np.log(depth[counts] / 1000), rtol=1e-6)
    assert_array_equal(source.truth(0), np.where(counts, depth, np.nan))
    prepared = source.preparation()
    restored = prepared.target.restore(out["label"][0], prepared.inputs("set/images/a.b.jpg").view)
    assert_allclose(restored[counts], depth[counts], rtol=1e-5)


@pytest.mark.parametrize("fit", ["STRETCH", "PAD"])
def test_a_dense_output_comes_back_to_the_pictures_own_size(fit):
    labels = np.array([[0, 1, 2, 1]], np.uint8).repeat(16, 0).repeat(16, 1)
    write_pairs("labels", [labels])
    net = make_net(declare(f"task: SEGMENT height: 16 width: 16 fit: {fit}"), TEST)
    scores = net.forward()["label"][0] == np.arange(3)[:, None, None]
    prepared = net.layers[0].preparation()
    view = prepared.inputs("set/images/0.png").view
    assert_array_equal(prepared.target.restore(scores, view), labels)


def test_black_and_white_maps_are_two_classes_and_a_file_names_them():
    write_pairs("masks", [np.array([[0, 255]], np.uint8)])
    Path("set/classes.txt").write_text("sky\nroad sign\n")
    net = make_net(declare("task: SEGMENT"), TEST)
    assert net.forward()["label"][0].ravel().tolist() == [0, 1]
    assert net.layers[0].preparation().target.classes == ("sky", "road sign")


@pytest.mark.parametrize("is_map_upright", [True, False])
def test_an_exif_turn_does_not_part_a_picture_from_its_map(is_map_upright):
    stored = pixels(4, 6) % 200
    upright = np.rot90(stored, -1)
    save("set/images/0.png", stored, orientation=6)
    save("set/labels/0.png", upright if is_map_upright else stored)
    out = make_net(declare("task: SEGMENT colors: GREY"), TEST).forward()
    assert_array_equal(out["data"][0, 0], upright)
    assert_array_equal(out["label"], out["data"])


def test_a_turn_that_sizes_cannot_settle_is_pointed_out():
    save("set/images/0.png", pixels(4, 6) % 200, orientation=3)
    save("set/labels/0.png", pixels(4, 6) % 200)
    assert "map_orientation" in findings(declare("task: SEGMENT"))
    text = declare("task: SEGMENT colors: GREY map_orientation: AS_STORED")
    out = make_net(text).forward()
    assert_array_equal(out["label"], out["data"])
    assert "turned-picture" not in findings(text)


def test_every_bad_sample_is_named_before_training():
    write_pairs("labels", [pixels(4, 6) % 3] * 6)
    Path("set/labels/0.png").unlink()
    Path("set/images/1.png").write_text("oops")
    save("set/labels/2.png", pixels(5, 6))
    save("set/labels/3.png", pixels(4, 6, 3))
    save("set/images/4.jpg", pixels(4, 6, 3))
    said = findings(declare("task: SEGMENT"))
    for words in (
        "images/0.png` has no partner", "images/1.png` is not in a known", "labels/2.png` is 5x6",
        "labels/3.png` has colours", "4.png` have the same stem", "5 samples cannot be used",
    ):  # fmt: skip
        assert words in said
    assert whole(make_net(declare("task: SEGMENT skip_bad: true")))[1] == ["5.png"]


def test_a_csv_of_paths():
    write_pairs("depths", [np.full((4, 6), 300, np.uint16), np.full((4, 6), 1200, np.uint16)])
    Path("set/all.csv").write_text(
        "depth,image\ndepths/0.png,images/0.png\ndepths/1.png,images/1.png"
    )
    survey = survey_pictures("set/all.csv", pb.PictureDataParameter(task="DEPTH"))
    assert (survey.count, survey.depth_range, survey.typical_size) == (2, (300, 1200), (4, 6))
    assert survey.typical_depth == pytest.approx(600)


def test_a_survey_notices_a_file_that_has_changed():
    write_classes("set", {"a": 2})
    assert not survey_pictures("set", pb.PictureDataParameter()).problems
    Path("set/a/1.png").write_bytes(b"")
    assert len(survey_pictures("set", pb.PictureDataParameter()).problems) == 1


def test_the_root_of_a_data_set_is_not_taken_for_classes():
    write_classes("set/train", {"a": 1})
    write_classes("set/test", {"a": 1})
    assert "such as `set/train`" in findings(declare(""))


def test_a_random_crop_copies_pixels_and_reaches_every_place():
    picture = np.arange(30, dtype=np.uint8).reshape(5, 6)
    save("set/a/0.png", picture)
    text = declare("task: CLASSIFY colors: GREY", "crop_size: 4", batch=80)
    crops = {crop.astype(np.uint8).tobytes() for crop in make_net(text).forward()["data"]}
    assert crops == {picture[y : y + 4, x : x + 4].tobytes() for y in (0, 1) for x in (0, 1, 2)}


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_large_jpeg_that_is_decoded_smaller_looks_the_same(orientation):
    picture = Image.fromarray(pixels(6, 8, 3)).resize((803, 597), Image.Resampling.BICUBIC)
    save("set/a/0.jpg", picture, orientation, quality=95)
    quick, exact = (
        make_net(declare("height: 24 width: 32"), phase).forward()["data"]
        for phase in (TRAIN, TEST)
    )
    assert 0 < np.abs(quick - exact).mean() < 1.5


def test_mixup_blends_by_the_shares_that_it_gives():
    for name, level in {"a": 0, "b": 200}.items():
        save(f"set/{name}/0.png", np.full((8, 8), level, np.uint8))
    out = make_net(declare("", "mixup: 1", THREE, batch=40)).forward()
    shares = out["mask"]
    assert_allclose(shares.sum(1), 1, rtol=1e-6)
    assert_allclose(out["data"].mean((1, 2, 3)), 200 * shares[:, 1], atol=1e-3)
    assert_array_equal(shares.argmax(1), out["label"])
    assert 0.05 < shares.min(1).mean() < 0.25


def test_mixup_with_a_loss_of_single_labels_is_pointed_out():
    write_classes("set", {"a": 1, "b": 1})
    rest = """layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc"
                      inner_product_param { num_output: 2 } }
              layer { name: "l" type: "%s" bottom: "fc" bottom: "%s" top: "l" }"""
    mixed = declare("", "mixup: 1", THREE)
    assert "blends two" in findings(mixed + rest % ("SoftmaxWithLoss", "label"))
    assert "blends two" not in findings(mixed + rest % ("SoftLabelLoss", "mask"))


def test_noise_has_its_deviation():
    save("set/a/0.png", np.full((8, 8), 100, np.uint8))
    assert make_net(declare("", "noise: 5", batch=20)).forward()["data"].std() == pytest.approx(
        5, 0.05
    )


def test_batches_depend_on_the_position_alone():
    write_classes("set", {"a": 4, "b": 3})
    transform = f"{MOVES} noise: 3 mixup: 0.4 brightness: 0.2 saturation: 0.3"

    def net(settings="", batch=4, **options):
        return make_net(declare(settings, transform, THREE, batch=batch), **options)

    first = net("threads: 1 cache_mb: 0")
    data, _ = take(first, 2)
    assert_array_equal(take(net("threads: 3"), 2)[0], data)
    ranks = [take(net(batch=2, rank=rank, workers=2), 2)[0].reshape(2, -1) for rank in (0, 1)]
    assert_array_equal(np.hstack(ranks).ravel(), data.ravel())
    resumed = net(seed=5)
    resumed.layers[0].set_state(first.layers[0].get_state())
    whole(resumed)
    assert_array_equal(take(resumed, 2)[0], take(first, 2)[0])


@pytest.mark.parametrize(
    ("settings", "transform", "words"),
    [
        ("height: 4", "", "both `height` and `width`"),
        ("", "crop_size: 9", "cannot crop 9 from 8x8"),
        ("", "mixup: 0.2", "SoftLabelLoss"),
        ("", "std_value: [1, 2]", "2 `std_value` for RGB"),
        ("", "std_value: 0", "above 0"),
        ("validation_fraction: 20", "", "a fifth is 0.2"),
        ("task: CLASSIFY", "", "a/1.png` is 10x12"),
        ("task: DEPTH", "", "top for the mask"),
        ("task: SEGMENT", "", "`images` beside a folder `labels`"),
    ],
)
def test_mistakes(settings, transform, words):
    write_classes("set", {"a": 2})
    assert words in findings(declare(settings, transform))


def test_a_loss_that_would_count_ignored_pixels_is_refused():
    write_pairs("labels", [pixels(4, 6) % 3])
    loss = 'layer { name: "l" type: "SoftmaxWithLoss" bottom: "data" bottom: "label" top: "l" %s }'
    text = declare("task: SEGMENT", "max_rotation: 5")
    assert "set `ignore_label: 255`" in findings(text + loss % "")
    assert "bad-label" not in findings(text + loss % "loss_param { ignore_label: 255 }")
