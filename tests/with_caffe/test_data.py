"""Data files go back and forth between caffelike and the Caffe in CAFFELIKE_REAL_CAFFE."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import caffelike
from caffelike.cli import group
from caffelike.proto import pb
from tests.data.files import layer, make_net, pixels, read_database, take, write_image_list

IMAGES = pixels(5, 3, 20, 26)
TAKE_BATCHES = """
import caffe, numpy
net = caffe.Net("net.prototxt", caffe.TEST)
batches = [{name: values.copy() for name, values in net.forward().items()} for _ in range(3)]
numpy.savez("caffe.npz", **{n: numpy.concatenate([b[n] for b in batches]) for n in batches[0]})
"""
backends = pytest.mark.parametrize("backend", ["lmdb", "leveldb"])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def theirs(program, *arguments):
    path = Path(os.environ["CAFFELIKE_REAL_CAFFE"], "bin", program)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run([path, *arguments], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def ours(*arguments):
    group(arguments, standalone_mode=False)


def assert_same_batches(text, tolerance=1e-4):
    net = make_net(text, caffelike.TEST)
    data, labels = take(net, 3)
    net.layers[0].close()
    theirs("python", "-c", TAKE_BATCHES)
    with np.load("caffe.npz") as want:
        assert_allclose(data, want["data"], atol=tolerance)
        assert_array_equal(labels, want["label"])


@backends
@pytest.mark.parametrize("writer", [ours, theirs])
def test_each_reads_the_databases_and_means_of_both(writer, backend):
    write_image_list(IMAGES)
    writer("convert_imageset", f"-backend={backend}", "images/", "list.txt", "db")
    writer("compute_image_mean", f"-backend={backend}", "db", "mean")
    settings = f'source: "db" backend: {backend.upper()} batch_size: 3'
    assert_same_batches(layer("Data", settings, 'mean_file: "mean" crop_size: 9 scale: 0.1'))


@pytest.mark.parametrize("flags", ["", "-encoded", "-gray -resize_height=7 -resize_width=31"])
def test_both_convert_images_to_the_same_records_and_mean(flags):
    write_image_list(IMAGES)
    for run in (ours, theirs):
        run("convert_imageset", *flags.split(), "images/", "list.txt", run.__name__)
        run("compute_image_mean", run.__name__, f"{run.__name__}.mean")
    assert read_database("ours") == read_database("theirs")
    assert Path("ours.mean").read_bytes() == Path("theirs.mean").read_bytes()


@backends
def test_both_extract_the_same_features(backend):
    write_image_list(IMAGES)
    make_net(
        layer("ImageData", 'source: "list.txt" root_folder: "images/" batch_size: 2', "scale: 0.01")
        + """layer { name: "c" type: "Convolution" bottom: "data" top: "c" convolution_param {
                     num_output: 2 kernel_size: 3 weight_filler { type: "xavier" } } }"""
    ).save("weights")
    for run in (ours, theirs):
        run("extract_features", "weights", "net.prototxt", "c", run.__name__, "3", backend)
    got, want = (read_database(name, backend.upper()) for name in ("ours", "theirs"))
    assert list(got) == list(want)
    for key, datum in got.items():
        assert_allclose(datum.float_data, want[key].float_data, atol=1e-5)
        assert (datum.channels, datum.height, datum.width) == (2, 18, 24)
        assert (want[key].channels, want[key].height, want[key].width) == (2, 18, 24)


@pytest.mark.parametrize(
    "settings", ["scale: 0.5", "context_pad: 2", 'crop_mode: "square" context_pad: 3']
)
def test_windows_are_cut_alike(settings):
    write_image_list(IMAGES)
    mean = pb.BlobProto(num=1, channels=3, height=14, width=14, data=pixels(3 * 14 * 14))
    Path("mean").write_bytes(mean.SerializeToString())
    Path("windows.txt").write_text(
        "# 0\nimages/0.png\n3 20 26\n2\n4 0.9 0 1 8 17\n2 0.1 12 9 25 19"
    )
    settings = f'source: "windows.txt" batch_size: 4 {settings}'
    assert_same_batches(layer("WindowData", settings, 'crop_size: 11 mean_file: "mean"'))


@pytest.mark.parametrize("is_color", ["true", "false"])
def test_jpegs_are_decoded_alike(is_color):
    # With full-size colour planes, because libjpeg 9 and libjpeg-turbo enlarge smaller ones
    # in different ways, and builds of Caffe come with either.
    Image.fromarray(IMAGES[0].transpose(1, 2, 0)).save("0.jpg", subsampling="4:4:4")
    Path("list.txt").write_text("0.jpg 3")
    assert_same_batches(layer("ImageData", f'source: "list.txt" is_color: {is_color}'), tolerance=1)
