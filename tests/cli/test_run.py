"""`import caffe` in scripts and in Python layers, with real processes."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import caffelike

LAYER = """
import caffe
from caffe.proto import caffe_pb2

class Phase(caffe.Layer):
    def reshape(self, bottom, top):
        top[0].reshape(1)

    def forward(self, bottom, top):
        if self.phase == caffe_pb2.TRAIN:
            raise KeyError("mine")
        top[0].data[0] = 7
"""
NET = 'layer { name: "p" type: "Python" top: "p" python_param { module: "mine" layer: "Phase" } }'
SCRIPT = """
import multiprocessing, sys
if __name__ == "__main__":
    sys.path.insert(0, "other")
import caffe, caffe.draw, caffe.proto.caffe_pb2 as pb, neighbour
from caffe import layers as L, params as P
from caffe._caffe import Net
from caffe.io import Transformer

if __name__ == "__main__":
    import caffelike
    assert caffe is caffelike and Net is caffelike.Net and caffe.io.__name__ == "caffelike.io"
    sys.path.remove("other")
    child = multiprocessing.get_context("spawn").Process(target=neighbour.greet)
    child.start()
    child.join()
    print(sys.argv, L.ReLU().to_proto().layer[0].type, P.Pooling.AVE, pb.TEST)
    sys.exit(3)
"""


@pytest.fixture
def python(tmp_path):
    def python(*arguments, **files):
        for name, text in files.items():
            path = tmp_path / f"{name.replace('__', '/')}.py"
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        environment = os.environ | {"PYTHONPATH": str(Path(caffelike.__file__).parent.parent)}
        command = [sys.executable, *arguments]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return python


def test_a_script_runs_unedited(python):
    done = python(
        *("-m", "caffelike", "run", "code/main.py", "-m", "--help", "-gpu=0"),
        code__main=SCRIPT,
        code__neighbour="import caffe\ndef greet(): print('child', caffe.__name__)",
        other__caffe="raise ImportError('a stale build of Caffe')",
    )
    wanted = "child caffelike\n['code/main.py', '-m', '--help', '-gpu=0'] ReLU 1 1\n"
    assert (done.stdout, done.stderr, done.returncode) == (wanted, "", 3)


def test_a_failing_module_shows_only_its_own_frames(python):
    done = python("-m", "caffelike", "run", "-m", "main", main="import caffe.absent")
    assert done.returncode == 1
    assert done.stderr.count('File "') == 1 and "No module named 'caffe.absent'" in done.stderr


def test_a_mistake_in_the_input_is_shown_with_the_scripts_line(python):
    done = python("-m", "caffelike", "run", "main.py", main="import caffe\ncaffe.Net('no', 1)")
    assert done.returncode == 1
    assert "cannot find" in done.stderr and 'main.py", line 2' in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("has_real_caffe", [False, True])
def test_a_python_layer_imports_caffe(python, tmp_path, has_real_caffe):
    (tmp_path / "nets").mkdir()
    (tmp_path / "nets/net.prototxt").write_text(NET)
    main = """
import caffelike
print(caffelike.Net("nets/net.prototxt", 1).forward()["p"])
try:
    caffelike.Net("nets/net.prototxt", 0).forward()
except KeyError as error:
    import caffe
    print(error, caffe.__name__)
"""
    done = python(
        "main.py", main=main, nets__mine=LAYER, **({"caffe": ""} if has_real_caffe else {})
    )
    assert done.stdout == f"[7.]\n'mine' {'caffe' if has_real_caffe else 'caffelike'}\n", (
        done.stderr
    )
