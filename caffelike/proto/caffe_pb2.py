"""The messages under the name that pycaffe gives them."""

# Scripts count on `google.protobuf.text_format` being loaded, as it was by older protobufs.
import google.protobuf.text_format  # noqa: F401

from caffelike.proto.caffelike_pb2 import *  # noqa: F403
