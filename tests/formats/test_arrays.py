import gzip
import io
import struct
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from caffelike.diagnostics import CaffelikeError
from caffelike.formats import arrays
from tests.data.files import layer, make_net, pixels, take

IMAGES, LABELS = pixels(4, 5, 6), np.array([3, -1, 300, 0])


def saved(save, *values, **named):
    content = io.BytesIO()
    save(content, *values, **named)
    return content.getvalue()


def idx(values):
    code, dtype = (0x08, "u1") if values.dtype == np.uint8 else (0x0C, ">i4")
    header = struct.pack(f">2xBB{values.ndim}I", code, values.ndim, *values.shape)
    return header + values.astype(dtype).tobytes()


FORMATS = {
    "idx": idx,
    "npy": lambda values: saved(np.save, values),
    "fortran": lambda values: saved(np.save, np.asfortranarray(values, ">f8")),
    "npz": lambda values: saved(np.savez, values),
    "compressed npz": lambda values: saved(np.savez_compressed, values),
}


@pytest.mark.parametrize("in_memory", [0, 1 << 20])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_batch(name, wrap, in_memory, monkeypatch):
    monkeypatch.setattr(arrays, "_INFLATED_IN_MEMORY", in_memory)
    monkeypatch.setattr(arrays, "COPIED_WHOLE", in_memory)
    Path("x").write_bytes(wrap(FORMATS[name](IMAGES)))
    Path("y").write_bytes(wrap(FORMATS[name](LABELS)))
    text = layer("ArrayData", 'source: "x" source: "y" batch_size: 4', "scale: 0.5")
    data, labels = take(make_net(text), 1)
    assert_array_equal(data, IMAGES[:, None] / 2)
    assert_array_equal(labels, LABELS)


def test_keys_choose_arrays_and_only_the_first_top_is_transformed():
    rows, masks = pixels(4, 3), pixels(4, 2, 2)
    np.savez("set.npz", x=rows, y=masks)
    settings = 'source: "set.npz" key: "x" key: "y" batch_size: 4'
    data, labels = take(make_net(layer("ArrayData", settings, "mean_value: [1, 2, 3]")), 1)
    assert_array_equal(data, rows - [1, 2, 3])
    assert_array_equal(labels, masks)


@pytest.mark.parametrize(("name", "save"), [("x.npy", np.save), ("x.npz", np.savez)])
def test_a_large_uncompressed_array_is_not_read_into_memory(name, save, monkeypatch):
    monkeypatch.setattr(arrays, "COPIED_WHOLE", 1 << 20)
    save(name, np.ones((1 << 16, 256), np.uint8))
    file = arrays.ArrayFile(Path(name), "arr_0" if save is np.savez else None)
    tracemalloc.start()
    try:
        assert file.rows()[np.array([65535, 7])].sum() == 512
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "`x` is empty"),
        (b"1,2,3\n", "not a .npy, .npz or IDX file"),
        (idx(IMAGES), "2 tops, but `x` holds one array"),
        (saved(np.savez, data=IMAGES, labels=LABELS), "did you mean `labels`"),
        (saved(np.savez, data=IMAGES, label=LABELS[:3]), "has 3 records, but `data` in `x` has 4"),
        (saved(np.savez, data=IMAGES[:0], label=LABELS[:0]), "has no records"),
        (saved(np.savez, data=IMAGES, label=3), "has no records"),
        (saved(np.savez, data=IMAGES, label=list("abcd")), "not real numbers"),
        (saved(np.savez, data=IMAGES, label=np.array([{}] * 4)), "not real numbers"),
        (saved(np.savez, data=IMAGES, label=LABELS)[:-30], "damaged or cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(content, message):
    Path("x").write_bytes(content)
    with pytest.raises(CaffelikeError, match=message):
        make_net(layer("ArrayData", 'source: "x" batch_size: 1'))


@pytest.mark.parametrize("in_memory", [0, 1 << 20])
@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_file_is_refused(name, wrap, in_memory, monkeypatch):
    monkeypatch.setattr(arrays, "COPIED_WHOLE", in_memory)
    Path("x").write_bytes(wrap(FORMATS[name](IMAGES))[:-5])
    with pytest.raises(CaffelikeError, match=r"`x`.*cut short"):
        make_net(layer("ArrayData", 'source: "x" batch_size: 1', tops=["x"]))


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("name", FORMATS)
@given(place=st.integers(0, 400), byte=st.integers(0, 255))
def test_a_changed_byte_gives_a_batch_or_one_of_our_errors(name, place, byte):
    content = bytearray(FORMATS[name](IMAGES))
    content[place % len(content)] = byte
    path = Path(f"x{place}-{byte}")
    path.write_bytes(content)
    try:
        net = make_net(layer("ArrayData", f'source: "{path}" batch_size: 1', tops=["x"]))
        assert len(net.forward()["x"]) == 1
    except CaffelikeError as error:
        assert str(path) in str(error)
