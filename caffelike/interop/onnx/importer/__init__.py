"""Reading an ONNX model as a net with weights."""

from caffelike.interop.onnx.importer.convert import read_onnx

__all__ = ["read_onnx"]
