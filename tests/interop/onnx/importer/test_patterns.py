"""What exporters spell out becomes one layer, and what only looks alike does not."""

import numpy as np
import pytest

from tests.interop.onnx.importer.models import Imported, model

NUMBERS = "half = {0.5}, one = {1}, root = {1.4142135}, three = {3}, six = {6}, zero = {0}"
SCALARS = ", ".join(f"float {each}" for each in NUMBERS.split(", "))
ACTIVATIONS = {
    "a = Div(x, root) b = Erf(a) c = Add(b, one) d = Mul(x, c) y = Mul(d, half)": ["GELU"],
    "h = Mul(half, x) a = Div(x, root) b = Erf(a) c = Add(one, b) y = Mul(c, h)": ["GELU"],
    "k = Constant<value_float = 0.044715>() s = Constant<value_float = 0.7978846>() "
    "a = Pow(x, three) b = Mul(a, k) c = Add(x, b) d = Mul(c, s) e = Tanh(d) f = Add(e, one) "
    "g = Mul(x, half) y = Mul(g, f)": ["GELU"],
    "a = Sigmoid(x) y = Mul(x, a)": ["Swish"],
    "a = Mul(x, root) b = Sigmoid(a) y = Mul(x, b)": ["Swish"],
    "p = Add(x, one) a = Sigmoid(p) y = Mul(p, a)": ["Power", "Swish"],
    "a = Add(x, three) b = Clip(a, zero, six) c = Mul(x, b) y = Div(c, six)": ["HardSwish"],
    "a = HardSigmoid<alpha = 0.16666667>(x) y = Mul(x, a)": ["HardSwish"],
    "a = Add(x, three) b = Clip(a, zero, six) y = Div(b, six)": ["HardSigmoid"],
    "a = HardSigmoid(x) y = Mul(x, a)": ["HardSigmoid", "Eltwise"],
    "a = Sigmoid(x) b = Mul(x, a) y = Min(b, six)": ["Swish", "Clip"],
}


@pytest.mark.parametrize("body", ACTIVATIONS)
def test_activations_are_known_in_any_spelling(tmp_path, body):
    text = f"g (float[N, 40] x) => (float[N, 40] y) <{SCALARS}> {{ {body} }}"
    imported = Imported(tmp_path, model(text))
    assert imported.types == ACTIVATIONS[body]
    imported.check(x=np.linspace(-9, 9, 80, dtype=np.float32).reshape(2, 40))


@pytest.mark.parametrize(
    ("axis", "shape", "finish"),
    [
        (-1, (5,), "s = Sqrt(p) n = Div(c, s)"),
        (1, (4, 1, 1), "s = Sqrt(p) r = Reciprocal(s) n = Mul(r, c)"),
    ],
)
def test_a_layer_norm_takes_in_its_scale_and_shift(tmp_path, axis, shape, finish):
    text = f"""g (float[N, 4, 3, 5] x) => (float[N, 4, 3, 5] y) <float eps = {{0.01}}> {{
        m = ReduceMean<axes = [{axis}]>(x) c = Sub(x, m) q = Mul(c, c)
        v = ReduceMean<axes = [{axis}]>(q) p = Add(v, eps) {finish}
        t = Mul(n, w) y = Add(t, b) }}"""
    imported = Imported(tmp_path, model(text, 11, w=shape, b=shape))
    assert imported.types == ["LayerNorm"]
    imported.check(x=(3, 4, 3, 5))


def test_a_variance_over_other_axes_is_no_layer_norm(tmp_path):
    text = """g (float[N, 4, 5] x) => (float[N, 4, 5] y) <float eps = {0.01}> {
        m = ReduceMean<axes = [2]>(x) c = Sub(x, m) q = Mul(c, c)
        v = ReduceMean<axes = [1]>(q) p = Add(v, eps) s = Sqrt(p) y = Div(c, s) }"""
    imported = Imported(tmp_path, model(text))
    assert "LayerNorm" not in imported.types
    imported.check(x=(3, 4, 5))


def test_pytorchs_group_norm_is_one_layer(tmp_path):
    text = """g (float[1, 6, 2, 2] x) => (float[1, 6, 2, 2] y)
        <int64[3] to = {0, 2, -1}, float[2] ones = {1, 1}, float[2] zeros = {0, 0}> {
        r = Reshape(x, to) n = InstanceNormalization(r, ones, zeros) s = Shape(x)
        back = Reshape(n, s) t = Mul(back, w) y = Add(t, b) }"""
    imported = Imported(tmp_path, model(text, w=(6, 1, 1), b=(6, 1, 1)))
    assert imported.types == ["GroupNorm"]
    imported.check(by_item=True, x=(3, 6, 2, 2))


PACKED = """g (float[1, 5, 6] x) => (float[1, 5, 6] y)
    <int64[5] heads = {{1, 5, 3, 2, 3}}, int64[3] joined = {{1, 5, 6}}, float scale = {{0.4}},
     int64 i0 = {{0}}, int64 i1 = {{1}}, int64 i2 = {{2}}> {{
    p = MatMul(x, w) qkv = Add(p, b) r = Reshape(qkv, heads)
    t = Transpose<perm = [2, 0, 3, 1, 4]>(r) q = Gather(t, i0) k = Gather(t, i1) v = Gather(t, i2)
    kt = Transpose<perm = [0, 1, 3, 2]>(k) qs = Mul(q, scale) s = MatMul(qs, kt) m = Add(s, mask)
    a = Softmax<axis = {axis}>(m) o = MatMul(a, v) u = Transpose<perm = [0, 2, 1, 3]>(o)
    y = Reshape(u, joined) }}"""
CAUSAL = np.triu(np.full((5, 5), -np.inf, np.float32), 1)


def test_attention_with_packed_projections_is_three_layers(tmp_path, engine):
    source = model(PACKED.format(axis=-1), w=(6, 18), b=(18,), mask=CAUSAL)
    imported = Imported(tmp_path, source, engine=engine)
    assert imported.types == ["InnerProduct", "Slice", "Attention"]
    assert imported.layers[-1].attention_param.causal
    imported.check(by_item=True, x=(3, 5, 6))


@pytest.mark.parametrize(("axis", "is_attention"), [(3, True), (2, False)])
def test_attention_needs_a_softmax_over_the_keys(tmp_path, axis, is_attention):
    imported = Imported(
        tmp_path, model(PACKED.format(axis=axis), w=(6, 18), b=(18,), mask=(2, 5, 5))
    )
    assert ("Attention" in imported.types) == is_attention
    imported.check(by_item=True, x=(3, 5, 6))


def test_a_channel_shuffle_is_one_layer(tmp_path):
    text = """g (float[1, 6, 2, 2] x) => (float[1, 6, 2, 2] y)
        <int64[5] parted = {1, 2, 3, 2, 2}, int64[4] whole = {1, -1, 2, 2}> {
        a = Reshape(x, parted) b = Transpose<perm = [0, 2, 1, 3, 4]>(a) y = Reshape(b, whole) }"""
    imported = Imported(tmp_path, model(text))
    assert imported.types == ["ShuffleChannel"]
    imported.check(by_item=True, x=(2, 6, 2, 2))


def test_transposes_between_channels_last_layers_cancel(tmp_path):
    text = """g (float[N, 5, 5, 3] x) => (float[N, 3, 3, 2] y) {
        a = Transpose<perm = [0, 3, 1, 2]>(x) b = Conv(a, w1) c = Transpose<perm = [0, 2, 3, 1]>(b)
        d = Transpose<perm = [0, 3, 1, 2]>(c) e = Conv(d, w2) y = Transpose<perm = [0, 2, 3, 1]>(e)
    }"""
    imported = Imported(tmp_path, model(text, w1=(4, 3, 3, 3), w2=(2, 4, 1, 1)))
    assert imported.types == ["Permute", "Convolution", "Convolution", "Permute"]
    imported.check(x=(2, 5, 5, 3))


def test_a_bias_is_not_taken_in_where_others_read_the_product(tmp_path):
    text = "g (float[N, 3] x) => (float[N, 2] y, float[N, 2] p) { p = MatMul(x, w) y = Add(p, b) }"
    imported = Imported(tmp_path, model(text, w=(3, 2), b=(2,)))
    assert imported.net.outputs == ["p", "y"]
    imported.check(x=(2, 3))
