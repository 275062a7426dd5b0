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
from caffelike.layers.base import Layer
from caffelike.layers.custom.traced import layer_class
from caffelike.layers.traits import Role, Traits, role_of

Count = int | tuple[int, int | None] | None
L = TypeVar("L", bound=type)

# The first release refused these names to users, and the list never grows: a type that is built in
# since then gives way to a program's own layer of that name.
_RESERVED = """
AbsVal Accuracy ArgMax ArrayData Axpy BN BNLL BatchNorm BatchReindex Bias Clip Concat
ContrastiveLoss Convolution ConvolutionDepthwise ConvolutionMap Crop CropCenter Data Deconvolution
DeconvolutionMap DepthwiseConvolution DetectionOutput Dropout DummyData ELU Eltwise Embed
EuclideanLoss Exp Filter Flatten HDF5Data HDF5Output HingeLoss Im2col ImageData IndexLinear
InfogainLoss InnerProduct Input Interp LRN LSTM LSTMUnit Log MVN MatMul MemoryData
MultinomialLogisticLoss Normalize PReLU PSROIPooling Pad Parameter Permute Pooling Power PriorBox
Python RNN ROIPooling ReLU ReLU6 Reduction Reshape RowConvolution SPP Scale ScaleInvariantLoss
ShuffleChannel Sigmoid SigmoidCrossEntropyLoss Silence Slice SmoothL1Loss Softmax SoftmaxWithLoss
SparseLinear Split SubSampling Swish TanH Threshold ThresholdedReLU Tile Upsample WindowData
""".split()  # noqa: SIM905


@dataclass(frozen=True)
class LayerType:
    """A registered type. The counts are (least, most), with None for no limit."""

    name: str
    cls: type[Layer]
    bottoms: tuple[int, int | None]
    tops: tuple[int, int | None]


_types: dict[str, LayerType] = {}


def register(name: str, *, bottoms: Count = None, tops: Count = None) -> Callable[[L], L]:
    """A class decorator that makes a `Layer` or `fast.Layer` available as `type: name`.

    `bottoms` and `tops` are an exact number, a (least, most) pair, or None for any number.
    """

    def decorate(cls: L) -> L:
        if (made := layer_class(cls)) is None:
            raise UsageError(f"only a subclass of caffelike.Layer can be registered, not {cls!r}")
        if not cls.__module__.startswith(f"{layers.__name__}."):
            if name in _RESERVED:
                raise UsageError(f"`{name}` is a built-in layer type", hint="choose another name")
            layer_types()  # the built-in ones come first, so that none replaces this one
        _types[name] = LayerType(name, made, _as_range(bottoms), _as_range(tops))
        return cls

    return decorate


def _as_range(count: Count) -> tuple[int, int | None]:
    return count if isinstance(count, tuple) else (count or 0, count)


@functools.cache
def layer_types() -> dict[str, LayerType]:
    for module in pkgutil.walk_packages(layers.__path__, f"{layers.__name__}."):
        importlib.import_module(module.name)
    return _types


def traits_of(name: str) -> type[Traits]:
    """The class to ask about a type. Of a user's layer or an unknown one, nothing is known."""
    kind = layer_types().get(name)
    return kind.cls if kind and issubclass(kind.cls, Traits) else Traits


def role_of_type(name: str) -> Role:
    kind = layer_types().get(name)
    return role_of(kind.cls) if kind else Role.OTHER


def layer_type_list() -> list[str]:
    """The names of all layer types."""
    return sorted(layer_types())
