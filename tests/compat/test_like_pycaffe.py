import numpy as np
import pytest

import caffelike
from tests.compat.pycaffe_scenarios import RECORDED, SCENARIOS, results


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_results_are_those_recorded_from_pycaffe(scenario, tmp_path):
    got = results(scenario, caffelike, tmp_path)
    with np.load(RECORDED) as file:
        wanted = {key: file[key] for key in file if key.startswith(f"{scenario.__name__}/")}
    assert got.keys() == wanted.keys()
    for key, want in wanted.items():
        assert (got[key].shape, got[key].dtype) == (want.shape, want.dtype), key
        if want.dtype.kind == "f":
            np.testing.assert_allclose(got[key], want, 0, 1e-5 * abs(want).max(), err_msg=key)
        else:
            assert got[key].tolist() == want.tolist(), key
