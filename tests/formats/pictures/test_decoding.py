"""Decoding, against OpenCV's `imread` and against the numbers that were written."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caffelike.diagnostics import DataError
from caffelike.formats.images import BadContent, decode_image, decode_values, read_image
from tests.formats.pictures.samples import SAMPLES, noise

FLAGS = {True: cv2.IMREAD_COLOR, False: cv2.IMREAD_GRAYSCALE, None: cv2.IMREAD_UNCHANGED}
# OpenCV refuses these in some mode, though all their pixels are there.
SOUND = ("png without its end", "jpeg 12 bits", "jpeg lossless", "pnm PFM", "jp2 2 of")
OFF_BY_ONE = {"png sRGB type 2 of 16 bits", "avif 1 of 10 bits"}


def by_opencv(name, color):
    Path("picture").write_bytes(SAMPLES[name])
    try:
        image = cv2.imread("picture", FLAGS[color])
    except cv2.error:
        return None
    if name.startswith("tiff orientation"):  # `imread` fails where the sides change places
        image = cv2.imdecode(np.frombuffer(SAMPLES[name], np.uint8), FLAGS[color])
    return None if image is None else np.atleast_3d(image).transpose(2, 0, 1)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_picture_is_read_or_refused_as_by_opencv(name):
    for color in FLAGS:
        want = by_opencv(name, color)
        if name == "ras 1":  # OpenCV makes black of its own grey files, unless asked for colour
            want = by_opencv(name, True)[: 3 if color else 1]
        if name == "gif animated" and color is None:  # it adds an alpha that hides nothing
            want = want[:3]
        if want is None and not name.startswith(SOUND):
            with pytest.raises(DataError, match="the image `picture`"):
                read_image("picture", color)
        elif want is not None and want.dtype == np.uint8:
            got = read_image("picture", color)
            assert (got.dtype, got.shape) == (want.dtype, want.shape)
            assert_allclose(got.astype(int), want, atol=name in OFF_BY_ONE)


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("png type 0 of 16 bits", noise(1, 16)),
        ("png type 6 of 16 bits interlaced", noise(4, 16)),
        ("png type 0 of 2 bits", noise(1, 2)),
        ("png type 3 of 4 bits", noise(1, 4)),
        ("png type 3 of 8 bits", noise(1)),
        ("png turned", np.rot90(noise(3), -1)),
        ("png without its end", noise(3)),
        ("jpeg lossless", noise(1)),
        ("pnm P2 to 20", (noise(1, 16) % 21).astype("u1")),
        ("pnm P6 to 1000", noise(3, 16) % 1001),
        ("pnm PFM of 1 by -1", (noise(1, 16) / 200 - 20).astype("f4")[::-1]),
        ("tiff 1 of f4", noise(1, 16).astype("f4")),
        ("tiff 3 of f8", noise(3, 16).astype("f8")),
        ("tiff 1 of i2", noise(1, 16).astype("i2")),
        ("tiff planes of 16", noise(3, 16)),
        ("tiff big-endian of 16", noise(3, 16)),
        ("tiff orientation 6", np.rot90(noise(4)[..., :3], -1)),
        ("bmp 4 bits", noise(1, 4)[::-1]),
        ("jp2 3 of 12 bits", noise(3, 12)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_true_values_are_not_reduced(name, written):
    assert_array_equal(decode_values(SAMPLES[name]).transpose(1, 2, 0), written, strict=True)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("jpeg cut", "cut short"),
        ("pnm PFM of 3 by 1", "floats from -19.625 to 307.615"),
        ("jpeg without its end", None),
        ("jpeg progressive without its end", None),
        ("png type 2 of 8 bits interlaced", None),
    ],
)
def test_pixels_that_are_made_up_or_clipped_get_one_warning(name, warning, caplog, tmp_path):
    (path := tmp_path / "flawed").write_bytes(SAMPLES[name])
    read_image(path), read_image(path)
    assert len(caplog.messages) == bool(warning)
    assert all(warning in message and "flawed`" in message for message in caplog.messages)


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (SAMPLES["tiff 1 of f4"], "32-bit floats"),
        (SAMPLES["pnm huge"], "too large"),
        (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", "HEIF"),
        (SAMPLES["tiff tiles of 8"].replace(b"x\x9c", b"??"), "cannot be decoded"),
        (b"v/1\x01\2\0\0\0", "OpenEXR"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_what_the_file_holds(content, reason):
    with pytest.raises(BadContent, match=reason):
        decode_image(content)


def test_pillows_limit_on_the_size_does_not_apply(monkeypatch):
    monkeypatch.setattr("PIL.Image.MAX_IMAGE_PIXELS", 9)
    for name in ("jpeg RGB", "png turned", "tiff P", "bmp 24 bits", "gif P", "ras 3"):
        assert decode_image(SAMPLES[name]).size == noise(3).size
