import io
import shutil
from xml.etree import ElementTree

import pytest
from google.protobuf import text_format
from PIL import Image

import caffelike
from caffelike.cli import main
from caffelike.proto import pb

NET = r"""
layers { name: "train" type: DATA top: "x" include { phase: TRAIN } data_param { batch_size: 64 } }
layers { name: "test" type: DATA top: "x" exclude { phase: TRAIN } }
layers { name: "<a&b>\\" type: CONVOLUTION bottom: "x" top: "a" blobs_lr: 2
         convolution_param { num_output: 8 kernel_h: 3 kernel_w: 5 stride: 2 } }
layers { name: "relu" type: RELU bottom: "a" top: "a" }
layers { name: "join" type: CONCAT bottom: "a" bottom: "x" top: "out" }
"""
MESSAGE = text_format.Parse(NET, pb.NetParameter())


@pytest.fixture(params=["built in", "graphviz"])
def renderer(request, monkeypatch):
    if request.param == "built in":
        monkeypatch.setattr(shutil, "which", lambda name: None)
    elif not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")


def test_a_drawing_shows_the_layers_of_its_phase(renderer):
    picture = caffelike.draw.draw_net(MESSAGE, "TB", "svg", caffelike.TRAIN, display_lrm=True)
    texts = {item.text for item in ElementTree.fromstring(picture).findall(".//{*}text")}
    assert {"train", "batch 64", "<a&b>\\", "kernel 3x5, stride 2", "lr_mult 2", "out"} <= texts
    assert "test" not in texts


def test_the_direction_decides_the_shape(renderer):
    wide, tall = (Image.open(io.BytesIO(caffelike.draw.draw_net(MESSAGE, d))) for d in ("RL", "BT"))
    assert wide.width > wide.height and tall.height > tall.width


def test_the_command_writes_graphviz_source(tmp_path):
    (tmp_path / "net.prototxt").write_text(NET)
    with pytest.raises(SystemExit, match="0"):
        main(
            ["draw_net", str(tmp_path / "net.prototxt"), str(tmp_path / "n.dot"), "-phase", "TEST"]
        )
    lines = (tmp_path / "n.dot").read_text().splitlines()
    arrows = [line.split("[")[0].strip() for line in lines if "->" in line]
    assert arrows == ["0 -> 1", "1 -> 2", "2 -> 3", "0 -> 3", "3 -> 4"]


def test_an_unknown_format_writes_nothing(tmp_path):
    with pytest.raises(caffelike.UsageError, match="`doc` is not a picture format"):
        caffelike.draw.draw_net_to_file(MESSAGE, tmp_path / "net.doc")
    assert not list(tmp_path.iterdir())
