import copy
import io
import logging
import pickle

import numpy as np
import pytest
from PIL import Image

import caffelike
from caffelike import layers as L
from caffelike import params as P
from caffelike.coord_map import coord_map_from_to
from tests.compat.pycaffe_scenarios import BRANCHED_NET, trained, uniform
from tests.support import assert_close, net_from_text

TEST = caffelike.TEST


@pytest.fixture
def files(tmp_path):
    return trained(caffelike, tmp_path)


def test_every_form_of_the_constructor(files, tmp_path):
    net, weights = files
    wanted = uniform(3) - 0.4
    for built in (
        caffelike.Net(net, weights, TEST),
        caffelike.Net(net, weights, phase=np.int64(TEST)),
        caffelike.Net(net, weights),
        caffelike.Net(net, TEST, 0, None, weights),
        caffelike.Net(tmp_path / "net.prototxt", TEST, weights=tmp_path / "weights.caffemodel"),
        caffelike.Net(network_file=net.encode(), phase=TEST, weights=weights.encode()),
    ):
        assert built.params["score"][1].data.tolist() == wanted.tolist()
        assert built.layers[1].phase == TEST


@pytest.mark.parametrize(
    ("arguments", "named", "words"),
    [((2,), {}, "phase must be"), ((TEST,), {"wights": "w"}, "wights"), ((TEST, "w"), {}, "Net")],
)
def test_wrong_calls_of_the_constructor(files, arguments, named, words):
    with pytest.raises(caffelike.UsageError, match=words):
        caffelike.Net(files[0], *arguments, **named)


def test_stages_add_to_those_of_the_file():
    text = 'state { stage: "a" } layer { name: "in" type: "Input" top: "x" include { %s } }'
    assert net_from_text(text % 'stage: ["a", "bb"]', stages="bb").inputs == ["x"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda net: net.forward(end="scor"), "did you mean `score`"),
        (lambda net: net.forward(["con"]), "did you mean `conv`"),
        (lambda net: net.forward(np.zeros((4, 3, 8, 8))), "under its blob's name"),
        (lambda net: net.forward(image=0), r"inputs are \['data'\]"),
        (lambda net: net.forward(data=np.zeros((1, 3, 8, 8))), r"(?s)\(4, 3, 8, 8\).*reshape"),
        (lambda net: net.forward(data=None), "not real numbers"),
        (lambda net: net.backward(conv=0), r"outputs are \['score'\]"),
        (lambda net: net.forward_all(), "name each"),
        (lambda net: net.set_input_arrays(np.zeros(4), np.zeros(4)), "MemoryData"),
        (lambda net: net.before_forward(3), "takes a function"),
    ],
)
def test_wrong_calls_say_what_to_do(files, call, words):
    with pytest.raises(caffelike.UsageError, match=words):
        call(caffelike.Net(*files))


def test_forward_all_keeps_one_loss_for_each_batch():
    net = net_from_text(BRANCHED_NET)
    outputs = net.forward_all(["a"], x=np.ones((5, 3)), y=np.ones((5, 3)))
    assert outputs["a"].shape == (5, 3)
    assert outputs["first"].tolist() == [1.5, 1.5, 0.75]


def test_net_spec_reaches_the_settings_of_every_layer():
    n = caffelike.NetSpec()
    n.x = L.Input(shape={"dim": np.array([1, 2, 3, 3])})
    n.pad = L.Pad(n.x, pad=np.int64(1), mode=P.Pad.REFLECT)
    n.up = L.Deconvolution(n.pad, num_output=1, kernel_size=(2, 3), param=[])
    n.swap = L.Permute(n.up, order=[0, 2, 3, 1])
    n.norm = L.Normalize(n.swap, across_spatial=False)
    assert caffelike.Net(n.to_proto(), TEST).blobs["norm"].shape == (1, 6, 7, 1)
    assert L.LSTM(n.x, num_output=4).to_proto().layer[1].recurrent_param.num_output == 4
    assert pickle.loads(pickle.dumps(n)).to_proto() == copy.deepcopy(n).to_proto() == n.to_proto()
    assert "pad" in n and not hasattr(n, "missing")


def test_net_spec_names_a_wrong_setting():
    with pytest.raises(caffelike.ConfigError, match="did you mean `num_output`"):
        L.Convolution(num_outputs=1).to_proto()
    with pytest.raises(caffelike.ConfigError, match="'many' is not a value for `num_output`"):
        L.Convolution(num_output="many").to_proto()


def test_net_spec_takes_nets_deeper_than_the_stack():
    top = first = L.Input()
    for _ in range(1500):
        top = L.ReLU(top)
    assert top.to_proto().layer[-1].name == "ReLU1500"
    assert coord_map_from_to(top, first) == (None, 1, 0)


def test_coord_map_takes_sizes_by_side():
    x = L.Input()
    y = L.Pooling(x, pooling_param={"kernel_h": 3, "kernel_w": 5, "stride": 2, "pad_w": 2})
    _, scale, shift = coord_map_from_to(y, x)
    assert (scale.tolist(), shift.tolist()) == ([2], [1, 0])


def test_classifier_averages_ten_crops(files):
    net = caffelike.Classifier(*files, image_dims=np.array([10, 9]))
    images = [uniform(10, 9, 3), 1 - uniform(10, 9, 3)]
    crops = caffelike.io.oversample(images, (8, 8)).transpose(0, 3, 1, 2)
    scores = net.forward_all(data=crops)["score"]
    assert_close(net.predict(images), [scores[:10].mean(0), scores[10:].mean(0)])


def test_transformer_leaves_the_image_alone_and_takes_grey():
    transformer = caffelike.io.Transformer({"data": [1, 1, 4, 5]})
    transformer.set_transpose("data", (2, 0, 1))
    transformer.set_mean("data", np.full((1, 1, 9, 9), 0.25))
    image = uniform(4, 5, 1)
    prepared = transformer.preprocess("data", image)
    assert_close(prepared, uniform(4, 5, 1).transpose(2, 0, 1) - 0.25)
    assert_close(transformer.deprocess("data", prepared), image)
    with pytest.raises(ValueError, match="does not suit"):
        transformer.set_mean("data", np.zeros(3))


def test_sixteen_bit_images_are_scaled_by_their_range(tmp_path):
    Image.fromarray(np.array([[0, 13107, 65535]], np.uint16)).save(tmp_path / "deep.png")
    assert_close(caffelike.io.load_image(tmp_path / "deep.png", False), [[[0], [0.2], [1]]])


def test_bad_images_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"cannot find the image `.*absent\.png`"):
        caffelike.io.load_image(tmp_path / "absent.png")
    (tmp_path / "bad.png").write_bytes(b"not a picture")
    with pytest.raises(caffelike.FileError, match=r"bad\.png"):
        caffelike.io.load_image(tmp_path / "bad.png")


def test_datums_and_blob_vectors_come_back():
    pixels = (uniform(3, 2, 4) * 255).astype(np.uint8)
    for array in (pixels, uniform(3, 2, 4)):
        datum = caffelike.io.array_to_datum(array, np.int64(7))
        assert (datum.label, bool(datum.data)) == (7, array is pixels)
        assert caffelike.io.datum_to_array(datum).tolist() == array.tolist()
    Image.fromarray(pixels[::-1].transpose(1, 2, 0)).save(png := io.BytesIO(), "PNG")
    encoded = caffelike.proto.caffe_pb2.Datum(data=png.getvalue(), encoded=True)
    assert caffelike.io.datum_to_array(encoded).tolist() == pixels.tolist()
    stored = caffelike.io.arraylist_to_blobprotovector_str([pixels, np.float32(2)])
    arrays = caffelike.io.blobprotovector_str_to_arraylist(stored)
    assert [array.tolist() for array in arrays] == [pixels.tolist(), 2]


def test_the_timer_reads_the_last_run(monkeypatch):
    timer = caffelike.Timer()
    monkeypatch.setattr(timer, "_now", iter([1.0, 1.5, 7.0, 7.25]).__next__)
    assert timer.ms == 0
    timer.start()
    timer.stop()
    assert timer.ms == 500
    timer.start()
    assert timer.ms == timer.ms == 250


def test_the_log_follows_glogs_level(monkeypatch, capsys):
    logger = logging.getLogger("caffelike")
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(logger, name, getattr(logger, name))
    caffelike.init_log()
    for level in "10":
        monkeypatch.setenv("GLOG_minloglevel", level)
        caffelike.log(f"at {level}")
    logger.setLevel(logging.NOTSET)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("I") and line.endswith("] at 0")


def test_every_public_name_exists():
    assert all(hasattr(caffelike._caffe, name) for name in caffelike.__all__)
    assert caffelike.pycaffe.Net is caffelike.Net
