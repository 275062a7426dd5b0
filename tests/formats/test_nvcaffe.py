"""Files as NVIDIA's fork writes them. The expected values are worked out by hand."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import caffelike
from caffelike.formats import wire
from caffelike.formats.blobs import decode_blob
from caffelike.formats.mean import read_mean
from caffelike.proto import pb
from tests.support import net_from_text

NET = """default_forward_type: FLOAT16 global_grad_scale: 1000
input: "x" input_shape { dim: [2, 2, 1, 1] }
layer { name: "bn" type: "BatchNorm" bottom: "x" top: "y" forward_math: FLOAT
        batch_norm_param { %s engine: CUDNN } }
"""
X = np.reshape([3, 8, 1, 2], (2, 2, 1, 1))
MEAN, VARIANCE, SCALE, BIAS = [1, 2], [4, 9], [2, 3], [10, 20]


def raw_blob(values, code=1, dtype="<f4", fields=(10, 12)):
    values = np.array(values, dtype)
    shape = pb.BlobProto(shape={"dim": values.shape}).SerializeToString()
    content = b"".join(wire.delimited(fields[1], [values.tobytes()]))
    return shape + bytes([fields[0] << 3, code]) + content


def write_weights(*arrays):
    blobs = [pb.BlobProto.FromString(raw_blob(values)) for values in arrays]
    Path("w").write_bytes(
        pb.NetParameter(layer=[{"name": "bn", "blobs": blobs}]).SerializeToString()
    )
    return "w"


@pytest.mark.parametrize(("code", "dtype"), [*enumerate(["<f8", "<f4", "<f2", "<i4", "<u4"])])
def test_raw_values_of_every_type(code, dtype):
    values = np.arange(12).reshape(1, 3, 2, 2)
    Path("mean").write_bytes(raw_blob(values, code, dtype))
    assert_array_equal(read_mean(Path("mean")), values[0])
    assert_array_equal(decode_blob(raw_blob(values, code, dtype, (11, 13)), diff=True), values)


@pytest.mark.parametrize("setting", ["scale_bias: true", "scale_filler { value: 5 }"])
@pytest.mark.parametrize(
    "arrays",
    [
        [MEAN, VARIANCE, [1], SCALE, BIAS],
        [MEAN, VARIANCE, [0], SCALE, BIAS],
        [np.reshape(values, (1, -1, 1, 1)) for values in (SCALE, BIAS, MEAN, VARIANCE, [700])],
    ],
    ids=["0.16", "unused count", "0.15"],
)
def test_five_blobs_normalize_scale_and_shift(engine, setting, arrays):
    net = net_from_text(NET % setting, caffelike.TEST, engine=engine)
    net.copy_from(write_weights(*arrays))
    assert_allclose(net.forward(x=X)["y"].ravel(), [12, 26, 10, 20], rtol=1e-5)


def test_training_stores_averages(engine):
    net = net_from_text(NET % "scale_bias: true moving_average_fraction: 0.5", engine=engine)
    net.forward(x=X)
    net.forward(x=X + 3)
    mean, variance = (blob.data for blob in net.params["bn"][:2])
    assert_allclose(mean, [(0.5 * 2 + 5) / 1.5, (0.5 * 5 + 8) / 1.5], rtol=1e-6)
    assert_allclose(variance, [2, 18], rtol=1e-6)


def test_five_blobs_for_a_plain_layer_say_what_to_add():
    with pytest.raises(caffelike.ShapeError, match="scale_bias: true"):
        net_from_text(NET % "").copy_from(write_weights(MEAN, VARIANCE, [1], SCALE, BIAS))


def test_statistics_beside_a_count_of_zero_are_pointed_out(caplog):
    Path("n.prototxt").write_text(NET % "")
    assert not caffelike.validate("n.prototxt", weights=write_weights([0, 0], [0, 0], [0]))
    (finding,) = caffelike.validate("n.prototxt", weights=write_weights(MEAN, VARIANCE, [0]))
    caffelike.Net("n.prototxt", "w", caffelike.TEST)
    assert "count of 0" in finding.message
    assert finding.message in caplog.text
