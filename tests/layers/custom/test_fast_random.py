"""Random fast layers between convolutions, optimized, against NumPy and float64 differences."""

import numpy as np
import pytest

import caffelike
from caffelike import fast
from caffelike.engines import create_engine
from tests.layers.custom.test_fast_arrays import NUMPY
from tests.support import assert_close, net_from_text, normal

SHAPE = (3, 6, 6, 12)  # large enough for fusion to skip values
# Each keeps the shape. `a` and `b` are earlier results, `p` is a parameter per channel.
STEPS = [
    lambda f, a, b, p: a * b / 2,
    lambda f, a, b, p: a - p * b,
    lambda f, a, b, p: f.tanh(a) * f.exp(p),
    lambda f, a, b, p: f.where(a > 0.05, f.log(a * a + 1), b),
    lambda f, a, b, p: a.transpose(0, 2, 1, 3),
    lambda f, a, b, p: a[:, ::-1, :, ::-1] + b,
    lambda f, a, b, p: a - b.mean((0, 2, 3), keepdims=True),
    lambda f, a, b, p: a * b.max(-1, keepdims=True) / 2,
    lambda f, a, b, p: a + b[:1, :, 2:3] * p.sum(),
    lambda f, a, b, p: a.transpose(0, 3, 1, 2).reshape(a.shape),
    lambda f, a, b, p: a[..., :6] @ b / 6,
    lambda f, a, b, p: f.concatenate([a[:, 2:], f.sin(b[:, :2])], 1),
]
NET = """
force_backward: true
layer {{ name: "in" type: "Input" top: "x" input_param {{ shape {{ dim: {shape} }} }} }}
layer {{ name: "conv" type: "Convolution" bottom: "x" top: "a"
         convolution_param {{ num_output: 6 kernel_size: 1 weight_filler {{ type: "xavier" }} }} }}
layer {{ name: "scale" type: "Power" bottom: "a" top: "a" power_param {{ scale: 0.5 }} }}
layer {{ name: "mine" type: "Mine" bottom: "a" top: "{top}" }}
layer {{ name: "after" type: "TanH" bottom: "{top}" top: "{top}" }}
layer {{ name: "loss" type: "EuclideanLoss" bottom: "{top}" bottom: "x" top: "loss" }}
"""


def random_function(random):
    chosen = [(random.choice(STEPS), *random.integers(n, size=2)) for n in range(1, 5)]

    def function(f, x, p):
        made = [x]
        for step, a, b in chosen:
            made.append(step(f, made[-1 - a // 2], made[b], p))
        return made[-1]

    return function


@pytest.mark.parametrize("seed", range(8))
def test_a_random_layer(engine, seed):
    random = np.random.default_rng(seed)
    function, x, first = random_function(random), normal(*SHAPE), random.normal(size=6)

    @caffelike.register("Mine")
    class Mine(fast.Layer):
        p = fast.Parameter(first, per_channel=True)

        def forward(self, x):
            return function(fast, x, self.p)

    def run(top, **options):
        caffelike.set_random_seed(0)
        net = net_from_text(NET.format(top=top, shape=list(SHAPE)), **options)
        for _ in range(2):  # the second pass adds to the parameters' diffs
            loss = net.forward(x=x)["loss"]
            net.backward()
        return loss, net.params["conv"][0], net.params["mine"][0].diff / 2

    def loss_of(weight, p):
        a = np.einsum("oc,nchw->nohw", weight[..., 0, 0], x.astype(np.float64)) / 2
        return ((np.tanh(function(NUMPY, a, p[:, None, None])) - x) ** 2).sum() / 2 / len(x)

    exact = create_engine("numpy", dtype=np.float64)
    loss, weight, p_diff = run("b", engine=exact, fuse=False)
    assert loss == pytest.approx(loss_of(weight.data, first))
    dw, dp = (1e-7 * random.normal(size=shape) for shape in (weight.shape, 6))
    change = (loss_of(weight.data + dw, first + dp) - loss_of(weight.data - dw, first - dp)) / 2
    assert np.vdot(weight.diff / 2, dw) + np.vdot(p_diff, dp) == pytest.approx(change, rel=1e-4)

    options = {"keep": []} if seed % 2 else {}
    found = run(random.choice(["a", "b"]), engine=engine, **options)
    assert found[0] == pytest.approx(loss, rel=1e-5)
    assert_close(found[1].diff, weight.diff, 1e-4)
    assert_close(found[2], p_diff, 1e-4)
