"""Recognizing what exporters spell out in several nodes."""

from caffelike.interop.onnx.importer.patterns.matching import recognize

__all__ = ["recognize"]
