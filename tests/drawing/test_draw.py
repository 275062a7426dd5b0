import io
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from google.protobuf import text_format
from PIL import Image

import caffelike
from caffelike.cli import main
from caffelike.config import Config, load_net
from caffelike.drawing.chart import Contents, chart_of
from caffelike.drawing.paging import strips_of
from caffelike.proto import pb

RESNET = Path(__file__).parents[2] / "configs/resnet/resnet50.yaml"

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


def texts_of(net, **options):
    picture = ElementTree.fromstring(caffelike.draw.draw_net(net, ext="svg", **options))
    return [item.text for item in picture.findall(".//{*}text")]


def test_blocks_are_folded_and_show_their_shapes(renderer):
    folded, opened = (set(texts_of(RESNET, depth=depth)) for depth in (1, 2))
    assert {"layer2", "bottleneck_stage", "1 x 512 x 28 x 28"} <= folded
    assert "layer2.3" in opened - folded


@pytest.mark.parametrize("rankdir", ["LR", "TB"])
def test_a_long_flat_net_fits_a_page(renderer, rankdir):
    flat = load_net(RESNET, variables={"depths": [2, 2, 2, 2]}).message
    size = Image.open(io.BytesIO(caffelike.draw.draw_net(flat, rankdir))).size
    assert max(size) < 2200 and max(size) < 2 * min(size)


@pytest.mark.parametrize("depth", [1, None])
def test_cutting_into_strips_loses_no_box_and_no_arrow(depth):
    config = Config(load_net(RESNET).message)
    chart = chart_of(config, Contents(depth=depth), {})
    strips = strips_of(chart, is_upright=False)
    assert len(strips) > 3

    def links(chart):
        names = [box.lines[0] for box in chart.boxes]
        return {(names[arrow.source], names[arrow.target]) for arrow in chart.arrows}

    rejoined, ends = set(), {}
    for drawn in map(links, strips):
        whole = {(ends.get(source, source), target) for source, target in drawn}
        rejoined |= {link for link in whole if not link[1].endswith(" ...")}
        ends |= {f"... {blob[:-4]}": source for source, blob in drawn if blob.endswith(" ...")}
    assert rejoined == links(chart)
