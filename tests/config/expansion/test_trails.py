"""An error inside a block shows the block's line and each use that led there, and only once."""

import json
from pathlib import Path

import pytest

import caffelike
from caffelike.cli import main
from tests.config.expansion.support import net_of

INNER = """\
block {
  name: "unit"
  arguments { width: 4 }
  layer { name: "conv" type: "Convolution"
          convolution_param { num_output: $width kernel_size: 1 } }
  layer { name: "sum" type: "Eltwise" bottom: ["conv", $input] }
}
"""
OUTER = """\
import: inner.prototxt
block:
  - name: stage
    arguments: {width: 4}
    layer:
      - {use: unit, repeat: 50, with: {width: $width}}
"""


def findings(*entries, old="", new=""):
    assert old in INNER
    Path("inner.prototxt").write_text(INNER.replace(old, new))
    Path("outer.yaml").write_text(OUTER)
    Path("net.yaml").write_text(net_of(*entries, head="import: outer.yaml"))
    return caffelike.validate("net.yaml")


@pytest.mark.parametrize(
    ("old", "new", "code", "line"),
    [
        ("$width ", "$widht ", "unknown-variable", 5),
        ("$width ", "$(width / 0) ", "bad-expression", 5),
        ("$width ", "$(width / 3) ", "bad-value", 5),
        ("kernel_size", "kernel_sise", "unknown-field", 5),
        ('"Eltwise"', '"Eltwyse"', "unknown-layer", 6),
        ('["conv"', '["cnov"', "unknown-blob", 6),
        ('["conv", $input]', '"conv"', "blob-count", 6),
        ("kernel_size: 1", "kernel_size: 2", "shape-mismatch", 6),
    ],
)
def test_an_error_shows_every_use_and_comes_once(old, new, code, line):
    (found,) = findings("{name: a, use: stage}", "{name: b, use: stage}", old=old, new=new)
    assert (found.code, found.file, found.line) == (code, "inner.prototxt", line)
    assert found.uses == [
        {"name": "a.0", "block": "unit", "index": 0, "file": "outer.yaml", "line": 6, "column": 15},
        {"name": "a", "block": "stage", "index": None, "file": "net.yaml", "line": 4, "column": 18},
    ]


def test_the_text_and_the_json_have_the_uses(capsys):
    (found,) = findings("{name: a, use: stage}", "{name: b, use: stage, with: {width: x}}")
    assert str(found).splitlines() == [
        "inner.prototxt:5:43: error[bad-value]: `num_output` takes a whole number, not `x`",
        "5 |           convolution_param { num_output: $width kernel_size: 1 } }",
        "  |                                           ^^^^^^",
        "  = in `b.0`, round 1 of 50 of the block `unit`, used at outer.yaml:6:15",
        "6 |       - {use: unit, repeat: 50, with: {width: $width}}",
        "  = in `b`, the block `stage`, used at net.yaml:5:18",
        "5 | - {name: b, use: stage, with: {width: x}}",
    ]
    with pytest.raises(SystemExit):
        main(["validate", "net.yaml", "--format", "json"])
    assert json.loads(capsys.readouterr().out)["diagnostics"][0]["uses"] == found.uses


def test_two_uses_with_mistakes_of_their_own_are_both_reported():
    found = findings(*(f"{{name: {n}, use: stage, with: {{width: {n}}}}}" for n in "xy"))
    assert [item.uses[-1]["line"] for item in found] == [4, 5]


def test_building_the_net_raises_the_same_error():
    (found,) = findings("{name: a, use: stage, with: {width: 5}}")
    with pytest.raises(caffelike.ShapeError) as raised:
        caffelike.Net("net.yaml", engine="numpy")
    assert str(raised.value) == str(found)
