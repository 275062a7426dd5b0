import numpy as np
import pytest

import caffelike
from tests.support import LayerCase, assert_close, normal

LAYER = 'type: "Pooling" pooling_param { pool: STOCHASTIC kernel_size: 3 stride: 2 }'


def test_values_are_drawn_in_proportion_and_windows_independently(engine):
    count = 20000
    x = np.broadcast_to([1, 0, 3, 4, 1], (count, 1, 5))
    case = LayerCase(engine, LAYER, [x])
    left, right = case.forward()[:, 0].T
    margin = 4 * 0.5 / count**0.5
    assert set(left) == {1, 3}
    assert np.mean(left == 3) == pytest.approx(3 / 4, abs=margin)
    assert np.mean(right == 4) == pytest.approx(4 / 8, abs=margin)
    assert np.mean((left == 3) & (right == 3)) == pytest.approx(3 / 4 * 3 / 8, abs=margin)
    assert not np.array_equal(case.forward()[:, 0, 0], left)


def test_the_test_phase_gives_the_expected_draw(engine):
    case = LayerCase(engine, LAYER, [[[[1, 3, 0, 0, 0, 2]]]], phase=caffelike.TEST)
    assert_close(case.forward(), [[[10 / 4, 0, 2]]])


def test_the_gradient_goes_to_the_drawn_value(engine):
    x = np.abs(normal(2, 3, 3, 3))
    case = LayerCase(engine, LAYER, [x])
    y = case.forward()
    assert_close(case.backward(2)[0], 2 * (x == y))


@pytest.mark.parametrize("phase", [caffelike.TRAIN, caffelike.TEST])
def test_gradients_match_central_differences(phase):
    caffelike.check_gradients(LAYER, [np.abs(normal(2, 2, 4, 5))], phase=phase)
