"""What Caffe 1.0 gets wrong in place, found by running nets with and without the layer in place."""

from __future__ import annotations

from caffelike.proto import pb

REFUSED = {"AbsVal"}
WRONG_GRADIENT = {"BNLL", "Eltwise", "Log", "MVN", "Power", "Swish"}
GRADIENT_READS_BOTTOM = {"Convolution", "Deconvolution", "InnerProduct", "LRN", "PReLU", "Scale"}
NEVER_READS_TOP = {"Dropout"}  # nor does it move a value
_GRADIENT_READS_TOP = {"AbsVal", "ELU", "Exp", "LRN", "MVN", "Sigmoid", "Softmax", "Swish", "TanH"}
_KEEPS_SIGN = {"Dropout", "ELU", "PReLU", "ReLU", "TanH"}
_NEVER_NEGATIVE = {"AbsVal", "Exp", "Sigmoid", "Softmax"}


def is_view(layer: pb.LayerParameter) -> bool:
    """Whether its tops lie in its bottom's memory."""
    is_lone = layer.type in ("Concat", "Slice") and len(layer.bottom) == len(layer.top) == 1
    return bool(layer.bottom) and (is_lone or layer.type in ("Flatten", "Reshape", "Split"))


def reads_values(layer: pb.LayerParameter) -> bool:
    return layer.type != "Silence"


def has_wrong_result(layer: pb.LayerParameter) -> bool:
    eltwise = layer.eltwise_param
    return layer.type == "LRN" or (layer.type == "Eltwise" and eltwise.operation != eltwise.PROD)


def spoils_gradient(follower: pb.LayerParameter, writer: pb.LayerParameter) -> bool:
    """Whether the writer's gradient needs the top that the follower overwrites."""
    if writer.type == "ReLU":  # in place, it reads the signs of its own result
        return writer.top == writer.bottom and follower.type not in _KEEPS_SIGN
    if follower.type == "ReLU" and not follower.relu_param.negative_slope:
        return writer.type == "MVN"  # elsewhere, what it changes has no gradient anyway
    if follower.type in ("ReLU", "PReLU", "ELU") and writer.type in _NEVER_NEGATIVE:
        return False
    return writer.type in _GRADIENT_READS_TOP
