"""What backward reads is found by recording it, so no layer can forget to say."""

import numpy as np
import pytest

import caffelike
from caffelike.engines.formula import times
from caffelike.layers.base import Elementwise
from caffelike.layers.registry import layer_types
from tests.blobs.test_contracts import INPUT, layer, mix, mixer, unmix
from tests.support import assert_close, net_from_text, normal


class Square(Elementwise):
    """Backward uses a tensor that forward put aside, and only for more than two items."""

    def forward(self, bottom, top):
        self.x = bottom[0].read()
        if bottom[0].batch <= 2:
            self.x = self.saved("x", self.x)
            self.ops.copy(bottom[0].read(), self.x)
        self.ops.map(times, self.x, self.x, out=top[0].write())

    def backward(self, top, propagate_down, bottom):
        half = self.ops.scratch(self.x)
        self.ops.map(times, top[0].read_diff(), self.x, out=half)
        self.ops.map(times, half, 2, out=bottom[0].write_diff())


@pytest.fixture(autouse=True)
def registered():
    caffelike.register("(square)")(Square)
    yield
    del layer_types()["(square)"]


@pytest.mark.parametrize("keep", [None, []])
@pytest.mark.parametrize("top", ["a", "s"], ids=["in place", "apart"])
def test_a_bottom_that_backward_reads_is_neither_overwritten_nor_reused(engine, top, keep):
    layers = mixer("a", "x"), layer("(square)", "s", "a", top), mixer("b", top), mixer("c", "b")
    net = net_from_text(INPUT + "".join(layers), engine=engine, keep=keep)
    for batch in (2, 0, 3):
        x, dy = normal(batch, 3, 4, 5), normal(batch, 3, 4, 5, seed=1)
        net.blobs["x"].reshape(x.shape)
        net.forward(x=x)
        wanted = unmix(net, "a", 2 * mix(net, "a", x) * unmix(net, "b", unmix(net, "c", dy)))
        assert_close(net.backward(c=dy)["x"], wanted, 1e-4)


def test_a_name_that_a_partial_pass_left_in_reused_memory_shows_no_older_values(engine):
    layers = mixer("a", "x"), layer("Concat", "same", "a x", "a"), layer("TanH", "t", "a", "a")
    text = INPUT + "".join(layers) + mixer("b", "a")
    net = net_from_text(text, engine=engine, keep=[])
    net.forward(x=np.ones((2, 3, 4, 5)))
    with pytest.raises(caffelike.UsageError, match="`a` is not kept"):
        net.forward(end="a")
