"""Preparation built into a model gives the net what `predict` gives it."""

import shutil

import numpy as np
import onnxruntime
import pytest

from caffelike.config import load_net
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.deploy import derive
from caffelike.diagnostics import Source
from caffelike.interop.onnx.export import export
from tests.workflow.sets import Shell, save

MEAN_IMAGE = np.random.default_rng(0).random((3, 9, 11), np.float32)
WAYS = [
    PictureInput(size=(8, 12), mean=(1, 2, 3), std=(0.5, 1, 1)),
    PictureInput("grey", (9, 9), "pad"),
    PictureInput("bgr", (10, 7), "cover", "bicubic"),
    PictureInput("rgb", (12, 12), "cover", "bicubic", crop=9, centres_evenly=True),
    PictureInput("bgr", (9, 11), interpolation="opencv", crop=6, mean_image=MEAN_IMAGE, scale=0.5),
    PictureInput("bgr", None, interpolation="opencv", crop=8),
]


@pytest.mark.parametrize("pictures", WAYS)
def test_pictures_of_any_size(pictures):
    shape = list(pictures.shape)
    net = f"""input: "picture" input_shape {{ dim: {[1, *shape]} }}
        layer {{ name: "same" type: "Power" bottom: "picture" top: "seen" }}"""
    deploy = derive(load_net(Source("net.prototxt", net)))
    export(deploy, None, "m.onnx", check=False, preparation=Preparation(pictures), builds_in=True)
    session, random = onnxruntime.InferenceSession("m.onnx"), np.random.default_rng(0)
    for size in [(5, 7), (9, 11), (40, 23), (31, 64), (24, 24)]:
        batch = random.integers(256, size=(2, *size, 3), dtype=np.uint8)
        (seen,) = session.run(None, {session.get_inputs()[0].name: batch})
        gaps = seen - [pictures(pixels).values for pixels in batch]
        levels = gaps * np.reshape(pictures.std or 1, (-1, 1, 1)) / pictures.scale
        # Pillow rounds between its two passes, whose order depends on its version and the sizes.
        assert np.abs(levels).max() <= 1.001 and abs(levels.mean()) < 0.2


def test_every_step_of_a_released_layer_is_stated(capsys, write):
    save(np.zeros((50, 60, 3), np.uint8), "train/a/0.png")
    write(
        "net.prototxt",
        """layer { name: "d" type: "ImageData" top: "x" top: "y"
                   transform_param { crop_size: 32 mean_value: 7 scale: 0.5 }
                   image_data_param { source: "train" batch_size: 1 new_height: 40 new_width: 44 } }
           layer { name: "fc" type: "InnerProduct" bottom: "x" top: "fc"
                   inner_product_param { num_output: 2 } }
           layer { name: "loss" type: "SoftmaxWithLoss" bottom: "fc" bottom: "y" top: "loss" }""",
    )
    for _ in ("with the data", "without it"):
        said = Shell(capsys)("export --model net.prototxt --output m.onnx --engine numpy")
        steps = ["BGR", "40x44", "INTER_LINEAR", "32x32", "subtract 7", "multiply by 0.5"]
        assert sorted(steps, key=said.index) == steps
        shutil.rmtree("train", ignore_errors=True)
