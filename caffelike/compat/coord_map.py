"""How positions in one top of a `NetSpec` relate to those in another, to align them by cropping.

A map is `(axis, scale, shift)`: on the axes after `axis`, position `x` goes to `scale * x + shift`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from caffelike.compat.net_spec import Function, Top, layers
from caffelike.diagnostics import ConfigError
from caffelike.engines.tensor import Array

__all__ = [
    "PASS_THROUGH_LAYERS",
    "AxisMismatchException",
    "UndefinedMapException",
    "compose",
    "conv_params",
    "coord_map",
    "coord_map_from_to",
    "crop",
    "crop_params",
    "inverse",
]

CoordMap = tuple[int | None, Any, Any]

PASS_THROUGH_LAYERS = [
    "AbsVal", "BatchNorm", "Bias", "BNLL", "Clip", "Dropout", "Eltwise", "ELU", "Exp", "Log",
    "LRN", "MVN", "Power", "PReLU", "ReLU", "Scale", "Sigmoid", "Split", "Swish", "TanH",
    "Threshold", "ThresholdedReLU",
]  # fmt: skip
_IDENTITY: CoordMap = (None, 1, 0)


class UndefinedMapException(ConfigError):
    """A layer does not keep positions."""


class AxisMismatchException(ConfigError):
    """Two maps work on different axes."""


class _CannotCrop(ConfigError, AssertionError):
    """pycaffe asserts these."""


def conv_params(fn: Function) -> tuple[int, Array, Array, Array]:
    """A windowed layer's axis, stride, extent and padding."""
    settings = fn.params | fn.params.get("convolution_param", fn.params.get("pooling_param", {}))

    def per_axis(name: str, default: int | None) -> Array:
        short = name.removesuffix("_size")
        both = settings.get(name, default)
        if f"{short}_h" in settings or f"{short}_w" in settings:
            both = [settings.get(f"{short}_{side}", both) for side in "hw"]
        if None in np.ravel(both):
            raise UndefinedMapException(f"a {fn.type_name} layer without `{name}` has no map")
        return np.atleast_1d(both)

    extent = per_axis("dilation", 1) * (per_axis("kernel_size", None) - 1) + 1
    return settings.get("axis", 1), per_axis("stride", 1), extent, per_axis("pad", 0)


def crop_params(fn: Function) -> tuple[int, Array]:
    """A Crop layer's axis and offsets."""
    settings = fn.params | fn.params.get("crop_param", {})
    return settings.get("axis", 2), np.atleast_1d(settings.get("offset", 0))


def coord_map(fn: Function) -> CoordMap:
    """The map from a layer's bottom to its top."""
    if fn.type_name in PASS_THROUGH_LAYERS:
        return _IDENTITY
    if fn.type_name == "Crop":
        axis, offset = crop_params(fn)
        return axis - 1, 1, -offset
    if fn.type_name not in ("Convolution", "Deconvolution", "Im2col", "Pooling"):
        raise UndefinedMapException(f"a {fn.type_name} layer does not keep positions")
    axis, stride, extent, pad = conv_params(fn)
    window_centres = (axis, stride, (extent - 1) / 2 - pad)
    return window_centres if fn.type_name == "Deconvolution" else inverse(window_centres)


def compose(base_map: CoordMap, next_map: CoordMap) -> CoordMap:
    """The map that applies `next_map` and then `base_map`."""
    (axis, scale, shift), (next_axis, next_scale, next_shift) = base_map, next_map
    if None not in (axis, next_axis) and axis != next_axis:
        raise AxisMismatchException(f"one map follows axis {axis}, and the other {next_axis}")
    return next_axis if axis is None else axis, scale * next_scale, scale * next_shift + shift


def inverse(coord_map: CoordMap) -> CoordMap:
    axis, scale, shift = coord_map
    return axis, 1 / scale, -shift / scale


def _ancestors(top: Top) -> Iterator[tuple[Top, CoordMap]]:
    """The top and those that it stems from, nearest first, each with its map to the top."""
    maps, queue = {top: _IDENTITY}, [top]
    for current in queue:
        yield current, maps[current]
        fn = current.fn
        try:
            step = coord_map(fn)
        except UndefinedMapException:
            continue
        # The second bottom of a Crop only lends its size.
        for bottom in fn.inputs[:1] if fn.type_name == "Crop" else fn.inputs:
            if bottom not in maps:
                maps[bottom] = compose(maps[current], step)
                queue.append(bottom)


def coord_map_from_to(top_from: Top, top_to: Top) -> CoordMap:
    """The map between two tops that stem from one."""
    to_source = dict(_ancestors(top_from))
    for ancestor, to_target in _ancestors(top_to):
        if ancestor in to_source:
            return compose(to_target, inverse(to_source[ancestor]))
    raise ConfigError("the two tops do not stem from one blob through layers that keep positions")


def crop(top_from: Top, top_to: Top) -> Top:
    """A Crop layer that cuts from `top_from` the part that lines up with `top_to`."""
    axis, scale, shift = coord_map_from_to(top_from, top_to)
    offset = -np.atleast_1d(shift)
    if not np.allclose(scale, 1):
        raise _CannotCrop(f"cannot crop: the tops differ in scale by {scale}")
    whole = np.round(offset).astype(int)
    if whole.min() < 0 or not np.allclose(offset, whole):
        raise _CannotCrop(f"cannot crop: the offset {offset} is negative or not whole")
    settings = {"axis": 2 if axis is None else axis + 1, "offset": whole.tolist()}
    cropped: Top = layers.Crop(top_from, top_to, crop_param=settings)
    return cropped
