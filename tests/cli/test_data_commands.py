import errno
import os
from pathlib import Path

import cv2
import lmdb
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from caffelike.cli import main
from caffelike.diagnostics import FileError
from caffelike.formats import database_writer
from caffelike.proto import pb
from tests.data.files import (
    fill_disk,
    layer,
    make_net,
    pixels,
    plyvel,
    raw_datum,
    read_database,
    write_database,
    write_image,
    write_image_list,
    write_source,
)

IMAGES = pixels(12, 3, 6, 7)


@pytest.fixture(params=["LMDB", "LEVELDB"])
def backend(request):
    if request.param == "LEVELDB":
        plyvel()
    return request.param


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        output = "".join(capsys.readouterr())
        assert stop.value.code == status, output
        return output

    return run


def image_of(datum):
    if datum.encoded:
        decoded = cv2.imdecode(np.frombuffer(datum.data, np.uint8), cv2.IMREAD_UNCHANGED)
        return np.atleast_3d(decoded).transpose(2, 0, 1)
    return np.frombuffer(datum.data, np.uint8).reshape(datum.channels, datum.height, datum.width)


@pytest.mark.parametrize("flags", ["", "-encoded", "--encode_type=bmp"])
def test_convert_imageset_stores_each_line_under_caffes_key(run, backend, flags):
    write_image_list(IMAGES)
    run(f"convert_imageset -backend {backend.lower()} {flags} images/ list.txt db")
    stored = read_database("db", backend)
    assert list(stored) == [b"%08d_%d.png" % (index, index) for index in range(12)]
    assert [(d.label, d.encoded) for d in stored.values()] == [(i, bool(flags)) for i in range(12)]
    assert_array_equal(list(map(image_of, stored.values())), IMAGES)


@pytest.mark.parametrize("flags", ["", "-encoded"])
def test_convert_imageset_shuffles_resizes_and_greys(run, flags):
    write_image_list(IMAGES)
    flags += " -shuffle -seed 1 -gray -resize_height=4 -resize_width=9"
    run(f"convert_imageset {flags} images list.txt db")
    datums = list(read_database("db").values())
    labels = [datum.label for datum in datums]
    assert labels != sorted(labels) == list(range(12))
    for datum in datums:
        want = cv2.resize(cv2.imread(f"images/{datum.label}.png", cv2.IMREAD_GRAYSCALE), (9, 4))
        assert_array_equal(image_of(datum), want[None])


def test_a_jpeg_is_stored_as_it_is_unless_its_channels_must_change(run):
    write_image_list([IMAGES[0], IMAGES[1, :1]], ".jpg")
    run("convert_imageset -encoded images/ list.txt db")
    color, grey = read_database("db").values()
    assert color.data == Path("images/0.jpg").read_bytes()
    assert image_of(grey).shape == (3, 6, 7)


def test_a_bad_image_leaves_no_database_unless_it_may_be_skipped(run, backend):
    write_image_list(IMAGES)
    Path("images/3.png").unlink()
    write_image("images/5.png", pixels(3, 2, 2))
    line = f"convert_imageset -backend {backend} -check_size images/ list.txt db"
    assert "list.txt:4:1" in run(line, status=1)
    assert sorted(os.listdir()) == ["images", "list.txt"]
    output = run(f"{line} -skip_bad")
    assert "list.txt:6:1" in output
    assert "skipped 2" in output
    assert len(read_database("db", backend)) == 10


def test_existing_outputs_are_kept(run):
    write_image_list(IMAGES)
    write_database("db", [raw_datum(IMAGES[0], 9)])
    assert "already exists" in run("convert_imageset images/ list.txt db", status=1)
    assert list(read_database("db")) == [b"key0000"]
    Path("mean").write_text("precious")
    assert "already exists" in run("compute_image_mean db mean", status=1)
    assert Path("mean").read_text() == "precious"
    run("compute_image_mean -force db mean")
    assert pb.BlobProto.FromString(Path("mean").read_bytes()).width == 7


def test_an_lmdb_grows_past_its_first_map(monkeypatch):
    monkeypatch.setattr(database_writer, "_TRANSACTION_BYTES", 1 << 14)
    with database_writer.create_database(Path("new/db"), "lmdb") as put:
        for index in range(10):
            put(b"%d" % index, raw_datum(pixels(3, 100, 100), index))
    assert [datum.label for datum in read_database("new/db").values()] == list(range(10))


def test_a_full_disk_is_named_and_leaves_nothing():
    with (
        pytest.raises(FileError, match="`db`: the disk is full"),
        database_writer.create_database(Path("db"), "lmdb"),
    ):
        raise OSError(errno.ENOSPC, "full")
    assert os.listdir() == []


def test_compute_image_mean(run, backend):
    write_source(backend, IMAGES)
    output = run("compute_image_mean db mean")
    blob = pb.BlobProto.FromString(Path("mean").read_bytes())
    mean = np.reshape(blob.data, (blob.num, blob.channels, blob.height, blob.width))
    assert_allclose(mean, IMAGES.mean(axis=0, keepdims=True), rtol=1e-6)
    assert f"mean_value channel [2]: {IMAGES[:, 2].mean():g}" in output


def test_a_mean_of_different_sizes_is_refused(run):
    write_database("db", [raw_datum(IMAGES[0]), raw_datum(IMAGES[1, :, :3])])
    assert "`key0001`" in run("compute_image_mean db mean", status=1)
    assert os.listdir() == ["db"]


@pytest.fixture
def features():
    """Saves a net and its weights, and gives what its blob `ip` holds for each image."""
    kind, source = write_source("ArrayData", IMAGES)
    net = make_net(
        layer(kind, f"{source} batch_size: 4")
        + """layer { name: "ip" type: "InnerProduct" bottom: "data" top: "ip"
                     inner_product_param { num_output: 2 } }"""
    )
    net.params["ip"][0].data[...] = weights = pixels(2, 126) / 256
    net.save("weights")
    return IMAGES.reshape(12, -1) @ weights.T


def test_extract_features(run, features, backend):
    run(f"extract_features weights net.prototxt ip,data a,b 3 {backend.lower()} CPU")
    first, second = read_database("a", backend), read_database("b", backend)
    assert list(first) == list(second) == [b"%010d" % index for index in range(12)]
    assert {(d.channels, d.height, d.width) for d in first.values()} == {(2, 1, 1)}
    assert_allclose([list(d.float_data) for d in first.values()], features, rtol=1e-5)
    assert_array_equal([list(d.float_data) for d in second.values()], IMAGES.reshape(12, -1))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("ip1 a", 1, "did you mean `ip`"),
        ("ip,data a", 2, "a database of its own"),
        ("ip,data a,a", 2, "a database of its own"),
        ("ip,data a,set.npz", 1, "`set.npz` already exists"),
    ],
)
def test_extract_features_writes_nothing_on_a_mistake(run, features, arguments, status, message):
    before = sorted(os.listdir())
    assert message in run(f"extract_features weights net.prototxt {arguments} 1 lmdb", status)
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize("is_full_at_once", [True, False])
def test_a_full_disk_is_named_though_lmdb_does_not_say_so(monkeypatch, is_full_at_once):
    if is_full_at_once:
        fill_disk(monkeypatch)
    with (
        pytest.raises(FileError, match="`db`: the disk is full"),
        database_writer.create_database(Path("db"), "lmdb"),
    ):
        assert not is_full_at_once
        fill_disk(monkeypatch)
        raise lmdb.Error("mdb_txn_commit: Input/output error")
    assert os.listdir() == []
