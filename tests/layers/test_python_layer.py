"""Users' layers, by way of the examples in docs/writing-a-layer.md."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.layers.registry import layer_types
from tests.support import LayerCase, assert_close, normal

PAGE = (Path(__file__).parents[2] / "docs" / "writing-a-layer.md").read_text(encoding="utf-8")
MODULE, NET, CHECK, REGISTER, BUILT_IN = re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Makes a net from its text, beside the page's module, and forgets what that brought in."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "ripple.py").write_text(MODULE)

    def build(text, **options):
        (tmp_path / "net.prototxt").write_text(text)
        return caffelike.Net(tmp_path / "net.prototxt", caffelike.TRAIN, **options)

    yield build
    sys.modules.pop("ripple", None)
    for name in ("Ripple", "Softsign"):
        layer_types().pop(name, None)


def test_the_module_is_found_beside_the_net_and_its_gradient_is_right(build, engine):
    x = normal(2, 3)
    assert_close(build(NET, engine=engine).forward(x=x)["y"], x + 0.5 * np.sin(2 * x))
    exec(CHECK, {})


def test_a_registered_class_is_a_type_whose_blobs_are_counted(build):
    build(NET)
    exec(REGISTER, {})
    text, x = NET.replace('"Python"', '"Ripple"'), normal(2, 3)
    assert_close(build(text).forward(x=x)["y"], x + 0.5 * np.sin(2 * x))
    with pytest.raises(caffelike.CaffelikeError, match="2 tops, but Ripple takes 1"):
        build(text.replace('top: "y"', 'top: "y" top: "z"'))


def test_the_built_in_example_runs(build, engine):
    exec(BUILT_IN, {"__name__": "softsign"})
    case = LayerCase(engine, 'type: "Softsign"', [[-3, 1]])
    assert_close(case.forward(), [-0.75, 0.5])
    case.check_gradients()


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [
        ('module: "ripple"', "", "needs `module`"),
        ('module: "ripple"', 'module: "no_ripple"', "beside the net file or on PYTHONPATH"),
        ('module: "ripple"', 'module: "ripple.py"', "leave out the `.py`"),
        ('module: "ripple"', 'module: "./ripple"', "not the path `./ripple`"),
        ('layer: "Ripple"', 'layer: "Riple"', "did you mean `Ripple`"),
        ('layer: "Ripple"', 'layer: "np"', "no subclass of `Layer` named `np`"),
    ],
)
def test_a_wrong_module_or_class_is_pointed_at(build, old, new, part):
    with pytest.raises(caffelike.CaffelikeError, match=f"(?s)net.prototxt:7:.*{part}"):
        build(NET.replace(old, new))


def test_the_users_own_exceptions_pass_through(build, tmp_path):
    with pytest.raises(ValueError, match="could not convert string to float") as caught:
        build(NET.replace('"2"', '"two"'))
    assert type(caught.value) is ValueError
    (tmp_path / "broken.py").write_text("import a_package_that_is_missing")
    with pytest.raises(ModuleNotFoundError, match="a_package_that_is_missing"):
        build(NET.replace('module: "ripple"', 'module: "broken"'))
