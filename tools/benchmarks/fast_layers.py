"""The activation of configs/fast_layer beside PReLU, and beside the same layer in NumPy.

A step is one forward and one backward pass with all gradients, on the same random values.
"""

from __future__ import annotations

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from benchmarks.processes import Setup, best_in_turns

import caffelike
from caffelike.engines import create_engine
from caffelike.model.gradient_check import single_layer_model

EXAMPLE = Path(__file__).parents[2] / "configs/fast_layer/depth_layers.py"
SHAPES = [(32, 64, 56, 56), (8, 64, 28, 28)]


class NumpyHinge(caffelike.Layer):
    """Without `np.where`, which is several times slower on values of random sign."""

    leak = 0.25

    def setup(self, bottom: Any, top: Any) -> None:
        self.blobs.add_blob(1, bottom[0].channels, 1, 1)

    def reshape(self, bottom: Any, top: Any) -> None:
        top[0].reshape(bottom[0].shape)

    def forward(self, bottom: Any, top: Any) -> None:
        below = np.minimum(bottom[0].data - self.blobs[0].data, 0)
        np.add(bottom[0].data, (self.leak - 1) * below, out=top[0].data)

    def backward(self, top: Any, propagate_down: Any, bottom: Any) -> None:
        knee, dy = self.blobs[0], top[0].diff
        lost = dy * (bottom[0].data <= knee.data) * (1 - self.leak)
        knee.diff[...] += lost.sum((0, 2, 3), keepdims=True)
        np.subtract(dy, lost, out=bottom[0].diff)


def step_of(kind: str, shape: tuple[int, ...], channels_last: bool) -> Callable[[], None]:
    model = single_layer_model(f'type: "{kind}"', [shape], caffelike.TRAIN, create_engine())
    node, random = model.graph.nodes[-1], np.random.default_rng(0)
    node.bottom[0].arrange(channels_last)
    model.reshape()
    model.assign(node.bottom[0], random.standard_normal(shape, np.float32))
    model.forward()
    model.assign(node.top[0], random.standard_normal(shape, np.float32), diff=True)

    def step() -> None:
        model.clear_param_diffs()
        model.forward()
        model.backward()

    return step


def main(setup: Setup | None = None) -> None:
    caffelike.register("FastHinge")(runpy.run_path(str(EXAMPLE))["Hinge"])
    caffelike.register("NumpyHinge")(NumpyHinge)
    print("| Shape | Fast layer, ms | PReLU, ms | NumPy, ms | Time over PReLU | Speed over NumPy |")
    print("|---|---|---|---|---|---|")
    for shape in SHAPES:
        for channels_last in (True, False):  # as after a convolution, and as after an input
            steps = [step_of(kind, shape, channels_last) for kind in ("FastHinge", "PReLU")]
            steps.append(step_of("NumpyHinge", shape, channels_last=False))
            own, prelu, numpy = 1e3 * np.array(best_in_turns(steps))
            name = "x".join(map(str, shape)) + ", channels last" * channels_last
            times = f"{own:.2f} | {prelu:.2f} | {numpy:.2f}"
            print(f"| {name} | {times} | {own / prelu:.2f} | {numpy / own:.1f} |")
