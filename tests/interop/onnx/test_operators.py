"""Layers beside the ONNX operators that they stand for."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.interop.onnx.export import export
from tests.layers.test_errors import net_text
from tests.support import LayerCase, assert_close, normal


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
