"""Layers that only move values. Moves that undo each other leave no layer behind."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import (
    NotFree,
    Size,
    Tensor,
    Unsupported,
    fixed,
    is_free,
    moving,
)

Sides = Mapping[int, tuple[int, int]]  # the cells before and after, by axis
_LONGEST_COUNT = 8192  # a free length counts up in a table of this many numbers
_MOVES = ("Reshape", "Flatten", "Permute", "Slice", "StridedSlice")


def reshape(net: Builder, x: Blob, dims: Sequence[Size]) -> Blob:
    dims, sources = list(dims), [x]
    while sources[-1].layer.type in ("Reshape", "Flatten"):
        sources.append(sources[-1].layer.bottoms[0])
    for source in reversed(sources):
        if source.dims == dims:
            return source
        if len(dims) == 2 < source.ndim and source.dims[0] == dims[0]:
            return net.once("Flatten", source, dims=dims)
        if (settings := _reshape_settings(source.dims, dims)) is not None:
            return net.once("Reshape", source, dims=dims, **settings)
    raise NotFree({trial for size in dims for trial in moving(size)})


def _reshape_settings(before: list[Size], after: list[Size]) -> dict[str, Any] | None:
    """A free size must be copied, be left alone at the end, or be the one that is inferred."""
    for kept in range(min(len(before), len(after)) + 1):
        if kept and before[-kept] != after[-kept]:
            break
        shape = [
            size[0] if not is_free(size) else 0 if before[axis : axis + 1] == [size] else -1
            for axis, size in enumerate(after[: len(after) - kept])
        ]
        if shape.count(-1) <= 1:
            return {"shape": {"dim": shape}, "num_axes": len(before) - kept if kept else None}
    return None


def aligned(net: Builder, tensor: Tensor, ndim: int) -> Blob:
    """A tensor's blob, with axes of size 1 in front."""
    if tensor.is_stored and not tensor.is_learned and tensor.ndim < ndim:
        values = tensor.values[0][(None,) * (ndim - tensor.ndim)]
        return net.parameter(values, origin=tensor.origin)
    x = net.blob(tensor)
    return reshape(net, x, [net.size(1)] * (ndim - x.ndim) + x.dims)


def permute(net: Builder, x: Blob, order: Sequence[int]) -> Blob:
    dims = [x.dims[axis] for axis in order]
    if x.layer.type == "Permute":
        x, order = x.layer.bottoms[0], [x.layer.settings["order"][axis] for axis in order]
    if list(order) == sorted(order):
        return x
    return net.once("Permute", x, dims=dims, order=list(order))


def unpermute(net: Builder, x: Blob, order: Sequence[int]) -> Blob:
    return permute(net, x, np.argsort(order).tolist())


def cut(net: Builder, x: Blob, parts: Mapping[int, slice]) -> Blob:
    dims, ranges = list(x.dims), []
    for axis, part in sorted(parts.items()):
        if any(range(size)[part] != range(size) for size in dims[axis]):
            dims[axis] = tuple(len(range(size)[part]) for size in dims[axis])
            if 0 in dims[axis]:
                raise Unsupported("with an empty output")
            step = None if part.step == 1 else part.step
            ranges.append({"axis": axis, "start": part.start, "stop": part.stop, "step": step})
    return net.once("StridedSlice", x, dims=dims, range=ranges) if ranges else x


def split(net: Builder, x: Blob, axis: int, sizes: Sequence[Size]) -> list[Blob]:
    points = None
    if len(set(sizes)) > 1:
        points = np.cumsum([fixed(size) for size in sizes[:-1]]).tolist()
    shapes = [[*x.dims[:axis], size, *x.dims[axis + 1 :]] for size in sizes]
    layer = net.once("Slice", x, dims=shapes[0], axis=axis, slice_point=points).layer
    if len(layer.tops) == 1:
        layer.tops += [Blob(dims, layer) for dims in shapes[1:]]
    return layer.tops


def fit(net: Builder, x: Blob, axis: int, size: Size, cuts: bool = False) -> Blob:
    """Repeat or cut an axis to a size that is free."""
    model, like_axis = net.holder_of(size)
    return net.add(
        "FitAxis",
        *(x, model),
        dims=[*x.dims[:axis], size, *x.dims[axis + 1 :]],
        axis=axis,
        like_axis=None if like_axis == axis else like_axis,
        method="CUT" if cuts else None,
    )


def count(net: Builder, size: Size, start: float = 0, step: float = 1) -> Blob:
    """So many numbers in equal steps."""
    if not is_free(size):
        return net.parameter(start + step * np.arange(size[0]))
    table = net.parameter(start + step * np.arange(max(_LONGEST_COUNT, *size)))
    return fit(net, table, 0, size, cuts=True)


def repeat(net: Builder, x: Blob, dims: Sequence[Size]) -> Blob:
    """Lay copies end to end until the blob has those sizes."""
    for axis, size in enumerate(dims):
        copies = tuple(new // old for old, new in zip(x.dims[axis], size, strict=True))
        if is_free(copies):
            x = fit(net, x, axis, size)
        elif copies[0] > 1:
            grown = [*x.dims[:axis], size, *x.dims[axis + 1 :]]
            x = net.add("Tile", x, dims=grown, axis=axis, tiles=copies[0])
    return x


def pad(net: Builder, x: Blob, sides: Sides, mode: str | None = None, value: float = 0) -> Blob:
    """The layer pads the last two axes, so others are brought there."""
    axes = sorted(axis for axis, amounts in sides.items() if any(amounts))
    if axes and x.ndim == 1:
        y = pad(net, reshape(net, x, [net.size(1), *x.dims]), {1: sides[0]}, mode, value)
        return reshape(net, y, y.dims[1:])
    while axes:
        pair = [x.ndim - 2, x.ndim - 1] if axes[-1] >= x.ndim - 2 <= axes[-2:][0] else axes[-2:]
        order = [axis for axis in range(x.ndim) if axis not in pair] + pair
        amounts = [sides[axis] if axis in axes else (0, 0) for axis in order[-2:]]
        x = permute(net, x, order)
        grown = [tuple(n + sum(a) for n in s) for s, a in zip(x.dims[-2:], amounts, strict=True)]
        names = ("pad_top", "pad_bottom", "pad_left", "pad_right")
        stated = {name: n or None for name, n in zip(names, sum(amounts, ()), strict=True)}
        settings = {"pad": amounts[0][0]} if len(set(stated.values())) == 1 else stated
        x = net.add("Pad", x, dims=x.dims[:-2] + grown, mode=mode, value=value, **settings)
        x, axes = unpermute(net, x, order), [axis for axis in axes if axis not in order[-2:]]
    return x


def shortcut(net: Builder, x: Blob) -> Blob:
    """If a chain of moves only takes an equal part of an earlier blob's last axis, that part.

    This is how queries, keys and values come out of one product. Numbered cells are sent down the
    chain to see where they land.
    """
    chain = [x]
    while chain[-1].layer.type in _MOVES:
        chain.append(chain[-1].layer.bottoms[0])
    for start in reversed(range(1, len(chain))):
        source = chain[start]
        if source.dims[:-1] != x.dims[:-1] or is_free(source.dims[-1]) or is_free(x.dims[-1]):
            continue
        count, rest = divmod(source.dims[-1][0], x.dims[-1][0])
        parts = {_part_taken(chain[: start + 1], trial) for trial in range(net.trials)}
        if not rest and len(parts) == 1 and (part := parts.pop()) is not None:
            return (
                split(net, source, x.ndim - 1, [x.dims[-1]] * count)[part] if count > 1 else source
            )
    return x


def _part_taken(chain: Sequence[Blob], trial: int) -> int | None:
    shape = [size[trial] for size in chain[-1].dims]
    moved = cells = np.arange(math.prod(shape)).reshape(shape)
    for blob in reversed(chain[:-1]):
        moved = _moved(moved, blob, trial)
    part, width = int(moved.flat[0]) // moved.shape[-1], moved.shape[-1]
    return part if np.array_equal(moved, cells[..., part * width : (part + 1) * width]) else None


def _moved(cells: Array, top: Blob, trial: int) -> Array:
    layer, window = top.layer, [slice(None)] * cells.ndim
    if layer.type == "Permute":
        return cells.transpose(layer.settings["order"])
    if layer.type == "Slice":
        axis = layer.settings["axis"]
        start = sum(blob.dims[axis][trial] for blob in layer.tops[: layer.tops.index(top)])
        window[axis] = slice(start, start + top.dims[axis][trial])
    for each in layer.settings.get("range", ()):
        window[each["axis"]] = slice(each["start"], each["stop"], each["step"])
    return cells[tuple(window)].reshape([size[trial] for size in top.dims])
