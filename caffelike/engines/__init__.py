"""The op interface and the engines behind it."""

from caffelike.engines.base import Engine
from caffelike.engines.choice import create_engine

__all__ = ["Engine", "create_engine"]
