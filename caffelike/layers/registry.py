"""Which class stands behind each `type:`."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from caffelike import layers
from caffelike.diagnostics import UsageError
from caffelike.layers.base import Builtin, Layer

Count = int | tuple[int, int | None] | None
L = TypeVar("L", bound=type[Layer])


@dataclass(frozen=True)
class LayerType:
    """A registered type. The counts are (least, most), with None for no limit."""

    name: str
    cls: type[Layer]
    bottoms: tuple[int, int | None]
    tops: tuple[int, int | None]


_types: dict[str, LayerType] = {}


def register(name: str, *, bottoms: Count = None, tops: Count = None) -> Callable[[L], L]:
    """A class decorator that makes a `Layer` subclass available as `type: name`.

    `bottoms` and `tops` are an exact number, a (least, most) pair, or None for any number.
    """

    def decorate(cls: L) -> L:
        if not (isinstance(cls, type) and issubclass(cls, Layer)):
            raise UsageError(f"only a subclass of caffelike.Layer can be registered, not {cls!r}")
        taken = None if issubclass(cls, Builtin) else layer_types().get(name)
        if taken and issubclass(taken.cls, Builtin):
            raise UsageError(f"`{name}` is a built-in layer type", hint="choose another name")
        _types[name] = LayerType(name, cls, _as_range(bottoms), _as_range(tops))
        return cls

    return decorate


def _as_range(count: Count) -> tuple[int, int | None]:
    return count if isinstance(count, tuple) else (count or 0, count)


@functools.cache
def layer_types() -> dict[str, LayerType]:
    for module in pkgutil.walk_packages(layers.__path__, f"{layers.__name__}."):
        importlib.import_module(module.name)
    return _types


def layer_type_list() -> list[str]:
    """The names of all layer types."""
    return sorted(layer_types())
