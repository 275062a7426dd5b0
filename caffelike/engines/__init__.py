"""The op interface and the engines behind it."""

from __future__ import annotations

import importlib
import os
from typing import Any

from caffelike.diagnostics import EngineError, did_you_mean
from caffelike.engines.base import Engine

__all__ = ["ENGINES", "Engine", "create_engine", "default_cpu_engine", "set_default_engine"]

ENGINES = {"numpy": "NumpyEngine", "cpu": "CpuEngine", "cuda": "CudaEngine"}
_default: tuple[str, dict[str, Any]] | None = None


def default_cpu_engine() -> str:
    return os.environ.get("CAFFELIKE_ENGINE", "cpu")


def set_default_engine(name: str, **options: Any) -> None:
    """Choose the engine of the nets that are made from now on."""
    global _default
    _default = (_checked(name), options)


def create_engine(choice: str | Engine | None = None, **options: Any) -> Engine:
    """The engine of that name, or the default one. Its module is imported only now."""
    if isinstance(choice, Engine):
        return choice
    if choice is None:
        choice, defaults = _default or (default_cpu_engine(), {})
        options = defaults | options
    module = importlib.import_module(f"{__name__}.{_checked(choice)}")
    engine: Engine = getattr(module, ENGINES[choice])(**options)
    return engine


def _checked(name: str) -> str:
    if name not in ENGINES:
        hint = did_you_mean(name, ENGINES) or f"the engines are {', '.join(ENGINES)}"
        raise EngineError(f"there is no engine `{name}`", hint=hint)
    return name
