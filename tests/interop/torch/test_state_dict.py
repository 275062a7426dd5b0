"""Safetensors files as weights. Expected values follow the formulas in PyTorch's manual."""

import json
import logging
import struct

import numpy as np
import pytest
from safetensors.numpy import save_file

import caffelike
from tests.support import assert_close, net_from_text, normal

X = normal(2, 3, 4, 4, seed=9)
INPUT = 'variables {} layer { name: "x" type: "Input" input_param { shape { dim: [2, 3, 4, 4] } } }'
CONV = """layer { name: "conv1" type: "Convolution"
    convolution_param { num_output: 2 kernel_size: 1 bias_term: false } }"""
NORM = 'layer { name: "bn1" type: "BatchNorm" batch_norm_param { moving_average_fraction: 0.9 } }'
SCALE = 'layer { name: "any" type: "Scale" scale_param { bias_term: true } }'
STATE = {
    "conv1.weight": normal(2, 3, 1, 1, seed=1),
    "bn1.weight": normal(2, seed=2),
    "bn1.bias": normal(2, seed=3),
    "bn1.running_mean": normal(2, seed=4),
    "bn1.running_var": 1 + normal(2, seed=5) ** 2,
    "bn1.num_batches_tracked": np.array(7),
}


def linear(name, outputs, more=""):
    settings = f"inner_product_param {{ num_output: {outputs} axis: -1 {more} }}"
    return f'layer {{ name: "{name}" type: "InnerProduct" bottom: "x" {settings} }}'


def convolved():
    return np.einsum("nchw,oc->nhwo", X, STATE["conv1.weight"][..., 0, 0])


def normalized():
    standard = (convolved() - STATE["bn1.running_mean"]) / np.sqrt(STATE["bn1.running_var"] + 1e-5)
    return (standard * STATE["bn1.weight"] + STATE["bn1.bias"]).transpose(0, 3, 1, 2)


def only_output(net):
    (output,) = net.forward(x=X).values()
    return output


@pytest.fixture
def saved(tmp_path):
    def save(tensors):
        save_file(tensors, path := tmp_path / "model.safetensors")
        return str(path)

    return save


@pytest.fixture
def load(saved):
    def build(layers, tensors, phase=caffelike.TEST):
        net = net_from_text(INPUT + layers, phase)
        net.copy_from(saved(tensors))
        return net

    return build


@pytest.mark.parametrize(
    "norm",
    [
        NORM + SCALE,
        NORM + SCALE.replace('"any"', '"bn1" top: "bn1"'),
        NORM.replace("bn1", "statistics") + SCALE.replace("any", "bn1"),
        NORM + 'layer { type: "Scale" } layer { type: "Bias" }',
        NORM.replace("0.9", "0.9 scale_bias: true"),
        'layer { name: "bn1" type: "BN" }',
    ],
)
def test_batch_normalization_loads_in_each_of_its_forms(load, norm):
    assert_close(only_output(load(CONV + norm, STATE)), normalized())


def test_training_carries_on_from_the_running_mean(load):
    net = load(CONV + NORM + SCALE, STATE, caffelike.TRAIN)
    net.forward(x=X)
    total, _, count = (blob.data for blob in net.params["bn1"])
    assert_close(total / count, 0.9 * STATE["bn1.running_mean"] + 0.1 * convolved().mean((0, 1, 2)))


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "module._orig_mod.", "model.module."])
def test_the_prefixes_of_wrappers_are_dropped(load, prefix):
    net = load(CONV + NORM + SCALE, {prefix + key: values for key, values in STATE.items()})
    assert_close(only_output(net), normalized())


def test_a_prefix_that_the_net_has_too_is_kept(load):
    net = load(CONV.replace("conv1", "model.0"), {"model.0.weight": STATE["conv1.weight"]})
    assert_close(only_output(net), convolved().transpose(0, 3, 1, 2))


def test_a_transposed_inner_product_gets_a_square_weight_transposed(load):
    weight, bias = normal(4, 4), normal(4)
    net = load(linear("fc", 4, "transpose: true"), {"fc.weight": weight, "fc.bias": bias})
    assert_close(only_output(net), X @ weight.T + bias)


@pytest.mark.parametrize("key", ["ls", "ls.gamma", "ls.lambda1", "ls.weight"])
def test_a_layer_with_one_parameter_takes_it_under_its_usual_names(load, key):
    factors = normal(3, 1, 1)
    assert_close(
        only_output(load('layer { name: "ls" type: "Scale" }', {key: factors})), X * factors
    )


WEIGHT, BIAS = normal(6, 4, seed=6), normal(6, seed=7)
SPELLINGS = [["qkv"], ["in_proj"], ["q", "k", "v"], ["query", "key", "value"]]


@pytest.mark.parametrize("stored", SPELLINGS)
@pytest.mark.parametrize("declared", SPELLINGS)
def test_queries_keys_and_values_are_joined_or_parted(load, stored, declared):
    tensors = {
        f"attn.{name}{'_' if name == 'in_proj' else '.'}{key}": part
        for key, values in {"weight": WEIGHT, "bias": BIAS}.items()
        for name, part in zip(stored, np.split(values, len(stored)), strict=True)
    }
    net = load("".join(linear(f"attn.{name}", 6 // len(declared)) for name in declared), tensors)
    outputs = net.forward(x=X)
    joined = np.concatenate([outputs[f"attn.{name}"] for name in declared], axis=-1)
    assert_close(joined, X @ WEIGHT.T + BIAS)


def test_an_lstm_gets_its_gates_in_caffes_order(load):
    names = {"weight_ih": (8, 16), "weight_hh": (8, 2), "bias_ih": (8,), "bias_hh": (8,)}
    tensors = {f"rnn.{key}_l0": normal(*names[key], seed=i) for i, key in enumerate(names)}
    net = load(
        'layer { name: "cont" type: "Input" input_param { shape { dim: [2, 3] } } } layer { '
        'name: "rnn" type: "LSTM" bottom: ["x", "cont"] recurrent_param { num_output: 2 } }',
        tensors,
    )
    inputs, recurrent, *biases = tensors.values()
    hidden = cell = np.zeros((3, 2))
    for x in X.reshape(2, 3, 16):
        sums = x @ inputs.T + hidden @ recurrent.T + sum(biases)
        i, f, _, o = np.split(1 / (1 + np.exp(-sums)), 4, axis=1)
        cell = f * cell + i * np.tanh(sums[:, 4:6])
        hidden = o * np.tanh(cell)
    cont = np.float32([[0, 0, 0], [1, 1, 1]])
    assert_close(net.forward(x=X, cont=cont)["rnn"][-1], hidden)


def test_tied_weights_are_stored_once(load):
    tied = (linear(name, 6).replace("bottom", 'param { name: "w" } bottom') for name in "ab")
    net = load("".join(tied), {"a.weight": WEIGHT, "a.bias": BIAS, "b.bias": -BIAS})
    assert_close(net.forward(x=X)["b"], X @ WEIGHT.T - BIAS)


def test_what_was_loaded_skipped_and_left_is_reported(load, caplog):
    spare = {"fc.weight": WEIGHT, "fc.bias": BIAS, "embeddings.mask_token": BIAS}
    with caplog.at_level(logging.INFO, "caffelike"):
        load(CONV + NORM + SCALE + linear("head", 2), STATE | spare)
    assert caplog.messages[-1].endswith(
        "loaded `conv1`, `bn1`, `any`; skipped, as the net has no such layer: "
        "`embeddings.mask_token`, `fc`; left at their initial values: `head`"
    )


def without(key):
    return {name: values for name, values in STATE.items() if name != key}


MISFITS = [
    (NORM, STATE, r"`bn1` has no parameter for `bn1.bias`, `bn1.weight`(?s:.*)scale_bias: true"),
    (NORM + SCALE, STATE | {"conv1.bias": normal(2)}, "`conv1` has no parameter for `conv1.bias`"),
    (NORM + SCALE, without("bn1.running_var"), "`bn1` needs `bn1.running_var`"),
    (NORM + SCALE, without("bn1.bias"), "`any` needs `bn1.bias`"),
    (NORM + SCALE, STATE | {"bn1.bias": normal(5)}, r"`any` has the shape \(2,\), .* \(5,\)"),
    (NORM + SCALE, STATE | {"bn1.bias": np.int8([1, 2])}, "`any` cannot use the whole numbers"),
    ('layer { name: "bn1" type: "ReLU" }', STATE, "`bn1` has 0 parameter blobs"),
    ("", {"other.weight": WEIGHT}, "no layer in the weights file"),
]


@pytest.mark.parametrize(("layers", "tensors", "message"), MISFITS)
def test_a_misfit_is_named_and_changes_nothing(saved, tmp_path, layers, tensors, message):
    (declaration := tmp_path / "net.prototxt").write_text(INPUT + CONV + layers)
    net = caffelike.Net(str(declaration), caffelike.TEST)
    with pytest.raises(caffelike.CaffelikeError, match=message) as raised:
        net.copy_from(saved(tensors))
    assert not net.params["conv1"][0].data.any()
    found = caffelike.validate(declaration, weights=saved(tensors))
    assert raised.value.diagnostics[0].message in [item.message for item in found]


def test_a_solver_starts_from_the_file(saved, tmp_path):
    loss = 'layer { name: "loss" type: "Reduction" loss_weight: 1 }'
    (tmp_path / "net.prototxt").write_text(INPUT + CONV + NORM + SCALE + loss)
    settings = f'net: "net.prototxt" base_lr: 0.1 lr_policy: "fixed" weights: "{saved(STATE)}"'
    (tmp_path / "solver.prototxt").write_text(settings)
    solver = caffelike.get_solver(str(tmp_path / "solver.prototxt"))
    assert (solver.net.params["any"][1].data == STATE["bn1.bias"]).all()


def by_hand(dtype, content):
    table = json.dumps({"b": {"dtype": dtype, "shape": [3], "data_offsets": [0, len(content)]}})
    return struct.pack("<Q", len(table)) + table.encode() + content


def bias_from(path, content):
    path.write_bytes(content)
    net = net_from_text(INPUT + 'layer { name: "b" type: "Bias" }')
    net.copy_from(str(path))
    return net.params["b"][0].data.tolist()


@pytest.mark.parametrize(
    ("dtype", "content"),
    [
        ("BF16", bytes.fromhex("803f 20c0 003e")),
        ("F16", bytes.fromhex("003c 00c1 0030")),
        ("F64", struct.pack("<3d", 1, -2.5, 0.125)),
    ],
)
def test_other_precisions_load_under_any_file_name(tmp_path, dtype, content):
    assert bias_from(tmp_path / "blob", by_hand(dtype, content)) == [1, -2.5, 0.125]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (by_hand("F32", bytes(12))[:-1], "cut short or damaged"),
        (by_hand("F32", bytes(12))[:20], "cut short or damaged"),
        (by_hand("F32", bytes(8)), "cut short or damaged"),
        (by_hand("F8_E4M3", bytes(3)), "holds `b` as F8_E4M3"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(tmp_path, content, message):
    with pytest.raises(caffelike.CaffelikeError, match=message):
        bias_from(tmp_path / "model.safetensors", content)
