import numpy as np
import pytest

import caffelike
from caffelike.cli import main
from tests.interop.torch.t7_writer import dumps, tensor
from tests.support import assert_close, net_from_text

NET = """
layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 4, 5, 5] } } }
layer { name: "conv" type: "Convolution" bottom: "x" top: "a" param { name: "w" }
        convolution_param { num_output: 2 kernel_size: 3 group: 2 } }
layer { name: "norm" type: "BatchNorm" bottom: "a" top: "a"
        batch_norm_param { moving_average_fraction: 0.75 } }
layer { name: "scale" type: "Scale" bottom: "a" top: "a" loss_weight: 1
        scale_param { bias_term: true } }
layer { name: "twin" type: "Convolution" bottom: "x" top: "b" param { name: "w" }
        convolution_param { num_output: 2 kernel_size: 3 group: 2 } }
"""
VECTOR = np.arange(36 + 2 + 4 + 2, dtype=np.float32)
STATISTICS = np.array([[[1, 2], [7, 7]], [[3, 4], [7, 7]]], np.float32)


def test_the_vector_holds_learned_blobs_once_in_net_order(engine):
    net = net_from_text(NET, engine=engine)
    net.set_flat_params(VECTOR)
    assert net.params["twin"][0].data[0, 1].ravel().tolist() == list(range(9, 18))
    assert [blob.data.tolist() for blob in net.params["scale"]] == [[38, 39], [40, 41]]
    assert net.params["twin"][1].data.tolist() == [42, 43]
    assert_close(net.get_flat_params(), VECTOR, 0)
    net.forward()
    net.backward()
    assert net.get_flat_diffs()[40:].tolist() == [18, 18, 0, 0]


@pytest.mark.parametrize(
    ("vector", "message"),
    [(VECTOR[1:], "43 values.* 44"), (VECTOR.reshape(2, 22), "one axis"), (["a"] * 44, "numbers")],
)
def test_a_vector_that_does_not_fit_changes_nothing(vector, message):
    net = net_from_text(NET)
    with pytest.raises(caffelike.UsageError, match=message):
        net.set_flat_params(vector)
    assert not net.params["conv"][0].data.any()


def save(path, array):
    if path.suffix == ".npy":
        np.save(path, array)
    elif array.ndim == 3:
        path.write_bytes(dumps([[tensor(row, "Cuda") for row in half] for half in array]))
    else:
        path.write_bytes(dumps(tensor(array, "Cuda")))
    return path


@pytest.mark.parametrize("suffix", [".t7", ".npy"])
@pytest.mark.parametrize(("phase", "count"), [(caffelike.TEST, 1), (caffelike.TRAIN, 4)])
def test_a_vector_and_statistics_load_as_weights(tmp_path, suffix, phase, count):
    net = net_from_text(NET, phase)
    net.copy_from(save(tmp_path / f"vector{suffix}", VECTOR))
    net.copy_from(save(tmp_path / f"statistics{suffix}", STATISTICS))
    assert_close(net.get_flat_params(), VECTOR, 0)
    assert [(blob.data / count).tolist() for blob in net.params["norm"]] == [[1, 2], [3, 4], [1]]


@pytest.mark.parametrize("suffix", [".t7", ".npy"])
def test_files_that_do_not_fit_give_the_numbers(tmp_path, suffix):
    net, path = net_from_text(NET), tmp_path / f"weights{suffix}"
    with pytest.raises(caffelike.FileError, match=r"43 values.* 44"):
        net.copy_from(save(path, VECTOR[1:]))
    with pytest.raises(caffelike.FileError, match=r"shape \(3,\).*`norm` has 2 channels"):
        net.copy_from(save(path, np.ones((2, 1, 3), np.float32)))
    path.write_bytes(save(path, VECTOR).read_bytes()[:-5])
    with pytest.raises(caffelike.FileError, match="cut short"):
        net.copy_from(path)


def test_the_params_command(tmp_path, capsys):
    def run(*args):
        with pytest.raises(SystemExit) as end:
            main(["params", "--model", str(tmp_path / "net.prototxt"), *args])
        return end.value.code, "".join(capsys.readouterr())

    (tmp_path / "net.prototxt").write_text(NET)
    lines = [" ".join(line.split()) for line in run()[1].splitlines()]
    assert lines[2] == "0:36 36 conv 0 weight (2, 2, 3, 3) twin"
    assert lines[-2:] == ["42:44 2 twin 1 bias (2,)", "44 parameters"]
    assert "row 1, column 2 of the kernel from input 3 to output 1" in run("--index", "32")[1]
    assert "[0] of blob 1 (bias) of `scale`" in run("--index", "40")[1]
    code, text = run("--index", "44")
    assert code == 1
    assert "no parameter 44: the net has 44" in text
