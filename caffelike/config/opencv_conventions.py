"""How OpenCV 4 names Caffe's layers, shapes their blobs and counts their operations."""

from __future__ import annotations

import math
from collections.abc import Sequence

from caffelike.proto import pb

Shape = tuple[int, ...]

OTHER_TYPE = {"ConvolutionDepthwise": "Convolution", "Axpy": "Eltwise"}
NAMED_AFTER_ITS_TOP = ("Convolution",)
BIAS_IS_A_ROW = ("InnerProduct",)
_FLOPS_PER_VALUE = {
    "AbsVal": 1, "BNLL": 5, "BatchNorm": 3, "ELU": 2, "Exp": 3, "Log": 1, "PReLU": 1, "ReLU": 1,
    "ReLU6": 2, "Scale": 2, "Sigmoid": 3, "Softmax": 4, "Swish": 3, "TanH": 1,
}  # fmt: skip


def flops(
    param: pb.LayerParameter, bottoms: Sequence[Shape], y: Shape, weights: Shape, kernel: Shape
) -> int:
    """By the shapes of the bottoms, the first top, the weights and the window."""
    kind, x = OTHER_TYPE.get(param.type, param.type), bottoms[0]
    inputs, outputs = math.prod(x), math.prod(y)
    match kind:
        case "Convolution":
            return outputs * (2 * math.prod(weights[2:]) * x[1] + 1)
        case "Deconvolution":
            return 2 * inputs * weights[0] * math.prod(weights[2:])
        case "InnerProduct":
            return 3 * outputs * math.prod(weights) // param.inner_product_param.num_output
        case "Eltwise":
            return len(bottoms) * inputs
        case "Power":
            return inputs * (2 if param.power_param.power == 1 else 10)
        case "MVN":
            return 6 * inputs + 3 * math.prod(x[: 2 if param.mvn_param.normalize_variance else 1])
        case "PriorBox":
            cells = [math.prod(shape[2:]) for shape in bottoms]
            return y[2] // cells[0] * sum(cells)
        case "LRN":
            return _lrn_flops(param.lrn_param, x)
        case "Pooling":
            return outputs * (
                math.prod(kernel) + (param.pooling_param.pool != pb.PoolingParameter.MAX)
            )
    return _FLOPS_PER_VALUE.get(kind, 0) * sum(map(math.prod, bottoms))


def _lrn_flops(settings: pb.LRNParameter, x: Shape) -> int:
    size, (batch, channels, *space) = settings.local_size, x
    if settings.norm_region == settings.WITHIN_CHANNEL:
        return math.prod(x) * (2 * size * size + 2)
    reach = (size - 1) // 2
    sliding = 2 * channels - size if reach < channels else 0
    return (batch * (2 * min(reach, channels) + 4 * channels) + sliding) * math.prod(space)
