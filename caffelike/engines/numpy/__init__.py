"""The reference engine."""

from caffelike.engines.numpy.engine import NumpyEngine
from caffelike.engines.numpy.reference import execute

__all__ = ["NumpyEngine", "execute"]
