"""The messages generated from proto/caffelike.proto."""

from caffelike.proto import caffe_pb2
from caffelike.proto import caffelike_pb2 as pb

__all__ = ["caffe_pb2", "pb"]
