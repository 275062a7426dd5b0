"""What pycaffe scripts do between passes: partial passes, edits, reshapes and sharing."""

import gc
import weakref

import numpy as np
import pytest

from caffelike.blobs.blob import tensor_of
from tests.plan.test_plan import INPUT, convolution, fed, in_place
from tests.support import assert_close, normal

FORCED = "force_backward: true " + INPUT
RECTIFIED = FORCED + convolution("a", "x") + in_place("ReLU", "a") + convolution("b", "a")


def concat(name, *bottoms):
    wiring = " ".join(f'bottom: "{bottom}"' for bottom in bottoms)
    return f'layer {{ name: "{name}" type: "Concat" {wiring} top: "{name}" }}'


@pytest.mark.parametrize("keep", [None, ["a"]])
def test_deep_dream_stops_before_a_layer_that_works_in_place(engine, keep):
    net = fed(RECTIFIED, engine=engine, keep=keep)
    alone = fed(FORCED + convolution("a", "x"), engine="numpy", fuse=False)
    for size in (9, 14, 9):
        for each in (net, alone):
            each.blobs["x"].reshape(1, 16, size, size)
            each.forward(x=normal(1, 16, size, size), end="a")
            each.blobs["a"].diff[:] = each.blobs["a"].data
            each.backward(start="a")
        assert_close(net.blobs["x"].diff, alone.blobs["x"].diff, 1e-4)


@pytest.mark.parametrize("holds", [False, True])
def test_sharing_with_another_net_leaves_the_first_lender_alone(engine, holds):
    first, second, borrower = (fed(RECTIFIED, engine=engine) for _ in range(3))
    first.params["a"][0].data[...] = 1
    second.params["a"][0].data[...] = 2
    borrower.share_with(first)
    held = [borrower.params["a"][0].data][:holds]
    borrower.share_with(second)
    assert (borrower.params["a"][0].data == 2).all()
    assert (first.params["a"][0].data == 1).all()
    del held


def test_backward_follows_the_weights_after_diffs_have_moved(engine):
    text = FORCED + convolution("a", "x") + in_place("Scale", "a") + in_place("ReLU", "a")
    text += convolution("b", "a") + in_place("ReLU", "b")
    found = []
    for net in (fed(text, engine=engine), fed(text, engine="numpy", fuse=False)):
        net.blobs["x"].reshape(1, 16, 9, 9)
        net.forward(x=normal(1, 16, 9, 9), end="b")
        net.backward(start="b")  # gives the first `b` a diff of its own, which it gives up later
        for scale in (1, -1):
            net.params["a_Scale"][0].data[...] = scale
            net.forward()
            gradient = net.backward(b=normal(1, 16, 9, 9))["x"]
        found.append(gradient)
    assert_close(*found, 1e-4)


JOINED = FORCED + convolution("a", "x") + in_place("ReLU", "a") + convolution("b", "x")
JOINED += concat("inner", "a", "b") + convolution("c", "x") + concat("outer", "inner", "c")
JOINED += convolution("d", "outer")


@pytest.mark.parametrize("edited", ["a", "b", "inner", "outer"])
@pytest.mark.parametrize("half", ["data", "diff"])
@pytest.mark.parametrize("holds", [False, True])
def test_an_edit_to_one_side_of_a_concat_does_not_reach_the_other(engine, edited, half, holds):
    plain, net = fed(JOINED, engine="numpy", fuse=False), fed(JOINED, engine=engine)
    held = [getattr(net.blobs["a"], half)][:holds]
    for each in (plain, net):
        each.forward()
        each.backward(d=normal(2, 16, 12, 12))
        getattr(each.blobs[edited], half)[...] = 7
    for name in ("outer", "inner", "a", "b", "c"):
        assert_close(getattr(net.blobs[name], half), getattr(plain.blobs[name], half), 1e-4)
    assert_close(net.forward()["d"], plain.forward()["d"], 1e-4)
    assert_close(net.backward()["x"], plain.backward()["x"], 1e-4)
    del held


def test_deleting_a_net_frees_its_memory_without_the_garbage_collector(engine):
    gc.disable()
    try:
        net = fed(JOINED + in_place("BatchNorm", "d"), engine=engine)
        net.forward(), net.backward()
        blobs = [*net.blobs.values(), *net.params["a"]]
        memories = [weakref.ref(tensor_of(b).memory) for b in blobs if np.isfinite(b.data).all()]
        del net, blobs
        assert memories
        assert [memory() for memory in memories] == [None] * len(memories)
    finally:
        gc.enable()
