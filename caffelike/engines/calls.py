"""The op interface: the basic calls, of which all else is made.

Calls are plain records, so that passes can rewrite a list of them. Tensors may have any strides.
An output with `accumulate` is added to. Only a `Sweep`, or a composite that says so, may write a
tensor that it also reads.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from caffelike.engines.formula import Expr, nodes, operand, substitute
from caffelike.engines.tensor import Array, Shape, Tensor

if TYPE_CHECKING:
    from caffelike.engines.recorder import Ops

Operand = Tensor | float
Combine = Literal["store", "sum", "max"]


@dataclass(frozen=True, eq=False)
class Call:
    """One use of an op. `layer` names who recorded it."""

    layer: str = field(default="", kw_only=True)
    written: ClassVar[tuple[str, ...]] = ("out",)
    integers: ClassVar[Mapping[str, type]] = {}  # the fields that hold no floats, with their types

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(
            value
            for name, value in vars(self).items()
            if isinstance(value, Tensor) and name not in self.written
        )

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(t for name in self.written if (t := getattr(self, name)) is not None)

    @property
    def flops(self) -> int:
        """Floating-point operations of a product done the plain way; 0 for other ops."""
        return 0

    @property
    def is_float32(self) -> bool:
        """Whether each tensor has the type that kernels expect: float32, but for `integers`."""
        named = {getattr(self, name): dtype for name, dtype in self.integers.items()}
        tensors = (*self.inputs, *self.outputs)
        return all(t.memory.dtype == named.get(t, np.float32) for t in tensors)


class Composite(Call, ABC):
    """A call that an engine may have a kernel for, and that otherwise becomes simpler ones."""

    @abstractmethod
    def decompose(self, ops: Ops) -> None:
        """Record calls that compute the same."""


@dataclass(frozen=True, eq=False)
class ByReference(Call):
    """A call that the engine has no kernel for. NumPy runs it, and no pass looks inside."""

    call: Call

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.call.inputs

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.call.outputs

    @property
    def flops(self) -> int:
        return self.call.flops


@dataclass(frozen=True)
class Result:
    """One output of a sweep. `sum` and `max` reduce over the axes where `out` has size 1."""

    expr: Expr
    out: Tensor
    combine: Combine = "store"


@dataclass(frozen=True, eq=False)
class Sweep(Call):
    """One pass over `shape` that evaluates expressions and stores or reduces each.

    Tensors have the axes of `shape` and broadcast where they have size 1. Each element's operands
    are read before its results are stored. All reduced outputs have one shape. `max` gives NaN if
    it meets one, and never accumulates.
    """

    shape: Shape
    operands: tuple[Operand, ...]
    results: tuple[Result, ...]
    name: str = "sweep"

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(item for item in self.operands if isinstance(item, Tensor))

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return tuple(result.out for result in self.results)

    def pruned(self) -> Sweep:
        """The same sweep with each tensor once, and no operand that is not used."""
        operands: list[Operand] = []
        renamed = {}
        for leaf in nodes(result.expr for result in self.results):
            if leaf.op == "operand":
                item = self.operands[int(leaf.value)]
                is_known = isinstance(item, Tensor) and item in operands
                renamed[leaf] = operand(operands.index(item) if is_known else len(operands))
                operands += [] if is_known else [item]
        results = (replace(r, expr=substitute(r.expr, renamed)) for r in self.results)
        return replace(self, operands=tuple(operands), results=tuple(results))


@dataclass(frozen=True, eq=False)
class Gemm(Call):
    """`out[..., m, n] = sum over k of a[..., m, k] * b[..., k, n]`, with equal leading axes."""

    a: Tensor
    b: Tensor
    out: Tensor

    @property
    def flops(self) -> int:
        return 2 * self.out.count * self.a.shape[-1]


@dataclass(frozen=True, eq=False)
class Gather(Call):
    """`out[i] = table[index[i]]` along axis 0. `index` has one axis and holds floats.

    An index that is not a whole number in range gives zeros.
    """

    table: Tensor
    index: Tensor
    out: Tensor


@dataclass(frozen=True, eq=False)
class ScatterAdd(Call):
    """`out[index[i]] += rows[i]`, in the order of `i`, skipping bad indices. `out` accumulates."""

    rows: Tensor
    index: Tensor
    out: Tensor


@dataclass(frozen=True, eq=False)
class Random(Call):
    """Uniform numbers in [0, 1), a function of `state` and each element's row-major position.

    `state` is three uint32: two key words, and a pass count that this call then increments.
    `engines.numpy.random` defines the bits.
    """

    state: Tensor
    out: Tensor
    written: ClassVar[tuple[str, ...]] = ("out", "state")
    integers: ClassVar[Mapping[str, type]] = {"state": np.uint32}

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return (self.state,)


@dataclass(frozen=True)
class Window:
    """Per spatial axis, tap `k` of output `p` lies on input `p * stride - pad + k * dilation`.

    The tensors' shapes say which positions exist; taps outside the input are skipped.
    """

    kernel: Shape
    stride: Shape
    pad: Shape
    dilation: Shape

    @property
    def extent(self) -> Shape:
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel, self.dilation, strict=True))


@dataclass(frozen=True, eq=False)
class ConvCall(Call):
    """What the three passes share. Images are `(N, C, *space)`, weights `(O, C / groups, *k)`."""

    x: Tensor
    weight: Tensor
    y: Tensor
    window: Window
    groups: int

    @property
    def flops(self) -> int:
        return 2 * self.y.count * math.prod(self.weight.shape[1:])


class ConvForward(ConvCall):
    """Computes `y`."""

    written = ("y",)


class ConvBackwardData(ConvCall):
    """Computes the gradient `x` from the gradient `y`. It is also deconvolution."""

    written = ("x",)


class ConvBackwardWeight(ConvCall):
    """Computes the gradient `weight` from the input `x` and the gradient `y`."""

    written = ("weight",)


@dataclass(frozen=True, eq=False)
class PoolCall(Call):
    """What both passes share. A window that holds no input gives 0 and takes no gradient.

    `max` takes the first maximum, or NaN if there is one; `argmax` (int32, shaped like `y`) holds
    its row-major spatial position, -1 for an empty window. `average` divides by the part of the
    window inside the padded input.
    """

    x: Tensor
    y: Tensor
    argmax: Tensor | None
    window: Window
    method: Literal["max", "average"]
    integers: ClassVar[Mapping[str, type]] = {"argmax": np.int32}


class PoolForward(PoolCall):
    """Computes `y`, and `argmax` if it is given."""

    written = ("y", "argmax")


class PoolBackward(PoolCall):
    """Computes the gradient `x` from the gradient `y`."""

    written = ("x",)


@dataclass(frozen=True, eq=False)
class Lrn(Call):
    """`x * (k + alpha / size * sum of x**2) ** -beta`, or given `dy` its gradient, into `out`.

    The sum runs along axis 1, from `(size - 1) // 2` channels before to `size // 2` after.
    """

    x: Tensor
    dy: Tensor | None
    out: Tensor
    size: int
    alpha: float
    beta: float
    k: float


@dataclass(frozen=True, eq=False)
class OnHost(Call):
    """`function(*sources)` in NumPy, returning one array per target. It must not edit a source."""

    function: Callable[..., Array | tuple[Array, ...]]
    sources: tuple[Tensor, ...]
    targets: tuple[Tensor, ...]

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return self.sources

    @property
    def outputs(self) -> tuple[Tensor, ...]:
        return self.targets


def kind_of(call: Call) -> str:
    """The op's name, as in `Gemm`."""
    return type(call.call if isinstance(call, ByReference) else call).__name__
