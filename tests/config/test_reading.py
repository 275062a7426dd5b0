"""Files as people save them, YAML's conveniences, and the limits."""

from pathlib import Path

import pytest
from google.protobuf import text_format

import caffelike
from caffelike.config import load_net, load_solver
from caffelike.config.solver_nets import nets_of
from caffelike.proto import pb
from tests.validation.samples import NET, SOLVER, YAML_NET

SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("  ", "\t").replace(": ", ":\t").encode(),
    "trailing blanks": lambda text: text.replace("\n", " \t\n\n").encode(),
    "pasted from the web": lambda text: text.replace("  ", "\xa0\xa0").encode(),
    "gbk comment": lambda text: f"# \u5377\u79ef\u5c42\n{text}".encode("gbk"),
    "latin-1 comment": lambda text: f"# r\xe9seau \x85 \x81 x\n{text}".encode("latin-1"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", ["net.prototxt", "net.yaml"])
def test_a_file_reads_the_same_however_it_was_saved(write, name, saved):
    text = YAML_NET if name.endswith("yaml") else NET
    config = load_net(write(name, SAVED[saved](text)))
    assert config.message == text_format.Parse(NET, pb.NetParameter())
    at = config.origin.where("layer", 4, "inner_product_param", "num_output")
    assert at.source.line(at.line)[at.column - 1] == "3"


def test_paths_may_hold_spaces_accents_and_doubled_backslashes(write):
    Path("mes mod\xe8les").mkdir()
    write("mes mod\xe8les/r\xe9seau 1.prototxt", NET)
    for separator in ("/", "\\\\"):
        solver = SOLVER.replace("net.p", f"mes mod\xe8les{separator}r\xe9seau 1.p")
        assert caffelike.validate(write("solver.prototxt", solver)) == []


def test_yaml_has_anchors_merges_and_values_typed_by_the_schema(write):
    text = """
x-unused: 1
pooling: &pooling {pool: ave, kernel_size: 3, stride: 2}
layer:
  - &first {name: on, type: Pooling, top: no, pooling_param: *pooling, loss_weight: 1e-4}
  - <<: *first
    name: 1.10
    propagate_down: [yes, Off]
    pooling_param: {<<: *pooling, stride: 1_0, pad: 1e1}
"""
    expected = """
    layer { name: "on" type: "Pooling" top: "no" loss_weight: 0.0001
            pooling_param { pool: AVE kernel_size: 3 stride: 2 } }
    layer { name: "1.10" type: "Pooling" top: "no" loss_weight: 0.0001 propagate_down: [true, false]
            pooling_param { pool: AVE kernel_size: 3 stride: 10 pad: 10 } }"""
    assert load_net(write("net.yml", text)).message == text_format.Parse(
        expected, pb.NetParameter()
    )


def test_overrides_replace_fields(write):
    settings = ["base_lr=1e-3", "stepvalue=5,9", "type=Adam", "train_state.stage=a", "gamma="]
    solver = load_solver(write("solver.prototxt", SOLVER + "stepvalue: 1"), settings).message
    assert solver.base_lr == pytest.approx(0.001)
    assert (solver.stepvalue, solver.type, solver.train_state.stage) == ([5, 9], "Adam", ["a"])
    assert not solver.HasField("gamma")
    with pytest.raises(caffelike.ConfigError, match="did you mean `base_lr`"):
        load_solver("solver.prototxt", ["baselr=1"])


def test_test_nets_come_in_caffes_order_with_their_states(write):
    write("other.prototxt", 'name: "file" state { level: 2 }')
    more = """test_net: "other.prototxt" test_net_param { name: "inline" } test_interval: 1
    test_iter: [1, 1, 1] test_state: [{}, { stage: "b" }, { phase: TRAIN }]"""
    train, tests = nets_of(load_solver(write("solver.prototxt", SOLVER + more)))
    assert train.state.phase == pb.TRAIN
    assert [(net.message.name, s.phase, s.level, s.stage) for net, s in tests] == [
        ("inline", pb.TEST, 0, []),
        ("file", pb.TEST, 2, ["b"]),
        ("shapes", pb.TRAIN, 0, []),
    ]


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
)
REFUSED = {
    "big.prototxt": (" " * (16 * 2**20 + 1), "too-large", "16 MiB"),
    "deep.prototxt": ("a {" * 5000, "too-large", "64 deep"),
    "closed.prototxt": ("a {" * 99 + "}" * 99, "too-large", "64 deep"),
    "deep.yaml": ("layer: " + "[" * 5000, "too-large", "64 deep"),
    "bomb.yaml": (ALIAS_BOMB, "too-large", "500,000"),
    "loop.yaml": ("layer: &a [*a]", "syntax", "anchor"),
    "page.prototxt": ("<!DOCTYPE html><html>", "bad-file", "web page"),
    "weights.prototxt": (b"\n\x03net\xa2\x06\x00\x01", "bad-file", "binary"),
    "conflict.prototxt": ("<<<<<<< HEAD\nname: 'a'\n=======\n", "syntax", "merge conflict"),
    "yaml.prototxt": (YAML_NET, "syntax", "YAML"),
    "empty.prototxt": ("", "missing-field", "no layers"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_hopeless_file_gets_one_refusal(write, name):
    content, code, words = REFUSED[name]
    [error] = caffelike.validate(write(name, content))
    assert (error.code, error.file) == (code, name)
    assert words in error.message


def test_the_errors_stop_at_a_hundred(write):
    found = caffelike.validate(write("net.prototxt", "".join(f"f{n}: 1\n" for n in range(900))))
    assert [item.code for item in found] == ["unknown-field"] * 100 + ["too-many-errors"]


def test_an_input_without_a_shape_is_passed_over_if_a_layer_makes_it(tmp_path):
    path = tmp_path / "net.prototxt"
    path.write_text('input: "x" layer { name: "in" type: "Input" top: "x" }')
    assert [layer.name for layer in load_net(path).message.layer] == ["in"]
