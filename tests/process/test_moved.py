import pickle

import numpy as np
import pytest

import caffelike
from caffelike import dnn, io

RELEASED_TRANSFORMER = (
    b"\x80\x02ccaffelike.io.transformer\nTransformer\n"
    b"q\x00)\x81q\x01}q\x02(X\x06\x00\x00\x00inputsq\x03}q\x04X\x04\x00\x00\x00dataq\x05(K\x01"
    b"K\x01K\x01K\x01tq\x06sX\t\x00\x00\x00transposeq\x07}q\x08X\x0c\x00\x00\x00channe"
    b"l_swapq\t}q\nX\t\x00\x00\x00raw_scaleq\x0b}q\x0ch\x05K\xffsX\x04\x00\x00\x00"
    b"meanq\r}q\x0eX\x0b\x00\x00\x00input_scaleq\x0f}q\x10ub."
)


@pytest.mark.parametrize(
    ("module", "name", "owner"),
    [
        ("net", "Net", caffelike),
        ("blob", "Blob", caffelike),
        ("solvers", "AdamSolver", caffelike),
        ("solvers.solver", "Solver", caffelike),
        ("gradient_check", "check_gradients", caffelike),
        ("io.images", "load_image", io),
        ("dnn.net", "readNet", dnn),
    ],
)
def test_a_pickle_finds_a_public_name_in_its_former_module(module, name, owner):
    assert pickle.loads(f"ccaffelike.{module}\n{name}\n.".encode()) is getattr(owner, name)


def test_a_transformer_that_the_release_pickled_still_works():
    transformer = pickle.loads(RELEASED_TRANSFORMER)
    assert transformer.preprocess("data", np.ones((1, 1, 1), np.float32)).item() == 255


def test_the_constructor_of_a_net_loads_through_the_copy_from_of_a_subclass():
    class Noting(caffelike.Net):
        def copy_from(self, name):
            self.loaded = name

    spec = caffelike.NetSpec()
    spec.x = caffelike.layers.Input(shape={"dim": [1]})
    assert Noting(spec.to_proto(), caffelike.TEST, weights="mine.bin").loaded == "mine.bin"
