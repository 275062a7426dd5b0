"""Fast layers as their authors meet them: settings, parameters, commands and mistakes."""

import ast
import pickle
import textwrap
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike import fast
from caffelike.config import load_net
from caffelike.config.writing import to_prototxt, to_yaml
from caffelike.deploy import derive
from tests.support import LayerCase, assert_close, normal

HEAD = """\
from __future__ import annotations
import enum, math
from typing import ClassVar, Literal
import numpy as np
from caffelike import fast

class Side(enum.Enum):
    LEFT = "l"
    RIGHT = "r"

"""
PROTOTXT = """\
layer {{ type: "Input" top: ["x", "y"] input_param {{ shape: [{{dim: [4, 1]}}, {{dim: 4}}] }} }}
layer {{ name: "mine" type: "Python" {blobs}
  python_param {{ module: "mine" layer: "Mine"
    {settings}
}} }}
"""
YAML = """\
layer:
  - {{name: in, type: Input, top: x, input_param: {{shape: {{dim: [4, 1]}}}}}}
  - {{name: mine, type: Python, bottom: x, top: z, python_param: {{module: mine, layer: Mine,
      {settings}}}}}
"""


def build(body, settings="", base="Layer", blobs='bottom: "x" top: "z"', file="net.prototxt"):
    body = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    Path("mine.py").write_text(f"{HEAD}class Mine(fast.{base}):\n{body}\n")
    template = YAML if file.endswith("yaml") else PROTOTXT
    Path(file).write_text(template.format(blobs=blobs, settings=settings))
    return caffelike.Net(file, caffelike.TRAIN)


def only_error(*args, **options):
    with pytest.raises(caffelike.CaffelikeError) as caught:
        build(*args, **options)
    (found,) = caught.value.diagnostics
    return found


SETTINGS = """
size: int
rate: float = 0.5
name: str = "none"
is_on: bool = False
mode: Literal["sum", "max"] = "sum"
side: Side = Side.LEFT
steps: list[int] = [1]
pair: tuple[float, str] = (0, "")
limit: float | None = 1.0
seen: ClassVar[list] = []

def forward(self, x):
    names = "size rate name is_on mode side steps pair limit phase".split()
    self.seen.append(repr([getattr(self, name) for name in names]))
    return x
"""
FIELDS = "size: 3, rate: 1e-3, name: '1.10', is_on: true, mode: max, side: r, steps: [2, 4], "
FIELDS += "pair: [1, b], limit: null"
AS_PYTHON = "{'size': 3, 'rate': 0.001, 'name': '1.10', 'is_on': True, 'mode': 'max', "
AS_PYTHON += "'side': 'RIGHT', 'steps': [2, 4], 'pair': [1, 'b'], 'limit': None}"
ALL_SET = "[3, 0.001, '1.10', True, 'max', <Side.RIGHT: 'r'>, [2, 4], (1.0, 'b'), None, 0]"


def last_seen():
    import mine

    return mine.Mine.seen.pop()


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("net.yaml", f"settings: {{{FIELDS}}}"),
        ("net.yaml", f'param_str: "{{{FIELDS}}}"'),
        ("net.prototxt", f"settings {{ {FIELDS.replace('[2, 4]', '2 steps: 4')} }}"),
        ("net.prototxt", f'param_str: "{FIELDS}"'),
        ("net.prototxt", f'param_str: "{AS_PYTHON}"'),
    ],
)
def test_settings_get_their_types_and_survive_conversion(file, settings):
    build(SETTINGS, settings, file=file)
    assert last_seen() == ALL_SET
    for name, write in (("again.prototxt", to_prototxt), ("again.yaml", to_yaml)):
        Path(name).write_text(write(load_net(file)))
        caffelike.Net(name, caffelike.TRAIN)
        assert last_seen() == ALL_SET


def test_settings_from_a_net_spec_and_from_variables():
    build(SETTINGS, "settings { size: 1 }")
    import mine

    settings = ast.literal_eval(AS_PYTHON) | {"size": np.int64(3), "side": mine.Side.RIGHT}
    x = caffelike.layers.Input(shape={"dim": [2]})
    y = caffelike.layers.Python(x, module="mine", layer="Mine", settings=settings)
    caffelike.Net(y.to_proto(), caffelike.TRAIN)
    assert last_seen() == ALL_SET

    text = YAML.format(settings=f"settings: {{{FIELDS.replace('size: 3', 'size: $(n + 1)')}}}")
    Path("net.yaml").write_text(f"variables: {{n: 2}}\n{text}")
    caffelike.Net("net.yaml", caffelike.TRAIN)
    assert last_seen() == ALL_SET


def test_settings_keep_their_defaults_and_one_value_makes_a_list():
    build(SETTINGS, "settings { size: 1 steps: 7 }")
    assert last_seen() == "[1, 0.5, 'none', False, 'sum', <Side.LEFT: 'l'>, [7], (0, ''), 1.0, 0]"


@pytest.mark.parametrize("file", ["net.prototxt", "net.yaml"])
@pytest.mark.parametrize("form", ["settings: {{ {} }}", 'param_str: "{}"'])
@pytest.mark.parametrize(
    ("fields", "under_caret", "words"),
    [
        ("sise: 3", "sise", "did you mean `size`?"),
        ("size: 1.5", "size", "takes a whole number"),
        ("size: [1, 2]", "size", "takes one value"),
        ("size: 1, rate: fast", "rate", "takes a number"),
        ("size: 1, is_on: 2", "is_on", "`true` or `false`"),
        ("size: 1, mode: maxx", "mode", "did you mean `max`?"),
        ("size: 1, steps: [1, x]", "steps", "takes a whole number"),
        ("size: 1, pair: 1", "pair", "takes 2 values"),
        ("rate: 1", "", "needs a value for `size`"),
    ],
)
def test_a_wrong_setting_is_pointed_at(file, form, fields, under_caret, words):
    found = only_error(SETTINGS, form.format(fields), file=file)
    assert (found.file, found.line) == (file, 4) or not under_caret
    assert found.span.source.text[found.span.offset :].startswith(under_caret)
    assert words in str(found)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ('param_str: "2"', "`name: value` pairs"),
        ('param_str: "size: 1" settings { size: 1 }', "has both"),
        ("settings { alpha: 1 }", "write `alpha: float = 0.5`"),
    ],
)
def test_other_mistakes_in_settings(settings, words):
    found = only_error("alpha = 0.5\ndef forward(self, x): return x", settings)
    assert (found.file, found.line) == ("net.prototxt", 4)
    assert words in str(found)


def line_of(found):
    assert Path(found.file).name == "mine.py"
    return found.span.source.line(found.line)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("z = x if x > 0 else 0", "fast.where"),
        ("z = max(x, 0)", "fast.maximum"),
        ("z = 0 < x < 1", "`&`"),
        ("z = np.exp(x)", "use `fast.exp`"),
        ("z = np.where(x > 0, x, 0)", "use `fast.where`"),
        ("z = np.sum(x)", "own `.sum`"),
        ("z = np.asarray(x)", "has no values"),
        ("z = math.exp(x)", "`fast.exp` for `math.exp`"),
        ("z = fast.abs(x)", "write `abs(x)`"),
        ("z = x.data", "an array has shape"),
        ("z = x[x > 0]", "where=mask"),
        ("x[0] = 1", "cannot be written to"),
        ("z = x[:, 3]", "cannot index"),
        ("z = x - y", "number of axes"),
        ("z = x - x[:3]", "(4, 1) and (3, 1) do not broadcast"),
        ("z = x @ x", "matrix product"),
        ("z = x.reshape(3, -1)", "cannot take the shape"),
        ("z = x.transpose(0)", "all the axes"),
        ("z = x.sum(2)", "has no axis 2"),
        ("z = x.sum(where=x.T)", "would spread"),
        ("z = x[:0].max()", "no values"),
        ("z = fast.concatenate([x, x.T])", "cannot concatenate"),
        ("z = x * 'two'", "not with 'two'"),
        ("z = x * fast.Parameter(1)", "attribute of `self`"),
        ("assert x.ndim == 4, 'needs pictures'", "needs pictures"),
        ("z = undefined", "NameError"),
    ],
)
def test_a_mistake_in_forward_is_pointed_at(line, words):
    body = f"def forward(self, x, y):\n    {line}\n    return z"
    found = only_error(body, blobs='bottom: ["x", "y"] top: "z"')
    assert line_of(found).strip() == line
    assert words in str(found)
    assert "in the layer `mine` (net.prototxt:2)" in str(found)


FORWARD = "\ndef forward(self, x): return x"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("def forward(self, x): x + 1", "leaves a top unset"),
        ("def forward(self, x): return x, x", "returns 2 arrays for 1 top"),
        ("def forward(self, bottom, top): pass", "has 1 bottom, but `forward` takes (bottom, top)"),
        ("def setup(self): pass" + FORWARD, "`setup` takes ()"),
        ("def backward(self, dy): pass" + FORWARD, "would never be called"),
        ("def __init__(self, size): pass" + FORWARD, "size"),
        ("forward: int = 1", "needs a method"),
        ("setup: bool = True" + FORWARD, "needs a method"),
        ("phase: float = 0.0" + FORWARD, "another name"),
        ("table: dict = {}" + FORWARD, "the type `dict`"),
        ("w = fast.Parameter('xaver', shape=(2, 2))" + FORWARD, "did you mean `xavier`?"),
        ("w = fast.Parameter((3, 4))" + FORWARD, "shape=(3, 4)"),
        ("w = fast.Parameter([1, 2], shape=3)" + FORWARD, "do not fit"),
        ("w = fast.Parameter(shape=3, per_channel=True)" + FORWARD, "from no `shape`"),
        ("def forward(self, x): return self.x\ndef setup(self, x): self.x = x", "kept from"),
        ("def forward(self, x): return x * np.random.random(x.shape)", "something else each time"),
        ("def forward(self, x): self.n += 1; return x / self.n\nn = 0", "something else each time"),
        ("def forward(self, x): self.w *= 2; return x\nw = fast.Parameter()", "only a solver"),
    ],
)
def test_a_mistake_in_the_class_is_pointed_at(body, words):
    found = only_error(body)
    assert line_of(found).strip() == body.splitlines()[0]
    assert words in str(found)


def test_a_setting_may_not_hide_a_method():
    found = only_error("scale: float = 1\ndef scale(self): pass" + FORWARD)
    assert "the setting `scale` hides" in found.message
    assert "scale" in line_of(found)


class Gated(fast.Layer):
    units: int
    gain = fast.Parameter(2.0)
    shift = fast.Parameter([1, 2, 3], per_channel=True)

    def setup(self, x):
        self.weight = fast.Parameter("xavier", shape=(self.units, x[0].size))
        self.bias = fast.Parameter({"type": "uniform", "min": 1, "max": 2}, shape=self.units)

    def forward(self, x):
        rows = (x * fast.exp(self.shift)).reshape(len(x), -1)
        return self.gain * (rows @ self.weight.T + self.bias)


GATED = 'type: "Gated" python_param { settings { units: 4 } }'


def test_parameters_come_in_order_and_are_filled(engine):
    caffelike.register("Gated")(Gated)
    case = LayerCase(engine, GATED, [x := normal(2, 3, 5)])
    gain, shift, weight, bias = (blob.data for blob in case.blobs)
    assert (gain, shift.tolist(), weight.shape) == (2, [1, 2, 3], (4, 15))
    assert 0 < abs(weight).max() <= np.sqrt(3 / 15) and 1 <= bias.min() < bias.max() <= 2
    assert_close(
        case.forward(), 2 * ((x * np.exp(shift)[:, None]).reshape(2, 15) @ weight.T + bias)
    )
    caffelike.check_gradients(Gated, [x], settings={"units": 4})


def test_a_net_spec_takes_settings_as_keywords():
    @caffelike.register("Line")
    class Line(fast.Layer):
        slope: float
        offsets: list[float]

        def forward(self, x):
            return self.slope * x + np.array(self.offsets)

    spec = caffelike.NetSpec()
    spec.x = caffelike.layers.Input(shape={"dim": [2]})
    spec.y = caffelike.layers.Line(spec.x, slope=3, offsets=[10, 20])
    net = caffelike.Net(spec.to_proto(), engine="numpy")
    assert net.forward(x=np.array([1, 2]))["y"].tolist() == [13, 26]


def test_a_net_can_be_copied():
    caffelike.register("Gated")(Gated)
    case = LayerCase("numpy", GATED, [normal(2, 3, 5)])
    expected = case.forward()
    assert_close(pickle.loads(pickle.dumps(case.net)).forward()["top0"], expected)


def test_parameters_keep_their_channels():
    caffelike.register("Gated")(Gated)
    net = LayerCase("numpy", GATED, [normal(2, 3, 5)]).net
    net.blobs["bottom0"].reshape(2, 1, 15)
    with pytest.raises(caffelike.ShapeError, match="has parameters for 3 channels"):
        net.reshape()
    net.blobs["bottom0"].reshape(1, 3, 5)
    assert net.forward()["top0"].shape == (1, 4)


def test_check_gradients_leaves_a_mask_alone():
    class Masked(fast.Loss):
        def forward(self, x, mask):
            return (x * x).mean(where=mask)

    caffelike.check_gradients(Masked, [[1, 2, 3], [0, 1, 1]])


LOSS_NET = """
layer { name: "in" type: "DummyData" top: ["x", "y"] dummy_data_param { shape { dim: [4, 2] } } }
layer { name: "fc" type: "InnerProduct" bottom: "x" top: "guess"
        inner_product_param { num_output: 2 weight_filler { type: "xavier" } } }
layer { name: "loss" type: "Python" bottom: ["guess", "y"] top: "loss"
        python_param { module: "mine" layer: "Mine" } }
"""
GAP = "    def forward(self, x, y): return abs(x - y - 3)\n"


@pytest.mark.parametrize(
    ("source", "is_plain_to_see"),
    [
        ("from caffelike import fast\nclass Mine(fast.Loss):\n", True),
        ("import caffe as c\nclass Base(c.fast.Loss): pass\nclass Mine(Base):\n", True),
        ("from caffelike.fast import Loss as L\nclass Mine(L):\n", True),
        ("from other import Base\nclass Mine(Base):\n", True),
        ("from other import *\nclass Mine(Base):\n", True),
        ("import other\nclass Mixin: pass\nclass Mine(Mixin, other.Base):\n", True),
        ("from kit import Base\nclass Mine(Base):\n", True),
        ("import other\nclass Mine(vars(other)['Base']):\n", False),
    ],
)
def test_a_loss_needs_no_loss_weight(write, source, is_plain_to_see):
    write("other.py", "from caffelike.fast import Loss as Base")
    Path("kit").mkdir()
    Path("kit/__init__.py").write_text("from .losses import Base")
    Path("kit/losses.py").write_text("from caffelike import fast\nclass Base(fast.Loss): pass")
    write("mine.py", f"open('was run', 'w').close()\n{source}{GAP}")
    write("net.prototxt", LOSS_NET)
    codes = [found.code for found in caffelike.validate("net.prototxt")]
    assert codes == ([] if is_plain_to_see else ["no-loss-weight"])
    assert not Path("was run").exists()
    assert derive(load_net("net.prototxt")).outputs == ["guess"]
    assert caffelike.validate("net.prototxt", import_python=True) == []
    net = caffelike.Net("net.prototxt", caffelike.TRAIN)
    assert net.forward()["loss"] == 3
    net.backward()
    assert net.params["fc"][1].diff.tolist() == [-0.5, -0.5]
