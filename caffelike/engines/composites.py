"""Calls that stand for several basic ones. `decompose` is their definition."""

from __future__ import annotations

from dataclasses import dataclass

from caffelike.engines.calls import Composite
from caffelike.engines.formula import Expr, exp, formula, identity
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


@dataclass(frozen=True, eq=False)
class Softmax(Composite):
    """`exp(x)` over its sum along `axis`. `out` may be `x`."""

    x: Tensor
    axis: int
    out: Tensor

    def decompose(self, ops: Ops) -> None:
        peak, total = (ops.scratch(reduced_shape(self.x.shape, self.axis)) for _ in range(2))
        powers = _workplace(ops, self.out)
        ops.max(identity, self.x, out=peak)
        ops.map(shifted_exp, self.x, peak, out=powers)
        ops.sum(identity, powers, out=total)
        ops.map(divided, powers, total, out=self.out)
