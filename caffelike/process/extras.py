"""Importing optional packages."""

import importlib
from typing import Any

from caffelike.diagnostics import EngineError


def require(module: str, extra: str, purpose: str) -> Any:
    """Import a module that comes with an extra, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EngineError(
            f"{purpose} needs the `{extra}` extra ({error})",
            code="missing-extra",
            hint=f'run `pip install ".[{extra}]"` in a clone of caffelike',
        ) from error
