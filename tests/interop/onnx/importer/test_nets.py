"""The imported net as a net: its names, its weights, training it and exporting it."""

import numpy as np
import onnx
import onnxruntime
import pytest

import caffelike
from caffelike.cli import main
from caffelike.config import load_net
from caffelike.deploy import derive
from caffelike.interop.onnx.export import export
from tests.interop.onnx.importer.models import Imported, classifier, model
from tests.support import assert_close


def test_layers_are_named_after_modules_and_constants_are_frozen(tmp_path):
    layers = Imported(tmp_path, classifier()).layers
    names = "image mean stem.conv stem.bn stem.bn.scale stem.act gamma grid pool heads.0"
    assert [layer.name for layer in layers] == names.split()
    assert [x.name for x in layers if x.param and not x.param[0].lr_mult] == ["mean", "grid"]


def test_the_new_exporters_module_names_are_used(tmp_path):
    source = model("g (float[1, 3] x) => (float[1, 3] y) { a = Relu(x) y = Tanh(a) }")
    scopes = "['', 'body', 'body.act', 'relu']"
    source.graph.node[0].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    assert [x.name for x in Imported(tmp_path, source).layers] == ["x", "body.act", "tanh"]


def test_odd_names_stay_text(tmp_path):
    source = model("g (float[N, 3] x) => (float[N, 3] y) { y = Relu(x) }")
    names = '$in: {"x"}\n', "$(1 + 1)"
    source.graph.input[0].name = source.graph.node[0].input[0] = names[0]
    source.graph.output[0].name = source.graph.node[0].output[0] = names[1]
    source.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "if"
    net = Imported(tmp_path, source).net
    assert (*net.inputs, *net.outputs) == names


def test_unused_parts_and_inputs_are_no_outputs(tmp_path):
    text = """g (float[N, 4] x, float[N, 1] idle) => (float[N, 2] a, float[N, 2] b) {
        a, rest = Split<axis = 1>(x) b = Identity(a) }"""
    imported = Imported(tmp_path, model(text))
    assert imported.net.outputs == ["a", "b"]
    imported.check(x=(2, 4), idle=(2, 1))


def test_a_matrix_that_is_used_twice_is_shared(tmp_path):
    text = """g (int64[N, 3] ids) => (float[N, 3, 7] y) {
        e = Gather(table, ids) t = Transpose(table) y = MatMul(e, t) }"""
    assert Imported(tmp_path, model(text, table=(7, 4))).saved.parameters == 7 * 4


def test_quantized_weights_are_restored_and_learned(tmp_path):
    text = """g (int64[N, 3] ids) => (float[N, 3, 4] y) <float step = {0.03}> {
        table = DequantizeLinear(whole, step) y = Gather(table, ids) }"""
    imported = Imported(tmp_path, model(text, whole=np.arange(28, dtype=np.int8).reshape(7, 4)))
    assert (imported.types, imported.saved.parameters) == (["Embed"], 7 * 4)


def test_it_trains_every_weight_and_no_constant(tmp_path, write, engine):
    Imported(tmp_path, classifier(), engine=engine)
    write(
        "train.yaml",
        """
import: out/net.yaml
layer:
  - {name: label, type: Input, input_param: {shape: {dim: [$batch]}}}
  - {name: loss, type: SoftmaxWithLoss, bottom: [logits, label]}
""",
    )
    settings = "variables: {batch: 8}\nnet: train.yaml\nbase_lr: 0.1\nlr_policy: fixed\n"
    solver = caffelike.get_solver(
        write("solver.yaml", f"{settings}weights: out/weights.caffemodel")
    )
    net, labels = solver.net, np.arange(8) % 2
    noise = np.random.default_rng(0).standard_normal((8, 3, 6, 6))
    net.blobs["image"].data[...] = noise + labels[:, None, None, None]
    net.blobs["label"].data[...] = labels
    before = {name: [x.data.copy() for x in blobs] for name, blobs in net.params.items()}
    first = float(net.forward()["loss"])
    solver.step(40)
    assert net.forward()["loss"] < first / 4
    for name, blobs in net.params.items():
        moved = [(x.data != old).any() for x, old in zip(blobs, before[name], strict=True)]
        assert any(moved) == (name not in ("mean", "grid"))


def test_what_is_exported_imports_again(tmp_path):
    first = Imported(tmp_path, classifier())
    export(derive(load_net(first.folder / "net.yaml")), first.weights, tmp_path / "again.onnx")
    (tmp_path / "second").mkdir()
    second = Imported(tmp_path / "second", onnx.load(tmp_path / "again.onnx"))
    image = np.random.default_rng(0).standard_normal((1, 3, 6, 6), np.float32)
    (wanted,) = onnxruntime.InferenceSession(first.path).run(None, {"image": image})
    assert_close(second.forward(image=image)["logits"], wanted, 1e-5)


def test_the_command_says_what_it_made(tmp_path, capsys):
    onnx.save(classifier(), tmp_path / "m.onnx")
    arguments = [str(tmp_path / "m.onnx"), "--output", str(tmp_path / "m"), "--engine", "numpy"]
    with pytest.raises(SystemExit, match="0"):
        main(["import", *arguments, "--input", "image=4,3,6,6"])
    said = capsys.readouterr().out
    assert "10 layers, 130 parameters" in said
    assert "output  logits (4, 2)" in said
    assert "agrees with ONNX Runtime" in said
