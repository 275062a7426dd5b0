"""What the plan's rewrites promise, one by one."""

import gc
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.compat.net import model_of
from caffelike.engines.calls import Sweep
from caffelike.plan import fusion
from tests.support import assert_close, net_from_text, normal

INPUT = 'layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [2, 16, 12, 12] } } }'


def convolution(name, bottom):
    return (
        f'layer {{ name: "{name}" type: "Convolution" bottom: "{bottom}" top: "{name}" '
        "convolution_param { num_output: 16 kernel_size: 3 pad: 1 "
        'weight_filler { type: "msra" } } }'
    )


def in_place(kind, name, settings=""):
    wiring = f'bottom: "{name}" top: "{name}"'
    return f'layer {{ name: "{name}_{kind}" type: "{kind}" {wiring} {settings} }}'


NORMALIZED = (
    convolution("a", "x")
    + in_place("BatchNorm", "a")
    + in_place("Scale", "a", "scale_param { bias_term: true }")
)
RESIDUAL = (
    INPUT
    + NORMALIZED
    + 'layer { name: "sum" type: "Eltwise" bottom: "a" bottom: "x" top: "sum" }'
    + in_place("ReLU", "sum")
)


def fed(text, phase=caffelike.TRAIN, **options):
    caffelike.set_random_seed(0)
    net = net_from_text(text, phase, **options)
    net.blobs["x"].data[...] = normal(2, 16, 12, 12)
    return net


def test_batch_norm_scale_sum_and_relu_take_two_sweeps_each_way(monkeypatch):
    fused, fuse = [], fusion.fuse
    monkeypatch.setattr(fusion, "fuse", lambda *args: fused.append(fuse(*args)) or fused[-1])
    no_bias = RESIDUAL.replace("pad: 1", "pad: 1 bias_term: false")
    net = fed("force_backward: true " + no_bias, engine="numpy")
    net.blobs["x"].reshape(16, 16, 12, 12)
    net.forward()
    model_of(net).plan.backward(merge_fan_outs=True)
    whole = net.blobs["x"].data.shape
    sweeps = [[c for c in calls if isinstance(c, Sweep) and c.shape == whole] for calls, _ in fused]
    assert [len(each) for each in sweeps] == [2, 2]


def test_a_skipped_blob_survives_a_partial_pass_that_overwrites_its_source(engine):
    text = "force_backward: true " + RESIDUAL.replace(
        'bottom: "a" top: "a"', 'bottom: "b" top: "b"'
    )
    text = text.replace('"BatchNorm" bottom: "b"', '"BatchNorm" bottom: "a"')
    text = text.replace('"Eltwise" bottom: "a"', '"Eltwise" bottom: "b"')
    found = []
    for fuse in (True, False):
        net = fed(text, engine=engine, fuse=fuse)
        net.forward()
        net.blobs["x"].data[...] = 1
        net.forward(end="a")
        found.append(net.blobs["b"].data)
    assert_close(*found)


def test_inference_packs_and_folds_weights_only_when_they_change():
    net = fed(INPUT + NORMALIZED + in_place("ReLU", "a"), caffelike.TEST, engine="cpu")
    net.forward()
    (stretch,) = model_of(net).plan.steps()
    calls = stretch.forward_program().calls
    read = {tensor.memory for call in calls for tensor in call.inputs}
    assert calls and not any(memory.is_parameter for memory in read)


@pytest.mark.parametrize("axis", [1, 2, 3])
def test_an_inner_product_on_any_axis_takes_in_its_bias_and_relu(axis):
    text = INPUT + (
        'layer { name: "a" type: "InnerProduct" bottom: "x" top: "a" inner_product_param { '
        f'num_output: 5 axis: {axis} weight_filler {{ type: "msra" }} '
        'bias_filler { type: "gaussian" } } }'
    )
    net = fed(text + in_place("ReLU", "a"), caffelike.TEST, engine="cpu")
    found = net.forward()["a"]
    (stretch,) = model_of(net).plan.steps()
    assert len(stretch.forward_program().calls) == 1
    weight, bias = (blob.data for blob in net.params["a"])
    rows = net.blobs["x"].data.reshape(-1, weight.shape[1])
    assert_close(found.reshape(-1, 5), np.maximum(rows @ weight.T + bias, 0))


def test_concat_copies_nothing_on_the_cpu():
    text = INPUT + convolution("a", "x") + convolution("b", "x") + in_place("ReLU", "b")
    text += 'layer { name: "both" type: "Concat" bottom: "a" bottom: "b" top: "both" }'
    net = fed("force_backward: true " + text, engine="cpu")
    net.forward()
    (stretch,) = model_of(net).plan.steps()
    programs = stretch.forward_program(), stretch.backward_program(merge_fan_outs=True)
    assert "both" not in {call.layer for program in programs for call in program.recorded}
    parts = [net.blobs[name].data for name in "ab"]
    np.testing.assert_array_equal(net.blobs["both"].data, np.concatenate(parts, axis=1))


def test_a_step_allocates_nothing(engine, monkeypatch):
    """Nothing from the engine, and no array that Python can see, beside NumPy's temporaries."""
    large = RESIDUAL.replace("12, 12", "64, 64")
    loss = 'layer { name: "loss" type: "Reduction" bottom: "sum" top: "loss" loss_weight: 1e-6 }'
    settings = 'base_lr: 0.01 momentum: 0.9 weight_decay: 0.1 lr_policy: "exp" gamma: 0.9'
    Path("solver.prototxt").write_text(f"net_param {{ {large} {loss} }} {settings}")
    solver = caffelike.get_solver("solver.prototxt", engine=engine)
    solver.net.blobs["x"].data[...] = normal(2, 16, 64, 64)
    solver.step(3)
    kind, sizes = type(model_of(solver.net).engine), []
    allocate = kind.allocate
    monkeypatch.setattr(kind, "allocate", lambda *args: sizes.append(args[1]) or allocate(*args))
    tracemalloc.start()
    try:
        solver.step(5)
        gc.collect()
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    a_blob = 4 * solver.net.blobs["x"].count
    assert sizes == []
    assert (kept if engine == "numpy" else peak) < a_blob / 16


DEEP = (
    INPUT + convolution("c0", "x") + "".join(convolution(f"c{n + 1}", f"c{n}") for n in range(11))
)


def test_reuse_keeps_what_was_asked_for_and_says_why_the_rest_is_gone(engine):
    plain = fed(DEEP, caffelike.TEST, engine=engine)
    reusing = fed(DEEP, caffelike.TEST, engine=engine, keep=["c3"])
    np.testing.assert_array_equal(reusing.forward()["c11"], plain.forward()["c11"])
    np.testing.assert_array_equal(reusing.blobs["c3"].data, plain.blobs["c3"].data)
    with pytest.raises(caffelike.UsageError, match=r"`c4` is not kept(.|\n)*add 'c4' to `keep`"):
        reusing.blobs["c4"].data  # noqa: B018
    with pytest.raises(caffelike.UsageError, match="`c4` is not kept"):
        reusing.forward(start="c5")
    np.testing.assert_array_equal(reusing.forward(start="c4")["c11"], plain.blobs["c11"].data)


def test_reuse_needs_room_for_two_activations_of_a_chain():
    net = fed(DEEP, caffelike.TEST, engine="numpy", keep=())
    net.forward()
    assert model_of(net).plan.context.workspace.nbytes == 2 * net.blobs["x"].count * 4


def test_keeping_an_unknown_blob_is_an_error():
    with pytest.raises(caffelike.UsageError, match="did you mean `c10`"):
        fed(DEEP, keep=["c100"])


def test_the_cache_of_ranges_is_bounded():
    net = fed(DEEP, caffelike.TEST, engine="numpy")
    for first in range(1, 12):
        for last in range(first, 12):
            net.forward(start=f"c{first}", end=f"c{last}")
    assert sum(map(len, model_of(net).plan._ranges)) <= 7 * len(net.layers)


def test_a_callback_sees_every_blob_even_in_a_net_that_reused_memory(engine):
    plain, net = (fed(DEEP, caffelike.TEST, engine=engine, keep=keep) for keep in (None, ()))
    plain.forward(), net.forward()
    seen = {}
    net.after_forward(lambda index: seen.update({index: net.blobs["c4"].data.copy()}))
    net.forward()
    np.testing.assert_array_equal(seen[5], plain.blobs["c4"].data)


def test_backward_sees_an_edit_to_a_blob_that_it_could_have_recomputed(engine):
    net = fed("force_backward: true " + INPUT + NORMALIZED + in_place("ReLU", "a"), engine=engine)
    net.forward()
    assert net.backward(a=normal(2, 16, 12, 12))["x"].any()
    net.forward()
    net.blobs["a"].data[...] = 0  # as in Caffe, the rectifier now passes nothing back
    assert not net.backward(a=normal(2, 16, 12, 12))["x"].any()
