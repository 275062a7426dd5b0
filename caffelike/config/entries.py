"""Entries of a net's `layer` list as lines of YAML, for the nets that the package writes."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import yaml


def entry(name: str | None, kind: str | None = None, **fields: Any) -> str:
    """A layer on one line. What is None is left out."""
    stated = _stated({"name": name, "type": kind, **fields})
    return yaml.safe_dump(stated, default_flow_style=True, sort_keys=False, width=math.inf).strip()


def use(name: str | None, block: str, repeat: int | None = None, **arguments: Any) -> str:
    """The use of a block on one line, likewise."""
    return entry(name, None, repeat=repeat, use=block, **{"with": _stated(arguments) or None})


def input_entry(name: str, dims: Sequence[int | str]) -> str:
    return entry(name, "Input", input_param={"shape": {"dim": list(dims)}})


def linear_entry(name: str, outputs: int) -> str:
    settings = {"num_output": outputs, "weight_filler": {"type": "xavier"}}
    return entry(name, "InnerProduct", inner_product_param=settings)


def channel_means(pooled: str, flat: str) -> list[str]:
    """From maps to a vector for each picture."""
    settings = {"pool": "AVE", "global_pooling": True}
    return [entry(pooled, "Pooling", pooling_param=settings), entry(flat, "Flatten")]


def _stated(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
