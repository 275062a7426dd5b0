"""Sweeps that run block by block behind a convolution give what they give by themselves."""

import numpy as np
import pytest

from caffelike.engines import create_engine
from caffelike.engines.calls import ConvForward, Result, Sweep
from caffelike.engines.formula import operand, times
from caffelike.engines.moments import Moments
from tests.engines.harness import Layout, check, conv_shapes, prepare

LAST = Layout("channels last")
LEADERS = {
    "depthwise": conv_shapes((3, 20, 41, 37), 20, 3, pad=1, groups=20),
    "tall": conv_shapes((3, 21, 41, 37), 21, 1),
    "wide": conv_shapes((1, 300, 3, 5), 300, 1),
}
leaders = pytest.mark.parametrize("conv", LEADERS.values(), ids=LEADERS)


def convolved(ops, t, conv, layout=LAST, mean=0):
    x, y = t.given(t.random(conv.x) + mean, LAST), t.out(conv.y, layout)
    ops.run(ConvForward(x, t.normal(conv.weight), y, conv.window, conv.groups))
    return x, y


def per_channel(conv):
    return 1, conv.y[1], 1, 1


def follows(program):
    return any("+" in call.name for call in program.calls)


@leaders
@pytest.mark.parametrize(("layout", "threads"), [(LAST, 1), (Layout("channels-last slice"), 5)])
def test_a_sweep_that_stores_and_sums_follows(conv, layout, threads):
    def case(ops, t):
        y, total = convolved(ops, t, conv, layout)[1], t.out(per_channel(conv), accumulate=True)
        product = operand(0) * operand(1)
        results = Result(product, y), Result(product, total, "sum")
        ops.run(Sweep(conv.y, (y, t.normal(conv.y, LAST)), results))

    assert follows(check(create_engine("cpu", threads=threads), case, 2e-5))


@leaders
def test_a_sweep_waits_if_it_reaches_beyond_its_block(conv):
    def overwrites_the_input(ops, t):
        x, y = convolved(ops, t, conv)
        ops.map(times, y, 2, out=x)

    def reads_other_pixels(ops, t):
        y = convolved(ops, t, conv)[1]
        ops.map(times, y, y[-1:, :, -1:, -1:], out=t.out(conv.y, LAST))

    for case in (overwrites_the_input, reads_other_pixels):
        assert not follows(check(create_engine("cpu", threads=5), case))


@leaders
@pytest.mark.parametrize(("mean", "threads"), [(0, 5), (1e4, 1), (1e4, 5)])
def test_moments_that_follow_keep_the_variance_beside_a_large_mean(conv, mean, threads):
    made = []

    def case(ops, t):
        unpadded = conv_shapes(conv.x, conv.y[1], conv.window.kernel[0], groups=conv.groups)
        y = convolved(ops, t, unpadded, mean=mean)[1]
        made.extend([y, *(t.out(per_channel(conv)) for _ in range(3))])
        ops.run(Moments(*made))

    program = prepare(create_engine("cpu", threads=threads), case)[1]
    program()
    y, centre, first, second = (tensor.fetch().astype(np.float64) for tensor in made)
    offset, square = first.ravel() / y[:, 0].size, second.ravel() / y[:, 0].size
    assert follows(program)
    np.testing.assert_allclose(square - offset**2, y.var((0, 2, 3)), rtol=2e-5)
    errors = (centre.ravel() + offset - y.mean((0, 2, 3))) / y.std((0, 2, 3))
    np.testing.assert_allclose(errors, 0, atol=1e-5)
