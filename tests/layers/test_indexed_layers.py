"""Embed, SparseLinear and IndexLinear."""

import numpy as np
import pytest

import caffelike
from tests.support import LayerCase, assert_close, normal

TABLE = np.array([[3, 4], [1, 0], [0, -2], [6, 8]], np.float32)
BIAS = np.array([10, 20], np.float32)
COO = [[1, 3, 2], [0, 1, 1], [-7, 0.5, 0], [1, 3, -0.5], [0, 0, 3]]
PAIRS = [[[1, 1], [0, 3], [99, 0]], [[3, 2], [3, -0.5], [np.nan, 0]]]
ENTRIES = [[1, 0, 3, 3], [1, 3, 2, -0.5], [2, 0, 2]]  # keys, values, sizes


def declare(kind, settings="", rows=4):
    block = {"Embed": "embed", "SparseLinear": "sparse_linear", "IndexLinear": "index_linear"}[kind]
    return f'type: "{kind}" {block}_param {{ input_dim: {rows} num_output: 2 {settings} }}'


def test_embed_looks_up_any_shape(engine):
    index = np.array([[3, 0, 3], [1, 1, 2]])
    case = LayerCase(engine, declare("Embed"), [index], [TABLE, BIAS])
    assert_close(case.forward(), TABLE[index] + BIAS)


@pytest.mark.parametrize(
    ("settings", "rows"),
    [
        ("", [1, 2, 0, 3]),
        ("padding_index: 1", [1, 0, 0, 3]),
        ("scale_grad_by_freq: true", [1, 1, 0, 1]),
        ("scale_grad_by_freq: true padding_index: 0 sparse_update: true", [0, 1, 0, 1]),
    ],
)
def test_embed_gradient_options(engine, settings, rows):
    case = LayerCase(engine, declare("Embed", settings), [[[3, 0, 3], [1, 1, 3]]])
    case.backward(np.ones_like(case.forward()))
    assert_close(case.blobs[0].diff, np.transpose([rows, rows]))
    assert case.blobs[1].diff.tolist() == [6, 6]


@pytest.mark.parametrize(("norm_type", "norm"), [(1, 14), (2, 10), (100, 8), ("inf", 8)])
@pytest.mark.parametrize("phase", [caffelike.TRAIN, caffelike.TEST])
def test_embed_shrinks_each_long_row_that_it_reads_once(engine, phase, norm_type, norm):
    layer = declare("Embed", f"max_norm: 2 norm_type: {norm_type} padding_index: 3")
    case = LayerCase(engine, layer, [[3, 1, 3, 2]], [TABLE, BIAS], phase=phase)
    want = np.vstack([TABLE[:3], TABLE[3] * 2 / norm])
    assert_close(case.forward(), want[[3, 1, 3, 2]] + BIAS)
    assert_close(case.blobs[0].data, want)
    assert (case.blobs[0].data[:3] == TABLE[:3]).all()


@pytest.mark.parametrize("entries", [COO, PAIRS])
def test_sparse_linear_adds_repeats_and_ignores_padding(engine, entries):
    layer = declare("SparseLinear", "batch_size: 2")
    case = LayerCase(engine, layer, [entries], [TABLE.T, BIAS])
    assert case.forward().tolist() == [[20, 32], [19, 32]]
    (dx,) = case.backward([[1, 0], [0, 1]])
    assert not dx[..., :-1].any()
    assert dx[..., -1].tolist() == ([8, 1, 0, 8, 3] if entries is COO else [[1, 3, 0], [8, 8, 0]])
    assert case.blobs[0].diff.tolist() == [[3, 1, 0, 0], [0, 0, 0, 1.5]]


@pytest.mark.parametrize("offset", [0, -1, 2])
def test_index_linear_sums_each_samples_entries(engine, offset):
    bottoms = [np.subtract(ENTRIES[0], offset), *ENTRIES[1:]]
    case = LayerCase(
        engine, declare("IndexLinear", f"keys_offset: {offset}"), bottoms, [TABLE, BIAS]
    )
    assert case.forward().tolist() == [[20, 32], [10, 20], [19, 32]]
    assert case.backward([[1, 0], [5, 5], [0, 1]])[1].tolist() == [1, 3, 8, 8]


def test_index_linear_keeps_its_maxima_finite(engine):
    bottoms = [[0, 0, 1], [np.nan, -2, np.inf], [1, 1, 1]]
    case = LayerCase(engine, declare("IndexLinear", "normalize: true"), bottoms, [TABLE, 0, 0, 0])
    np.testing.assert_array_equal(case.forward()[:, 0], [np.nan, -3, np.nan])
    assert case.blobs[3].data.tolist() == [2, 0, 0, 0]


def test_index_linear_without_entries_gives_its_bias(engine):
    layer, params = declare("IndexLinear", "normalize: true"), [TABLE, BIAS, 0, 0]
    case = LayerCase(engine, layer, [[], [], [0, 0]], params)
    assert case.forward().tolist() == [[10, 20], [10, 20]]
    case.backward(1)
    assert not case.blobs[0].diff.any()


@pytest.mark.parametrize("phase", [caffelike.TRAIN, caffelike.TEST])
def test_index_linear_normalizes_entry_by_entry(engine, phase):
    keys = np.random.default_rng(0).integers(3, size=30)
    values, shift, stored = normal(30) * np.linspace(0, 3, 30), normal(4), [0, 1.5, 0, 7]
    layer = declare("IndexLinear", "normalize: true bias_term: false")
    case = LayerCase(
        engine, layer, [keys, values, np.ones(30)], [TABLE, shift, stored], phase=phase
    )
    want, largest = [], np.array(stored)
    for key, value in zip(keys, values, strict=True):
        if phase == caffelike.TRAIN:
            largest[key] = max(largest[key], abs(value))
        want.append((value and value / max(largest[key], abs(value))) + shift[key])
    assert_close(case.forward(), np.array(want)[:, None] * TABLE[keys])
    assert_close(case.blobs[2].data, largest)


@pytest.mark.parametrize(
    ("kind", "settings", "bottoms", "params", "checked"),
    [
        ("Embed", "", [[[3, 0], [3, 1]]], [TABLE, BIAS], []),
        ("Embed", "bias_term: false sparse_update: true", [[3, 0, 3]], [TABLE], []),
        (
            "Embed",
            "max_norm: 11 padding_index: 2 scale_grad_by_freq: true",
            [[3, 0]],
            [TABLE, BIAS],
            [],
        ),
        ("SparseLinear", "batch_size: 3", [COO], [TABLE.T, BIAS], []),
        ("SparseLinear", "bias_term: false sparse_update: false", [PAIRS], [TABLE.T], []),
        ("IndexLinear", "", ENTRIES, [TABLE, BIAS], [1]),
        ("IndexLinear", "normalize: true", ENTRIES, [TABLE, BIAS, normal(4), [5, 0, 0, 1]], []),
        (
            "IndexLinear",
            "normalize: true bias_term: false",
            ENTRIES,
            [TABLE, normal(4), np.zeros(4)],
            [],
        ),
    ],
)
def test_gradients_match_central_differences(kind, settings, bottoms, params, checked):
    caffelike.check_gradients(
        declare(kind, settings), bottoms, params=params, check_bottoms=checked
    )


@pytest.mark.parametrize(
    ("kind", "settings", "bottoms", "message"),
    [
        ("Embed", "", [[0, 4]], "index 4 .* from 0 to 3"),
        ("Embed", "max_norm: 1", [[0, -1]], "index -1 "),
        ("Embed", "", [[0, 1.5]], r"index 1\.5 "),
        ("Embed", "max_norm: 1", [[np.nan]], "index nan "),
        ("SparseLinear", "batch_size: 2", [[[2, 0, 1]]], "sample 2 .*`batch_size` 2"),
        ("SparseLinear", "", [[[[-1, 1]]]], "column -1 .*`input_dim` 4"),
        ("IndexLinear", "keys_offset: -1", [[0], [0], [1]], "key 0 .* from 1 to 4"),
        ("IndexLinear", "normalize: true", [[np.inf], [1], [1]], "key inf "),
        ("IndexLinear", "", [[0, 1], [1, 1], [1, 2]], "2 keys.* add up to 3"),
        ("IndexLinear", "", [[], [], [1]], "0 keys.* add up to 1"),
        ("IndexLinear", "", [[0, 1], [1, 1], [3, -1]], "size -1 "),
        ("IndexLinear", "", [[0, 1], [1, 1], [0.5, 1.5]], r"size 1\.5 "),
    ],
)
def test_bad_indices_are_errors_with_the_numbers(engine, kind, settings, bottoms, message):
    with pytest.raises(caffelike.DataError, match=f"`layer` .*{message}"):
        LayerCase(engine, declare(kind, settings), bottoms).forward()


def test_an_index_that_a_float_may_have_rounded_is_refused(engine):
    def look_up(index, rows):
        return LayerCase(engine, declare("Embed", rows=rows), [[index]]).forward()

    assert look_up(2**24, rows=2**24 + 1).shape == (1, 2)
    assert look_up(2**24 - 1, rows=2**24 + 9).shape == (1, 2)
    for index in (2**24 + 1, 2**24 + 2):
        with pytest.raises(caffelike.DataError, match=r"2\^24"):
            look_up(index, rows=2**24 + 9)


@pytest.mark.parametrize(
    ("kind", "settings", "shapes", "message"),
    [
        ("Embed", "padding_index: 4", [(2,)], "from 0 to 3"),
        ("Embed", "norm_type: 0", [(2,)], "`norm_type` above 0"),
        ("SparseLinear", "", [(5, 3)], "needs a `batch_size`"),
        ("SparseLinear", "batch_size: 3", [(2, 5, 2)], "`batch_size` 3.* 2 samples"),
        ("SparseLinear", "batch_size: 3", [(5, 2)], r"is \(5, 2\)"),
        ("IndexLinear", "", [(3,), (4,), (1,)], "holds 3 .* holds 4"),
        ("IndexLinear", "", [(3, 2), (6,), (3,)], "one axis"),
    ],
)
def test_mistakes_name_the_layer(kind, settings, shapes, message):
    with pytest.raises(caffelike.ConfigError, match=f"`layer` .*{message}"):
        LayerCase("numpy", declare(kind, settings), [np.zeros(shape) for shape in shapes])
