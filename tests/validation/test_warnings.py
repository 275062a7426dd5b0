"""What runs but is surely not meant. The in-place cases were each run in Caffe 1.0."""

import pytest

import caffelike
from tests.validation.samples import NET, SOLVER, before, changed, layer

FILLER = 'weight_filler {\n      type: "msra"\n    }'
PYTHON = '"Python" python_param { module: "absent" layer: "Cost" }'
DEPLOY = NET[: NET.index('layer {\n  name: "cost"')].replace(FILLER, "")
FROZEN = "param { lr_mult: 0 } param { lr_mult: 0 }"


def after_gate(kind, more=""):
    return before("shrink", layer("extra", kind, "edges", "edges", more))


def reading(blob, text):
    return changed(text, 'bottom: "votes"\n', f'bottom: "{blob}"\n')


def normalized(setting):
    return changed(NET, '"ReLU"', f'"BatchNorm" batch_norm_param {{ {setting} }}')


NETS = [
    (normalized("eps: -1"), "odd-setting", 27, "NaN"),
    (normalized("moving_average_fraction: 99"), "odd-setting", 27, "0 to 1"),
    (changed(NET, FILLER, ""), "no-filler", 17, "weight_filler"),
    (changed(NET, 'type: "msra"', "value: 0.1"), "no-filler", 20, "constant"),
    (changed(NET, 'type: "msra"', "std: 0.01"), "ignored-setting", 21, "gaussian"),
    (changed(NET, '"ReLU"', '"ReLU" elu_param { alpha: 2 }'), "ignored-setting", 27, "relu_param"),
    (changed(NET, 'name: "gate"', 'name: "edges"'), "duplicate-name", 26, "line 12"),
    (changed(NET, '"SoftmaxWithLoss"', PYTHON), "no-loss-weight", 49, "loss_weight: 1"),
    (changed(NET, '"SoftmaxWithLoss"', '"Accuracy"'), "no-loss", 49, "SoftmaxWithLoss"),
    (changed(NET, 'top: "cost"', 'top: "cost" loss_weight: 0'), "no-loss", 49, "loss_weight"),
    (
        reading("p", before("cost", layer("p", "Softmax", "votes", "p"))),
        "double-activation",
        52,
        "`votes`",
    ),
    (changed(NET, "SoftmaxWithLoss", "MultinomialLogisticLoss"), "odd-loss-input", 51, "raw"),
    (changed(NET, "num_output: 3", "num_output: 1"), "single-class", 51, "sigmoid"),
    (changed(NET, "kernel_size: 2", "kernel_size: 1"), "empty-window", 36, "10x10"),
    (changed(NET, 'top: "edges"\n}', 'top: "gated"\n}'), "unused-layer", 29, "`shrink`"),
    (
        NET.replace('"Convolution"', f'"Convolution" {FROZEN}').replace(
            '"InnerProduct"', f'"InnerProduct" {FROZEN}'
        ),
        "nothing-learns",
        40,
        "lr_mult",
    ),
    (
        changed(
            after_gate("BatchNorm", "batch_norm_param { use_global_stats: true }"), "ReLU", "Bias"
        ),
        "frozen-statistics",
        31,
        "use_global_stats",
    ),
    (
        changed(after_gate("BatchNorm", "frozen: true"), "ReLU", "Bias"),
        "frozen-statistics",
        31,
        "frozen",
    ),
    (after_gate("BatchNorm"), "unsafe-in-place", 31, "gradient of `gate`"),
    (changed(after_gate("Dropout"), "ReLU", "Sigmoid"), "unsafe-in-place", 31, "`gate`"),
    (changed(NET, "ReLU", "Power"), "unsafe-in-place", 29, "Power"),
    (changed(NET, "ReLU", "AbsVal"), "unsafe-in-place", 29, "refuses"),
    (
        before("gate", 'layer { name: "s" type: "Silence" bottom: "edges" }\n'),
        "unsafe-in-place",
        30,
        "refuses",
    ),
    (
        before("shrink", layer("f", "Flatten", "edges", "f"), layer("t", "TanH", "f", "f")),
        "unsafe-in-place",
        32,
        "`shrink` reads",
    ),
    (changed(NET, "shapes", "r\udce9seau"), "encoding", 1, "r\u00e9seau"),
    (changed(NET, "num_output: 6", "num_output: 010"), "odd-number", 18, "read as 8"),
]


@pytest.mark.parametrize(("text", "code", "line", "words"), NETS, ids=[case[1] for case in NETS])
def test_a_trained_net_gets_one_warning(write, text, code, line, words):
    write("net.prototxt", text)
    found = caffelike.validate(write("solver.prototxt", SOLVER))
    assert [(item.severity, item.code, item.line) for item in found] == [("warning", code, line)]
    assert words in f"{found[0].message} {found[0].hint}"


@pytest.mark.parametrize(
    ("old", "new", "code", "line", "words"),
    [
        ("gamma: 0.5\n", "", "zero-rate", 3, "iteration 200"),
        ("stepsize: 200", "stepsize: 2", "zero-rate", 4, "epochs"),
        ("base_lr: 0.05\n", "", "zero-rate", 2, "base_lr"),
        ("max_iter: 600\n", "", "odd-setting", 1, "max_iter"),
        ("max_iter: 600", "max_iter: 60", "ignored-setting", 5, "never drops"),
        ("gamma: 0.5", "gamma: 10", "odd-setting", 4, "grow"),
        ("max_iter", "power: 1\nmax_iter", "ignored-setting", 6, "inv, poly"),
        ("max_iter", "test_interval: 9\nmax_iter", "ignored-setting", 6, "test_iter"),
        ("max_iter", 'monitor: "top1"\nmax_iter', "ignored-setting", 6, "snapshot_best"),
        ("max_iter", 'type: "Adam"\nmax_iter', "odd-setting", 6, "momentum: 0.9"),
        ("max_iter", "momentum: 9\nmax_iter", "odd-setting", 6, "never fade"),
    ],
)
def test_a_solver_gets_one_warning(only_finding, old, new, code, line, words):
    only_finding("solver.prototxt", changed(SOLVER, old, new), "warning", code, line, words)


@pytest.mark.parametrize(
    "text",
    [
        DEPLOY,
        changed(DEPLOY, '"ReLU"', '"BatchNorm" batch_norm_param { use_global_stats: true }'),
        changed(DEPLOY, "ReLU", "Power"),
        after_gate("Dropout"),
        before(
            "gate", layer("n", "BatchNorm", "edges", "edges"), layer("s", "Scale", "edges", "edges")
        ),
        changed(NET, 'type: "xavier"', 'type: "constant"'),
        changed(NET, '"SoftmaxWithLoss"', PYTHON + " loss_weight: 1"),
    ],
    ids=range(7),
)
def test_what_is_sound_gets_no_warning(write, text):
    assert caffelike.validate(write("net.prototxt", text)) == []


def test_many_layers_with_one_fault_share_a_warning(write):
    plain = "convolution_param { num_output: 6 kernel_size: 1 }"
    layers = [layer(f"c{n}", "Convolution", f"c{n - 1}", f"c{n}", plain) for n in range(1, 7)]
    text = before("shrink", *layers).replace('"c0"', '"edges"').replace('"c6" conv', '"deep" conv')
    text = changed(text, '"Pooling"\n  bottom: "edges"', '"Pooling"\n  bottom: "deep"')
    [warning] = caffelike.validate(write("net.prototxt", text))
    assert "`c1`" in warning.message
    assert "`c4` and 2 more" in warning.message


def test_the_two_data_layers_are_compared(write):
    feed = 'layer {{ name: "feed" type: "Data" top: "image" top: "kind" include {{ phase: {} }} '
    feed += 'data_param {{ source: "absent" batch_size: 4 }} transform_param {{ {} }} }}\n'
    rest = NET[NET.index('layer {\n  name: "edges"') :]
    text = feed.format("TRAIN", "scale: 0.004") + feed.format("TEST", "") + rest
    found = caffelike.validate(write("net.prototxt", text))
    assert [(item.code, item.line) for item in found if item.code != "missing-data"] == [
        ("preprocessing-differs", 2)
    ]


def test_a_net_sized_for_deployment_is_not_refused_for_its_training_phase(only_finding):
    text = """
    layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [1, 9] } } }
    layer { name: "t" type: "DummyData" top: "t" dummy_data_param { shape { dim: [1, 4] } }
            include { phase: TRAIN } }
    layer { name: "l" type: "EuclideanLoss" bottom: ["x", "t"] include { phase: TRAIN } }"""
    only_finding("net.prototxt", text, "warning", "shape-mismatch", 5, "TRAIN phase")


def test_weights_are_held_against_the_net(write):
    caffelike.Net("net.prototxt", caffelike.TRAIN).save("w.caffemodel")

    def codes(text):
        found = caffelike.validate(write("other.prototxt", text), weights="w.caffemodel")
        return [(item.code, item.line) for item in found]

    assert codes(changed(NET, FILLER, "")) == []
    assert codes(changed(NET, "num_output: 6", "num_output: 7")) == [
        ("weights-shape", 13),
        ("weights-shape", 39),
    ]
    assert codes(changed(NET, 'name: "vote"', 'name: "poll"')) == [("missing-weights", 39)]
    assert codes(NET.replace('name: "', 'name: "new_')) == [("no-matching-weights", 1)]


def test_python_layers_run_only_on_request(write, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    write("exploding_layer.py", "raise OSError('imported')")
    more = 'python_param { module: "exploding_layer" layer: "Gate" }'
    write("net.prototxt", changed(NET, '"ReLU"', f'"Python" {more}'))
    assert caffelike.validate("net.prototxt") == []
    [error] = caffelike.validate("net.prototxt", import_python=True)
    assert (error.code, error.line) == ("python-error", 27)
    assert "OSError: imported" in error.message


def test_a_field_that_the_oldest_format_ignores_is_reported_once(only_finding, caplog):
    text = """input: "x" input_dim: [1, 1, 4, 4]
    layers { bottom: "x" top: "y" layer { name: "a" type: "relu" kernelsize: 3 } }"""
    only_finding("old.prototxt", text, "warning", "unused-field", 2, "kernelsize")
    assert not caplog.records
    caffelike.Net("old.prototxt", caffelike.TEST)
    assert caplog.text.count("unused-field") == 1


X = 'input: "x" input_shape { dim: [1, 2] }\n'


def hint_for_type(write, kind):
    text = X + f'layer {{ name: "y" type: "{kind}" bottom: "x" top: "y" }}'
    return caffelike.validate(write("one.prototxt", text))[0].hint


LOOKALIKES = """Flip CSVData Mish SELU CELU CReLU HSigmoid LogSoftmax Softmin ArgMin SwitchNorm
    SmoothL2Loss PRROIPooling Unpooling Splice Dropout2d BiLSTM Col2im ReLU1"""


@pytest.mark.parametrize("kind", sorted(set(LOOKALIKES.split()) - set(caffelike.layer_type_list())))
def test_no_hint_proposes_a_layer_that_computes_something_else(write, kind):
    assert "did you mean" not in hint_for_type(write, kind)


@pytest.mark.parametrize(
    ("kind", "meant"),
    [
        ("Convolutoin", "`Convolution`"),
        ("Poling", "`Pooling`"),
        ("Sigmoyd", "`Sigmoid`"),
        ("inner_product", "`InnerProduct`"),
        ("RLeU", "`ReLU`"),
        ("DropoutLayer", "`Dropout`"),
        ("AvgPool2d", "`pool: AVE`"),
    ],
)
def test_a_slip_or_another_librarys_name_gets_the_right_type(write, kind, meant):
    assert meant in hint_for_type(write, kind)


def test_layers_without_parameters_may_share_a_name(write):
    text = (
        X
        + """layer { name: "act" type: "TanH" bottom: "x" top: "y" }
                  layer { name: "act" type: "Sigmoid" bottom: "y" top: "z" }"""
    )
    assert caffelike.validate(write("two.prototxt", text)) == []


@pytest.mark.parametrize(
    "text",
    [
        "layers { type: PRELU }",
        "layers { type: SOFTMIN }",
        'layers { layer { name: "a" type: "prelu" } }',
        'net: "net.prototxt" base_lr: 1 lr_policy: "fixed" max_iter: 1 type: "Adamax"',
    ],
)
def test_nor_does_a_hint_for_an_old_layer_or_a_solver(write, text):
    (error,) = [item for item in caffelike.validate(write("f", text)) if item.severity == "error"]
    assert "did you mean" not in (error.hint or "")
