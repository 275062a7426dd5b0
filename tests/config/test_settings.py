"""`--set` and `variables=`, for nets and for solvers."""

import json
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.cli import main
from caffelike.config import kind_of, load_net, load_solver
from caffelike.config.solver_nets import nets_of
from caffelike.diagnostics import Source

NET = """\
variables: {batch: 2, widths: [3, 4], gamma: 1, filler: {type: xavier}}
layer:
  - {name: x, type: Input, input_param: {shape: {dim: [$batch, 5]}}}
  - {name: fc, repeat: $widths, type: InnerProduct,
     inner_product_param: {num_output: $(item * gamma), weight_filler: $filler}}
  - {name: loss, type: Reduction, loss_weight: 1}
"""
SOLVER = "base_lr: 0.1\nlr_policy: step\nstepsize: 2\ngamma: 0.5\nmax_iter: 1\n"
INLINE = SOLVER + "net_param:\n" + "".join(f"  {line}\n" for line in NET.splitlines())


@pytest.fixture(autouse=True)
def files(write):
    write("net.yaml", NET)
    write("solver.yaml", SOLVER + "net: net.yaml")
    write("inline.yaml", INLINE)


def status_of(line):
    with pytest.raises(SystemExit) as stopped:
        main(line.split())
    return stopped.value.code


@pytest.mark.parametrize(
    ("variables", "widths"),
    [
        (["widths=7,8,9"], [7, 8, 9]),
        (["widths = [7, 8]", "gamma=2"], [14, 16]),
        (["widths=7"], [7]),
        (["widths="], []),
        ({"widths": (7, 8)}, [7, 8]),
        ({"widths": np.arange(1, 3), "gamma": np.float32(2)}, [2, 4]),
    ],
)
def test_a_setting_replaces_a_variable(variables, widths):
    layers = load_net("net.yaml", variables=variables).message.layer[1:-1]
    assert [layer.inner_product_param.num_output for layer in layers] == widths


@pytest.mark.parametrize("variables", [["filler={type: a$b}"], {"filler": {"type": "a$b"}}])
def test_a_setting_may_be_a_mapping_and_is_never_expanded(variables):
    layer = load_net("net.yaml", variables=variables).message.layer[1]
    assert layer.inner_product_param.weight_filler.type == "a$b"


def test_a_setting_without_a_value_is_not_taken_for_null():
    with pytest.raises(caffelike.ConfigError, match="this setting has no value"):
        load_net("net.yaml", variables=["gamma="])


def test_python_reaches_the_variables():
    options = {"engine": "numpy", "variables": {"batch": 9}}
    solvers = [caffelike.get_solver("solver.yaml", **options)]
    solvers.append(caffelike.SGDSolver("inline.yaml", **options))
    for net in (caffelike.Net("net.yaml", **options), *(solver.net for solver in solvers)):
        assert net.blobs["fc"].shape == (9, 4)
    assert caffelike.validate("solver.yaml", variables={"batch": -1})[-1].file == "net.yaml"


@pytest.mark.parametrize("file", ["net.yaml", "solver.yaml", "inline.yaml"])
def test_an_unknown_variable_is_an_error_with_a_hint(file):
    for options in ({"variables": {"bacth": 1}}, {"overrides": ["bacth=1"]}):
        (found,) = [
            item for item in caffelike.validate(file, **options) if item.severity == "error"
        ]
        assert (found.code, found.hint) == ("unknown-variable", "did you mean `batch`?")


def test_a_plain_net_has_no_variables_and_values_must_be_data():
    with pytest.raises(caffelike.ConfigError, match="has no variable `batch`"):
        caffelike.Net("net.prototxt", variables={"batch": 1})
    for wrong in ({"batch": object()}, {"batch": float("nan")}, 3, [3]):
        with pytest.raises(caffelike.UsageError):
            caffelike.Net("net.yaml", variables=wrong)


@pytest.mark.parametrize("file", ["solver.yaml", "inline.yaml"])
def test_a_solvers_field_comes_before_its_nets_variable(file):
    def gamma_and_width(*settings):
        solver = load_solver(file, settings)
        last = nets_of(solver).train.config.message.layer[-2]
        return solver.message.gamma, last.inner_product_param.num_output

    assert gamma_and_width("gamma=2") == (2, 4)
    assert gamma_and_width("variables.gamma=2") == (0.5, 8)
    assert "ambiguous-setting" in {
        it.code for it in caffelike.validate(file, overrides=["gamma=2"])
    }
    (found,) = caffelike.validate(file, overrides=["base_rl=2"])
    assert found.hint == "did you mean `base_lr`?"


def test_a_solvers_variables_come_first_and_go_to_its_nets(write):
    head = "variables: {max_iter: 3, batch: $(2 * max_iter)}\n"
    for text in (SOLVER + "net: net.yaml", INLINE):
        write("own.yaml", head + text.replace("max_iter: 1", "max_iter: $(max_iter + 1)"))
        solver = load_solver("own.yaml", ["max_iter=5"])
        first = nets_of(solver).train.config.message.layer[0]
        assert (solver.message.max_iter, first.input_param.shape[0].dim) == (6, [10, 5])


@pytest.mark.parametrize(
    "line",
    [
        "train --solver solver.yaml --engine numpy",
        "test --model net.yaml --weights w.caffemodel --iterations 1 --engine numpy",
        "time --model net.yaml --iterations 1 --engine numpy",
        "extract_features w.caffemodel net.yaml fc db 1 lmdb --engine numpy",
        "export --model net.yaml --output n.onnx --no-check --engine numpy --blob fc",
        "params --model net.yaml",
        "validate net.yaml",
        "summary inline.yaml",
        "draw inline.yaml n.svg",
        "convert solver.yaml flat.prototxt --expand",
    ],
)
def test_every_command_takes_set(line, capsys):
    caffelike.Net("net.yaml", engine="numpy", variables={"widths": [6]}).save("w.caffemodel")
    assert status_of(f"{line} --set widths=6") == 0
    assert status_of(f"{line} --set widhts=6") == 1
    assert "did you mean `widths`?" in "".join(capsys.readouterr())


def test_an_expanded_solver_holds_its_net(capsys):
    assert status_of("convert solver.yaml flat.prototxt --expand --set batch=7") == 0
    assert "$" not in Path("flat.prototxt").read_text()
    assert status_of("summary flat.prototxt --format json") == 0
    assert json.loads(capsys.readouterr().out)["layers"][0]["tops"] == {"x": [7, 5]}


@pytest.mark.parametrize("text", [SOLVER + "net: net.yaml", INLINE, "import: net.yaml"])
def test_a_variable_that_replaces_nothing_and_is_not_read_gets_a_warning(text, write):
    def hints(name):
        found = caffelike.validate(write("a.yaml", f"variables: {{{name}: 8}}\n{text}"))
        return [item.hint for item in found if item.code == "unused-variable"]

    assert (hints("batch"), hints("bacth")) == ([], ["did you mean `batch`?"])


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("import: solver.yaml\nvariables: {batch: 3}", "solver"),
        ("import: net.yaml\nvariables: {display: 3}", "net"),
        (NET.replace("gamma: 1", "net: 1, display: 1, snapshot: 1"), "net"),
        ("net: net.yaml\nblock: {name: b, layer: []}", "solver"),
    ],
)
def test_variables_and_imports_do_not_hide_what_a_file_is(text, kind):
    assert kind_of(Source("a.yaml", text)) == kind
