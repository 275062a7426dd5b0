"""What a user may count on when reading and writing blobs. Expected values are plain NumPy's."""

import gc

import numpy as np
import pytest

import caffelike
from caffelike.compat.net import model_of
from tests.support import assert_close, net_from_text, normal

SHAPE = (2, 3, 4, 5)
INPUT = 'force_backward: true input: "x" input_shape { dim: [2, 3, 4, 5] }'


def layer(kind, name, bottoms, top=None, extra=""):
    reads = " ".join(f'bottom: "{bottom}"' for bottom in bottoms.split())
    return f'layer {{ name: "{name}" type: "{kind}" {reads} top: "{top or name}" {extra} }}'


def mixer(name, bottom, extra=""):
    """A 1x1 convolution, whose top an engine may lay out in its own way."""
    fillers = 'weight_filler { type: "gaussian" } bias_filler { type: "gaussian" }'
    block = f"convolution_param {{ num_output: 3 kernel_size: 1 {fillers} }}"
    return layer("Convolution", name, bottom, extra=f"{block} {extra}")


def mix(net, name, x):
    weight, bias = (blob.data.copy() for blob in net.params[name])
    return np.einsum("oi,nihw->nohw", weight[:, :, 0, 0], x) + bias[:, None, None]


def unmix(net, name, dy):
    return np.einsum("oi,nohw->nihw", net.params[name][0].data[:, :, 0, 0].copy(), dy)


def relu(x):
    return np.maximum(x, 0)


CHAIN = (mixer("a", "x"), layer("ReLU", "relu", "a", "a"), mixer("b", "a"))


@pytest.fixture(params=[True, False], ids=["fused", "unfused"])
def build(engine, request):
    def build(*layers, phase=caffelike.TRAIN):
        return net_from_text("\n".join([INPUT, *layers]), phase, engine=engine, fuse=request.param)

    return build


@pytest.fixture
def on_host(engine):
    if engine == "cuda":
        pytest.skip("arrays stay live only on the CPU, as in Caffe")


def test_arrays_are_writable_contiguous_float32(build):
    net = build(*CHAIN)
    net.forward(x=normal(*SHAPE))
    net.backward(b=normal(*SHAPE))
    for blob in [*net.blobs.values(), *net.params["a"]]:
        for array in (blob.data, blob.diff):
            assert (array.shape, array.dtype) == (blob.shape, np.float32)
            assert array.flags.c_contiguous and array.flags.writeable


def test_kept_arrays_and_their_slices_stay_live(build, on_host):
    net = build(*CHAIN)
    x, a, last_of_b = net.blobs["x"].data, net.blobs["a"].data, net.blobs["b"].data[1]
    dy, dx = net.blobs["b"].diff, net.blobs["x"].diff
    gc.collect()
    for seed in range(3):
        x[...], dy[...] = normal(*SHAPE, seed=seed), normal(*SHAPE, seed=seed + 9)
        net.forward()
        net.backward()
        assert_close(a, relu(mix(net, "a", x)))
        assert_close(last_of_b, mix(net, "b", a)[1])
        assert_close(dx, unmix(net, "a", unmix(net, "b", dy) * (a > 0)))


def test_results_of_a_pass_are_not_overwritten_by_the_next(build):
    net, x = build(*CHAIN), normal(*SHAPE)
    first = net.forward(["a"], x=x)
    net.forward(x=-x)
    assert_close(first["a"], relu(mix(net, "a", x)))
    assert_close(first["b"], mix(net, "b", first["a"]))


@pytest.mark.parametrize("phase", [caffelike.TRAIN, caffelike.TEST])
def test_surgery_is_seen_and_leaves_the_last_pass_alone(build, phase):
    scale = layer("Scale", "s", "a", extra='scale_param { filler { type: "gaussian" } }')
    net = build(mixer("a", "x"), scale, layer("ReLU", "r", "s"), phase=phase)
    x = normal(*SHAPE)
    for _ in range(2):
        a, factor = mix(net, "a", x), net.params["s"][0].data.copy()[:, None, None]
        assert_close(net.forward(x=x)["r"], relu(a * factor))
        net.params["a"][0].data[...] *= -2
        net.params["s"][0].data[1] += 1
        assert_close(net.blobs["s"].data, a * factor)
        assert_close(net.blobs["a"].data, a)


def test_surgery_through_a_kept_array_is_seen(build, on_host):
    net, x = build(*CHAIN, phase=caffelike.TEST), normal(*SHAPE)
    row = net.params["b"][0].data[1]
    for _ in range(3):
        row += 1
        got = net.forward(x=x)["b"]
        assert_close(got, mix(net, "b", relu(mix(net, "a", x))))


def test_an_in_place_name_shows_what_was_written_last(build):
    net, x = build(*CHAIN), normal(*SHAPE)
    assert list(net.blobs) == ["x", "a", "b"]
    for _ in range(2):
        assert_close(net.forward(end="a", x=x)["a"], mix(net, "a", x))
        assert_close(net.forward(start="relu", end="relu")["a"], relu(mix(net, "a", x)))
        net.forward()
        assert_close(net.blobs["a"].data, relu(mix(net, "a", x)))


@pytest.mark.parametrize(("start", "before"), [("relu", relu), ("b", np.asarray)])
def test_a_partial_pass_starts_from_what_the_user_wrote(build, start, before):
    net, edit = build(*CHAIN), normal(*SHAPE, seed=1)
    net.forward(x=normal(*SHAPE))
    net.blobs["a"].data[...] = edit
    assert_close(net.forward(start=start)["b"], mix(net, "b", before(edit)))


def test_a_partial_backward_pass_starts_from_what_the_user_wrote(build):
    net, x, edit = build(*CHAIN), normal(*SHAPE), normal(*SHAPE, seed=1)
    net.forward(x=x)
    net.blobs["a"].diff[...] = edit
    assert_close(net.backward(start="relu")["x"], unmix(net, "a", edit * (mix(net, "a", x) > 0)))
    net.blobs["a"].diff[...] = edit
    assert_close(net.backward(start="a")["x"], unmix(net, "a", edit))


def test_working_in_place_on_an_input(build):
    net = build(layer("Power", "twice", "x", "x", "power_param { scale: 2 }"), mixer("a", "x"))
    for seed in range(2):
        x = normal(*SHAPE, seed=seed)
        assert_close(net.forward(x=x)["a"], mix(net, "a", 2 * x))
        assert_close(net.blobs["x"].data, 2 * x)


def test_a_join_leaves_its_bottoms_whole(build):
    join = layer("Concat", "c", "a b"), layer("ReLU", "relu", "c", "c")
    net, x, dy = build(mixer("a", "x"), mixer("b", "x"), *join), normal(*SHAPE), normal(2, 6, 4, 5)
    a, b = mix(net, "a", x), mix(net, "b", x)
    assert_close(net.forward(x=x)["c"], relu(np.concatenate([a, b], 1)))
    diffs = net.backward(["a", "b"], c=dy)
    assert_close(net.blobs["a"].data, a)
    assert_close(diffs["b"], dy[:, 3:] * (b > 0))
    assert_close(diffs["x"], unmix(net, "a", diffs["a"]) + unmix(net, "b", diffs["b"]))
    assert_close(net.blobs["x_input_0_split_0"].diff, unmix(net, "a", diffs["a"]))


def test_shared_parameters_share_data_and_add_their_diffs(build):
    shared = 'param { name: "w" }'
    net, x = build(mixer("a", "x", shared), mixer("b", "a", shared)), normal(*SHAPE)
    net.params["b"][0].data[...] = normal(3, 3, 1, 1)
    assert_close(net.params["a"][0].data, normal(3, 3, 1, 1))
    dy = normal(*SHAPE, seed=1)
    once = np.einsum("nohw,nihw->oi", dy, mix(net, "a", x))
    once += np.einsum("nohw,nihw->oi", unmix(net, "b", dy), x)
    for passes in (1, 2):
        net.forward(x=x)
        net.backward(b=dy)
        for name in "ab":
            assert_close(net.params[name][0].diff[:, :, 0, 0], passes * once)
    net.clear_param_diffs()
    assert not net.params["b"][0].diff.any()


def test_a_loss_weight_is_the_diff_and_survives_growth(build):
    net = build(mixer("a", "x", "loss_weight: 0.5"))
    for shape in (SHAPE, (3, 3, 6, 6)):
        net.blobs["x"].reshape(shape)
        x = normal(*shape)
        net.blobs["x"].data[...] = x
        assert net._forward(0, 1) == pytest.approx(0.5 * mix(net, "a", x).sum(), rel=1e-4)
        assert_close(net.backward()["x"], unmix(net, "a", np.full(shape, 0.5)))
        assert_close(net.blobs["a"].diff, np.full(shape, 0.5))
    net.blobs["a"].diff[...] = 3
    assert_close(net.backward()["x"], unmix(net, "a", np.full(shape, 3.0)))


def test_every_pass_follows_the_shape_of_the_input(build):
    net = build(*CHAIN)
    for shape in (SHAPE, (5, 3, 2, 7), (1, 3, 1, 1), SHAPE):
        net.blobs["x"].reshape(*np.array(shape))
        x = normal(*shape)
        assert_close(net.forward(x=x)["b"], mix(net, "b", relu(mix(net, "a", x))))
    net.blobs["x"].reshape(7, 3, 2, 2)
    net.reshape()
    assert net.blobs["a"].shape == net.blobs["b"].data.shape == (7, 3, 2, 2)


def test_a_net_recovers_from_a_wrong_shape(build):
    net, x = build(*CHAIN), normal(*SHAPE)
    net.blobs["x"].reshape(2, 4, 4, 5)
    with pytest.raises(caffelike.ShapeError, match="`a`"):
        net.forward()
    net.blobs["x"].reshape(SHAPE)
    assert_close(net.forward(x=x)["b"], mix(net, "b", relu(mix(net, "a", x))))


def test_arrays_outlive_their_net(build):
    net, x = build(*CHAIN), normal(*SHAPE)
    wanted = net.forward(x=x)["b"]
    array, blob = net.blobs["b"].data, net.blobs["x"]
    del net
    gc.collect()
    assert_close(array, wanted)
    assert_close(blob.data, x)


class Gain(caffelike.Layer):
    def setup(self, bottom, top):
        self.blobs.add_blob(1)
        self.blobs[0].data[0] = float(self.param_str)

    def reshape(self, bottom, top):
        top[0].reshape(*bottom[0].shape)

    def forward(self, bottom, top):
        self.input = bottom[0].data.copy()
        top[0].data[...] = self.blobs[0].data * self.input

    def backward(self, top, propagate_down, bottom):
        self.blobs[0].diff[...] += np.vdot(top[0].diff, self.input)
        bottom[0].diff[...] = self.blobs[0].data * top[0].diff


@pytest.mark.parametrize("top", ["a", "g"], ids=["in place", "apart"])
def test_a_python_layer_between_built_in_ones(build, top):
    settings = f'python_param {{ module: "{__name__}" layer: "Gain" param_str: "3" }}'
    gain = layer("Python", "gain", "a", top, settings)
    net = build(mixer("a", "x"), gain, mixer("b", top), layer("Eltwise", "sum", "b x"))
    for shape in (SHAPE, (1, 3, 2, 2)):
        x, dy = normal(*shape), normal(*shape, seed=1)
        net.blobs["x"].reshape(shape)
        net.clear_param_diffs()
        assert_close(net.forward(x=x)["sum"], mix(net, "b", 3 * mix(net, "a", x)) + x)
        assert_close(net.backward(sum=dy)["x"], unmix(net, "a", 3 * unmix(net, "b", dy)) + dy)
        wanted = np.vdot(unmix(net, "b", dy), mix(net, "a", x))
        assert_close(net.params["gain"][0].diff, [wanted], 1e-4)


def test_a_callback_can_change_a_blob_in_mid_pass(build):
    net, x = build(*CHAIN), normal(*SHAPE)

    def flip(index):
        if net._layer_names[index] == "a":
            net.blobs["a"].data[...] *= -1

    net.after_forward(flip)
    assert_close(net.forward(x=x)["b"], mix(net, "b", relu(-mix(net, "a", x))))


def test_a_blob_on_its_own_keeps_its_values_as_long_as_they_fit():
    blob = caffelike.Blob((2, 3))
    blob.data[...] = np.arange(6).reshape(2, 3)
    blob.reshape(2, 2)
    assert blob.data.tolist() == [[0, 1], [2, 3]] and not blob.diff.any()
    blob.reshape(6)
    assert blob.data.tolist() == [0, 1, 2, 3, 4, 5]
    blob.reshape(7)
    assert not blob.data.any()


def test_parameters_can_be_swapped_between_nets_and_put_back(build):
    one, other, x = build(*CHAIN, phase=caffelike.TEST), build(*CHAIN), normal(*SHAPE)
    ours, theirs = one.params["b"], other.params["b"]
    before, hidden = one.forward(x=x)["b"], relu(mix(one, "a", x))
    swapped = mix(other, "b", hidden)
    ours[:], theirs[:] = theirs[:], ours[:]
    assert_close(one.forward(x=x)["b"], swapped)
    for index in (0, 1):
        ours[index] = theirs[index]
    assert_close(one.forward(x=x)["b"], before)
    theirs[1].data[...] += 1
    assert_close(one.forward(x=x)["b"], before + 1)


def test_a_parameter_that_does_not_fit_is_refused(build):
    net = build(mixer("a", "x", 'param { name: "w" }'), mixer("b", "a", 'param { name: "w" }'))
    with pytest.raises(caffelike.ShapeError, match=r"`a\[1\]` has the shape \(3,\)"):
        net.params["a"][1] = net.params["a"][0]
    with pytest.raises(caffelike.UsageError, match="not a ndarray"):
        net.params["a"][1] = np.zeros(3)
    with pytest.raises(caffelike.UsageError, match="shared by name"):
        net.params["a"][0] = net.params["b"][0]


def test_a_large_branch_says_that_a_solver_step_did_not_store_its_diff(build, caplog):
    net = build(mixer("a", "x", "loss_weight: 1"), mixer("b", "x", "loss_weight: 1"))
    net.blobs["x"].reshape(2, 3, 100, 100)
    shares = [unmix(net, name, np.ones((2, 3, 100, 100))) for name in "ab"]
    for wanted in (sum(shares), shares[0]):
        net.forward()
        model_of(net).backward(merge_fan_outs=True)
        assert_close(net.blobs["x_input_0_split_0"].diff, wanted)
    assert caplog.text.count("shows the summed diff") == 1
