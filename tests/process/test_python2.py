"""Code for Python 2 is told apart from other mistakes, and the manual's steps convert it."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import caffelike
from caffelike.cli import main
from caffelike.process.python2 import diagnose
from tests.support import net_from_text

MANUAL = Path(__file__).parents[2] / "docs/guides/old-projects.md"
SIGNS = {
    "print 'a'": "parentheses",
    "if 1: print 'a', 1": "parentheses",
    "print '{}'.format(1),": "parentheses",
    "print 1, \\\n  2": "parentheses",
    "try: pass\nexcept OSError, e: pass": "as e",
    "raise ValueError, 'a'": "raise E(text)",
    "f = lambda (a, b): a": "tuple",
    "x = 10L": "`L`",
    "x = 0755": "octal",
    "x = 1 <> 2": "`!=`",
    "if 1:\n        x = 1\n\ty = 2": "tabs",
    "if 1:\n    if 1:\n\tx = 1": "tabs",
    "xrange(2)": "`xrange`",
    "import cPickle": "`cPickle`",
    "from itertools import izip": "`izip`",
    "{}.iteritems()": "`iteritems`",
    "{1: 2}.keys()[0]": "lists",
    "len(map(str, []))": "lists",
    "[1] + range(2)": "lists",
    "iter([1]).next()": "next(x)",
    "print('{}').format(1)": "function",
    "import numpy as np; np.float": "`np.float`",
    "import time; time.clock()": "perf_counter",
    "import yaml; yaml.load('a: 1')": "safe_load",
    "x = [1, 2]; x[2 / 2]": "`//`",
    "[1, 2][: 2 / 2]": "`//`",
    "range(4 / 2)": "`//`",
    "import numpy as np; np.ones(3)[2 / 2]": "`//`",
    "import numpy as np; np.ones(np.round(2.2))": "`//`",
    "import io; io.BytesIO().write('a')": "bytes",
}


def failure_of(path):
    with pytest.raises(Exception) as raised:
        runpy.run_path(str(path))
    return raised.value


@pytest.mark.parametrize("code", SIGNS)
def test_a_sign_of_python_2_is_named_at_its_line(write, code):
    found = diagnose(failure_of(write("old.py", f"# a script\n{code}\n")))
    assert SIGNS[code] in found.message and "Python 2" in found.message
    assert Path(found.file).name == "old.py" and found.line >= 2


@pytest.mark.parametrize(
    "code", ["print('a' 1)", "x = ('10L' 0", "rnge(2)", "import nowhere", "[][1]", "if 1:\nx = 1"]
)
def test_other_mistakes_are_not_blamed_on_python_2(write, code):
    assert diagnose(failure_of(write("new.py", f"{code}\n"))) is None


LAYER = """\
import caffe, time, yaml, cPickle
import numpy as np
from steps import STEP

class Ramp(caffe.Layer):
    def setup(self, bottom, top):
\tself.count = yaml.load(self.param_str_)[str(self.phase)]
        print 'count:', self.count
        self.start = time.clock()
    def reshape(self, bottom, top):
        top[0].reshape(self.count / 2)
    def forward(self, bottom, top):
        top[0].data[...] = np.array([STEP * i for i in xrange(top[0].count)], np.float)
"""
NET = """layer { name: "ramp" type: "Python" top: "ramp"
  python_param { module: "%s" layer: "Ramp" param_str: "'TEST': 7" } }"""


def test_a_command_names_an_old_layer_without_a_traceback(write, capsys):
    write("old_ramp.py", LAYER)
    with pytest.raises(SystemExit, match="1"):
        main(["time", "--model", str(write("net.prototxt", NET % "old_ramp"))])
    assert re.search(r"old_ramp.py:7:\d+: error\[python-2\].*tabs", capsys.readouterr().err)


def test_a_failure_in_a_pass_keeps_its_type_and_gains_a_note(write, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    body = "class Ramp(caffe.Layer):\n    def forward(self, bottom, top): xrange(1)\n"
    write("late_ramp.py", f"import caffe\n{body}")
    with pytest.raises(NameError, match=r"late_ramp.py:3:5: error\[python-2\]"):
        net_from_text(NET % "late_ramp").forward()


def test_the_steps_of_the_manual_convert_a_layer(write, monkeypatch, tmp_path):
    pytest.importorskip("fissix")  # the CUDA stand-in's environment has none
    (tmp_path / "ramps").mkdir()
    write("ramps/__init__.py", "")
    write("ramps/steps.py", "STEP = 2L\n")
    layer = Path(write("ramps/layer.py", LAYER))
    steps = re.findall(r"```sh\n(.*?)```", MANUAL.read_text(), re.DOTALL)[-1]
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    listed = subprocess.check_output(["sh", "-ec", steps], cwd=tmp_path, text=True)
    assert listed.split(":")[:2] == ["./ramps/layer.py", "11"]

    path = write("net.prototxt", NET % "ramps.layer")
    with pytest.raises(caffelike.ShapeError, match="where Python 2 had `/`"):
        caffelike.Net(path, caffelike.TEST)
    layer.write_text(layer.read_text().replace(" / ", " // "))
    del sys.modules["ramps.layer"]
    assert caffelike.Net(path, caffelike.TEST).forward()["ramp"].tolist() == [0, 2, 4]


def test_validation_names_an_import_from_the_same_package(write, tmp_path):
    (tmp_path / "nested").mkdir()
    for name, text in {"__init__": "", "anchors": "", "layer": "import anchors\n"}.items():
        write(f"nested/{name}.py", text)
    (found,) = caffelike.validate(write("net.prototxt", NET % "nested.layer"), import_python=True)
    assert found.code == "python-2" and "`.anchors`" in found.message
