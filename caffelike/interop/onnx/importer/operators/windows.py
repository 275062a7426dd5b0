"""Convolution, pooling and resizing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from caffelike.config.writing import shortest
from caffelike.engines.calls import Window
from caffelike.interop.onnx.importer import moves
from caffelike.interop.onnx.importer.builder import Blob, Builder, weight_of
from caffelike.interop.onnx.importer.graph import Node, NotFree, Unsupported, fixed, moving
from caffelike.interop.onnx.importer.operators.registry import converts
from caffelike.layers.pooling.pooling import pooled_space


class Geometry(NamedTuple):
    """Each has an entry for each spatial axis. `before` and `after` are the padding."""

    kernel: list[int]
    stride: list[int]
    dilation: list[int]
    before: list[int]
    after: list[int]

    @property
    def sides(self) -> moves.Sides:
        return dict(enumerate(zip(self.before, self.after, strict=True), 2))


def _geometry(node: Node, kernel: Sequence[int]) -> Geometry:
    count, auto = len(kernel), node.get("auto_pad", "NOTSET")
    stride, dilation = (node.get(name, [1] * count) for name in ("strides", "dilations"))
    pads = node.get("pads", [0] * 2 * count)
    if auto.startswith("SAME") or node.get("output_shape"):
        totals = []
        for axis, extra in enumerate(node.get("output_padding", [0] * count)):
            sizes = (node.inputs[0].dims[2 + axis], node.output.dims[2 + axis])
            fine, coarse = map(np.array, sizes[:: -1 if node.op == "ConvTranspose" else 1])
            span = (coarse - 1) * stride[axis] + (kernel[axis] - 1) * dilation[axis] + 1 + extra
            if stride[axis] > 1 and node.op != "ConvTranspose":
                fixed(fine)  # the padding depends on what the stride leaves over
            totals.append(
                int(
                    fixed(span - fine if node.op == "ConvTranspose" else np.maximum(span - fine, 0))
                )
            )
        before = [
            max(0, total // 2 if auto == "SAME_UPPER" else total - total // 2) for total in totals
        ]
        pads = before + np.subtract(totals, before).tolist()
    return Geometry(list(kernel), stride, dilation, pads[:count], pads[count:])


def _per_axis(values: Sequence[int], default: int | None = None) -> Sequence[int] | None:
    if len(set(values)) > 1:
        return values
    return None if values[0] == default else values[:1]


@converts("Conv", "ConvTranspose")
def convolution(net: Builder, node: Node) -> Blob:
    x, weights = net.blob(node.inputs[0]), [weight_of(tensor) for tensor in node.inputs[1:]]
    fixed(x.dims[1])
    window = _geometry(node, weights[0].values.shape[2:])
    settings = {
        "weights": weights,
        "num_output": node.output.shape[1],
        "kernel_size": _per_axis(window.kernel),
        "stride": _per_axis(window.stride, 1),
        "dilation": _per_axis(window.dilation, 1),
        "group": node.get("group"),
        "bias_term": len(weights) > 1,
    }
    if node.op == "ConvTranspose":
        return _deconvolution(net, node, x, window, settings)
    if window.before == window.after:
        return net.add("Convolution", x, pad=_per_axis(window.before, 0), **settings)
    return net.add("Convolution", moves.pad(net, x, window.sides), **settings)


def _deconvolution(
    net: Builder, node: Node, x: Blob, window: Geometry, settings: dict[str, Any]
) -> Blob:
    """The layer takes equally much from both ends and may add at the far one. The rest is cut."""
    after = np.subtract(window.after, node.get("output_padding", 0))
    pad = np.clip(after, 0, window.before)
    pad = np.where(after < window.before, np.minimum(window.before, after + window.stride - 1), pad)
    extra = np.maximum(pad - after, 0)
    if pad.min() < 0:
        raise Unsupported("with more output than its input reaches")
    front, back = (window.before - pad).tolist(), np.maximum(after - pad, 0).tolist()
    dims, parts = node.output.dims, {}
    for axis, (start, stop) in enumerate(zip(front, back, strict=True), 2):
        dims[axis] = tuple(size + start + stop for size in dims[axis])
        parts[axis] = slice(start or None, -stop or None)
    settings |= {"pad": _per_axis(pad.tolist(), 0), "output_padding": _per_axis(extra.tolist(), 0)}
    return moves.cut(net, net.add("Deconvolution", x, dims=dims, **settings), parts)


@converts("GlobalAveragePool", "GlobalMaxPool")
def global_pooling(net: Builder, node: Node) -> Blob:
    if not 3 <= node.output.ndim <= 5:
        raise Unsupported("with no spatial axis, or more than three")
    pool = "MAX" if node.op == "GlobalMaxPool" else "AVE"
    return net.add("Pooling", net.blob(node.inputs[0]), pool=pool, global_pooling=True)


@converts("MaxPool", "AveragePool")
def pooling(net: Builder, node: Node) -> Blob:
    x, window = net.blob(node.inputs[0]), _geometry(node, node.get("kernel_shape"))
    if max(window.dilation) > 1 or x.ndim > 5:
        raise Unsupported("with dilation, or with more than three spatial axes")
    is_max, is_padded = node.op == "MaxPool", any(window.before + window.after)
    counts_padding = not is_max and bool(node.get("count_include_pad"))
    settings: dict[str, Any] = {"pool": "MAX" if is_max else "AVE"}
    if not is_padded and all(
        set(size) == {k} for size, k in zip(x.dims[2:], window.kernel, strict=True)
    ):
        return net.add("Pooling", x, global_pooling=True, **settings)
    is_even = window.before == window.after
    if (is_even or not counts_padding) and (sizes := _pool_sizes(node, x, window, window.before)):
        skips = not (is_max or counts_padding) and any(window.before)
        return net.add("Pooling", x, count_padding=not skips, **settings, **sizes)
    padded = moves.pad(net, x, window.sides, value=-math.inf if is_max else 0)
    if not (sizes := _pool_sizes(node, padded, window, [0] * (x.ndim - 2))):
        raise Unsupported("whose last window starts in the padding")
    y = net.add("Pooling", padded, **settings, **sizes)
    if is_max or counts_padding:
        return y
    inside = moves.pad(net, net.map("Power", x, scale=0, shift=1), window.sides)
    return net.add("Eltwise", y, net.add("Pooling", inside, **settings, **sizes), operation="DIV")


def _pool_sizes(node: Node, x: Blob, window: Geometry, pad: list[int]) -> dict[str, Any] | None:
    """The layer's settings, if either way of rounding gives the node's windows."""
    if any(amount >= size for amount, size in zip(pad, window.kernel, strict=True)):
        return None
    settings: dict[str, Any] = {}
    for name, values in (("kernel", window.kernel), ("stride", window.stride), ("pad", pad)):
        if len(set(values)) == 1:
            settings["kernel_size" if name == "kernel" else name] = values[0]
        else:
            settings |= {f"{name}_{side}": n for side, n in zip("whd", values[::-1], strict=False)}
    caffes = Window(tuple(window.kernel), tuple(window.stride), tuple(pad), tuple(window.dilation))
    wanted, spaces = (
        [shape[2:] for shape in node.output.shapes],
        list(zip(*x.dims[2:], strict=True)),
    )
    is_ceil = bool(node.get("ceil_mode"))
    has_free_size = len(set(spaces)) > 1  # then the two ways may agree only by chance
    if (
        has_free_size
        and any(pad) + any(window.after)
        and pad != window.after
        and x.layer.type != "Pad"
    ):
        return None
    for rounds_up in (is_ceil,) if has_free_size else (is_ceil, not is_ceil):
        if [pooled_space(space, caffes, rounds_up) for space in spaces] == wanted:
            return settings | {
                "round_mode": None if rounds_up or max(window.stride) == 1 else "FLOOR"
            }
    return None


_MODES = {"nearest": "NEAREST", "linear": "BILINEAR", "cubic": "BICUBIC"}
_COORDINATES = ("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")


@converts("Resize", "Upsample")
def resize(net: Builder, node: Node) -> Blob:
    x, dims, factors = net.blob(node.inputs[0]), node.output.dims, _factors(node)
    changed = [
        axis
        for axis in range(x.ndim)
        if x.dims[axis] != dims[axis] or (factors and factors[axis] != 1)
    ]
    if not changed:
        return x
    order = [0, 3, 1, 2] if x.ndim == 4 and changed[0] == 1 else list(range(x.ndim))
    if x.ndim < 3 or set(changed) & set(order[:2]):
        raise Unsupported("of the batch or the channels")
    x, dims = moves.permute(net, x, order), [dims[axis] for axis in order]
    factors = [factors[axis] for axis in order[2:]] if factors else None
    ratios = np.divide(dims[2:], x.dims[2:])  # by axis and trial
    settings, model = _sampling(node, ratios[:, 0], factors), []
    if factors:
        if any(
            math.floor(x.dims[axis][0] * f) != dims[axis][0] for axis, f in enumerate(factors, 2)
        ):
            raise Unsupported("with a scale whose size depends on rounding")
        settings["scale_factor"] = _per_axis(factors)
    elif not moving(list(zip(*dims[2:], strict=True))):
        settings["size"] = _per_axis([size[0] for size in dims[2:]])
    elif like := net.sized_like(dims[2:]):
        model = [like]
    elif trials := moving(ratios.T):
        raise NotFree(trials)
    else:
        settings["scale_factor"] = _per_axis(ratios[:, 0].tolist())
    return moves.unpermute(net, net.add("Resize", x, *model, dims=dims, **settings), order)


def _factors(node: Node) -> list[Any] | None:
    """The scale of each axis, if the node goes by scales."""
    if node.optional(3) and math.prod(node.inputs[-1].shape):
        return None
    ndim, scales = node.output.ndim, node.setting("scales", 1 if node.opset < 11 else 2)
    by_axis = {
        axis % ndim: scale
        for axis, scale in zip(node.get("axes", range(ndim)), scales, strict=True)
    }
    return [shortest(by_axis.get(axis, 1)) for axis in range(ndim)]


def _sampling(node: Node, ratios: Any, factors: Sequence[float] | None) -> dict[str, Any]:
    """Where the new cells lie, and what they take from the old ones."""
    mode = node.get("mode", "nearest").replace("bilinear", "linear")
    coordinates = node.get("coordinate_transformation_mode", "half_pixel")
    rounding = node.get("nearest_mode", "round_prefer_floor")
    is_whole = factors is None or np.allclose(ratios, factors, rtol=1e-7, atol=0)
    if node.opset < 11:
        coordinates, rounding = "asymmetric", "ceil" if max(ratios) <= 1 else "floor"
    elif (coordinates, mode, rounding) == ("tf_half_pixel_for_nn", "nearest", "floor"):
        coordinates, rounding = "half_pixel", "round_prefer_ceil"
    elif coordinates == "half_pixel_symmetric" and is_whole:
        coordinates = "half_pixel"
    obstacles = {
        f"the mode `{mode}`": mode not in _MODES,
        f"`{coordinates}`": coordinates not in _COORDINATES,
        "`align_corners` and a scale that gives no whole size": coordinates == "align_corners"
        and not is_whole,
        "`antialias`": node.get("antialias")
        and mode != "nearest"
        and (min(ratios) < 1 or mode == "cubic"),
        "`exclude_outside`": node.get("exclude_outside") and mode == "cubic",
        "another `cubic_coeff_a`": mode == "cubic" and node.get("cubic_coeff_a", -0.75) != -0.75,
        "`keep_aspect_ratio_policy`": node.get("keep_aspect_ratio_policy", "stretch") != "stretch",
    }
    if found := [obstacle for obstacle, applies in obstacles.items() if applies]:
        raise Unsupported(f"with {' and '.join(found)}")
    return {
        "mode": _MODES[mode],
        "coordinates": coordinates.upper(),
        "rounding": rounding.upper() if mode == "nearest" else None,
    }
