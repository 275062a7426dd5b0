"""Working out the deploy net."""

import pytest

from caffelike import ConfigError
from caffelike.config import parse
from caffelike.deploy import derive
from caffelike.diagnostics import Source
from caffelike.proto import pb

DATA = "Data > data label"
TRAIN = "include { phase: TRAIN }"


def net(*lines):
    """Each line is `Type bottoms > tops`, and perhaps `; settings`."""
    text = ""
    for line in lines:
        wiring, _, settings = line.partition(";")
        (kind, *bottoms), tops = (part.split() for part in wiring.split(">"))
        blobs = [f'bottom: "{name}"' for name in bottoms] + [f'top: "{name}"' for name in tops]
        text += f'layer {{ type: "{kind}" {" ".join(blobs)} {settings} }}\n'
    return parse(Source("net", text), pb.NetParameter())


CASES = {
    "a softmax takes the place of its loss": (
        [DATA, "ReLU data > fc", "Accuracy fc label > acc", "SoftmaxWithLoss fc label > loss"],
        ["ReLU", "Softmax"], ["prob"]),
    "data and loss may belong to TRAIN alone": (
        [f"{DATA}; {TRAIN}", "ReLU data > fc", f"SigmoidCrossEntropyLoss fc label > l; {TRAIN}"],
        ["ReLU", "Sigmoid"], ["prob"]),
    "a softmax that is there is used": (
        [DATA, "ReLU data > fc", "Softmax fc > p", "SoftmaxWithLoss fc label > loss"],
        ["ReLU", "Softmax"], ["p"]),
    "auxiliary heads go": (
        [DATA, "ReLU data > fc", "SoftmaxWithLoss fc label > main", "TanH data > aux",
         "SoftmaxWithLoss aux label > side; loss_weight: 0.3", "Accuracy aux label > acc"],
        ["ReLU", "Softmax"], ["prob"]),
    "every task stays": (
        ["HDF5Data > data a b", "ReLU data > x", "TanH data > y", "HingeLoss x a > one",
         "EuclideanLoss b y > two; loss_weight: 2"],
        ["ReLU", "TanH"], ["x", "y"]),
    "what prepares a target goes": (
        ["Data > data", "Flatten data > flat", "ReLU data > code", "TanH code > out",
         "EuclideanLoss flat out > loss"],
        ["ReLU", "TanH"], ["out"]),
    "a loss may be made of plain layers": (
        [DATA, "ReLU data > y", "Eltwise y label > gap", "Reduction gap > loss; loss_weight: 1"],
        ["ReLU"], ["y"]),
    "a Python loss is a loss": (
        [DATA, "ReLU data > y", "Python y label > loss; loss_weight: 1", "Python y label > score"],
        ["ReLU"], ["y"]),
    "a deploy net gains nothing": (
        ["Input > data label", "ReLU data > fc", f"SoftmaxWithLoss fc label > loss; {TRAIN}"],
        ["ReLU"], ["fc"]),
    "what is silenced is no output": (
        ["Input > data", "Slice data > a b", "Silence b >"], ["Slice"], ["a"]),
    "unless nothing else is left": (
        ["Input > data", "ReLU data > a", "TanH a > b", "Silence b >"], ["ReLU", "TanH"], ["b"]),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_only_what_predicts_is_kept(name):
    lines, types, outputs = CASES[name]
    deploy = derive(net(*lines))
    assert [feed.name for feed in deploy.feeds] == ["data"]
    assert [layer.param.type for layer in deploy.layers] == types
    assert deploy.outputs == outputs


def test_a_stage_chooses_among_the_layers():
    lines = "Input > x", 'ReLU x > a; include { stage: "a" }', 'TanH x > b; exclude { stage: "a" }'
    assert derive(net(*lines), stages=["a"]).outputs == ["a"]


def test_an_unknown_blob_is_named():
    with pytest.raises(ConfigError, match="did you mean `pool5`"):
        derive(net(DATA, "Pooling data > pool5"), outputs=["pool"])
