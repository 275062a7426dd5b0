"""Every layer's backward against central differences in float64."""

from pathlib import Path

import pytest

import caffelike
from caffelike.layers.registry import layer_types
from tests.layers.cases import CASES
from tests.support import net_from_text

SMOOTH = [name for name, case in CASES.items() if case.smooth]
# The types of Caffe master that have nothing to differentiate, or no body of their own.
WITHOUT_GRADIENT = {"Accuracy", "ArgMax", "Python"}


@pytest.mark.parametrize("name", SMOOTH)
def test_gradients_match_central_differences(name):
    case = CASES[name]
    blobs = net_from_text(case.prototxt(), engine="numpy").params.get("layer", [])
    params = [case.param(index, blob.shape) for index, blob in enumerate(blobs)]
    step = 1e-3 if case.kind == "ContrastiveLoss" else 1e-6  # its inputs are in the thousands
    caffelike.check_gradients(
        case.text, case.bottoms, params=params, tops=case.tops, phase=case.phase, step=step
    )


def test_every_caffe_layer_has_a_gradient_check():
    elsewhere = "".join(p.read_text() for p in Path(__file__).parent.glob("test_*_layers.py"))
    unchecked = {
        name
        for name, kind in layer_types().items()
        if kind.cls.__module__.startswith("caffelike.")
        and ".data." not in kind.cls.__module__
        and name not in elsewhere
    }
    assert unchecked - {CASES[name].kind for name in SMOOTH} <= WITHOUT_GRADIENT
