"""The converter of layers that have none of their own.

A recording holds numbers, not symbols: a mean over a batch of 8 multiplies by 0.125. So the layer
is recorded at several sizes of the free axes, and each number that moves must follow a simple law.
The result is then tried at the sizes where layers tend to take another path.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from caffelike.diagnostics import CaffelikeError
from caffelike.engines.tensor import Array
from caffelike.interop.onnx.builder import Builder
from caffelike.interop.onnx.free_axes import NotFree
from caffelike.interop.onnx.recorded.fragment import Fragment, FreeSize, Given, Obstacle, Operator
from caffelike.interop.onnx.recorded.general import General
from caffelike.interop.onnx.recorded.laws import Sizes
from caffelike.interop.onnx.recorded.trace import Trace
from caffelike.interop.onnx.runtime import TOLERANCE, declare, relative_error, run

_LARGE = (211, 47, 7)  # times the first probe


def from_calls(builder: Builder, *bottoms: str) -> list[str]:
    """The tensor of each top. Raises `NotFree` if they are right only at the declared sizes."""
    node, axes = builder.node, builder.axes
    if node.is_eager:
        raise builder.refuse("it computes in Python, which ONNX cannot hold")
    names = axes.reaching(node.bottom)
    try:
        fragment = _trace(builder, {}).fragment
        for source in fragment.sources.values():
            if isinstance(source, Obstacle):
                raise builder.refuse(source.reason)
        if names:
            fragment = _for_all_sizes(builder, names)
    finally:
        node.reshape()

    def size(axis: int) -> str:
        value, index = next(iter(axes.groups[names[axis]].items()))
        length = builder.op("Shape", value.name, start=index, end=index + 1)
        return builder.op("Cast", length, to=onnx.TensorProto.DOUBLE)

    used = {source.axis for source in fragment.sources.values() if isinstance(source, FreeSize)}
    return _write(fragment, builder, bottoms, {axis: size(axis) for axis in used})


def _trace(builder: Builder, sizes: Mapping[str, int]) -> Trace:
    node, shapes = builder.node, builder.axes.shapes_at(sizes)
    assert node.builtin is not None and shapes is not None
    return Trace(node.builtin, [shapes[value] for value in node.bottom], len(node.top))


def _for_all_sizes(builder: Builder, names: list[str]) -> Fragment:
    axes = builder.axes
    not_free = NotFree(builder.node.name, names)

    def named(sizes: Sizes) -> dict[str, int]:
        return dict(zip(names, sizes, strict=True))

    def trace(sizes: Sizes) -> Trace:
        try:
            return _trace(builder, named(sizes))
        except CaffelikeError:
            raise not_free from None

    probes = axes.probes(names)
    general = General.find(probes, [trace(sizes).fragment for sizes in probes]) if probes else None
    if general is None:
        raise not_free
    fragment, declared = general.fragment(), tuple(map(axes.size, names))
    others = [(size,) * len(names) for size in (1, 2, 3)]
    for sizes in dict.fromkeys([*others, declared]):
        if axes.shapes_at(named(sizes)) is not None:
            there = trace(sizes)
            if not (
                general.gives(there.fragment, sizes) or _runs_alike(fragment, there, sizes, builder)
            ):
                raise not_free
    # Too large to run, so the nodes must be the same. It shows a layer that caps a size.
    for factor in _LARGE:
        sizes = tuple(factor * size for size in probes[0])
        if axes.shapes_at(named(sizes)) is not None:
            if not general.gives(trace(sizes).fragment, sizes):
                raise not_free
            break
    return fragment


def _runs_alike(fragment: Fragment, trace: Trace, sizes: Sizes, builder: Builder) -> bool:
    """Whether the fragment computes on random input what the calls do."""
    alone = Builder(builder.axes, from_calls)
    alone.turn_to(builder.node)
    feeds = {f"bottom {index}": _random(x.shape, index) for index, x in enumerate(trace.bottom)}
    given = {axis: alone.constant([size], np.float64) for axis, size in enumerate(sizes)}
    outputs = [alone.op("Identity", x) for x in _write(fragment, alone, list(feeds), given)]
    declare(alone.model, "layer", {name: x.shape for name, x in feeds.items()}, {})
    try:
        results = run(alone.model, outputs, feeds)
    except CaffelikeError:
        return False
    pairs = zip(results, trace.run(list(feeds.values())), strict=True)
    return all(relative_error(got, want) <= 10 * TOLERANCE for got, want in pairs)


def _random(shape: Sequence[int], seed: int) -> Array:
    """Values from 0 to 1, half of them whole, so that some serve as indices and labels."""
    values, coins = np.random.default_rng(seed).random((2, *shape), np.float32)
    return np.asarray(np.where(coins < 0.5, values, np.rint(values)))


def _write(
    fragment: Fragment, builder: Builder, bottoms: Sequence[str], sizes: Mapping[int, str]
) -> list[str]:
    names: dict[str, str] = {}
    for name, source in fragment.sources.items():
        match source:
            case Given(index, is_parameter):
                names[name] = builder.weight(index) if is_parameter else bottoms[index]
            case FreeSize(axis):
                names[name] = sizes[axis]
            case np.ndarray():
                names[name] = builder.constant(source, source.dtype.type)
            case Operator(kind, inputs, outputs, attributes) if name == outputs[0]:
                made = builder.ops(kind, len(outputs), *(names[x] for x in inputs), **attributes)
                names.update(zip(outputs, made, strict=True))
            case Obstacle(reason):
                raise builder.refuse(reason)
    return [names[name] for name in fragment.outputs]
