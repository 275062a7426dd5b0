import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caffelike
from caffelike.interop.torch.t7 import load_t7
from tests.interop.torch.t7_writer import Module, Storage, Tensor, dumps, tensor

SIX = Storage(np.arange(6, dtype=np.float32), "Cuda")
SAMPLE = dumps(
    {
        "views": [Tensor(SIX, (2, 2), (1, 3), offset=1), Tensor(SIX, (6,), (1,)), SIX],
        "net": Module(
            "nn.Linear", {"bias": tensor(np.array([1, 2])), "grad": Tensor(None, (), ())}
        ),
        "plain": {1: 0.5, 3: "é", "yes": True, "count": 4},
    }
)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "file.t7").write_bytes(content)
        return load_t7(tmp_path / "file.t7")

    return load


def test_tables_tensors_storages_and_objects(load):
    content = load(SAMPLE)
    part, whole, storage = content["views"]
    assert part.tolist() == [[1, 4], [2, 5]]
    assert whole.dtype == np.float32
    whole[1] = 9
    assert part[0, 0] == storage[1] == 9
    assert content["net"].torch_type == "nn.Linear"
    assert content["net"]["bias"].tolist() == [1, 2]
    assert content["net"]["grad"].shape == (0,)
    assert content["plain"] == {1: 0.5, 3: "é", "yes": True, "count": 4}


@pytest.mark.parametrize(
    ("prefix", "dtype"),
    {
        "Char": "i1",
        "Short": "i2",
        "Int": "i4",
        "Half": "f2",
        "CudaDouble": "f8",
        "CudaByte": "u1",
    }.items(),
)
def test_every_element_type(load, prefix, dtype):
    array = np.arange(6, dtype=dtype).reshape(2, 3)
    np.testing.assert_array_equal(load(dumps(tensor(array, prefix))), array, strict=True)


def test_a_table_may_contain_itself(load):
    loop = []
    loop.append(loop)
    loaded = load(dumps(loop))
    assert loaded[1] is loaded


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (struct.pack("<iii", 8, 1, 4) + b"\x1bLua", "Lua function"),
        (b"4\n1\n3\nV 1\n", "text format"),
        (dumps(Tensor(SIX, (2, 3), (3, 1), offset=1)), "does not fit its storage of 6"),
        (dumps(Tensor(SIX, (2,), (-1,))), "does not fit"),
        (dumps(Tensor(SIX, (2**62, 2**62), (0, 0))), "does not fit"),
        (dumps(Tensor(None, (2,), (1,))), "without a storage"),
        (dumps(SIX)[:-32] + struct.pack("<q", 2**50), "needs 4503599627370496 bytes"),
        (b"".join(struct.pack("<iiiid", 3, n, 1, 1, 1) for n in range(5000)), "nests more"),
    ],
    ids=lambda item: item if isinstance(item, str) else "",
)
def test_what_cannot_be_loaded_says_why(load, content, message):
    with pytest.raises(caffelike.FileError, match=message):
        load(content)


def test_a_file_cut_anywhere_says_where_it_ends(load):
    for length in range(len(SAMPLE)):
        with pytest.raises(caffelike.FileError, match=f"cut short.* ends after {length}"):
            load(SAMPLE[:length])


@settings(max_examples=300)
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), max_size=4))
def test_a_mutated_file_raises_only_file_errors(load, changes):
    with contextlib.suppress(caffelike.FileError):
        load(bytes(changes.get(at, byte) for at, byte in enumerate(SAMPLE)))
