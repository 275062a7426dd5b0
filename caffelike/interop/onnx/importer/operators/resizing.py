"""Resize, and the older Upsample."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder
from caffelike.interop.onnx.importer.graph import FLOATS, Node, Size, Unsupported, fixed, is_free
from caffelike.interop.onnx.importer.operators.geometry import per_axis
from caffelike.interop.onnx.importer.operators.registry import converts

_MODES = {"nearest": "NEAREST", "linear": "BILINEAR", "bilinear": "BILINEAR", "cubic": "BICUBIC"}
_COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
_CHANNELS_FIRST = [0, 3, 1, 2]


@converts("Resize", "Upsample")
def resize(net: Builder, node: Node) -> Blob:
    x, factors = net.blob(node.inputs[0]), _factors(node)
    is_changed = [old != new for old, new in zip(x.dims, node.output.dims, strict=True)]
    changed = [axis for axis in range(x.ndim) if is_changed[axis] or factors.get(axis, 1) != 1]
    order = _CHANNELS_FIRST if x.ndim == 4 and changed[:1] == [1] else list(range(x.ndim))
    if x.ndim < 3 or set(changed) & set(order[:2]):
        raise Unsupported("of the batch or the channels")
    x, dims = moves.permute(net, x, order), [node.output.dims[axis] for axis in order]
    scales = [factors.get(axis, 1) for axis in order[2:]] if factors else []
    ratios = np.divide(dims[2:], x.dims[2:])  # by axis and trial
    settings, model = _sampling(node, ratios[:, 0], scales), []
    if scales:
        _check_rounding(x.dims[2:], scales, dims[2:])
        settings["scale_factor"] = per_axis(scales)
    elif not any(map(is_free, dims[2:])):
        settings["size"] = per_axis([size[0] for size in dims[2:]])
    elif like := net.sized_like(dims[2:]):
        model = [like]
    else:
        settings["scale_factor"] = per_axis(fixed(ratios.T).tolist())
    y = net.add("Resize", x, *model, dims=dims, **settings) if changed else x
    return moves.unpermute(net, y, order)


def _factors(node: Node) -> dict[int, float]:
    """The scales by axis, if the node goes by scales."""
    if (sizes := node.optional(3)) and math.prod(sizes.shape):
        return {}
    ndim, scales = node.output.ndim, node.setting("scales", 1 if node.opset < 11 else 2)
    pairs = zip(node.get("axes", range(ndim)), scales, strict=True)
    return {axis % ndim: _as_meant(scale) for axis, scale in pairs}


def _as_meant(scale: float) -> float:
    """The simple fraction that a float32 stands for, since 3 cells over 0.33333334 are not 9."""
    fraction = float(Fraction(scale).limit_denominator(1000))
    return fraction if np.float32(fraction) == np.float32(scale) else scale


def _check_rounding(sources: list[Size], scales: list[float], targets: list[Size]) -> None:
    for source, scale, target in zip(sources, scales, targets, strict=True):
        if math.floor(source[0] * scale) != target[0]:
            raise Unsupported("with a scale whose size depends on rounding")


def _sampling(node: Node, ratios: Array, scales: Sequence[float]) -> dict[str, Any]:
    """Where the new cells lie, and what they take from the old ones."""
    mode = node.get("mode", "nearest")
    places = node.get("coordinate_transformation_mode", "half_pixel")
    rounding = node.get("nearest_mode", "round_prefer_floor")
    is_whole = not scales or np.allclose(ratios, scales, rtol=1e-7, atol=0)
    is_nearest, is_cubic = mode == "nearest", mode == "cubic"
    if node.opset < 11:
        places, rounding = "asymmetric", "ceil" if max(ratios) <= 1 else "floor"
    elif places == "tf_half_pixel_for_nn" and is_nearest and rounding == "floor":
        places, rounding = "half_pixel", "round_prefer_ceil"
    elif places == "half_pixel_symmetric" and is_whole:
        places = "half_pixel"
    obstacles = {
        f"the mode `{mode}`": mode not in _MODES,
        f"`{places}`": places not in _COORDINATES,
        "`align_corners` and a fraction of a cell": places == "align_corners" and not is_whole,
        "`antialias`": node.get("antialias") and (is_cubic or (not is_nearest and min(ratios) < 1)),
        "`exclude_outside`": is_cubic and node.get("exclude_outside"),
        "`cubic_coeff_a`": is_cubic and node.get("cubic_coeff_a", -0.75) != -0.75,
        "`keep_aspect_ratio_policy`": node.get("keep_aspect_ratio_policy", "stretch") != "stretch",
        "integers to interpolate": not is_nearest and node.output.kind not in FLOATS,
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise Unsupported(f"with {' and '.join(found)}")
    if is_nearest:
        return {"mode": "NEAREST", "coordinates": places.upper(), "rounding": rounding.upper()}
    return {"mode": _MODES[mode], "coordinates": None if places == "half_pixel" else places.upper()}
