"""Every layer's backward against central differences in float64."""

import pytest

import caffelike
from caffelike.layers.registry import layer_types
from tests.layers.cases import CASES
from tests.support import net_from_text

SMOOTH = [name for name, case in CASES.items() if case.smooth]
# The types of Caffe master that have nothing to differentiate, or no body of their own.
WITHOUT_GRADIENT = {"Accuracy", "ArgMax", "Input", "Python"}
# These have tests of their own, or no bottoms.
OTHER_FAMILIES = ("caffelike.layers.data.", "caffelike.layers.forks.", "caffelike.layers.torch.")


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
    modules = {name: kind.cls.__module__ for name, kind in layer_types().items()}
    caffe_types = {
        name
        for name, module in modules.items()
        if module.startswith("caffelike.") and not module.startswith(OTHER_FAMILIES)
    }
    assert caffe_types - {CASES[name].kind for name in SMOOTH} == WITHOUT_GRADIENT
