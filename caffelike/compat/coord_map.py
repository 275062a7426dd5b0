"""How positions in one top of a `NetSpec` relate to those in another, to align them by cropping.

A map is `(axis, scale, shift)`: on the axes after `axis`, position `x` goes to `scale * x + shift`.
"""

from __future__ import annotations

import numpy as np

from caffelike.compat.net_spec import Function, Top, settings_of
from caffelike.diagnostics import ConfigError
from caffelike.engines.tensor import Array
from caffelike.layers.positions import (
    IDENTITY,
    AxisMismatchException,
    CoordMap,
    compose,
    crop_offsets,
    inverse,
    map_between,
    window_of,
)
from caffelike.layers.registry import layer_type_list, traits_of
from caffelike.layers.shaping.crop import CROP_TYPE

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


# Append the type of a layer of your own that keeps positions.
PASS_THROUGH_LAYERS = [name for name in layer_type_list() if traits_of(name).keeps_positions]


class UndefinedMapException(ConfigError):
    """A layer does not keep positions."""


def conv_params(fn: Function) -> tuple[int, Array, Array, Array]:
    """A windowed layer's axis, stride, extent and padding."""
    param = settings_of(fn)
    window = window_of(param.convolution_param) or window_of(param.pooling_param)
    if window is None:
        raise UndefinedMapException(f"a {fn.type_name} layer without `kernel_size` has no map")
    return window


def crop_params(fn: Function) -> tuple[int, Array]:
    """A cropping layer's axis and offsets."""
    settings = settings_of(fn).crop_param
    return settings.axis, np.array(settings.offset or [0])


def coord_map(fn: Function) -> CoordMap:
    """The map from a layer's bottom to its top."""
    if fn.type_name in PASS_THROUGH_LAYERS:
        return IDENTITY
    if (found := traits_of(fn.type_name).coord_map(settings_of(fn))) is None:
        raise UndefinedMapException(f"this {fn.type_name} layer does not keep positions")
    return found


def _parents(top: Top) -> list[tuple[Top, CoordMap]]:
    try:
        step = coord_map(top.fn)
    except UndefinedMapException:
        return []
    sizing = traits_of(top.fn.type_name).sizing_bottom
    return [(bottom, step) for index, bottom in enumerate(top.fn.inputs) if index != sizing]


def coord_map_from_to(top_from: Top, top_to: Top) -> CoordMap:
    """The map between two tops that stem from one."""
    return map_between(top_from, top_to, _parents)


def crop(top_from: Top, top_to: Top) -> Top:
    """A layer that cuts from `top_from` the part that lines up with `top_to`."""
    axis, offset = crop_offsets(coord_map_from_to(top_from, top_to))
    settings = {"crop_param": {"axis": axis, "offset": offset}}
    return Function(CROP_TYPE, [top_from, top_to], settings).tops[0]
