from pathlib import Path

import numpy as np
import pytest
from google.protobuf import text_format
from numpy.testing import assert_allclose, assert_array_equal

from caffelike.data.chance import Chance
from caffelike.data.transformer import Transformer
from caffelike.diagnostics import CaffelikeError
from caffelike.proto import pb
from tests.data.files import layer, make_net, pixels, probe, take, write_source

COUNT = 2000
RAMP = np.arange(1, 31, dtype=np.uint8).reshape(1, 5, 6)


def transform(settings, image, phase=pb.TRAIN, count=COUNT):
    transformer = Transformer(text_format.Parse(settings, pb.TransformationParameter()), phase)
    draws = Chance((1,), (1,)).draws(0, count) if transformer.is_random else None
    return transformer(np.repeat(image[None], count, axis=0), draws)


def assert_equally_often(batch, choices):
    """Each image is one of the choices, and each choice within four deviations of its share."""
    counts = [(batch == choice).all(axis=(1, 2, 3)).sum() for choice in choices]
    share = 1 / len(choices)
    assert sum(counts) == COUNT
    assert_allclose(counts, COUNT * share, atol=4 * np.sqrt(COUNT * share * (1 - share)))


def assert_uniform(values, low, high, slack):
    assert_allclose([values.min(), values.max()], [low, high], atol=slack)
    assert_allclose(np.sort(values), np.linspace(low, high, len(values)), atol=0.1 * (high - low))


def crops(image, height, width):
    rows, columns = range(image.shape[1] - height + 1), range(image.shape[2] - width + 1)
    return [image[:, y : y + height, x : x + width] for y in rows for x in columns]


def write_mean(mean):
    blob = pb.BlobProto(num=1, channels=len(mean), height=mean.shape[1], width=mean.shape[2])
    blob.data.extend(mean.ravel())
    Path("mean").write_bytes(blob.SerializeToString())


@pytest.mark.parametrize("phase", [pb.TRAIN, pb.TEST])
def test_half_of_the_images_are_mirrored_in_either_phase(phase):
    assert_equally_often(transform("mirror: true", RAMP, phase), [RAMP, RAMP[..., ::-1]])


def test_crops_and_mirrors_are_uniform_and_independent():
    choices = crops(RAMP, 3, 3) + crops(RAMP[..., ::-1], 3, 3)
    assert_equally_often(transform("crop_size: 3 mirror: true", RAMP), choices)


@pytest.mark.parametrize(("crop", "size"), [("", (5, 6)), ("crop_size: 6", (6, 6))])
def test_a_padded_crop_has_a_black_border(crop, size):
    padded = np.pad(RAMP, ((0, 0), (1, 1), (1, 1))) - 10.0
    batch = transform(f"crop_pad: 1 mean_value: 10 {crop}", RAMP)
    assert_equally_often(batch, crops(padded, *size))


def test_the_mean_image_follows_the_crop_and_the_mirror():
    image = pixels(3, 5, 6)
    write_mean(image - 4.0)
    batch = transform('mean_file: "mean" crop_size: 3 mirror: true scale: 0.5', image)
    assert_array_equal(batch, np.full((COUNT, 3, 3, 3), 2))


def test_a_mean_may_be_a_npy_file():
    np.save("mean.npy", RAMP[0] - 3.0)
    assert_array_equal(transform('mean_file: "mean.npy"', RAMP, count=1), np.full((1, 1, 5, 6), 3))


def test_testing_takes_the_centre_and_does_not_augment():
    settings = "crop_size: 2 crop_pad: 3 max_zoom: 2 max_rotation: 90 brightness: 0.5"
    assert_equally_often(transform(settings, RAMP, pb.TEST), [RAMP[:, 1:3, 2:4]])


def test_without_draws_nothing_is_random():
    settings = pb.TransformationParameter(crop_size=2, mirror=True, mean_value=[1], scale=2)
    assert_array_equal(Transformer(settings)([RAMP])[0], (RAMP[:, 1:3, 2:4] - 1) * 2)


def spot_positions(settings):
    """Where a spot 10 pixels right of the centre ends up, as complex numbers."""
    y, x = np.mgrid[-20:21, -24:25]
    batch = transform(settings, np.exp(-((x - 10) ** 2 + y**2) / 4)[None], count=400)[:, 0]
    return (batch * (x + 1j * y)).sum(axis=(1, 2)) / batch.sum(axis=(1, 2))


def test_zoom_is_uniform_and_about_the_centre():
    spots = spot_positions("min_zoom: 0.8 max_zoom: 1.5")
    assert_uniform(spots.real / 10, 0.8, 1.5, slack=0.02)
    assert_allclose(spots.imag, 0, atol=1e-3)


def test_rotation_is_uniform_and_keeps_distances():
    spots = spot_positions("max_rotation: 30")
    assert_uniform(np.angle(spots, deg=True), -30, 30, slack=1)
    assert_allclose(np.abs(spots), 10, atol=0.05)


def test_brightness_scales_all_values_and_stays_within_a_byte():
    batch = transform("brightness: 0.4", np.array([[[50, 100, 250]]], np.uint8))[:, 0, 0]
    assert_uniform(batch[:, 1], 60, 140, slack=0.5)
    assert_allclose(batch[:, 0] * 2, batch[:, 1], rtol=1e-5)
    assert batch.max() == 255


def test_contrast_scales_differences_and_keeps_the_mean():
    batch = transform("contrast: 0.5", np.array([[[80, 120]]], np.uint8))[:, 0, 0]
    assert_uniform(batch[:, 1] - batch[:, 0], 20, 60, slack=0.3)
    assert_allclose(batch.mean(axis=1), 100, rtol=1e-5)


def test_saturation_scales_colour_and_keeps_luminance():
    bgr = np.array([80, 100, 140], np.uint8)
    batch = transform("saturation: 1", bgr[:, None, None])[..., 0, 0]
    assert_uniform(batch[:, 2] - batch[:, 0], 0, 120, slack=1)
    assert_allclose(batch @ [0.114, 0.587, 0.299], bgr @ [0.114, 0.587, 0.299], rtol=1e-5)


def test_older_settings_beside_the_source_are_honoured():
    kind, source = write_source("LMDB", RAMP[None])
    net = make_net(layer(kind, f"{source} batch_size: 1 scale: 0.5 crop_size: 3"), pb.TEST)
    assert_array_equal(take(net, 1)[0][0], RAMP[:, 1:4, 1:4] / 2)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("crop_size: 6", r"\(1, 5, 6\), but `crop_size` is 6"),
        ("mean_value: [1, 2]", "`mean_value` is given for 2 channels"),
        ('mean_file: "mean"', r"the mean in `mean` \(1, 6, 5\)"),
        ('mean_file: "mean" mean_value: 1', "not both"),
        ('mean_file: "absent"', "cannot find the mean file `absent`"),
        ('mean_file: "net.prototxt"', "`net.prototxt` is a net's declaration, not a mean file"),
        ('mean_file: "empty"', "`empty`: it is empty"),
        ("force_color: true force_gray: true", "not both"),
        ("crop_pad: 100000", "most crops would be black"),
        ("min_zoom: 2", r"at most `max_zoom` \(1\)"),
        ("contrast: 1.5", "from 0 to 1, not 1.5"),
        ("max_rotation: nan", "from 0 to 180, not nan"),
    ],
)
def test_bad_settings_are_pointed_at(settings, message):
    write_mean(np.zeros((1, 6, 5)))
    Path("empty").touch()
    kind, source = write_source("ArrayData", RAMP[None])
    with pytest.raises(CaffelikeError, match=f"^net.prototxt:3:.*{message}"):
        make_net(layer(kind, f"{source} batch_size: 1", settings))


def test_rows_that_are_no_images_cannot_be_mirrored():
    kind, source = write_source("ArrayData", pixels(2, 7))
    with pytest.raises(CaffelikeError, match=r"`mirror` needs \(channels, height, width\)"):
        make_net(layer(kind, f"{source} batch_size: 1", "mirror: true"))


def test_a_probe_needs_no_mean_file():
    kind, source = write_source("ArrayData", RAMP[None])
    text = layer(kind, f"{source} batch_size: 2", 'mean_file: "absent" crop_size: 4')
    assert probe(text) == ([(2, 1, 4, 4), (2,)], [])


def test_stored_positions_keep_their_meaning():
    """Snapshots hold only a seed and a position, so these must never change."""
    bits = np.random.Philox((0, 7, 1)).random_raw(24)
    assert_array_equal(Chance((7, 1), (7,)).draws(2, 1)[0], (bits[16:] >> np.uint64(11)) / 2**53)
    second_epoch = np.argsort(np.random.Philox((1, 1, 1, 7)).random_raw(5))
    assert_array_equal(Chance((7, 1), (7,)).numbers(5, 5, 5, shuffle=True), second_epoch)
