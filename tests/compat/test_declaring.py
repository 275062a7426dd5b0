"""What an editor or a notebook shows of `caffelike.layers`, and the values that it takes."""

import pytest

import caffelike
from caffelike import layers as L
from caffelike import params as P
from caffelike.layers.registry import layer_types


def test_dir_lists_the_types_and_their_constants():
    assert dir(L) == sorted(caffelike.layer_type_list())
    assert {"Pooling", "Eltwise"} <= set(dir(P))


def test_a_type_tells_its_settings_with_their_defaults():
    assert L.Convolution.__name__ == "Convolution"
    assert "\n    group=1\n" in L.Convolution.__doc__
    assert "\n    num_output\n        The " in L.Convolution.__doc__  # the schema's comment
    assert "\n    pool=MAX (MAX, AVE, STOCHASTIC)\n" in L.Pooling.__doc__


def test_a_registered_type_tells_its_own_docstring(monkeypatch):
    monkeypatch.setitem(layer_types(), "Documented", None)  # so that it is forgotten again

    @caffelike.register("Documented")
    class Documented(caffelike.Layer):
        """Does nothing."""

    assert "Documented" in dir(L) and L.Documented.__doc__.startswith("Does nothing.")


def test_a_whole_float_from_a_division_is_taken_for_an_integer():
    layer = L.Convolution(num_output=4 / 2, pad=[(3 - 1) / 2]).to_proto().layer[0]
    assert (layer.convolution_param.num_output, layer.convolution_param.pad) == (2, [1])
    with pytest.raises(TypeError, match=r"1\.5 is not a value for `pad`"):
        L.Convolution(pad=3 / 2).to_proto()
