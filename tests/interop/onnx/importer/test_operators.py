"""Settings that ONNX's node tests leave out. tools/check_onnx_operators.py runs those."""

import numpy as np
import pytest

from tests.interop.onnx.importer.models import Imported, model

CONSTANTS = {
    "w": (4, 2, 3, 2),
    "deconv": (4, 2, 3, 3),
    "slopes": (5,),
    "up": np.float32([1, 1, 2, 1.5]),
    "down": np.float32([1, 1, 0.5, 0.75]),
    "third": np.float32([1, 1, 1 / 3, 1]),
    "last": np.float32([1, 2, 3, 1]),
    "pads": np.int64([0, 1, 2, -1, 0, 2, 0, 1]),
    "picks": np.int64([[-1, 0], [2, 2]]),
    "two": np.int64(2),
}
STEPS = [
    (7, "Conv<group = 2, pads = [0, 1, 2, 0], strides = [2, 1], dilations = [1, 2]>(x, w)"),
    (11, 'Conv<group = 2, auto_pad = "SAME_LOWER", strides = [2, 2]>(x, w)'),
    (11, "ConvTranspose<group = 2, strides = [2, 3], pads = [0, 2, 1, 0]>(x, deconv)"),
    (
        11,
        "ConvTranspose<strides = [2, 2], pads = [1, 1, 1, 1], output_padding = [1, 0]>(x, deconv)",
    ),
    (7, "MaxPool<kernel_shape = [3, 3], strides = [2, 2], pads = [0, 0, 1, 1]>(x)"),
    (12, "MaxPool<kernel_shape = [2, 2], strides = [3, 3], ceil_mode = 1>(x)"),
    (7, "AveragePool<kernel_shape = [3, 2], pads = [2, 0, 0, 1]>(x)"),
    (
        11,
        "AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], "
        "ceil_mode = 1>(x)",
    ),
    (11, "AveragePool<kernel_shape = [3, 3], pads = [0, 1, 2, 1], count_include_pad = 1>(x)"),
    (12, "MaxPool<kernel_shape = [1, 3], pads = [0, 1, 0, 1]>(x)"),
    (
        13,
        'Resize<nearest_mode = "floor", coordinate_transformation_mode = "asymmetric">(x, , third)',
    ),
    (13, "ReduceLogSumExp<axes = [2]>(x)"),
    (7, "Upsample<scales = [1.0, 1.0, 2.0, 3.0]>(x)"),
    (9, 'Upsample<mode = "linear">(x, up)'),
    (10, "Resize(x, down)"),
    (13, 'Resize<mode = "linear">(x, , last)'),
    (13, 'Resize<mode = "cubic", coordinate_transformation_mode = "pytorch_half_pixel">(x, , up)'),
    (7, "Pad<pads = [0, 0, 1, 2, 0, 1, 0, 0], value = 1.5>(x)"),
    (13, 'Pad<mode = "edge">(x, pads)'),
    (7, "Softmax<axis = 2>(x)"),
    (7, "LogSoftmax(x)"),
    (7, "Clip<max = 0.5>(x)"),
    (9, "Slice<starts = [1, -4], ends = [100, -1], axes = [1, 3]>(x)"),
    (9, "PRelu(x, slopes)"),
    (11, "Gather<axis = 2>(x, picks)"),
    (11, "CumSum<reverse = 1>(x, two)"),
    (11, "ReduceMin<axes = [1, -1], keepdims = 0>(x)"),
    (11, "ArgMax<axis = 1>(x)"),
    (12, 'Einsum<equation = "nchw,ndhw->ndc">(x, x)'),
    (18, "Mish(x)"),
]


@pytest.mark.parametrize(("opset", "step"), STEPS)
def test_an_operator_computes_as_in_onnx_runtime(tmp_path, opset, step):
    kind = "int64" if "ArgMax" in step else "float"
    text = f"g (float[N, 4, 6, 5] x) => ({kind}[] y) {{ y = {step} }}"
    imported = Imported(tmp_path, model(text, opset, **CONSTANTS))
    assert "$batch" in imported.text
    imported.check(x=(3, 4, 6, 5))


def test_whole_numbers_are_divided_as_such(tmp_path):
    text = "g (int64[N, 3] x) => (int64[N, 3] y) <int64 by = {41}> { y = Div(x, by) }"
    Imported(tmp_path, model(text)).check(x=np.int64([[41, -50, 81], [0, 82, -41]]))


def test_a_branch_on_a_size_is_taken_at_once(tmp_path):
    text = """g (float[N, 3] x) => (float[N, 3] y) <int64[1] three = {3}> {
        width = Shape<start = 1>(x) fits = Equal(width, three)
        y = If(fits) <then_branch = a () => (float[] p) { p = Relu(x) },
                      else_branch = b () => (float[] q) { q = Atan(x) }> }"""
    assert Imported(tmp_path, model(text)).types == ["ReLU"]


def test_a_models_own_functions_are_written_out(tmp_path):
    text = """g (float[N, 3] x) => (float[N, 3] y) { y = mine.Leak<slope = 0.3>(x) }
        <domain: "mine", opset_import: ["": 17]>
        Leak <slope> (a) => (b) { b = LeakyRelu<alpha: float = @slope>(a) }"""
    source = model(text)
    source.opset_import.add(domain="mine", version=1)
    imported = Imported(tmp_path, source)
    assert "relu_param: {negative_slope: 0.3}" in imported.text
