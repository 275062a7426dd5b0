import contextlib
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import caffelike
from caffelike.interop.torch.t7 import load_t7
from tests.interop.torch.t7_writer import Function, Module, Pairs, Storage, Tensor, dumps, tensor

SIX = Storage(np.arange(6, dtype=np.float32), "Cuda")
CONTENT = {
    "views": [Tensor(SIX, (2, 2), (1, 3), offset=1), Tensor(SIX, (6,), (1,)), SIX],
    "net": Module("nn.Linear", {"bias": tensor(np.array([1, 2])), "grad": Tensor(None, (), ())}),
    "plain": {1: 0.5, 3: "é", "yes": True, "count": 4},
}
SAMPLE = dumps(CONTENT)
FORMS = [{}, {"long": "i4"}, {"order": ">"}, {"ascii": True}, {"has_version": False}]
forms = pytest.mark.parametrize("form", FORMS, ids=str)


@pytest.fixture
def load(tmp_path):
    def load(content):
        (tmp_path / "file.t7").write_bytes(content)
        return load_t7(tmp_path / "file.t7")

    return load


@forms
def test_tables_tensors_storages_and_objects(load, form):
    content = load(dumps(CONTENT, **form))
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
        "Long": "i8",
        "Half": "f2",
        "CudaDouble": "f8",
        "CudaByte": "u1",
    }.items(),
)
@forms
def test_every_element_type(load, prefix, dtype, form):
    array = np.array([10, 32, 0, 1, 100, 10], dtype).reshape(2, 3)
    np.testing.assert_array_equal(load(dumps(tensor(array, prefix), **form)), array, strict=True)


def test_the_text_form_as_torch_writes_it(load):
    text = (
        "4\n1\n3\nV 1\n17\ntorch.FloatTensor\n2\n2 2\n2 1\n1\n"
        "4\n2\n3\nV 1\n18\ntorch.FloatStorage\n4\n0.5 -inf -nan 1e-05\n"
    )
    want = np.array([[0.5, -np.inf], [np.nan, 1e-5]], np.float32)
    for line_end in ("\n", "\r\n"):
        np.testing.assert_array_equal(
            load(text.replace("\n", line_end).encode()), want, strict=True
        )


@forms
def test_keys_of_every_kind(load, form):
    node = {"id": 7}
    table = Pairs([(node, "table"), (SIX, "storage"), (True, "true"), (1, "one"), ("node", node)])
    loaded = load(dumps(table, **form))
    keys = {value: key for key, value in loaded.items() if isinstance(value, str)}
    assert keys["table"].value is loaded["node"]
    assert keys["storage"].value.tolist() == list(range(6))
    assert keys["true"].value is True
    assert loaded[1] == "one"


@forms
@pytest.mark.parametrize("kind", [6, 7, 8])
def test_a_function_is_passed_over(load, kind, form):
    function, after = load(dumps([Function([SIX], kind), SIX], **form))
    assert function.upvalues[0] is after
    assert not callable(function)


@forms
def test_tds_containers_and_empty_tensors(load, form):
    vector = Pairs([(1, "a"), (2, Tensor(None, (0, 3), (3, 1))), (3, "")], "tds.Vec")
    first, empty, last = load(dumps(Pairs([("items", vector)], "tds.Hash"), **form))["items"]
    assert (first, empty.shape, last) == ("a", (0, 3), "")


def test_tables_nest_to_any_depth(load):
    chain = b"".join(struct.pack("<iiiid", 3, n + 1, 1, 1, 1) for n in range(5000))
    item = load(chain + dumps("end"))
    for _ in range(5000):
        (item,) = item
    assert item == "end"


def test_a_table_may_contain_itself(load):
    loop = []
    loop.append(loop)
    loaded = load(dumps(loop))
    assert loaded[1] is loaded


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dumps(Module("torch.Generator", 5)), "`torch.Generator`, which writes itself"),
        (b"4\n1\n3\nV 1\n", "cut short"),
        (dumps(Tensor(SIX, (2, 3), (3, 1), offset=1)), "does not fit its storage of 6"),
        (dumps(Tensor(SIX, (2,), (-1,))), "does not fit"),
        (dumps(Tensor(SIX, (2**62, 2**62), (0, 0))), "does not fit"),
        (dumps(Tensor(None, (2,), (1,))), "without a storage"),
        (dumps(SIX)[:-32] + struct.pack("<q", 2**50), "needs 4503599627370496 bytes"),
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
@pytest.mark.parametrize("sample", [SAMPLE, dumps(CONTENT, ascii=True)], ids=["binary", "text"])
@given(st.dictionaries(st.integers(0, len(SAMPLE) - 1), st.integers(0, 255), max_size=4))
def test_a_mutated_file_raises_only_file_errors(load, sample, changes):
    with contextlib.suppress(caffelike.FileError):
        load(bytes(changes.get(at, byte) for at, byte in enumerate(sample)))
