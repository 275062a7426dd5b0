"""The dense extension layers: values by hand or by plain loops, gradients in float64, errors."""

import itertools

import numpy as np
import pytest

import caffelike
from tests.support import LayerCase, assert_close, net_from_text, normal

RANDOM = 'weight_filler { type: "gaussian" } bias_filler { type: "gaussian" }'
TABLE = "in_channel: [2, 0, 2, 2] out_channel: [0, 3, 0, 1] num_output: 5"
CONNECTIONS = [(2, 0), (0, 3), (2, 0), (2, 1)]


def declare(kind, settings=""):
    block = {
        "MatMul": "matmul",
        "ScaleInvariantLoss": "scale_invariant_loss",
        "ThresholdedReLU": "thresholded_relu",
        "RowConvolution": "row_convolution",
        "SubSampling": "sub_sampling",
        "ConvolutionMap": "convolution_map",
        "DeconvolutionMap": "convolution_map",
        "Deconvolution": "convolution",
    }.get(kind, kind.lower())
    return f'type: "{kind}" {block}_param {{ {settings} }}'


@pytest.mark.parametrize(("flip_a", "flip_b"), list(itertools.product([False, True], repeat=2)))
def test_matmul_multiplies_each_pair(engine, flip_a, flip_b):
    a, b = normal(2, 3, 4, 5), normal(2, 3, 5, 6)
    given = [x.swapaxes(-1, -2) if flip else x for x, flip in ((a, flip_a), (b, flip_b))]
    layer = declare("MatMul", f"transpose_a: {flip_a} transpose_b: {flip_b}".lower())
    assert_close(LayerCase(engine, layer, given).forward(), np.einsum("ijmk,ijkp->ijmp", a, b))


def test_scale_invariant_loss_passes_over_masked_nan(engine):
    pred, label = [[1, 4, np.inf], [5, 5, 5]], [[0, 1, np.nan], [np.nan] * 3]
    case = LayerCase(engine, declare("ScaleInvariantLoss"), [pred, label, [[1, 1, 0], [0, 0, 0]]])
    assert case.forward() == pytest.approx((10 / 2 - 0.5 * 16 / 4) / 2)
    dpred, dlabel, dmask = case.backward()
    assert dpred.tolist() == [[0, 1, 0], [0, 0, 0]]
    assert (dlabel == -dpred).all()
    assert not dmask.any()


def test_scale_invariant_loss_clips_after_the_loss_weight(engine):
    layer = declare("ScaleInvariantLoss", "lambda: 0 clip_gradient: 5") + ' top: "y" loss_weight: 4'
    case = LayerCase(engine, layer, [[[1, 3, -9, 0]], [[0, 0, 0, 0]]])
    case.forward()
    assert [diff.tolist() for diff in case.backward()] == [[[2, 5, -5, 0]], [[-2, -5, 5, 0]]]


@pytest.mark.parametrize("mode", ["CONSTANT", "REPLICATE", "REFLECT"])
@pytest.mark.parametrize("amounts", [(2, 2, 2, 2), (0, 1, 3, 0), (0, 0, 0, 3), (0, 0, 0, 0)])
def test_pad_is_numpys(engine, mode, amounts):
    x, sides = normal(2, 3, 3, 4), zip(("top", "bottom", "left", "right"), amounts, strict=True)
    settings = f"mode: {mode} pad: 1 value: 7 " + " ".join(f"pad_{s}: {n}" for s, n in sides)
    how = {"REPLICATE": {"mode": "edge"}, "REFLECT": {"mode": "reflect"}}
    widths = [(0, 0), (0, 0), amounts[:2], amounts[2:]]
    want = np.pad(x, widths, **how.get(mode, {"constant_values": 7}))
    assert_close(LayerCase(engine, declare("Pad", settings), [x]).forward(), want, 0)


@pytest.mark.parametrize("value", [-3, 5])
def test_thresholded_relu_in_place_remembers_what_it_cut(engine, value):
    net = net_from_text(
        f"""force_backward: true
        layer {{ name: "x" type: "Input" top: "x" input_param {{ shape {{ dim: 4 }} }} }}
        layer {{ name: "y" type: "Power" bottom: "x" top: "y" power_param {{ scale: 2 }} }}
        layer {{ name: "cut" bottom: "y" top: "y"
                 {declare("ThresholdedReLU", f"threshold: 1 value: {value}")} }}""",
        engine=engine,
    )
    y = net.forward(x=np.array([0, 0.5, 2.5, np.nan]))["y"]
    np.testing.assert_array_equal(y, [value, value, 5, np.nan])
    net.blobs["y"].diff[...] = 1
    net.backward()
    assert net.blobs["x"].diff.tolist() == [0, 0, 2, 2]


def test_row_convolution_pads_with_zeros(engine):
    layer = declare("RowConvolution", "kernel_size: 2 stride: 2 pad: 1")
    x, params = [[1, 10], [2, 20], [3, 30]], [[[[1, 2]], [[3, 4]]], [100, 0]]
    assert LayerCase(engine, layer, [x], params).forward().tolist() == [[102, 40], [108, 180]]


def test_sub_sampling_scales_the_sum_of_whole_windows(engine):
    x = np.arange(15).reshape(1, 3, 5)
    case = LayerCase(engine, declare("SubSampling", "kernel_size: 2 stride: 2"), [x], [[3], [1]])
    assert case.forward().tolist() == [[[37, 61]]]


@pytest.mark.parametrize("kind", ["ConvolutionMap", "DeconvolutionMap"])
def test_maps_follow_their_connections_only(engine, kind):
    x, weight, bias = normal(2, 3, 6, 5), normal(4, 3, 2), normal(5)
    x[:, 1] = np.nan  # no connection reads it
    rows, columns = (2, 4) if kind == "ConvolutionMap" else (6, 5)
    want = np.zeros((2, 5, 2, 4) if kind == "ConvolutionMap" else (2, 5, 13, 6))
    want += bias[:, None, None]
    for (c, (i, o)), p, q in itertools.product(enumerate(CONNECTIONS), range(rows), range(columns)):
        if kind == "ConvolutionMap":
            want[:, o, p, q] += (weight[c] * x[:, i, 2 * p : 2 * p + 3, q : q + 2]).sum((1, 2))
        else:
            want[:, o, 2 * p : 2 * p + 3, q : q + 2] += weight[c] * x[:, i, p, q, None, None]
    layer = declare(kind, f"{TABLE} kernel_h: 3 kernel_w: 2 stride_h: 2 stride_w: 1")
    assert_close(LayerCase(engine, layer, [x], [weight, bias]).forward(), want)


@pytest.mark.parametrize(
    ("kind", "settings", "shapes", "message"),
    [
        ("MatMul", "", [(2, 3), (2, 3)], "2x3 by 2x3(?s:.*)transpose_a"),
        ("MatMul", "", [(2, 2, 3), (4, 3, 2)], "equal leading axes"),
        ("MatMul", "", [(3,), (3,)], "two matrices"),
        ("MatMul", "", [(2, 3), (3, 0)], "empty output"),
        ("ScaleInvariantLoss", "", [(2, 3), (2, 3), (3, 2)], r"`bottom2` is \(3, 2\)"),
        ("ScaleInvariantLoss", "clip_gradient: 0", [(2, 3), (2, 3)], "above 0"),
        ("Pad", "mode: REFLECT pad_left: 3", [(5, 3)], "3 cells of an axis of length 3"),
        ("Pad", "pad: 1", [(5,)], "two axes"),
        ("Pad", "mode: REPLICATE pad: 1", [(5, 0)], "empty"),
        ("RowConvolution", "", [(5, 3)], "`kernel_size` above 0"),
        ("RowConvolution", "kernel_size: 2 stride: 0", [(5, 3)], "`stride` above 0"),
        ("RowConvolution", "kernel_size: 8 pad: 1", [(5, 3)], "kernel of 8, more than the 7"),
        ("SubSampling", "kernel_h: 2", [(1, 4, 4)], "`kernel_w` above 0"),
        ("SubSampling", "kernel_size: 2 kernel_h: 2 kernel_w: 2", [(1, 4, 4)], "not both"),
        ("SubSampling", "kernel_size: 2", [(4, 4)], r"\(N, C, H, W\)"),
        ("ConvolutionMap", "kernel_size: 1", [(1, 4, 4)], "has 0 and 0"),
        (
            "ConvolutionMap",
            "kernel_size: 1 in_channel: [0, 0] out_channel: 0",
            [(1, 4, 4)],
            "2 and 1",
        ),
        ("ConvolutionMap", f"kernel_size: 1 {TABLE}", [(2, 4, 4)], "`in_channel` 2.* 2 channels"),
        (
            "DeconvolutionMap",
            "kernel_size: 1 in_channel: 0 out_channel: 2 num_output: 2",
            [(1, 4, 4)],
            "`num_output` is 2",
        ),
    ],
)
def test_mistakes_name_the_layer(kind, settings, shapes, message):
    with pytest.raises(caffelike.ConfigError, match=f"`layer` .*{message}"):
        LayerCase("numpy", declare(kind, settings), [np.zeros(shape) for shape in shapes])


def test_net_spec_finds_each_layers_block():
    layers, spec = caffelike.layers, caffelike.NetSpec()
    spec.x = layers.Input(shape={"dim": [1, 2, 3, 3]})
    spec.product = layers.MatMul(spec.x, spec.x, transpose_b=True)
    spec.wide = layers.DeconvolutionMap(
        spec.product, in_channel=[1], out_channel=[0], kernel_size=3
    )
    spec.padded = layers.Pad(spec.wide, mode=caffelike.params.Pad.REFLECT, pad=1)
    spec.loss = layers.ScaleInvariantLoss(
        spec.padded, spec.padded, scale_invariant_loss_param={"lambda": 1}
    )
    assert net_from_text(str(spec.to_proto())).blobs["padded"].shape == (1, 1, 7, 7)
