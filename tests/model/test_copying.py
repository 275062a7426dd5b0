"""Nets and blobs are copied and pickled whole, or say that they cannot be."""

import copy
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

import caffelike
from tests.blobs.test_contracts import CHAIN, INPUT, layer, mix, relu
from tests.support import assert_close, net_from_text, normal

COPIERS = [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))]


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_has_the_weights_and_inputs_and_shares_nothing(engine, copier):
    net, x = net_from_text(INPUT + "".join(CHAIN), engine=engine), normal(1, 3, 2, 7)
    net.params["a"][0].data[...] = normal(3, 3, 1, 1)
    net.blobs["x"].reshape(x.shape)
    net.forward(x=x)
    net.note = "mine"
    assert net.layer_dict
    twin, wanted = copier(net), mix(net, "b", relu(mix(net, "a", x)))
    net.params["a"][0].data[...] = 0
    assert_close(twin.forward()["b"], wanted)
    assert twin.note == "mine" and twin.layer_dict["a"] is twin.layers[1]


def test_a_copy_goes_on_drawing_where_the_net_stands(engine):
    net = net_from_text(INPUT + layer("Dropout", "y", "x"), engine=engine)
    first = net.forward(x=np.ones((2, 3, 4, 5)))["y"]
    twin, second = copy.deepcopy(net), net.forward()["y"]
    assert (first != second).any()
    np.testing.assert_array_equal(twin.forward()["y"], second)


@pytest.mark.parametrize("copier", [*COPIERS, copy.copy])
def test_a_copy_of_a_blob_belongs_to_no_net(engine, copier):
    net, x = net_from_text(INPUT + "".join(CHAIN), engine=engine), normal(2, 3, 4, 5)
    net.forward(x=x)
    net.blobs["a"].diff[...] = 2
    blob = copier(net.blobs["a"])
    net.forward(x=-x)
    assert_close(blob.data, relu(mix(net, "a", x)))
    assert type(blob) is caffelike.Blob and (blob.diff == 2).all()


def test_what_a_copy_would_lose_is_named():
    settings = 'python_param { module: "tests.blobs.test_contracts" layer: "Gain" param_str: "3" }'
    net = net_from_text(INPUT + layer("Python", "gain", "x", extra=settings))
    assert_close(copy.deepcopy(net).forward(x=np.ones((2, 3, 4, 5)))["gain"].mean(), 3)
    net.forward()
    with pytest.raises(caffelike.UsageError, match=r"`gain` may keep state in `self\.input`"):
        pickle.dumps(net)
    net.before_forward(print)
    with pytest.raises(caffelike.UsageError, match="callbacks"):
        copy.deepcopy(net)


def test_a_solver_points_to_its_snapshots():
    Path("solver.prototxt").write_text(f'base_lr: 1 lr_policy: "fixed" net_param {{ {INPUT} }}')
    with pytest.raises(caffelike.UsageError, match="snapshot"):
        pickle.dumps(caffelike.get_solver("solver.prototxt"))


@pytest.mark.parametrize("copier", COPIERS)
def test_a_copy_opens_the_same_files_from_another_directory(copier, monkeypatch):
    for folder, value in (("here", 1), ("there", 2)):
        Path(folder).mkdir()
        with h5py.File(f"{folder}/a.h5", "w") as file:
            file["x"] = np.full((2, 1), value, np.float32)
        Path(folder, "list.txt").write_text(f"{Path(folder, 'a.h5').resolve()}\n")
    monkeypatch.chdir("here")
    settings = 'hdf5_data_param { source: "list.txt" batch_size: 1 }'
    Path("net.prototxt").write_text(f'layer {{ name: "x" type: "HDF5Data" top: "x" {settings} }}')
    net = caffelike.Net("net.prototxt", engine="numpy")
    monkeypatch.chdir("../there")
    assert copier(net).forward()["x"] == 1
