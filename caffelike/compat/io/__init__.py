"""pycaffe's helpers for images, preprocessing and protobuf messages, and a reader of Torch7."""

from caffelike.compat.io.images import load_image, oversample
from caffelike.compat.io.messages import (
    array_to_blobproto,
    array_to_datum,
    arraylist_to_blobprotovector_str,
    blobproto_to_array,
    blobprotovector_str_to_arraylist,
    datum_to_array,
)
from caffelike.compat.io.resampling import resize, resize_image
from caffelike.compat.io.transformer import Transformer
from caffelike.interop.torch.t7 import load_t7
from caffelike.proto import caffe_pb2

__all__ = [
    "Transformer",
    "array_to_blobproto",
    "array_to_datum",
    "arraylist_to_blobprotovector_str",
    "blobproto_to_array",
    "blobprotovector_str_to_arraylist",
    "caffe_pb2",
    "datum_to_array",
    "load_image",
    "load_t7",
    "oversample",
    "resize",
    "resize_image",
]
