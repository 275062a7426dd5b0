"""What the values recorded from PyTorch do not show of the layers of today's nets."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import caffelike
from caffelike.compat.net import model_of
from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.interop.onnx.export import export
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
    "rounding", ["FLOOR", "CEIL", "ROUND_PREFER_FLOOR", "ROUND_PREFER_CEIL", ""]
)
@pytest.mark.parametrize(
    "coordinates", ["HALF_PIXEL", "ASYMMETRIC", "ALIGN_CORNERS", "PYTORCH_HALF_PIXEL"]
)
def test_resize_follows_onnx_where_it_takes_its_settings(coordinates, rounding):
    x, settings = normal(1, 2, 5, 8), {"coordinate_transformation_mode": coordinates.lower()}
    settings |= {"nearest_mode": rounding.lower()} if rounding else {"mode": "linear"}
    node = onnx.helper.make_node("Resize", ["x", "", "", "sizes"], ["y"], **settings)
    for size in ([9, 4], [10, 32], [3, 2]):
        (wanted,) = ReferenceEvaluator(node).run(None, {"x": x, "sizes": np.array([1, 2, *size])})
        mode = f"rounding: {rounding}" if rounding else "mode: BILINEAR"
        layer = f'type: "Resize" resize_param {{ {mode} coordinates: {coordinates} size: {size} }}'
        assert_close(LayerCase("numpy", layer, [x]).forward(), wanted)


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


def exported(write, layer, shapes):
    summary = export(
        derive(load_net(write("net.prototxt", net_text(layer, shapes)))), None, "m.onnx"
    )
    return summary, [node.op_type for node in onnx.load("m.onnx").graph.node]


def test_a_composite_is_exported_as_onnxs_own_operator(write):
    assert exported(write, '"LayerNorm"', [(2, 3, 4)])[1] == ["LayerNormalization", "Identity"]
    assert "Softmax" in exported(write, '"Attention"', [(2, 3, 4)] * 3)[1]


@pytest.mark.parametrize(
    ("layer", "shapes"),
    [('"Eltwise"', [(1, 3), (1, 3)]), ('"Attention"', [(1, 3, 4)] * 3 + [(1, 1, 1, 3)])],
)
def test_inputs_that_broadcast_at_batch_1_share_a_free_batch(write, layer, shapes):
    summary, _ = exported(write, layer, shapes)
    assert {dims[0] for dims in (summary.inputs | summary.outputs).values()} == {"batch"}
    feeds = {f"x{index}": normal(5, *shape[1:]) for index, shape in enumerate(shapes)}
    assert len(onnxruntime.InferenceSession("m.onnx").run(None, feeds)[0]) == 5
