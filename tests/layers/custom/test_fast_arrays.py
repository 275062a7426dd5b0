"""What fast layers compute: NumPy gives the values, and central differences the gradients."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import caffelike
from caffelike import fast
from caffelike.compat.net import model_of
from caffelike.plan.program import Program
from tests.support import LayerCase, assert_close, net_from_text, normal

NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in fast.__all__ if hasattr(np, name)},
    erf=np.vectorize(math.erf, [float]),
    sigmoid=lambda x: 1 / (1 + np.exp(-x)),
    softplus=lambda x: np.logaddexp(x, 0),
)
IMAGES = (2, 3, 4, 5)


def softmax(f, x):
    raised = f.exp(x - x.max(1, keepdims=True))
    return raised / raised.sum(1, keepdims=True)


def layer_norm(f, x):
    centred = x - x.mean((1, -1), keepdims=True)
    return centred / f.sqrt((centred**2).mean((1, -1), keepdims=True) + 1e-3)


def attention(f, q, k, v):
    scores = f.exp(q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[-1]))
    return (scores / scores.sum(-1, keepdims=True)) @ v


def gram(f, x):
    rows = x.reshape(len(x), x.shape[1], -1)
    return rows @ rows.transpose(0, 2, 1)


CASES = {
    "gelu": (lambda f, x: x * (1 + f.erf(x / math.sqrt(2))) / 2, [IMAGES]),
    "waves": (lambda f, x: f.sin(3 * x) * f.cos(x) + 2**x - f.floor(x), [IMAGES]),
    "mish": (lambda f, x: x * f.tanh(f.softplus(x)) + f.sigmoid(x), [IMAGES]),
    "logic": (
        lambda f, x, y: f.where((x > 0) & ~(y >= 1) | (x == y), -x, y * (x != 1)),
        [(2, 6)] * 2,
    ),
    "limits": (lambda f, x, y: f.clip(x, -0.5, y * y) + f.minimum(x, y) * abs(y), [(2, 6)] * 2),
    "numpy on the left": (lambda f, x: np.arange(5) * x + np.float32(2) / (1 + x * x), [IMAGES]),
    "broadcast": (lambda f, x, y: x * f.exp(y) + y, [IMAGES, (2, 1, 4, 1)]),
    "spread sum": (lambda f, x, y: (x + y).sum((1, 2)), [(2, 3, 1), (2, 1, 4)]),
    "softmax": (softmax, [IMAGES]),
    "layer norm": (layer_norm, [IMAGES]),
    "all to one": (lambda f, x: x.mean() + x.min() * x.sum(), [IMAGES]),
    "masked sum": (lambda f, x, y: x.sum(1, where=y > 0), [IMAGES, (2, 1, 4, 5)]),
    "overlapping slices": (lambda f, x: x[..., 1:] * x[..., :-1], [IMAGES]),
    "steps and flips": (
        lambda f, x: f.exp(x)[:, ::-1, ::2, None, -1] + x[:, :, 1::2, :1],
        [IMAGES],
    ),
    "maxout": (lambda f, x: x.reshape(len(x), 3, 2, -1).max(2), [IMAGES]),
    "slice of a reshape": (
        lambda f, x: x.transpose(0, 3, 1, 2).reshape(len(x), -1)[:, 7:30],
        [IMAGES],
    ),
    "identity": (lambda f, x: x, [IMAGES]),
    "attention": (attention, [(2, 3, 4), (2, 5, 4), (2, 5, 6)]),
    "gram": (gram, [IMAGES]),
    "by a matrix": (lambda f, x: x @ np.arange(10).reshape(5, 2) @ np.ones(2), [IMAGES]),
    "spread product": (lambda f, a, b: np.ones(4) @ (a @ b), [(2, 1, 4, 5), (2, 3, 5, 6)]),
    "concatenate": (lambda f, x: f.concatenate([f.maximum(x, 0), -x, x[:, :1]], 1), [IMAGES]),
    "two tops": (lambda f, x, y: (x * x, (x * x).sum(1)), [(2, 6), (2, 3)]),
    "long": (lambda f, x: sum(f.tanh(x[:, i % 6] * i) for i in range(40)), [(2, 6)]),
}


def as_layer(function, base=fast.Layer):
    return type("Mine", (base,), {"forward": lambda self, *bottoms: function(fast, *bottoms)})


def register(function, base=fast.Layer):
    caffelike.register("Mine")(as_layer(function, base))
    return 'type: "Mine"'


def inputs(shapes):
    return [normal(*shape, seed=index) for index, shape in enumerate(shapes)]


def expected_of(function, bottoms):
    results = function(NUMPY, *(np.asarray(x, np.float64) for x in bottoms))
    return list(results) if isinstance(results, tuple) else [results]


def slope_along(function, bottoms, directions, top_diffs, step=1e-6):
    def objective(by):
        moved = [x + by * d.astype(np.float64) for x, d in zip(bottoms, directions, strict=True)]
        return sum(map(np.vdot, expected_of(function, moved), top_diffs))

    return (objective(step) - objective(-step)) / (2 * step)


@pytest.mark.parametrize("name", CASES)
def test_values_and_gradients_match_numpy(engine, name):
    function, shapes = CASES[name]
    bottoms = inputs(shapes)
    expected = expected_of(function, bottoms)
    case = LayerCase(engine, register(function), bottoms, tops=len(expected))
    for value in model_of(case.net).graph.nodes[0].top:
        value.arrange(channels_last=True)
    case.net.reshape()
    found = case.forward()
    for got, want in zip(found if len(expected) > 1 else [found], expected, strict=True):
        assert_close(got, want)
    top_diffs = [normal(*top.shape, seed=7) for top in expected]
    case.backward(*top_diffs)  # the second pass must overwrite this one's diffs
    directions = [normal(*shape, seed=8) for shape in shapes]
    slope = sum(map(np.vdot, case.backward(*top_diffs), directions))
    assert slope == pytest.approx(slope_along(function, bottoms, directions, top_diffs), 2e-4, 1e-4)


@pytest.mark.parametrize("name", CASES)
def test_every_element_of_the_gradients(name):
    function, shapes = CASES[name]
    bottoms = inputs(shapes)
    caffelike.check_gradients(as_layer(function), bottoms, tops=len(expected_of(function, bottoms)))


@pytest.mark.parametrize("name", ["gelu", "softmax", "overlapping slices", "concatenate"])
def test_reshapes_down_to_an_empty_batch_and_back(engine, name):
    function, (shape,) = CASES[name]
    case = LayerCase(engine, register(function), inputs([shape]))
    for new_shape in (shape, (0, *shape[1:]), (3, 2, 1, 7), (4, 5)):
        case.bottoms = inputs([new_shape])
        case.net.blobs["bottom0"].reshape(new_shape)
        (expected,) = expected_of(function, case.bottoms)
        assert_close(case.forward(), expected)
        assert case.backward(np.ones(expected.shape))[0].shape == new_shape


NET = """
layer {{ name: "in" type: "Input" top: "x" input_param {{ shape {{ dim: [2, 3, 20, 20] }} }} }}
layer {{ name: "conv" type: "Convolution" bottom: "x" top: "a"
         convolution_param {{ num_output: 4 kernel_size: 1 weight_filler {{ type: "xavier" }} }} }}
layer {{ name: "mine" type: "Mine" bottom: "a" top: "{top}" }}
layer {{ name: "twice" type: "Mine" bottom: "{top}" top: "c" }}
layer {{ name: "sum" type: "Eltwise" bottom: "{top}" bottom: "c" top: "d" }}
layer {{ name: "loss" type: "Reduction" bottom: "d" top: "loss" loss_weight: 1
         reduction_param {{ operation: SUMSQ }} }}
"""


@pytest.mark.parametrize("options", [{}, {"keep": []}])
@pytest.mark.parametrize(
    "function",
    [CASES["mish"][0], softmax, lambda f, x: x.transpose(0, 1, 3, 2) * x, lambda f, x: 2 * x],
)
def test_in_place_and_with_reused_memory(engine, function, options):
    def gradient(top, **options):
        caffelike.set_random_seed(0)
        net = net_from_text(NET.format(top=top), **options)
        net.blobs["x"].data[...] = normal(2, 3, 20, 20)
        net.forward()
        net.backward()
        return net.params["conv"][0].diff

    register(function)
    assert_close(
        gradient("a", engine=engine, **options), gradient("b", engine="numpy", fuse=False), 1e-4
    )


def test_two_tops_of_which_one_is_in_place(engine):
    register(lambda f, x: (x + 1, x * x))
    net = net_from_text(
        """
        layer { name: "in" type: "Input" top: "x" input_param { shape { dim: 2 } } }
        layer { name: "a" type: "AbsVal" bottom: "x" top: "a" }
        layer { name: "mine" type: "Mine" bottom: "a" top: "a" top: "b" }""",
        engine=engine,
        fuse=False,
    )
    outputs = net.forward(x=np.array([2, -3]))
    assert (outputs["a"].tolist(), outputs["b"].tolist()) == ([3, 4], [4, 9])


def test_a_step_in_place_passes_no_gradient(engine):
    register(lambda f, x: x > 0)
    net = net_from_text(NET.format(top="a"), engine=engine)
    net.blobs["x"].data[...] = normal(2, 3, 20, 20)
    assert net.forward()["loss"] > 0
    net.backward()
    assert not net.params["conv"][0].diff.any()


@pytest.mark.parametrize("hole", [np.nan, np.inf, 0])
def test_holes_under_a_mask_reach_no_gradient(engine, hole):
    def loss(f, x, truth):
        error, known = (f.log(x) - f.log(truth)) ** 2, f.isfinite(truth) & (truth > 0)
        return error[:, :3].mean(where=known[:, :3])  # the slice puts the mask in another sweep

    case = LayerCase(
        engine, register(loss, fast.Loss), [[[1, 0, 4, -1]], [[math.e, hole, 4, hole]]]
    )
    assert case.forward() == pytest.approx(0.5)
    for got, want in zip(case.backward(), [[[-1, 0, 0, 0]], [[1 / math.e, 0, 0, 0]]], strict=True):
        assert_close(got, want)


def test_a_loss_of_no_known_values_is_zero(engine):
    layer = register(lambda f, x, y: ((x - y) ** 2).mean(where=y > 0), fast.Loss)
    case = LayerCase(engine, layer, [[1, 2], [np.nan, 0]])
    assert case.forward() == 0
    assert not np.any(case.backward())


def test_an_elementwise_loss_is_averaged_and_weighted(engine):
    layer = register(lambda f, x, y: abs(x - y), fast.Loss) + " loss_weight: 3"
    case = LayerCase(engine, layer, [[[1, 5], [2, 2]], [[2, 2], [2, 0]]])
    assert case.forward() == 1.5
    assert_close(case.backward()[0], [[-0.75, 0.75], [0, 0.75]])


@pytest.mark.parametrize(
    ("function", "x", "slopes"),
    [
        (lambda f, x: x.max(), [3, 1, 3], [0.5, 0, 0.5]),
        (lambda f, x: f.clip(x, 0, 1), [-1, 0, 1], [0, 1, 1]),
        (lambda f, x: f.sigmoid(x), [-200, 0, 200], [0, 0.25, 0]),
        (lambda f, x: f.softplus(x), [-200, 0, 200], [0, 0.5, 1]),
        (lambda f, x: x + f.stop_gradient(f.floor(x) * x - x), [1.5, 2.5], [1, 1]),
        (lambda f, x: f.minimum(x, 1e300), [1, 2], [1, 1]),
    ],
)
def test_slopes_that_differences_cannot_show(engine, function, x, slopes):
    case = LayerCase(engine, register(function), [x])
    assert_close(case.backward(np.ones_like(case.forward()))[0], slopes)


def test_an_activation_is_one_sweep_each_way():
    class Snake(fast.Layer):
        rate = fast.Parameter(1.0, per_channel=True)

        def forward(self, x):
            return x + fast.sin(self.rate * x) ** 2 / self.rate

    caffelike.register("Mine")(Snake)
    case = LayerCase("numpy", 'type: "Mine"', inputs([IMAGES]))
    model = model_of(case.net)
    node = model.graph.nodes[-1]
    recording = node.layer.ops.begin()
    node.layer.forward(node.bottom, node.top)
    assert len(Program(recording).calls) == 1
    recording = node.layer.ops.begin()
    node.layer.backward(node.top, [True], node.bottom)
    assert len(Program(recording).calls) == 1
