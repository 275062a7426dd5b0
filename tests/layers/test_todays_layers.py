"""What the values recorded from PyTorch do not show of the layers of today's nets."""

import numpy as np
import pytest

import caffelike
from caffelike.compat.net import model_of
from tests.layers.test_errors import net_text
from tests.support import LayerCase, assert_close, normal

DEPTH = 'type: "StochasticDepth" stochastic_depth_param { drop_ratio: 0.25 }'


def test_stochastic_depth_drops_whole_items_and_keeps_the_mean(engine):
    case = LayerCase(engine, DEPTH, [np.ones((4000, 2, 3))])
    y = case.forward().copy()
    assert (y == y[:, :1, :1]).all()
    assert np.unique(y) == pytest.approx([0, 4 / 3])
    assert y.mean() == pytest.approx(1, abs=0.03)
    assert np.array_equal(case.backward(1)[0], y)


def test_stochastic_depth_does_nothing_in_test(engine):
    x = normal(8, 3)
    assert np.array_equal(LayerCase(engine, DEPTH, [x], phase=caffelike.TEST).forward(), x)


def test_stochastic_depth_goes_on_from_its_state(engine):
    case = LayerCase(engine, DEPTH, [np.ones((64, 2))])
    layer, first = model_of(case.net).graph.nodes[-1].layer, case.forward().copy()
    state, second = layer.get_state(), case.forward().copy()
    layer.set_state(state)
    assert np.array_equal(case.forward(), second) and not np.array_equal(first, second)


@pytest.mark.parametrize("layer", ['"LayerNorm"', '"GroupNorm" group_norm_param { num_groups: 1 }'])
def test_a_large_mean_costs_a_normalization_no_digits(engine, layer):
    x = np.float32([np.arange(300) % 7 + 1e5, np.full(300, 1234.567)])
    wanted = (x - x.mean(1, np.float64, keepdims=True)) / np.sqrt(x.var(1, np.float64) + 1e-5)[
        :, None
    ]
    y = LayerCase(engine, f"type: {layer}", [x]).forward()
    assert_close(y, wanted, 2e-3)  # the mean itself is a float32
    assert not y[1].any()


def test_a_query_that_an_added_mask_blinds_gives_zeros_and_no_nan(engine):
    x, mask = normal(1, 2, 4), [[0, -np.inf], [-np.inf, -np.inf]]
    layer = 'type: "Attention" attention_param { mask_mode: ADD }'
    case = LayerCase(engine, layer, [x, x, x, mask])
    assert_close(case.forward(), [[x[0, 0], np.zeros(4)]])
    assert all(np.isfinite(diff).all() for diff in case.backward(1))


@pytest.mark.parametrize(
    ("layer", "shapes", "code"),
    [
        ('"Eltwise"', [(4, 1), (4,)], "odd-broadcast"),
        ('"Eltwise"', [(4, 3, 1, 1), (4, 3)], "odd-broadcast"),
        ('"Eltwise"', [(1, 4), (4,)], None),
        ('"Eltwise"', [(4, 1), (1, 4)], None),
        ('"Attention"', [(3, 3, 4)] * 3 + [(3, 3)], "odd-broadcast"),
        ('"Attention"', [(2, 3, 4)] * 3 + [(3, 3)], None),
        ('"LayerNorm"', [(2, 8, 1, 1)], "odd-setting"),
    ],
)
def test_shapes_that_fit_by_chance_are_pointed_out(write, layer, shapes, code):
    found = caffelike.validate(write("net.prototxt", net_text(layer, shapes)))
    assert [item.code for item in found] == [code] * bool(code)
