"""The messages generated from proto/caffelike.proto."""

from caffelike.proto import caffelike_pb2 as pb

__all__ = ["pb"]
