"""Every op on every engine, against the reference engine in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from caffelike.engines import calls, create_engine
from caffelike.engines import formula as f
from caffelike.engines.formula import formula, identity, times
from tests.engines.harness import (
    ARRANGEMENTS,
    PLAIN,
    Layout,
    any_layout,
    check,
    conv_shapes,
    convolution_case,
    convolutions,
    layouts,
    windows,
)

sizes = st.sampled_from([1, 2, 3, 4, 7, 16, 19])
shapes = st.lists(sizes, max_size=4).map(tuple)
flags = st.booleans()
usual_layouts = pytest.mark.parametrize(
    "layout", [Layout(name, 0) for name in ARRANGEMENTS[:2]] + [Layout(ARRANGEMENTS[3])],
    ids=lambda layout: layout.arrangement,
)  # fmt: skip


def collapsed(shape):
    """The shape with any of its axes set to 1."""
    return st.tuples(*[st.sampled_from([size, 1]) for size in shape])


@formula
def affine(x, gain, shift):
    return x * gain + shift


@formula
def sum_and_gap(a, b):
    return a + b, a - b


@given(st.data(), shapes, layouts(3), flags)
def test_map_broadcasts(engine, data, shape, layout, accumulate):
    gain_shape = data.draw(collapsed(shape))

    def case(ops, t):
        x, gain = t.normal(shape, layout[0]), t.normal(gain_shape, layout[1])
        ops.map(affine, x, gain, 0.25, out=t.out(shape, layout[2], accumulate))

    check(engine, case)


@given(shapes, layouts(2))
def test_map_reads_its_operands_before_it_overwrites_them(engine, shape, layout):
    def case(ops, t):
        a, b = t.normal(shape, layout[0]), t.normal(shape, layout[1])
        ops.map(sum_and_gap, a, b, out=(a, b))

    check(engine, case)


@given(shapes, any_layout, flags)
def test_fill(engine, shape, layout, accumulate):
    check(engine, lambda ops, t: ops.fill(1.5, t.out(shape, layout, accumulate)))


def test_copy_permutes_many_axes(engine):
    def case(ops, t):
        x = t.normal((2, 3, 2, 3, 2, 3, 2, 2)).transpose(7, 1, 5, 3, 0, 6, 4, 2)
        ops.copy(x, t.out(x.shape))

    check(engine, case)


def test_copy_converts_positions_to_and_from_floats(engine):
    positions = np.arange(-1, 34).reshape(5, 7)

    def case(ops, t):
        ops.copy(t.given(positions, dtype=np.int32), t.out((5, 7)))
        ops.copy(t.given(positions), t.out((5, 7), dtype=np.int32))

    check(engine, case, tolerance=0)


@given(st.data(), shapes, layouts(3), flags)
def test_sum_over_any_axes(engine, data, shape, layout, accumulate):
    other_shape, out_shape = data.draw(collapsed(shape)), data.draw(collapsed(shape))

    def case(ops, t):
        a, b = t.given(np.abs(t.random(shape)), layout[0]), t.normal(other_shape, layout[1])
        ops.sum(affine, a, b, 2.0, out=t.out(out_shape, layout[2], accumulate))

    check(engine, case)


@given(st.data(), shapes, layouts(2), st.sampled_from([0.0, np.nan, np.inf, -np.inf]))
def test_max_over_any_axes_keeps_nan(engine, data, shape, layout, special):
    out_shape = data.draw(collapsed(shape))

    def case(ops, t):
        values = np.array(t.random(shape) - 10)
        values.flat[values.size // 3] += special
        ops.max(identity, t.given(values, layout[0]), out=t.out(out_shape, layout[1]))

    check(engine, case, tolerance=0)


def store_and_reduce(t, shape, reduced_shape, layouts):
    """What fusion makes: one pass with a store, a sum that accumulates and a maximum."""
    x, mean = t.normal(shape, layouts[0]), t.normal(reduced_shape, layouts[1])
    gap = f.operand(0) - f.operand(1)
    results = (
        calls.Result(gap * f.operand(2), t.out(shape, layouts[2])),
        calls.Result(gap * gap, t.out(reduced_shape, layouts[1], accumulate=True), "sum"),
        calls.Result(gap, t.out(reduced_shape), "max"),
    )
    return calls.Sweep(shape, (x, mean, 0.5), results)


@given(st.data(), shapes, layouts(3))
def test_one_sweep_stores_and_reduces(engine, data, shape, layout):
    reduced_shape = data.draw(collapsed(shape))
    check(engine, lambda ops, t: ops.run(store_and_reduce(t, shape, reduced_shape, layout)))


@usual_layouts
@pytest.mark.parametrize(
    ("shape", "reduced_shape"),
    [
        ((5, 12, 28, 28), (1, 12, 1, 1)),
        ((3, 37, 21, 23), (1, 37, 1, 1)),
        ((3, 21, 20, 20), (3, 1, 20, 20)),
        ((9, 4100), (9, 1)),
        ((4100, 9), (1, 9)),
        ((1, 200_004), (1, 1)),
    ],
)
def test_large_sweeps(engine, layout, shape, reduced_shape):
    def case(ops, t):
        ops.run(store_and_reduce(t, shape, reduced_shape, [layout] * 3))
        x, gain = t.normal(shape, layout), t.normal(reduced_shape, layout)
        ops.map(affine, x, gain, 0.25, out=t.out(shape, layout, accumulate=True))

    check(engine, case)


def test_a_long_sum_does_not_drift(engine):
    def case(ops, t):
        tenth = t.given([0.1]).broadcast((3_000_000,))
        ops.sum(identity, tenth, out=t.out(()))

    check(engine, case)


MAGNITUDES = [0, 1e-30, 1e-8, 1e-3, 0.3, 0.5, 0.9999999, 1, 2, 2.5, 3, 9, 20, 87, 88.5, 89, 110]
AWKWARD = np.array([*MAGNITUDES, 2**24 - 1, 1e30, np.inf], np.float32)
AWKWARD = np.concatenate([AWKWARD, -AWKWARD, [np.nan]])
FUNCTIONS = {
    "add": lambda a, b: a + b,
    "subtract": lambda a, b: a - b,
    "multiply": lambda a, b: a * b,
    "divide": lambda a, b: a / b,
    "negative": lambda a, b: 1 / -a,
    "abs": lambda a, b: abs(a),
    "less": lambda a, b: a < b,
    "less_equal": lambda a, b: a <= b,
    "equal": f.equal,
    "logic": lambda a, b: (a > 0) & ~(b > 1) | (a < b),
    "where": lambda a, b: f.where(a, b, -2),
    "maximum": f.maximum,
    "minimum": f.minimum,
    "power": f.power,
    "exp": lambda a, b: f.exp(a),
    "log": lambda a, b: f.log(a),
    "log1p": lambda a, b: f.log1p(a),
    "tanh": lambda a, b: f.tanh(a),
    "sqrt": lambda a, b: f.sqrt(a),
    "floor": lambda a, b: f.floor(a),
    "sign": lambda a, b: f.sign(a),
    "constants": lambda a, b: f.where(a > 0, np.inf, f.where(b > 0, np.nan, -np.inf)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_at_awkward_values(engine, name):
    def case(ops, t):
        a, b = map(t.given, np.meshgrid(AWKWARD, AWKWARD))
        ops.map(formula(FUNCTIONS[name]), a, b, out=t.out(a.shape))

    check(engine, case, tolerance=2e-5 if name == "power" else 2e-6, elementwise=True)


lengths = st.sampled_from([1, 2, 5, 16, 33, 70])


@given(st.lists(st.integers(1, 3), max_size=2), lengths, lengths, lengths, layouts(3), st.data())
def test_gemm(engine, batch, m, n, k, layout, data):
    accumulate, swap_a, swap_b, swap_out, share_b = (data.draw(flags) for _ in range(5))

    def case(ops, t):
        def matrices(make, batch, rows, columns, swap, *options):
            tensor = make((*batch, columns, rows) if swap else (*batch, rows, columns), *options)
            return tensor.T if swap else tensor

        a = matrices(t.normal, batch, m, k, swap_a, layout[0])
        b = matrices(t.normal, [1] * len(batch) if share_b else batch, k, n, swap_b, layout[1])
        out = matrices(t.out, batch, m, n, swap_out, layout[2], accumulate)
        ops.gemm(a, b.broadcast((*batch, k, n)), out)

    check(engine, case)


@pytest.mark.parametrize(("m", "n", "k"), [(1, 500, 801), (130, 67, 1100), (301, 1, 257)])
def test_large_gemm(engine, m, n, k):
    check(engine, lambda ops, t: ops.gemm(t.normal((m, k)), t.normal((n, k)).T, t.out((m, n))))


def test_gemm_spreads_nan_along_its_row_and_column_only(engine):
    def case(ops, t):
        a, b = t.random((9, 20)), t.random((20, 19))
        a[2, 3] = b[19, 18] = np.nan
        ops.gemm(t.given(a), t.given(b), t.out((9, 19)))

    check(engine, case)


BAD_INDICES = [-1, 7, 0.5, 1e20, np.nan, np.inf]
indices = st.lists(st.integers(0, 6) | st.sampled_from(BAD_INDICES), min_size=1, max_size=40)
rows = st.lists(sizes, max_size=2)


@given(indices, rows, layouts(3), flags)
def test_gather(engine, index, row, layout, accumulate):
    def case(ops, t):
        out = t.out((len(index), *row), layout[2], accumulate)
        ops.gather(t.normal((7, *row), layout[0]), t.given(index, layout[1]), out)

    check(engine, case)


@given(indices, rows, layouts(3), flags)
def test_scatter_add(engine, index, row, layout, accumulate):
    def case(ops, t):
        values, out = (
            t.normal((len(index), *row), layout[0]),
            t.out((7, *row), layout[2], accumulate),
        )
        ops.scatter_add(values, t.given(index, layout[1]), out)

    check(engine, case)


@given(shapes, any_layout, st.tuples(*[st.integers(0, 2**32 - 1)] * 3))
def test_random_gives_the_same_bits_and_advances(engine, shape, layout, words):
    def case(ops, t):
        state = t.given(words, dtype=np.uint32)
        ops.run(calls.Random(state, t.out(shape, layout)))
        ops.run(calls.Random(state, t.out(shape, layout)))

    check(engine, case, tolerance=0)


PASSES = [calls.ConvForward, calls.ConvBackwardData, calls.ConvBackwardWeight]
every_pass = pytest.mark.parametrize("kind", PASSES)


@every_pass
@given(convolutions(), layouts(2), st.just(PLAIN) | any_layout, flags)
def test_convolution(engine, kind, conv, layout, weight_layout, accumulate):
    check(engine, convolution_case(kind, conv, (layout[0], weight_layout, layout[1]), accumulate))


COMMON_CONVOLUTIONS = {
    "stem": conv_shapes((2, 3, 29, 31), 20, 7, stride=2, pad=3),
    "3x3": conv_shapes((2, 32, 13, 14), 35, 3, pad=1),
    "3x3 unpadded": conv_shapes((3, 19, 11, 9), 32, 3),
    "3x3 strided": conv_shapes((2, 16, 14, 13), 24, 3, stride=2, pad=1),
    "5x5 grouped": conv_shapes((2, 32, 11, 12), 36, 5, pad=2, groups=2),
    "dilated": conv_shapes((1, 16, 12, 13), 16, 3, pad=2, dilation=2),
    "1x1": conv_shapes((3, 40, 7, 9), 70, 1),
    "1x1 grouped": conv_shapes((3, 12, 17, 19), 9, 1, groups=3),
    "1x1 strided": conv_shapes((2, 33, 9, 8), 18, 1, stride=2),
    "1x1 padded": conv_shapes((2, 5, 4, 3), 6, 1, pad=2),
    "depthwise": conv_shapes((3, 35, 30, 29), 35, 3, pad=1, groups=35),
    "depthwise doubling": conv_shapes((2, 16, 12, 11), 32, 3, stride=2, pad=1, groups=16),
    "whole image": conv_shapes((5, 18, 6, 6), 21, 6),
    "no spatial axes": conv_shapes((4, 6), 8, 1, groups=2),
    "four spatial axes": conv_shapes((2, 2, 4, 3, 4, 3), 3, 2, pad=1),
}


@every_pass
@usual_layouts
@pytest.mark.parametrize("name", COMMON_CONVOLUTIONS)
def test_common_convolutions(engine, kind, layout, name):
    places, accumulate = (layout, Layout(guard=0), layout), layout.guard > 0
    check(engine, convolution_case(kind, COMMON_CONVOLUTIONS[name], places, accumulate), 2e-5)


def test_nan_in_one_image_stays_out_of_the_others(engine):
    conv = conv_shapes((3, 16, 5, 6), 16, 3, pad=1)

    def case(ops, t):
        x = t.random(conv.x)
        x[1, 7] = np.nan
        ops.run(calls.ConvForward(t.given(x), t.normal(conv.weight), t.out(conv.y), conv.window, 1))

    check(engine, case, 2e-5)


@pytest.mark.parametrize("method", ["max", "average"])
@given(windows(dilate=False, round_up=True), st.integers(1, 2), sizes, layouts(3), flags)
def test_pooling_both_ways(engine, method, geometry, batch, channels, layout, accumulate):
    window, space, positions = geometry
    x_shape, y_shape = (batch, channels, *space), (batch, channels, *positions)

    def case(ops, t):
        x = t.given(np.round(t.random(x_shape) * 2) - 3, layout[0])  # with ties, mostly negative
        argmax = t.out(y_shape, layout[2], dtype=np.int32) if method == "max" else None
        ops.run(calls.PoolForward(x, t.out(y_shape, layout[1]), argmax, window, method))
        dx, dy = t.out(x_shape, layout[0], accumulate), t.normal(y_shape, layout[1])
        ops.run(calls.PoolBackward(dx, dy, argmax, window, method))

    check(engine, case)


@usual_layouts
@pytest.mark.parametrize("method", ["max", "average"])
@pytest.mark.parametrize(("kernel", "positions"), [(3, 4), (9, 1)])
def test_pooling_keeps_nan_and_infinity(engine, layout, method, kernel, positions):
    window = calls.Window((kernel, kernel), (2, 2), (0, 0), (1, 1))

    def case(ops, t):
        x = t.random((2, 19, 9, 9))
        x[0, 0, 0, 0] = x[0, 18, 4, 4] = x[1, 3, 8, 8] = np.nan
        x[1, 5] = -np.inf
        y = t.out((2, 19, positions, positions), layout)
        ops.run(calls.PoolForward(t.given(x, layout), y, None, window, method))

    check(engine, case)


@given(
    st.tuples(st.integers(1, 2), sizes, st.integers(1, 5), sizes),
    st.sampled_from([5, 3, 1, 2, 4, 17]),
    st.sampled_from([(1e-4, 0.75, 1.0), (2.0, 0.75, 2.0), (1.0, 0.5, 1.0), (0.7, 0.005, 1.5)]),
    layouts(3),
    flags,
)
def test_lrn_both_ways(engine, shape, size, settings, layout, accumulate):
    def case(ops, t):
        x, dy = t.normal(shape, layout[0]), t.normal(shape, layout[1])
        ops.run(calls.Lrn(x, None, t.out(shape, layout[2]), size, *settings))
        ops.run(calls.Lrn(x, dy, t.out(shape, layout[2], accumulate), size, *settings))

    check(engine, case)


@given(shapes, layouts(3), flags)
def test_host_code_runs_between_other_calls(engine, shape, layout, accumulate):
    def case(ops, t):
        x = t.normal(shape, layout[0])
        square = ops.scratch(x)
        ops.map(times, x, x, out=square)
        outs = t.out(shape, layout[1], accumulate), t.out(shape, layout[2])
        ops.on_host(lambda a, b: (np.sin(a), a - b), x, square, out=outs)
        ops.map(times, outs[1], 2.0, out=t.out(shape))

    check(engine, case)


@given(shapes, any_layout)
def test_assign_and_fetch_touch_only_their_view(engine, shape, layout):
    tensor = layout.place(create_engine(engine), shape, None)
    values = np.arange(1, tensor.count + 1).reshape(shape)
    tensor.assign(values)
    np.testing.assert_array_equal(tensor.fetch(), values)
    everything = tensor.over(tensor.memory, (tensor.memory.size,)).fetch()
    assert np.count_nonzero(everything) == tensor.count
