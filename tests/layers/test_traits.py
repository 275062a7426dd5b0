"""What a layer's class says of itself, and how the rest of the package takes it."""

import numpy as np
import pytest

import caffelike
from caffelike import coord_map
from caffelike import layers as L
from caffelike.layers import registry
from caffelike.layers.activations.relu import ReLU
from tests.support import net_from_text

INPUT = 'layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 3] } } }\n'


@pytest.fixture(autouse=True)
def private_registry():
    before = dict(registry.layer_types())
    yield
    registry.layer_types().clear()
    registry.layer_types().update(before)


class Total(caffelike.Layer):
    def reshape(self, bottom, top):
        top[0].reshape(())

    def forward(self, bottom, top):
        top[0].data[...] = 7


@pytest.mark.parametrize(("role", "weight"), [(caffelike.Role.LOSS, 1), ("loss", 0), (None, 0)])
def test_only_a_role_makes_a_users_layer_a_loss(role, weight):
    caffelike.register("MyLoss")(type("MyLoss", (Total,), {"role": role}))
    net = net_from_text(INPUT + 'layer { name: "y" type: "MyLoss" bottom: "x" top: "y" }')
    assert net.blob_loss_weights["y"] == weight


def test_a_users_layer_replaces_a_type_that_is_built_in_since_the_release():
    registry.register("Newer", bottoms=1, tops=1)(ReLU)
    caffelike.register("Newer")(Total)
    net = net_from_text(INPUT + 'layer { name: "y" type: "Newer" bottom: "x" top: "y" }')
    assert net.forward()["y"] == 7
    with pytest.raises(caffelike.UsageError, match="built-in"):
        caffelike.register("ThresholdedReLU")(Total)


ONES = {"weight_filler": {"value": 1}, "bias_term": False}
ONE_TO_ONE = {"in_channel": 0, "out_channel": 0, **ONES}
MOVES = {
    "ReLU6": L.ReLU6,
    "BN": lambda x: L.BN(x, frozen=True),
    "Normalize": L.Normalize,
    "ShuffleChannel": lambda x: L.ShuffleChannel(x, group=1),
    "Concat": lambda x: L.Concat(x, x),
    "Tile": lambda x: L.Tile(x, tiles=2),
    "Pad": lambda x: L.Pad(x, pad=2, pad_left=5),
    "CropCenter": lambda x: L.CropCenter(x, crop_size=[0, 0, 1, 3]),
    "Upsample": lambda x: L.Upsample(x, scale=3),
    "Interp": lambda x: L.Interp(x, zoom_factor=4, pad_beg=-2),
    "DepthwiseConvolution": lambda x: L.DepthwiseConvolution(x, kernel_size=3, pad=2, **ONES),
    "ConvolutionMap": lambda x: L.ConvolutionMap(x, kernel_h=3, kernel_w=4, **ONE_TO_ONE),
    "DeconvolutionMap": lambda x: L.DeconvolutionMap(x, kernel_size=4, stride=2, **ONE_TO_ONE),
    "SubSampling": lambda x: L.SubSampling(x, kernel_size=3, stride=1, **ONES),
}


@pytest.mark.parametrize("kind", MOVES)
def test_coord_map_says_where_a_spot_ends_up(kind):
    spec, spot = caffelike.NetSpec(), np.array([6, 8])
    spec.x = L.Input(shape={"dim": [1, 1, 15, 15]})
    spec.y = MOVES[kind](spec.x)
    net = net_from_text(str(spec.to_proto()))
    net.blobs["x"].data[0, 0, spot[0], spot[1]] = 1
    plane = net.forward()["y"][0, 0]
    centre = (np.indices(plane.shape) * plane).sum(axis=(1, 2)) / plane.sum()
    _, scale, shift = coord_map.coord_map_from_to(spec.x, spec.y)
    assert scale * spot + shift == pytest.approx(centre)


def test_a_type_that_is_appended_to_the_list_passes_positions_through():
    x = L.Input()
    with pytest.raises(caffelike.ConfigError, match="keep positions"):
        coord_map.coord_map_from_to(L.Mine(x), x)
    coord_map.PASS_THROUGH_LAYERS.append("Mine")
    try:
        assert coord_map.coord_map_from_to(L.Mine(x), x) == (None, 1, 0)
    finally:
        coord_map.PASS_THROUGH_LAYERS.remove("Mine")
