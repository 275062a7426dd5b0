"""Whatever a script does between passes, it sees what it would on Caffe's plain memory."""

import numpy as np
import pytest

import caffelike
from tests.plan import plain_memory
from tests.plan.sequences import MOMENTUM, RATE, Recipe, Script, play


def assert_as_on_plain_memory(arrays, seed, may_hold=True):
    recipe = Recipe(seed)
    nets = plain_memory.SGDSolver(recipe, RATE, MOMENTUM), plain_memory.Net(recipe)
    expected = Script(seed, recipe, *nets, may_hold).run()
    for got, (what, want) in zip(arrays, expected, strict=True):
        assert got.shape == want.shape, what
        known = ~np.isnan(want)
        tolerance = 1e-4 * np.abs(want[known]).max(initial=0.01)
        assert np.abs(got - want)[known].max(initial=0) <= tolerance, what
    return np.mean([np.isfinite(want).mean() for _, want in expected])


@pytest.mark.parametrize("seed", range(24))
def test_a_random_script_sees_plain_memory(engine, seed):
    may_hold = engine != "cuda"  # arrays stay live only on the CPU, as in Caffe
    seen = play(caffelike, seed, may_hold, engine=engine)
    share_known = assert_as_on_plain_memory([array for _, array in seen], seed, may_hold)
    assert share_known > 0.4
