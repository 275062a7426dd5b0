"""The rounding that Winograd's method leaves, and what a black background costs."""

from __future__ import annotations

import itertools

import numpy as np
from benchmarks.processes import Setup, best_in_turns, net_from, training_step

from caffelike.engines import create_engine

LAYER = """
layer {{ name: "in" type: "Input" top: "x" input_param {{ shape {{ dim: {shape} }} }} }}
layer {{ name: "a" type: "Convolution" bottom: "x" top: "y"
         convolution_param {{ num_output: {channels} kernel_size: {kernel} bias_term: false }} }}
"""


def rounding(kernel: int, channels: int, side: int) -> float:
    """The worst error, over the largest input times the sum of the sizes of a filter's weights."""
    shape, random, worst = [4, channels, side, side], np.random.default_rng(0), 0.0
    text = LAYER.format(shape=shape, channels=channels, kernel=kernel)
    engines = create_engine("cpu"), create_engine("numpy", dtype=np.float64)
    nets = [net_from(text, engine=engine) for engine in engines]
    for draw in (random.random, lambda size: np.sign(random.standard_normal(size)) * 0.7):
        x = draw(shape).astype(np.float32)
        weights = draw((channels, channels, kernel, kernel)).astype(np.float32)
        for net in nets:
            net.params["a"][0].data[...] = weights
        got, want = (net.forward(x=x)["y"] for net in nets)
        sizes = abs(x).max() * abs(weights).sum(axis=(1, 2, 3))
        worst = max(worst, (abs(got - want).max(axis=(0, 2, 3)) / sizes).max())
    return worst


def disc(images: np.ndarray) -> np.ndarray:
    height, width = images.shape[2:]
    rows, columns = np.ogrid[:height, :width]
    return images * (np.hypot(rows - height / 2, columns - width / 2) < height / 3)


def main(setup: Setup) -> None:
    for kernel in (3, 5):
        sizes = itertools.product((16, 64, 256), (18, 22))  # the sides give tiles of 4 and of 5
        worst = max(rounding(kernel, *size) for size in sizes)
        print(f"rounding of {kernel}x{kernel} filters: {worst:.1e}")
    for name in ("cifar10_full", "vgg16"):
        steps = [training_step(setup.net(name)), training_step(setup.net(name), edit=disc)]
        plain, black = best_in_turns(steps)
        print(f"{name}: a step on a disc in a black picture takes {black / plain:.2f}x the time")
