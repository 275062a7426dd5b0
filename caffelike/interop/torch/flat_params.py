"""All learned parameters as one vector, in the order of Torch's `getParameters`."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, MissingFileError, UsageError
from caffelike.diagnostics.file_kinds import Kind, expecting
from caffelike.engines.tensor import Array
from caffelike.formats.arrays import ArrayFile
from caffelike.graph import Graph, LearnableParam
from caffelike.interop.torch.t7 import load_t7
from caffelike.layers.normalization.statistics import RunningStatistics

_LAYOUT_HINT = "`caffelike params --model NET` shows what the vector must hold"


@dataclass(frozen=True)
class Segment:
    """The part of the vector that one parameter fills, in row-major order."""

    parameter: LearnableParam
    start: int
    stop: int


def segments(parameters: Sequence[LearnableParam]) -> list[Segment]:
    found, start = [], 0
    for parameter in parameters:
        if parameter.is_learned:
            found.append(Segment(parameter, start, start + parameter.blob.count))
            start += parameter.blob.count
    return found


def flat_length(parameters: Sequence[LearnableParam]) -> int:
    return sum(parameter.blob.count for parameter in parameters if parameter.is_learned)


def get_flat(parameters: Sequence[LearnableParam], diff: bool = False) -> Array:
    """A copy of the parameters' data, or of their diffs."""
    dtype = parameters[0].blob.ops.engine.dtype if parameters else np.float32
    vector = np.empty(flat_length(parameters), dtype)
    for segment in segments(parameters):
        vector[segment.start : segment.stop] = segment.parameter.blob.tensor(diff).fetch().ravel()
    return vector


def set_flat(parameters: Sequence[LearnableParam], vector: ArrayLike) -> None:
    """Copy a vector into the parameters. One that does not fit changes nothing."""
    try:
        values = np.asarray(vector)
    except ValueError:
        raise UsageError("the flat vector must be one run of numbers") from None
    if problem := _misfit(values, flat_length(parameters)):
        raise UsageError(f"the flat vector {problem}", code="flat-vector", hint=_LAYOUT_HINT)
    values = values.reshape(-1)
    for segment in segments(parameters):
        blob = segment.parameter.blob
        blob.tensor().assign(values[segment.start : segment.stop].reshape(blob.shape))


def _misfit(values: Array, length: int) -> str | None:
    if values.dtype.kind not in "fiu":
        return f"holds {values.dtype.name} values, not real numbers"
    if values.size != length:
        return f"has {values.size} values, but the net has {length} learned parameters"
    if sum(size > 1 for size in values.shape) > 1:
        return f"must have one axis, not the shape {values.shape}"
    return None


def load_torch_weights(graph: Graph, path: StrPath) -> None:
    """Load a `.t7` or `.npy` file that holds the flat vector, or the batch statistics.

    Statistics are a table `{means, variances}` of one tensor per such layer each, or an array
    of the shape (2, layers, channels).
    """
    name = os.fspath(path)
    content = _load_npy(name) if name.lower().endswith(".npy") else load_t7(name)
    if (statistics := _as_statistics(content)) is not None:
        _set_statistics(graph, name, *statistics)
    elif not isinstance(content, np.ndarray):
        raise FileError(
            f"`{name}` holds neither a flat vector nor a table of batch means and variances",
            hint="in Torch, save `model:getParameters()`; `caffelike.io.load_t7` reads other files",
        )
    elif problem := _misfit(content, flat_length(graph.parameters)):
        raise FileError(f"the vector in `{name}` {problem}", code="flat-vector", hint=_LAYOUT_HINT)
    else:
        set_flat(graph.parameters, content)


def _load_npy(name: str) -> Array:
    if not os.path.exists(name):
        raise MissingFileError(f"cannot find the weights file `{name}`")
    with expecting(name, "a .npy file", Kind.NPY):
        return ArrayFile(Path(name)).load()


def _as_statistics(content: Any) -> tuple[Sequence[Array], Sequence[Array]] | None:
    if isinstance(content, np.ndarray):
        is_pair = content.ndim == 3 and len(content) == 2 and content.dtype.kind == "f"
    else:
        if isinstance(content, dict):
            content = [content.get("means"), content.get("variances")]
        is_pair = isinstance(content, list) and len(content) == 2 and all(map(_is_arrays, content))
    return (content[0], content[1]) if is_pair else None


def _is_arrays(item: object) -> bool:
    return isinstance(item, list) and all(isinstance(entry, np.ndarray) for entry in item)


def _set_statistics(
    graph: Graph, name: str, means: Sequence[Array], variances: Sequence[Array]
) -> None:
    owners = (parameter.users[0] for parameter in graph.parameters)
    firsts = (node.layer for node, index in owners if index == 0)
    layers = [layer for layer in firsts if isinstance(layer, RunningStatistics)]
    # A file may go on with the statistics of further towers.
    if (
        len(means) != len(variances)
        or not 0 < len(layers) <= len(means)
        or len(means) % len(layers)
    ):
        raise FileError(
            f"`{name}` holds {len(means)} means and {len(variances)} variances, but the net has "
            f"{len(layers)} batch normalizations with statistics of their own"
        )
    entries = list(zip(layers, means, variances, strict=False))
    for number, (layer, mean, variance) in enumerate(entries, 1):
        if mean.shape != (layer.channels,) or variance.shape != mean.shape:
            raise FileError(
                f"entry {number} of `{name}` has a mean of shape {mean.shape} and a variance of "
                f"shape {variance.shape}, but `{layer.name}` has {layer.channels} channels"
            )
    if len(means) > len(layers):
        logging.getLogger("caffelike").info(
            "Using the first %d of the %d statistics in %s", len(layers), len(means), name
        )
    for layer, mean, variance in entries:
        layer.set_statistics(mean, variance)
