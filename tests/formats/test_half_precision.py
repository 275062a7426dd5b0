import cv2
import numpy as np

import caffelike
from tests.support import net_from_text

NET = """
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [1, 3, 5, 5] } } }
layer { name: "conv" type: "Convolution" bottom: "x" top: "y"
        convolution_param { num_output: 4 kernel_size: 3 weight_filler { type: "msra" } } }
"""


def test_weights_that_opencv_shrank_to_half_precision_load(tmp_path):
    source, net = (net_from_text(NET, caffelike.TEST) for _ in range(2))
    source.save(tmp_path / "full.caffemodel")
    cv2.dnn.shrinkCaffeModel(str(tmp_path / "full.caffemodel"), str(tmp_path / "half.caffemodel"))
    net.copy_from(tmp_path / "half.caffemodel")
    expected = source.params["conv"][0].data.astype(np.float16)
    np.testing.assert_array_equal(net.params["conv"][0].data, expected)
