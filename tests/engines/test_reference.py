"""The reference engine itself, against loops that spell out each op's definition."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from caffelike.engines import calls, create_engine
from caffelike.engines.numpy import random
from tests.engines.harness import convolutions, prepare, windows


def run(case):
    """The content of the tensors that a case makes, after its calls."""
    tensors, program = prepare(create_engine("numpy", dtype=np.float64), case)
    program()
    return [tensor.fetch() for tensor, _ in tensors.made]


def assert_same(got, want):
    np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9)


def cells(window, position):
    """Each tap of an output position, with the input cell that it lies on."""
    for tap in np.ndindex(*window.kernel):
        axes = zip(position, window.stride, window.pad, tap, window.dilation, strict=True)
        yield tap, tuple(p * stride - pad + k * dilation for p, stride, pad, k, dilation in axes)


def is_inside(cell, space):
    return all(0 <= i < size for i, size in zip(cell, space, strict=True))


@settings(max_examples=20)
@given(convolutions(channels=(1, 2)))
def test_convolution(conv):
    def case(ops, t):
        x, w, dy = map(t.normal, (conv.x, conv.weight, conv.y))
        ops.run(calls.ConvForward(x, w, t.out(conv.y), conv.window, conv.groups))
        ops.run(calls.ConvBackwardData(t.out(conv.x), w, dy, conv.window, conv.groups))
        ops.run(calls.ConvBackwardWeight(x, t.out(conv.weight), dy, conv.window, conv.groups))

    x, w, dy, *found = run(case)
    y, dx, dw = np.zeros(conv.y), np.zeros(conv.x), np.zeros(conv.weight)
    outputs, inputs = conv.weight[:2]
    for position in np.ndindex(*conv.y[2:]):
        for tap, cell in cells(conv.window, position):
            if is_inside(cell, conv.x[2:]):
                for o, i in np.ndindex(outputs, inputs):
                    c = o // (outputs // conv.groups) * inputs + i
                    y[:, o, *position] += w[o, i, *tap] * x[:, c, *cell]
                    dx[:, c, *cell] += w[o, i, *tap] * dy[:, o, *position]
                    dw[o, i, *tap] += x[:, c, *cell] @ dy[:, o, *position]
    for got, want in zip(found, (y, dx, dw), strict=True):
        assert_same(got, want)


@pytest.mark.parametrize("method", ["max", "average"])
@given(windows(dilate=False, round_up=True))
def test_pooling(method, geometry):
    window, space, positions = geometry

    def case(ops, t):
        x, dy = t.given(np.round(t.random((1, 1, *space)))), t.normal((1, 1, *positions))
        y, dx = t.out(dy.shape), t.out(x.shape)
        argmax = ops.scratch(dy.shape, np.int32) if method == "max" else None
        ops.run(calls.PoolForward(x, y, argmax, window, method))
        ops.run(calls.PoolBackward(dx, dy, argmax, window, method))

    x, dy, found_y, found_dx = (array[0, 0] for array in run(case))
    y, dx = np.zeros(positions), np.zeros(space)
    for position in np.ndindex(*positions):
        covered = [cell for _, cell in cells(window, position)]
        inside = [cell for cell in covered if is_inside(cell, space)]
        if method == "max":
            inside, divisor = sorted(inside, key=lambda cell: -x[cell])[:1], 1
        else:
            divisor = sum(all(np.less(cell, np.add(space, window.pad))) for cell in covered)
        for cell in inside:
            y[position] += x[cell] / divisor
            dx[cell] += dy[position] / divisor
    assert_same(found_y, y)
    assert_same(found_dx, dx)


@given(st.integers(1, 7), st.integers(1, 6))
def test_lrn_and_its_gradient(channels, size):
    def normalized(x):
        starts = [c - (size - 1) // 2 for c in range(channels)]
        sums = np.array([sum(x[max(start, 0) : start + size] ** 2) for start in starts])
        return x * (1.5 + 2 / size * sums) ** -0.75

    def case(ops, t):
        x, dy = t.normal((1, channels, 1, 1)), t.normal((1, channels, 1, 1))
        ops.run(calls.Lrn(x, None, t.out(x.shape), size, 2, 0.75, 1.5))
        ops.run(calls.Lrn(x, dy, t.out(x.shape), size, 2, 0.75, 1.5))

    x, dy, y, dx = (array.ravel() for array in run(case))
    assert_same(y, normalized(x))
    steps = np.eye(channels) * 1e-6
    slopes = [(normalized(x + step) - normalized(x - step)) @ dy / 2e-6 for step in steps]
    np.testing.assert_allclose(dx, slopes, atol=1e-7)


def test_gather_and_scatter_skip_bad_indices():
    def case(ops, t):
        table, index = t.given([10, 20, 30]), t.given([2, -1, 0, 3, 2, 0.5, np.nan])
        ops.gather(table, index, t.out((7,)))
        ops.scatter_add(t.given([1, 2, 4, 8, 16, 32, 64]), index, t.out((3,)))

    _, _, gathered, _, scattered = run(case)
    assert gathered.tolist() == [30, 0, 10, 0, 30, 0, 0]
    assert scattered.tolist() == [4, 0, 17]


def test_random_numbers_are_uniform_and_unrelated_between_passes_and_keys():
    count = 100_000
    states = [(1, 2, 0), (1, 2, 1), (2, 2, 0), (1, 3, 0)]
    draws = [random.uniform(np.array(state, np.uint32), count) for state in states]
    for numbers in draws:
        assert 0 <= numbers.min() <= numbers.max() < 1
        assert np.histogram(numbers, 10, (0, 1))[0] == pytest.approx(count / 10, rel=0.04)
    for a, b in itertools.combinations([*draws, np.roll(draws[0], 1)], 2):
        assert abs(np.corrcoef(a, b)[0, 1]) < 4 / math.sqrt(count)
