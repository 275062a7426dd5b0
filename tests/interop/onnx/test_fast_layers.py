"""Users' fast layers, run by ONNX Runtime."""

import pytest

from caffelike.layers.registry import layer_types
from tests.interop.onnx.test_export import check_layer
from tests.layers.custom.test_fast_arrays import CASES, expected_of, inputs, register


@pytest.mark.parametrize("name", CASES)
def test_a_fast_layer_matches_at_another_batch_size(tmp_path, monkeypatch, name):
    monkeypatch.setitem(layer_types(), "Mine", None)  # so that it is forgotten again
    function, shapes = CASES[name]
    bottoms = inputs([(5, *shape[1:]) for shape in shapes])
    tops = len(expected_of(function, bottoms))
    check_layer(tmp_path, register(function), bottoms, tops, declared=shapes)
