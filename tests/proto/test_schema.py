"""The rules that keep the schema compatible with Caffe's and with earlier releases."""

import pickle

from caffelike.proto import pb


def test_a_layer_has_the_bytes_that_caffe_writes():
    layer = pb.LayerParameter(name="c", type="Convolution", bottom=["x"], loss_weight=[0.5])
    layer.convolution_param.num_output = 3
    layer.blobs.add(data=[1.0]).shape.dim.append(1)
    written_by_caffe = (
        "0a0163120b436f6e766f6c7574696f6e1a01782d0000003f3a0b2a040000803f3a030a0101d206020803"
    )
    assert layer.SerializeToString().hex() == written_by_caffe


def test_messages_can_be_pickled():
    solver = pb.SolverParameter(base_lr=0.5)
    assert pickle.loads(pickle.dumps(solver)) == solver
