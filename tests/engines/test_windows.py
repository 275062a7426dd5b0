"""A convolution's result depends on its own window, group and image, up to rounding.

Each error is measured against the sum of the sizes of the result's own terms, so one whose terms
are all zero must be exact.
"""

import itertools

import numpy as np
import pytest

import caffelike
from caffelike.engines import create_engine
from caffelike.engines.calls import ConvBackwardData, ConvBackwardWeight, ConvForward
from tests.engines.harness import Layout, conv_shapes, prepare
from tests.support import net_from_text

PASSES = [ConvForward, ConvBackwardData, ConvBackwardWeight]
NAMES = "x", "weight", "y"
NO_DATA = [-3.4e38, 1e10, 65535, -9999, np.nan, np.inf, -np.inf]
TOLERANCE = 2e-5
SIZE = 0.1  # so that the direct sum stays finite with one factor of -3.4e38

WINOGRAD = {
    "F(4,3)": conv_shapes((2, 16, 21, 18), 19, 3, pad=1),
    "F(4,3) unpadded": conv_shapes((2, 17, 18, 17), 24, 3),
    "F(4,3) overpadded": conv_shapes((2, 16, 11, 13), 16, 3, pad=3),
    "F(4,3) in groups": conv_shapes((2, 32, 13, 14), 32, 3, pad=1, groups=2),
    "F(5,3)": conv_shapes((4, 17, 14, 13), 19, 3, pad=1),
    "F(5,3) overpadded": conv_shapes((4, 16, 11, 11), 16, 3, pad=3),
    "F(4,5)": conv_shapes((2, 20, 13, 14), 18, 5, pad=2),
    "F(4,5) unpadded": conv_shapes((3, 20, 12, 12), 26, 5),
    "F(2,3)": conv_shapes((1, 70, 8, 8), 66, 3, pad=1),
}
STAGE_BY_STAGE = conv_shapes((3, 170, 11, 12), 180, 3, pad=1)
DIRECT = {
    "thin groups": conv_shapes((2, 16, 13, 14), 16, 3, pad=1, groups=8),
    "thin groups of four": conv_shapes((2, 12, 9, 10), 12, 3, 2, 1, groups=3),
    "thin groups of eight": conv_shapes((1, 24, 9, 10), 24, 2, groups=3),
    "thin groups, 1x1": conv_shapes((2, 8, 5, 5), 4, 1, groups=4),
    "thin groups, strided": conv_shapes((2, 4, 11, 12), 8, 4, 2, 1, groups=4),
    "depthwise": conv_shapes((2, 9, 7, 10), 9, 3, pad=1, groups=9),
    "strided": conv_shapes((2, 5, 12, 11), 9, 3, 2, 1),
    "dilated": conv_shapes((2, 9, 12, 11), 5, 3, 1, 2, 2),
    "1-D": conv_shapes((2, 6, 30), 6, 3, pad=1, groups=3),
    "3-D": conv_shapes((2, 4, 5, 6, 7), 4, 3, pad=1, groups=2),
}
CONVOLUTIONS = WINOGRAD | DIRECT


def run(engine, kind, conv, values):
    """The pass's result, which is added to what `values` has for it, if anything."""
    made = {}

    def case(ops, tensors):
        for name in NAMES:
            layout = Layout("plain" if name == "weight" else "channels last")
            if name in values:
                made[name] = tensors.given(values[name], layout).adding(name in kind.written)
            else:
                made[name] = tensors.out(getattr(conv, name), layout)
        ops.run(kind(*made.values(), conv.window, conv.groups))

    with np.errstate(all="ignore"):
        prepare(engine, case)[1]()
    return made[kind.written[0]].fetch()


def ordinary(kind, conv, random):
    read = (name for name in NAMES if name not in kind.written)
    return {name: random.uniform(-SIZE, SIZE, getattr(conv, name)) for name in read}


def assert_within_windows(kind, conv, values, threads=1, excused=False, least=0.0):
    reference = create_engine("numpy", dtype=np.float64)
    want = run(reference, kind, conv, values)
    sizes = {name: abs(array) for name, array in values.items()}
    if kind is not ConvBackwardWeight:  # within a window, a value meets all taps
        sizes["weight"] = np.maximum(sizes["weight"], SIZE / 2)
    terms = run(reference, kind, conv, sizes) + least
    got = run(create_engine("cpu", threads=threads), kind, conv, values)
    counts = ~np.broadcast_to(excused, want.shape)
    is_special, is_plain = counts & ~np.isfinite(want), counts & (terms < 3e38)
    np.testing.assert_array_equal(got[is_special], want[is_special])
    errors = abs(got[is_plain] - want[is_plain])
    np.testing.assert_array_less(errors, TOLERANCE * terms[is_plain] + 1e-300)


def box(random, shape, longest):
    """A random run along each spatial axis, often at an edge."""
    lengths = random.integers(1, longest + 1, len(shape) - 2)
    firsts = [
        random.choice([0, max(0, size - length), *random.integers(0, size, 3)])
        for size, length in zip(shape[2:], lengths, strict=True)
    ]
    return tuple(slice(first, first + n) for first, n in zip(firsts, lengths, strict=True))


def images_of(values):
    return [name for name in values if name != "weight"]


def padded_taps(kind, conv, values):
    """The weights whose gradient Caffe, unlike the reference, spoils with 0 times infinity."""
    if kind is not ConvBackwardWeight:
        return False
    return ~np.isfinite(values["y"]).all(axis=(0, *range(2, len(conv.y)))).reshape(
        -1, *[1] * (len(conv.y) - 1)
    )


@pytest.mark.parametrize(("name", "conv"), [*WINOGRAD.items(), ("F(4,3) staged", STAGE_BY_STAGE)])
def test_the_cases_reach_winograds_method(name, conv):
    def case(ops, t):
        ops.run(ConvForward(t.normal(conv.x), t.normal(conv.weight), t.out(conv.y), *settings))

    settings = conv.window, conv.groups
    calls = prepare(create_engine("cpu"), case)[1].calls
    assert f"winograd {name.split()[0]}" in {call.name for call in calls}


@pytest.mark.parametrize("kind", PASSES)
@pytest.mark.parametrize("conv", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
def test_a_no_data_value_stays_in_its_windows(conv, kind):
    random = np.random.default_rng(1)
    for value in NO_DATA:
        for name in images_of(ordinary(kind, conv, random)):
            values = ordinary(kind, conv, random)
            if kind is ConvBackwardWeight:  # rectified, so that some terms meet the value in vain
                values = {name: np.maximum(array, 0) for name, array in values.items()}
            shape = values[name].shape
            values[name][(-1, random.integers(shape[1]), *box(random, shape, 1))] = value
            threads = int(random.integers(1, 4))
            least = SIZE**2 * (kind is ConvBackwardWeight)  # one channel's zeros are not exact
            excused = padded_taps(kind, conv, values)
            assert_within_windows(kind, conv, values, threads, excused, least)


@pytest.mark.parametrize("kind", PASSES)
@pytest.mark.parametrize("conv", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
def test_a_background_of_zeros_gives_exact_zeros(conv, kind):
    random = np.random.default_rng(2)
    for scale, longest in itertools.product([1, 1e-25], [1, 3, 7]):
        values = ordinary(kind, conv, random)
        for name in images_of(values):
            kept = np.zeros_like(values[name])
            kept[(..., *box(random, kept.shape, longest))] = scale if name == "x" else 1
            values[name] *= kept
        assert_within_windows(kind, conv, values, threads=2)


@pytest.mark.parametrize("conv", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
@pytest.mark.parametrize(("huge", "masked"), ["xy", "yx"])
def test_a_weight_gradient_ignores_what_meets_only_zeros(conv, huge, masked):
    random, reference = np.random.default_rng(3), create_engine("numpy")
    for value in NO_DATA[:4]:
        values = ordinary(ConvBackwardWeight, conv, random)
        place = np.zeros_like(values[huge])
        place[(0, slice(None), *box(random, place.shape, 8))] = 1
        kind = ConvForward if huge == "x" else ConvBackwardData
        reached = run(reference, kind, conv, {huge: place, "weight": np.ones(conv.weight)})
        values[huge][place > 0], values[masked][reached > 0] = value, 0
        assert_within_windows(ConvBackwardWeight, conv, values)


@pytest.mark.parametrize("kind", PASSES[:2])
@pytest.mark.parametrize("conv", CONVOLUTIONS.values(), ids=CONVOLUTIONS)
def test_a_no_data_weight_stays_in_its_channel_and_its_tap(conv, kind):
    random = np.random.default_rng(4)
    for value in NO_DATA:
        values = ordinary(kind, conv, random)
        (name,) = images_of(values)
        values[name] = np.maximum(values[name], 0)
        values["weight"].flat[0] = value
        # In its own channel, a weight that is not finite also meets the zeros of the padding.
        channels = np.arange(getattr(conv, kind.written[0])[1])
        own = (channels == 0).reshape(-1, *[1] * (len(conv.x) - 2)) & ~np.isfinite(value)
        assert_within_windows(kind, conv, values, excused=own)


@pytest.mark.parametrize("kind", PASSES)
@pytest.mark.parametrize("conv", WINOGRAD.values(), ids=WINOGRAD)
def test_large_values_overflow_no_sooner_than_in_the_direct_sum(conv, kind):
    for large in range(2):
        values = ordinary(kind, conv, np.random.default_rng(5))
        for number, name in enumerate(values):
            values[name] *= 3e39 if number == large else 1e-3
        assert_within_windows(kind, conv, values)


@pytest.mark.parametrize("kind", PASSES)
@pytest.mark.parametrize("conv", [WINOGRAD["F(4,3)"], STAGE_BY_STAGE], ids=["cached", "staged"])
def test_mended_results_are_added_once(conv, kind):
    random = np.random.default_rng(6)
    values = ordinary(kind, conv, random)
    for name in images_of(values):
        values[name][0, :, :5] = 0
        values[name][1, 3, 6, 7] = 1e10
    values[kind.written[0]] = random.uniform(-1, 1, getattr(conv, kind.written[0]))
    assert_within_windows(kind, conv, values, threads=3)


@pytest.mark.parametrize("kind", PASSES[:2])
def test_an_images_bits_do_not_depend_on_the_others(kind):
    conv, engine = WINOGRAD["F(4,3)"], create_engine("cpu", threads=2)
    values = ordinary(kind, conv, np.random.default_rng(7))
    images = values[images_of(values)[0]]
    images[1, 2, 1, 1] = -9999
    before = run(engine, kind, conv, values)
    images[0, :, ::7, ::5] = np.nan
    np.testing.assert_array_equal(run(engine, kind, conv, values)[1], before[1])


@pytest.mark.parametrize("layer", ["Convolution", "Deconvolution"])
def test_a_folded_background_is_exactly_what_the_bias_makes_it(layer):
    text = f"""
        layer {{ name: "in" type: "Input" top: "x"
                 input_param {{ shape {{ dim: [1, 16, 24, 24] }} }} }}
        layer {{ name: "a" type: "{layer}" bottom: "x" top: "y" convolution_param {{
            num_output: 19 kernel_size: 3 pad: 1
            weight_filler {{ type: "msra" }} bias_filler {{ type: "gaussian" }} }} }}
        layer {{ name: "scale" type: "Scale" bottom: "y" top: "y"
                 scale_param {{ filler {{ value: 2 }} }} }}
        layer {{ name: "relu" type: "ReLU" bottom: "y" top: "y" }}"""
    net = net_from_text(text, caffelike.TEST, engine="cpu")
    x = np.zeros((1, 16, 24, 24), np.float32)
    x[..., 7:14, 7:14] = np.random.default_rng(8).standard_normal((16, 7, 7))
    is_background = np.ones((24, 24), bool)
    is_background[6:15, 6:15] = False
    want = np.maximum(2 * net.params["a"][1].data, 0)[:, None]
    assert np.all(net.forward(x=x)["y"][0][:, is_background] == want)

    # The verdict on the weights is kept with their transform, and must follow an edit too.
    net.params["a"][0].data[..., 0, 0] = 1e20
    x[..., 7:14, 7:14] = np.pad([[1]], 3)
    assert np.count_nonzero(net.forward(x=x)["y"][0, 0] > 1e3) == 1
