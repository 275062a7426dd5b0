import numpy as np
import pytest

import caffelike
from caffelike.diagnostics import FileError
from caffelike.formats.weights import StoredLayer
from caffelike.interop.imported import ImportedNet, save

NET = """
layer:
  - {name: x, type: Input, top: x, input_param: {shape: {dim: [1, 2]}}}
  - {name: fc, type: InnerProduct, bottom: x, top: y, inner_product_param: {num_output: 1}}
"""
WEIGHTS = [StoredLayer("fc", {0: np.float32([[2, 3]]), 1: np.float32([1])})]


def test_a_saved_net_runs_with_its_weights(tmp_path):
    folder = tmp_path / "new" / "model"
    saved = save(ImportedNet(NET, WEIGHTS, {"labels.txt": "a\n"}, check=lambda _: "fine"), folder)
    assert (saved.inputs, saved.outputs) == ({"x": (1, 2)}, {"y": (1, 1)})
    assert (saved.layers, saved.parameters, saved.notes) == (2, 3, ["fine"])
    assert sorted(path.name for path in folder.iterdir()) == sorted(saved.files)
    net = caffelike.Net(folder / "net.yaml", caffelike.TEST, weights=folder / "weights.caffemodel")
    assert net.forward(x=np.float32([[1, 10]]))["y"] == 33
    assert caffelike.Net(folder).forward(x=np.float32([[1, 10]]))["y"] == 33


@pytest.mark.parametrize("name", ["net.yaml", "weights.caffemodel", "labels.txt"])
def test_no_file_is_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileError, match="already exists"):
        save(ImportedNet(NET, WEIGHTS, {"labels.txt": "a\n"}), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_other_files_may_share_the_folder(tmp_path):
    (tmp_path / "notes").write_text("mine")
    save(ImportedNet(NET, WEIGHTS), tmp_path)
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"notes", "net.yaml", "weights.caffemodel", "model.json"}


def test_a_failed_check_leaves_nothing(tmp_path):
    def refuse(model):
        raise FileError("it differs")

    with pytest.raises(FileError, match="it differs"):
        save(ImportedNet(NET, WEIGHTS, check=refuse), tmp_path / "new" / "model")
    assert not list(tmp_path.iterdir())


def test_a_file_that_appears_meanwhile_is_kept(tmp_path):
    def intrude(model):
        (tmp_path / "weights.caffemodel").write_text("mine")
        return ""

    with pytest.raises(FileError, match="File exists"):
        save(ImportedNet(NET, WEIGHTS, check=intrude), tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_weights_beyond_protobufs_limit_are_saved_as_hdf5(tmp_path, monkeypatch):
    monkeypatch.setattr("caffelike.formats.wire.MAX_MESSAGE_BYTES", 12)
    assert "weights.caffemodel.h5" in save(ImportedNet(NET, WEIGHTS), tmp_path).files
    assert caffelike.Net(tmp_path).forward(x=np.float32([[1, 10]]))["y"] == 33
