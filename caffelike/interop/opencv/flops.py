"""The operations that OpenCV counts for a layer. They are its conventions, not our work."""

from __future__ import annotations

import math

from caffelike.graph import Node
from caffelike.layers.pooling.pooling import Pooling

_PER_VALUE = {
    "AbsVal": 1, "BNLL": 5, "BatchNorm": 3, "ELU": 2, "Exp": 3, "Log": 1, "PReLU": 1, "ReLU": 1,
    "ReLU6": 2, "Scale": 2, "Sigmoid": 3, "Softmax": 4, "Swish": 3, "TanH": 1,
}  # fmt: skip


def flops(node: Node, opencv_type: str) -> int:
    if not (node.bottom and node.top):
        return 0
    x, y, param = node.bottom[0], node.top[0], node.declaration.param
    weights = node.params[0].shape if node.params else ()
    match opencv_type:
        case "Convolution":
            return y.count * (2 * math.prod(weights[2:]) * x.shape[1] + 1)
        case "Deconvolution":
            return 2 * x.count * weights[0] * math.prod(weights[2:])
        case "InnerProduct":
            return 3 * y.count * node.params[0].count // param.inner_product_param.num_output
        case "Eltwise":
            return len(node.bottom) * x.count
        case "Power":
            return x.count * (2 if param.power_param.power == 1 else 10)
        case "MVN":
            groups = math.prod(x.shape[: 2 if param.mvn_param.normalize_variance else 1])
            return 6 * x.count + 3 * groups
        case "PriorBox":
            cells = [math.prod(value.shape[2:]) for value in node.bottom]
            return y.shape[2] // cells[0] * sum(cells)
        case "LRN":
            return _lrn_flops(node)
    if isinstance(node.layer, Pooling):
        return y.count * (math.prod(node.layer.window.kernel) + (node.layer.method != "max"))
    return _PER_VALUE.get(opencv_type, 0) * sum(value.count for value in node.bottom)


def _lrn_flops(node: Node) -> int:
    settings, x = node.declaration.param.lrn_param, node.bottom[0]
    size, (batch, channels, *space) = settings.local_size, x.shape
    if settings.norm_region == settings.WITHIN_CHANNEL:
        return x.count * (2 * size * size + 2)
    reach = (size - 1) // 2
    sliding = 2 * channels - size if reach < channels else 0
    return (batch * (2 * min(reach, channels) + 4 * channels) + sliding) * math.prod(space)
