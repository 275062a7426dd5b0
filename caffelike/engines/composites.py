"""Calls that stand for several basic ones. `decompose` is their definition."""

from __future__ import annotations

import math
from dataclasses import dataclass

from caffelike.engines.calls import Composite
from caffelike.engines.formula import Expr, equal, exp, formula, identity, sqrt, where
from caffelike.engines.moments import Moments, mean_and_variance
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Shape, Tensor


def reduced_shape(shape: Shape, *axes: int) -> Shape:
    """The shape that a reduction along these axes leaves."""
    return tuple(1 if axis in axes else size for axis, size in enumerate(shape))


def _workplace(ops: Ops, out: Tensor) -> Tensor:
    """Where a result can be worked on before it is final: in the output itself, if possible."""
    return ops.scratch(out) if out.accumulate or out.memory.dtype != ops.engine.dtype else out


@formula
def shifted_exp(x: Expr, peak: Expr) -> Expr:
    return exp(x - peak)


@formula
def divided(a: Expr, b: Expr) -> Expr:
    return a / b


@formula
def replaced(x: Expr, old: Expr, new: Expr) -> Expr:
    return where(equal(x, old), new, x)


@dataclass(frozen=True, eq=False)
class SoftmaxForward(Composite):
    """`exp(x)` over its sum along `axis`. `out` may be `x`.

    A row that is all minus infinity gives NaN, or zeros if rows `may_be_hidden`. `peak` and
    `total` receive what was subtracted from each row before `exp`, and what it was divided by.
    """

    x: Tensor
    axis: int
    out: Tensor
    may_be_hidden: bool = False
    peak: Tensor | None = None
    total: Tensor | None = None
    written = ("out", "peak", "total")

    def decompose(self, ops: Ops) -> None:
        shape = reduced_shape(self.x.shape, self.axis)
        peak, total = self.peak or ops.scratch(shape), self.total or ops.scratch(shape)
        powers = _workplace(ops, self.out)
        ops.max(identity, self.x, out=peak)
        if self.may_be_hidden:
            ops.map(replaced, peak, -math.inf, 0, out=peak)
        ops.map(shifted_exp, self.x, peak, out=powers)
        ops.sum(identity, powers, out=total)
        if self.may_be_hidden:
            ops.map(replaced, total, 0, 1, out=total)
        ops.map(divided, powers, total, out=self.out)


@formula
def softmax_gradient(dy: Expr, y: Expr, overlap: Expr) -> Expr:
    return (dy - overlap) * y


@formula
def mean_and_inverse_std(
    centre: Expr, first: Expr, second: Expr, share: Expr, eps: Expr
) -> tuple[Expr, Expr]:
    mean, variance = mean_and_variance.each(centre, first, second, share)
    return mean, 1 / sqrt(variance + eps)


@formula
def standardized(x: Expr, mean: Expr, inverse_std: Expr) -> Expr:
    return (x - mean) * inverse_std


@formula
def layer_norm(x: Expr, mean: Expr, inverse_std: Expr, weight: Expr, bias: Expr) -> Expr:
    return standardized(x, mean, inverse_std) * weight + bias


@dataclass(frozen=True, eq=False)
class LayerNormForward(Composite):
    """`(x - mean) * inverse_std * weight + bias`, with the statistics taken over `axes`.

    `inverse_std` is `1 / sqrt(variance + eps)`. `weight` and `bias` broadcast. `out` may be `x`.
    """

    x: Tensor
    weight: Tensor | None
    bias: Tensor | None
    axes: Shape
    eps: float
    out: Tensor
    mean: Tensor
    inverse_std: Tensor
    written = ("out", "mean", "inverse_std")

    def decompose(self, ops: Ops) -> None:
        x, mean, share = self.x, self.mean, self.mean.count / self.x.count
        moments = [ops.scratch(mean) for _ in range(3)]
        Moments(x, *moments).decompose(ops)  # as sweeps, which can join those around them
        ops.map(mean_and_inverse_std, *moments, share, self.eps, out=(mean, self.inverse_std))
        ops.map(
            layer_norm, x, mean, self.inverse_std, self.weight or 1, self.bias or 0, out=self.out
        )
