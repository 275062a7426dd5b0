import tracemalloc
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from caffelike.diagnostics import CaffelikeError
from caffelike.formats import hdf5_tables
from tests.data.files import fill_disk, layer, make_net, pixels, take, write_hdf5

ROWS = pixels(5, 3)
OUTPUT = """
layer { name: "in" type: "Input" top: "x" top: "y"
        input_param { shape { dim: 2 dim: 3 } shape { dim: 2 } } }
layer { name: "out" type: "HDF5Output" bottom: "x" bottom: "y"
        hdf5_output_param { file_name: "out.h5" } }
"""


def hdf5_net(settings="", source="files.txt", transform=""):
    return make_net(layer("HDF5Data", f'source: "{source}" batch_size: 5 {settings}', transform))


@pytest.mark.parametrize(
    "content",
    [
        "é 1.h5\nempty.h5\nb.h5".encode("utf-16"),
        '\ufeff# train\r\n\r\n\t"é 1.h5"  \r\nb.h5\r\n'.encode(),
        "é 1.h5\nempty.h5 b.h5\n".encode(),
    ],
)
def test_lists_are_read_as_people_save_them(content):
    Path("set").mkdir()
    for name, part in {"é 1.h5": slice(2), "empty.h5": slice(0), "b.h5": slice(2, 5)}.items():
        write_hdf5(f"set/{name}", data=ROWS[part], label=np.arange(5)[part])
    Path("set/files.txt").write_bytes(content)
    assert_array_equal(take(hdf5_net(source="set/files.txt"), 1)[0], ROWS)


@pytest.mark.parametrize("shuffle", ["false", "true"])
def test_a_large_file_gives_the_same_batches_without_being_loaded(shuffle, monkeypatch):
    write_hdf5("a.h5", data=pixels(2048, 4096), label=np.arange(2048))
    Path("files.txt").write_text("a.h5")
    want = take(hdf5_net(f"shuffle: {shuffle}"), 3)
    monkeypatch.setattr(hdf5_tables, "_WHOLE_IN_ORDER", 0)
    monkeypatch.setattr(hdf5_tables, "_WHOLE_SHUFFLED", 0)
    net = hdf5_net(f"shuffle: {shuffle}")
    tracemalloc.start()
    try:
        got = take(net, 3)
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()
    assert_array_equal(got[0], want[0])
    assert_array_equal(got[1], want[1])


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (None, "cannot find the HDF5 file `b.h5`"),
        (b"text", "is not an HDF5 file"),
        (b"\x89HDF\r\n\x1a\n", "cannot be read"),
        ({"data": ROWS, "labels": ROWS}, "did you mean `labels`"),
        ({"data": ROWS, "label/x": ROWS}, "has no data set `label`"),
        ({"data": ROWS, "label": 1}, "a single value in `label`"),
        ({"data": ROWS, "label": [b"a"] * 5}, "not real numbers"),
        ({"data": ROWS, "label": ROWS[:4]}, "4 rows of `label`, but 5 of `data`"),
        ({"data": ROWS[:, :2], "label": ROWS}, r"rows of shape \(2,\) in `data`"),
    ],
)
def test_a_bad_file_is_named_with_its_line_before_training(second, message):
    write_hdf5("a.h5", data=ROWS, label=ROWS)
    if isinstance(second, dict):
        write_hdf5("b.h5", **second)
    elif second:
        Path("b.h5").write_bytes(second)
    Path("files.txt").write_text("a.h5\nb.h5\n")
    with pytest.raises(CaffelikeError, match=f"(?s)^files.txt:2:1: .*{message}"):
        hdf5_net()


def test_the_source_must_be_a_list_and_nothing_is_transformed():
    write_hdf5("a.h5", data=ROWS, label=ROWS)
    with pytest.raises(CaffelikeError, match="must be a text file that lists them"):
        hdf5_net(source="a.h5")
    with pytest.raises(CaffelikeError, match="takes no `transform_param`"):
        hdf5_net(transform="scale: 2")


def test_output_adds_rows_on_each_pass_and_resumes(engine):
    net = make_net(OUTPUT, engine=engine)
    assert not Path("out.h5").exists()
    net.forward(x=ROWS[:2], y=np.array([7, 8]))
    state = net.layers[-1].get_state()
    net.forward(x=ROWS[3:], y=np.array([0, 0]))
    resumed = make_net(OUTPUT, engine=engine)
    resumed.layers[-1].set_state(state)
    resumed.forward(x=ROWS[2:4], y=np.array([9, 10]))
    with h5py.File("out.h5") as file:
        assert_array_equal(file["data"], ROWS[:4, :, None, None].astype(np.float32), strict=True)
        assert_array_equal(file["label"], np.arange(7, 11).reshape(4, 1, 1, 1))


def test_output_refuses_rows_of_another_shape_and_a_missing_folder():
    net = make_net(OUTPUT)
    net.forward()
    net.blobs["x"].reshape(2, 4)
    with pytest.raises(CaffelikeError, match=r"cannot add rows of shape \(4, 1, 1\)"):
        net.forward()
    with pytest.raises(CaffelikeError, match="does not exist"):
        make_net(OUTPUT.replace("out.h5", "absent/out.h5")).forward()


def test_output_stops_before_a_full_disk_and_keeps_its_rows(monkeypatch):
    net = make_net(OUTPUT)
    net.forward()
    fill_disk(monkeypatch)
    with pytest.raises(CaffelikeError, match="the disk is full"):
        net.forward()
    with h5py.File("out.h5") as file:
        assert len(file["data"]) == len(file["label"]) == 2
