"""Tops and diffs against those of real Caffe. tools/record_caffe_values.py records them again."""

from pathlib import Path

import numpy as np
import pytest

from caffelike.layers.registry import traits_of
from caffelike.layers.traits import CAFFE
from tests.layers.cases import CASES
from tests.support import assert_close, net_from_text

IN_CAFFE = [
    name
    for name, case in CASES.items()
    if case.caffe != "nothing" and vars(traits_of(case.kind)).get("comes_from") == CAFFE
]


@pytest.fixture(scope="module")
def recorded():
    with np.load(Path(__file__).with_name("caffe_values.npz")) as archive:
        return dict(archive)


@pytest.mark.parametrize("name", IN_CAFFE)
def test_layer_gives_what_caffe_gave(engine, recorded, name):
    case = CASES[name]
    net = net_from_text(f"force_backward: true {case.prototxt()}", case.phase, engine=engine)
    results = case.run(net, backward=case.caffe == "all")
    keys = {key.partition("/")[2] for key in recorded if key.startswith(f"{name}/")}
    assert keys == set(results)
    for key, values in results.items():
        assert_close(values, recorded[f"{name}/{key}"])
