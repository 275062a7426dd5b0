"""Layers exported from the calls that they record, run by ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime
import pytest

from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.diagnostics import ConfigError
from caffelike.engines.formula import identity, plus, times
from caffelike.interop.onnx import runtime
from caffelike.interop.onnx.export import export
from caffelike.layers.base import Builtin
from caffelike.layers.registry import LayerType, layer_types
from tests.interop.onnx.test_export import check_case
from tests.layers.cases import CASES
from tests.layers.random_cases import write_net
from tests.support import assert_close


@pytest.fixture
def no_converters(monkeypatch):
    for kind in layer_types().values():
        monkeypatch.setattr(kind.cls, "to_onnx", Builtin.to_onnx, raising=False)


RECORDED = """
    argmax argmax_axis batch_norm_of_batch batch_norm_stored bias bn bn_segnet bnll clip concat
    convolution convolution_3d convolution_axis convolution_map crop crop_center
    deconvolution_dilated deconvolution_map depthwise_convolution eltwise_max eltwise_sum elu
    flatten im2col inner_product inner_product_transposed interp_by_factors lrn lrn_even lrn_within
    lstm_unit mvn mvn_mean pad_reflect pooling_3d_average pooling_global prelu reduction_mean
    reduction_squares relu6 relu_flipping reshape reshape_across_batch rnn_exposed row_convolution
    scale_bottom scale_trailing_axes sigmoid slice slice_equal softmax split spp_uneven sub_sampling
    swish tile_batch upsample
"""


@pytest.mark.parametrize("name", RECORDED.split())
def test_a_built_in_layer_needs_no_converter(tmp_path, no_converters, name):
    check_case(tmp_path, CASES[name])


@pytest.fixture
def exported(tmp_path, monkeypatch):
    """Exports a layer whose forward is `body(layer, x, y)`; gives a function and the summary."""

    def build(body, top_shape=lambda shape: shape, declared=(4, 6)):
        class Mine(Builtin):
            def reshape(self, bottom, top):
                top[0].reshape(top_shape(bottom[0].shape))

            def forward(self, bottom, top):
                body(self, bottom[0].read(), top[0].write())

        monkeypatch.setitem(layer_types(), "Mine", LayerType("Mine", Mine, (1, 1), (1, 1)))
        model = write_net(tmp_path, 'type: "Mine"', [declared], 1)
        summary = export(derive(load_net(model)), None, tmp_path / "model.onnx")
        onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)
        session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
        return lambda x: session.run(None, {"x0": x})[0], summary

    return build


def normal(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


@pytest.mark.parametrize(
    "factor", [lambda n: 1 / n, lambda n: 3 * n + 1, lambda n: (n + 1) / n, lambda n: n**-0.5]
)
def test_a_number_that_follows_the_batch_is_computed(exported, factor):
    def body(layer, x, y):
        layer.ops.sum(times, x, factor(x.shape[0]), out=y)

    run, _ = exported(body, lambda shape: (1, 6))
    for batch in (1, 4, 50):
        x = normal(batch, 6)
        assert_close(run(x), x.sum(0, keepdims=True) * factor(batch), 1e-5)


def test_positions_along_the_batch_are_computed(exported):
    run, _ = exported(
        lambda layer, x, y: layer.ops.map(plus, x, layer.ops.positions(x.shape, 0), out=y)
    )
    assert_close(run(normal(9, 6)), normal(9, 6) + np.arange(9)[:, None], 1e-6)


@pytest.mark.parametrize(
    "factor",
    [
        lambda n: np.log(n + 1),
        lambda n: min(n, 500),
        lambda n: 1 / max(n - 1, 1),
        lambda n: n % 2 + 1,
    ],
)
def test_a_number_that_follows_no_law_fixes_the_batch(exported, factor):
    run, summary = exported(lambda layer, x, y: layer.ops.map(times, x, factor(x.shape[0]), out=y))
    assert summary.inputs == {"x0": (4, 6)}
    assert any("`batch` is fixed" in note for note in summary.notes)
    assert_close(run(normal(4, 6)), normal(4, 6) * factor(4), 1e-6)


@pytest.mark.parametrize("has_runtime", [True, False])
def test_the_batch_stays_free_with_or_without_the_runtime(exported, monkeypatch, has_runtime):
    monkeypatch.setattr(runtime, "has_onnx_runtime", lambda: has_runtime)
    run, _ = exported(lambda layer, x, y: layer.ops.copy(x[::-1, ::-1], y))
    assert np.array_equal(run(normal(7, 6)), normal(7, 6)[::-1, ::-1])


def random_slice(random, size):
    start, stop = sorted(random.choice(size + 1, 2, replace=False).tolist())
    step = int(random.integers(1, 4))
    backward = slice(stop - 1, start - 1 if start else None, -step)
    return [slice(None), slice(start, stop, step), backward][random.integers(3)]


@pytest.mark.parametrize("seed", range(12))
def test_views_are_read_and_written_as_in_numpy(exported, seed):
    random = np.random.default_rng(seed)
    moves = [
        ((slice(None), *(random_slice(random, 6) for _ in range(2))), random.permutation(3), adds)
        for adds in (False, True, False, True)
    ]

    def body(layer, x, y):
        layer.ops.copy(x[:, 2:3].broadcast(x.shape), y)
        for index, axes, adds in moves:
            turned = layer.ops.scratch(x[index].transpose(*axes).shape)
            layer.ops.map(identity, x.T[index].transpose(*axes), out=turned)
            layer.ops.copy(turned, y[index].transpose(*axes).adding(adds))

    run, _ = exported(body, declared=(2, 6, 6))
    for batch in (1, 6):
        x = normal(batch, 6, 6)
        wanted = x[:, 2:3].repeat(6, 1)
        for index, _, adds in moves:
            wanted[index] = wanted[index] * adds + x.swapaxes(1, 2)[index]
        assert_close(run(x), wanted, 1e-6)


def test_a_bad_index_gathers_zeros_and_scatters_nothing(exported):
    def body(layer, x, y):
        ops, rows = layer.ops, layer.ops.scratch((x.shape[0], 2))
        ops.gather(ops.constant([[1, 2], [3, 4]]), x[:, 0], rows)
        ops.scatter_add(rows, x[:, 1], y)

    run, _ = exported(body, lambda shape: (3, 2), declared=(4, 2))
    x = np.float32([[0, 2], [1, 2], [0.5, 0], [-1, 0], [np.nan, 0], [1, 3], [1, 1]])
    assert run(x).tolist() == [[0, 0], [3, 4], [4, 6]]


def remembers(layer, x, y):
    total = layer.ops.engine.empty(x.shape)
    layer.ops.copy(x, total.adding())
    layer.ops.copy(total, y)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda layer, x, y: layer.draw_uniform(y), "draws at random"),
        (lambda layer, x, y: layer.ops.on_host(np.sort, x, out=y), "runs NumPy code"),
        (remembers, "keeps a state"),
    ],
)
def test_what_onnx_cannot_compute_is_refused(exported, body, reason):
    with pytest.raises(ConfigError, match=reason):
        exported(body)
