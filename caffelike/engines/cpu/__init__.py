"""The default engine."""

from caffelike.engines.cpu.engine import CpuEngine

__all__ = ["CpuEngine"]
