"""Tops and diffs against those of PyTorch. tools/record_pytorch_values.py records them again."""

from pathlib import Path

import numpy as np
import pytest

from tests.layers.cases import CASES
from tests.support import assert_close, net_from_text

with np.load(Path(__file__).with_name("pytorch_values.npz")) as archive:
    RECORDED = {}
    for key, values in archive.items():
        name, _, result = key.partition("/")
        RECORDED.setdefault(name, {})[result] = values


@pytest.mark.parametrize("name", RECORDED)
def test_layer_gives_what_pytorch_gave(engine, name):
    case = CASES[name]
    net = net_from_text(f"force_backward: true {case.prototxt()}", case.phase, engine=engine)
    results = case.run(net, backward=True)
    assert results.keys() == RECORDED[name].keys()
    for key, values in results.items():
        assert_close(values, RECORDED[name][key])
