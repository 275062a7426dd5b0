"""The state of RNN and LSTM from one pass to the next."""

import json

import numpy as np
import pytest

from tests.support import LayerCase, assert_close, normal

pytestmark = pytest.mark.parametrize("kind", ["LSTM", "RNN"])
X = normal(6, 2, 3)


def recurrent(engine, kind, x, states=0):
    layer = f"""type: "{kind}" recurrent_param {{
        num_output: 4 weight_filler {{ type: "gaussian" }} expose_hidden: {states > 0} }}"""
    bottoms = [x, np.ones(x.shape[:2]), *[np.zeros((1, 2, 4))] * states]
    return LayerCase(engine, layer, bottoms, tops=1 + states)


def feed(case, x, cont=1):
    case.bottoms[:2] = x, np.full(x.shape[:2], cont)
    for name, values in zip(case.net.inputs, case.bottoms, strict=True):
        case.net.blobs[name].reshape(*values.shape)
    return case.forward()


def test_a_sequence_may_arrive_in_pieces_of_any_length(engine, kind):
    case = recurrent(engine, kind, X)
    pieces = [feed(case, piece) for piece in (X[:2], X[2:3], X[3:])]
    assert_close(np.concatenate(pieces), recurrent(engine, kind, X).forward())


def test_exposed_states_carry_a_sequence_on(engine, kind):
    case = recurrent(engine, kind, X[:3], states=2 if kind == "LSTM" else 1)
    first, *case.bottoms[2:] = case.forward()
    second = feed(case, X[3:])[0]
    assert_close(np.concatenate([first, second]), recurrent(engine, kind, X).forward())


def test_a_new_sequence_forgets_even_nan(engine, kind):
    case = recurrent(engine, kind, X[:1])
    expected = case.forward()
    assert np.isnan(feed(case, X[:1] * np.nan)).all()
    assert_close(feed(case, X[:1], cont=0), expected)


def test_the_state_can_be_saved_and_restored(engine, kind):
    original, resumed = recurrent(engine, kind, X), recurrent(engine, kind, X)
    original.forward()
    state = json.loads(json.dumps(original.net.layers[-1].get_state()))
    resumed.net.layers[-1].set_state(state)
    np.testing.assert_array_equal(resumed.forward(), original.forward())
