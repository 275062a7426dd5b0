"""Normalizations find the mean and the variance wherever the unusual values lie."""

import numpy as np
import pytest

from caffelike.engines import create_engine
from tests.support import net_from_text, normal

SHAPE = (2, 8, 200, 200)
LAYERS = {
    '"BatchNorm" batch_norm_param { eps: 1e-5 }': (0, 2, 3),
    '"GroupNorm" group_norm_param { num_groups: 8 eps: 1e-5 }': (2, 3),
    '"LayerNorm" layer_norm_param { axis: 2 eps: 1e-5 }': (2, 3),
}


def behind_a_convolution(layer, x, engine, **options):
    """The layer's bottom, which a convolution has just written, and its top."""
    text = f"""
        layer {{ name: "in" type: "Input" top: "x"
            input_param {{ shape {{ dim: {list(x.shape)} }} }} }}
        layer {{ name: "c" type: "Convolution" bottom: "x" top: "c" convolution_param {{
            num_output: 8 kernel_size: 1 weight_filler {{ type: "gaussian" }}
            bias_filler {{ value: 0.1 }} }} }}
        layer {{ name: "y" bottom: "c" top: "y" type: {layer} }}
    """
    net = net_from_text(text, engine=engine, **options)
    found = net.forward(["c"], x=x)
    return found["c"].astype(np.float64), found["y"]


@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.split('"')[1])
@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("place", [0, 100], ids=["corner", "middle"])
def test_a_bright_pixel_leaves_the_statistics_right(engine, place, fuse, layer):
    x = normal(*SHAPE) / 100
    x[0, :, place, place] = 255
    c, y = behind_a_convolution(layer, x, engine, fuse=fuse)
    axes = LAYERS[layer]
    want = (c - c.mean(axes, keepdims=True)) / np.sqrt(c.var(axes, keepdims=True) + 1e-5)
    np.testing.assert_allclose(y, want, rtol=2e-4, atol=2e-5)


def test_one_thread_sums_a_million_equal_values_without_drifting():
    layer = '"Pooling" pooling_param { pool: AVE global_pooling: true }'
    x = np.zeros((1, 1, 1000, 1000), np.float32)
    _, y = behind_a_convolution(layer, x, create_engine("cpu", threads=1))
    np.testing.assert_allclose(y, 0.1, rtol=1e-4)
