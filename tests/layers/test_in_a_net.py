"""A layer gives the same results whatever memory its neighbours hand it."""

import numpy as np
import pytest

from caffelike.compat.net import model_of
from caffelike.engines import create_engine
from caffelike.layers.registry import layer_types
from tests.layers.cases import CASES
from tests.support import assert_close, net_from_text

DRAWING = {"dropout", "spp_stochastic"}  # their numbers depend on their place in the net
NAMES = [name for name, case in CASES.items() if name not in DRAWING and case.bottoms]
IN_PLACE = [
    name
    for name in NAMES
    if getattr(getattr(layer_types().get(CASES[name].kind), "cls", None), "in_place", "refuse")
    != "refuse"
]


def alone(case):
    net = net_from_text(f"force_backward: true {case.prototxt()}", case.phase, engine="numpy")
    return case.run(net, backward=True)


def behind_a_copy(case, name):
    """The case's net, whose layer reads `name`: bottom0 as an image op lays it out."""
    *inputs, layer = case.prototxt().splitlines()
    copy = '"Pooling" pooling_param { kernel_size: 1 }' if case.bottoms[0].ndim > 2 else '"Power"'
    return "\n".join(
        [
            "force_backward: true",
            *inputs,
            f'layer {{ name: "copy" type: {copy} bottom: "bottom0" top: "{name}" }}',
            layer.replace('bottom: "bottom0"', f'bottom: "{name}"'),
        ]
    )


def with_channels_last(name):
    engine = create_engine(name)
    engine.channels_last |= name == "numpy"
    return engine


@pytest.mark.parametrize("name", NAMES)
def test_a_fan_out_of_channels_last_images_gets_the_sum_of_the_gradients(engine, name):
    case = CASES[name]
    text = behind_a_copy(case, "copy")
    text += 'layer { name: "sum" type: "Reduction" bottom: "copy" top: "sum" loss_weight: 1 }'
    net = net_from_text(text, case.phase, engine=with_channels_last(engine))
    expected = alone(case)
    expected["bottom0 diff"] += 1
    net.backward = lambda: model_of(net).plan.backward(merge_fan_outs=True)  # as a solver runs it
    for key, values in case.run(net, backward=True).items():
        assert_close(values, expected[key])


@pytest.mark.parametrize("name", IN_PLACE)
def test_in_place_gives_the_same_results(engine, name):
    case = CASES[name]
    net = net_from_text(behind_a_copy(case, "top0"), case.phase, engine=with_channels_last(engine))
    expected = alone(case)
    for key, values in case.run(net, backward=True).items():
        assert_close(values, expected[key])


@pytest.mark.parametrize("name", NAMES)
def test_an_empty_batch_gives_zero_loss_and_gradients(name):
    case = CASES[name]
    net = net_from_text(f"force_backward: true {case.prototxt()}", case.phase, engine="numpy")
    axis = int(case.kind in ("LSTM", "LSTMUnit", "RNN"))
    batch = case.bottoms[0].shape[axis]
    for index, values in enumerate(case.bottoms):
        place = 0 if values.shape == (2, 3) else axis  # a static input has no time axis
        if values.shape[place] == batch or case.kind == "BatchReindex":
            net.blobs[f"bottom{index}"].reshape(
                *values.shape[:place], 0, *values.shape[place + 1 :]
            )
    outputs = net.forward()
    net.backward()
    diffs = [blob.diff for blob in net.params.get("layer", [])]
    assert not any(np.any(values) for values in (*outputs.values(), *diffs))
