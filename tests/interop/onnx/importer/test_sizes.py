"""Which sizes stay free, and what is said of those that do not."""

import numpy as np
import pytest

from caffelike.diagnostics import FileError, UsageError
from tests.interop.onnx.importer.models import Imported, model

BAKED = {
    "a class token": "t = Concat<axis = 1>(token, x) y = Reshape(t, flat)",
    "windows with a mask each": "w = Reshape(x, windows) m = Add(w, masks) y = Reshape(m, flat)",
    "time first": "t = Transpose<perm = [1, 0, 2]>(x) r = Reshape(t, rows) p = Softmax(r) "
    "u = Reshape(p, steps) v = Transpose<perm = [1, 0, 2]>(u) y = Reshape(v, flat)",
    "as_strided": "a = Reshape(x, all) b = Gather(a, cells) y = Reshape(b, flat)",
    "an assignment": "s = ScatterND(x, place, token3) y = Reshape(s, flat)",
}
CONSTANTS = """<int64[2] flat = {1, -1}, int64[3] windows = {2, 2, 3}, int64[2] rows = {4, 3},
    int64[3] steps = {4, 1, 3}, int64[1] all = {-1}, int64[1, 1, 2] place = {0, 2},
    int64[1] first = {0}>"""


def baked(body):
    body = f"token3 = Gather<axis = 1>(x, first) {body}"
    text = f"g (float[1, 4, 3] x) => (float[1, ?] y) {CONSTANTS} {{ {body} }}"
    return model(text, token=(1, 1, 3), masks=(2, 2, 3), cells=np.arange(12).reshape(1, 4, 3))


@pytest.mark.parametrize("name", BAKED)
def test_a_baked_batch_becomes_free(tmp_path, name):
    imported = Imported(tmp_path, baked(BAKED[name]))
    assert "variables: {batch: 1}" in imported.text
    imported.check(by_item=True, x=(3, 4, 3))


@pytest.mark.parametrize(
    "step",
    ["CumSum(x, first)", "ReduceSum(x, first)", "Concat<axis = 0>(x, x)"],
)
def test_a_batch_whose_items_meet_stays_fixed(tmp_path, step):
    imported = Imported(tmp_path, baked(f"a = {step} y = Reshape(a, flat)"))
    assert f"Keep `batch` at 1: the {step.split('(')[0].split('<')[0]} node" in imported.notes
    assert "$batch" not in imported.text
    imported.check(x=(1, 4, 3))


def test_a_batch_that_is_only_declared_free_is_freed(tmp_path):
    text = "g (float[N, 2, 3] x) => (float[N, 6] y) <int64[2] to = {1, 6}> { y = Reshape(x, to) }"
    Imported(tmp_path, model(text)).check(by_item=True, x=(3, 2, 3))


def test_a_baked_batch_can_be_declared_larger(tmp_path):
    imported = Imported(tmp_path, baked(BAKED["a class token"]), {"x": (8, 4, 3)})
    assert imported.saved.outputs == {"y": (8, 15)}


ENCODER = """g (int64[batch, length] ids, int64[batch, s7] mask) => (float[batch, length, 4] y)
    <int64[1] zero = {0}, int64[1] two = {2}> {
    length = Shape<start = 1>(ids) positions = Slice(places, zero, length, zero)
    words = Gather(table, ids) sum = Add(words, positions)
    kept = Cast<to = 1>(mask) column = Unsqueeze(kept, two) y = Mul(sum, column) }"""


def test_a_length_stays_free_up_to_its_table(tmp_path):
    imported = Imported(tmp_path, model(ENCODER, table=(9, 4), places=(20, 4)))
    assert "variables: {batch: 1, length: 16}" in imported.text
    assert imported.saved.parameters == 9 * 4 + 20 * 4
    random = np.random.default_rng(0)
    imported.check(ids=random.integers(9, size=(3, 19)), mask=random.integers(2, size=(3, 19)))
    with pytest.raises(ValueError, match="at most 20"):
        imported.forward(ids=np.zeros((1, 21)), mask=np.zeros((1, 21)))


def test_pictures_of_any_size_pass_through_a_decoder(tmp_path):
    text = """g (float[N, 2, H, W] x) => (float[N, 1, ?, ?] y) {
        p = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x) size = Shape(x)
        up = Resize<mode = "linear">(p, , , size) both = Concat<axis = 1>(x, up)
        y = DepthToSpace<blocksize = 2, mode = "CRD">(both) }"""
    imported = Imported(tmp_path, model(text), {"x": (1, 2, 8, 8)})
    assert "variables: {batch: 1, H: 8, W: 8}" in imported.text
    imported.check(x=(2, 2, 7, 10))


SAME = """g (float[N, 1, H, W] x) => (float[N, 2, ?, ?] y) {
    y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, w) }"""


def test_a_size_that_matters_is_asked_for_and_not_guessed(tmp_path):
    with pytest.raises(UsageError, match="--input x=1,1,224,224"):
        Imported(tmp_path, model(SAME, w=(2, 1, 3, 3)))
    imported = Imported(tmp_path, model(SAME, w=(2, 1, 3, 3)), {"x": (1, 1, 6, 7)})
    assert "Keep `H` at 6" in imported.notes
    imported.check(x=(2, 1, 6, 7))


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ({"xx": (1, 1, 6, 6)}, "no input `xx`"),
        ({"x": (1, 3, 6, 6)}, r"is \(batch, 1, H, W\)"),
        ({"x": (6, 6)}, r"cannot be \(6, 6\)"),
    ],
)
def test_shapes_that_do_not_fit_the_inputs_are_refused(tmp_path, shapes, words):
    with pytest.raises(UsageError, match=words):
        Imported(tmp_path, model(SAME, w=(2, 1, 3, 3)), shapes)


def test_a_wrong_guess_says_which_flag_mends_it(tmp_path):
    text = "g (float[N, D] x) => (float[N, 2] y) { y = MatMul(x, w) }"
    with pytest.raises(FileError, match=r"(?s)guessed.*--input x=1,16"):
        Imported(tmp_path, model(text, w=(5, 2)))
