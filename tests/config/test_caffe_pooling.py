import itertools
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.cli import main
from caffelike.config import load_net, load_solver

WINDOWS = [
    "kernel_size: 3, stride: 2, pad: 1",
    "kernel_size: 2, stride: 2",
    "kernel_size: 3, stride: 1, pad: 1",
    "kernel_size: 4, stride: 2, pad: 3",
    "kernel_h: 4, kernel_w: 3, stride_h: 2, stride_w: 3, pad_h: 3, pad_w: 1",
]


def expand(source, pooling):
    Path("net.yaml").write_text(
        "variables: {}\nforce_backward: true\nlayer:\n"
        "- {name: x, type: Input, input_param: {shape: {dim: [1, 2, 8, 8]}}}\n"
        f"- {{name: y, type: Pooling, pooling_param: {{{pooling}}}}}\n"
    )
    with pytest.raises(SystemExit, match="0"):
        main(["convert", source, "flat.prototxt", "--expand"])
    assert "_mode" not in Path("flat.prototxt").read_text()


@pytest.mark.parametrize(("window", "pool"), list(itertools.product(WINDOWS, ["MAX", "AVE"])))
def test_pooling_that_rounds_down_is_written_out_to_the_same_values_at_any_size(window, pool):
    expand("net.yaml", f"pool: {pool}, {window}, round_mode: FLOOR")
    nets = [caffelike.Net(name, engine="numpy") for name in ("net.yaml", "flat.prototxt")]
    for height, width in [(2, 3), (3, 4), (8, 9), (9, 10), (12, 8)]:
        x = np.random.default_rng(0).normal(size=(1, 2, height, width))
        results = []
        for net in nets:
            net.blobs["x"].reshape(*x.shape)
            y = net.forward(x=x)["y"]
            results.append((y, net.backward(y=y)["x"]))
        for ours, written in zip(*results, strict=True):
            np.testing.assert_array_equal(written, ours, strict=True)


def test_the_nets_of_a_solver_are_written_out_too(capsys):
    Path("solver.yaml").write_text("{net: net.yaml, base_lr: 1, lr_policy: fixed}")
    expand("solver.yaml", "kernel_size: 2, stride: 2, ceil_mode: false")
    assert load_solver("flat.prototxt").message.net_param.layer[-1].type == "Crop"
    assert "`y` now pools and then crops" in capsys.readouterr().err


def test_pooling_that_rounds_up_stays_one_layer():
    expand("net.yaml", "kernel_size: 2, stride: 2, round_mode: CEIL")
    assert len(load_net("flat.prototxt").message.layer) == 2
